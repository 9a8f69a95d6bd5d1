"""Results that show themselves: printed, in a notebook, as a page, and as plain data."""

import math
import os
from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import fields, is_dataclass
from typing import Any

from ...generators.checks import InputError
from .atomic import write_output
from .document import Document
from .terminal import printed


class Printable(ABC):
    """A result that prints as its document. A derived dataclass sets ``repr=False``."""

    @abstractmethod
    def document(self) -> Document: ...

    def __repr__(self) -> str:
        return printed(self.document(), full=False)

    def full_text(self) -> str:
        """Give every table and note, as ``--all`` prints them. ``print`` gives the short form.

        Returns
        -------
        str
            The text, to print.

        Examples
        --------
        >>> from mixcover import calculate
        >>> result = calculate(2000, beta="exp:0.35")
        >>> "surcharge" in str(result), "surcharge" in result.full_text()
        (False, True)
        """
        return printed(self.document(), full=True)

    def _repr_html_(self) -> str:
        from .html import fragment

        return fragment(self.document())

    def save_html(self, path: str | os.PathLike[str], *, overwrite: bool = False) -> None:
        """Write one page that needs no other file, no script and no network.

        Parameters
        ----------
        path : str or path-like
            The file to write. Its name ends in .html.
        overwrite : bool, default False
            Whether to replace a file that is not mixcover's own unedited output.

        Examples
        --------
        >>> import mixcover as mc
        >>> import tempfile
        >>> with tempfile.TemporaryDirectory() as folder:
        ...     mc.calculate(1000, window=5).save_html(f"{folder}/bounds.html")
        """
        from .html import page

        if not os.fspath(path).lower().endswith((".html", ".htm")):
            raise InputError(f"a page needs a name that ends in .html, not {path}")
        write_output(path, page(self.document()), ".html", overwrite=overwrite)


def plain_data(value: Any) -> Any:
    """``value`` in the types of JSON, which has None for NaN and infinity."""
    if is_dataclass(value):
        value = {each.name: getattr(value, each.name) for each in fields(value)}
    elif hasattr(value, "tolist"):
        value = value.tolist()
    if isinstance(value, Mapping):
        return {key: plain_data(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [plain_data(item) for item in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value
