"""The list of the built-in bounds."""

from typing import Any

from ...sims.bounds.catalogue import built_in
from ..output.document import Document, Listing, Title, standing_text
from ..output.printable import Printable


class Catalogue(Printable):
    """Every name that ``--bound`` and a study's ``bounds`` take, with what it claims."""

    def to_dict(self) -> dict[str, Any]:
        said = {name: vars(function)["declaration"] for name, function in built_in().items()}
        return {
            name: {"standing": each.standing, "assumption": each.assumption}
            for name, each in sorted(said.items())
        }

    def document(self) -> Document:
        groups: dict[str, list[str]] = {}
        for name, said in self.to_dict().items():
            groups.setdefault(standing_text(**said), []).append(name)
        rows = [[", ".join(groups[claim]), claim] for claim in sorted(groups, reverse=True)]
        return [Title("The built-in bounds", "Catalogue"), Listing(["bounds", "standing"], rows)]
