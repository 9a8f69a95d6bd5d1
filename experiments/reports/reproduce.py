"""How to get a saved result again: its study file, the command and the versions."""

import json
import tomllib

import tomli_w
import xarray as xr

from ...generators.checks import InputError
from ..output.document import Code, Element, bullets
from ..results.access import saved_study
from ..results.layout import DIMS
from ..study.study import DEFAULT_REPS, LAW_BUDGET
from ..study.tables import holds_code
from ..study.to_toml import YOUR_FILE, to_toml

MOST_CHARACTERS = 20_000


def study_file(dataset: xr.Dataset) -> str:
    """TOML that runs the whole study again: the original, or one rebuilt from the saved study."""
    study, text = saved_study(dataset), str(dataset.attrs.get("study_file", ""))
    settings = {key: study[key] for key in ("reps", "seed", "exact")}
    if not text:
        return to_toml(study)
    try:
        table = tomllib.loads(text)
    except tomllib.TOMLDecodeError as error:
        raise InputError(f"the study file that the result holds is damaged: {error}") from None
    written = {"reps": DEFAULT_REPS, "seed": 0, "exact": True} | table
    written["exact"] = LAW_BUDGET if written["exact"] is True else written["exact"]
    replaced = {key: value for key, value in settings.items() if written[key] != value}
    return tomli_w.dumps(table | replaced) if replaced else text


def _listed(versions: dict[str, str]) -> str:
    return ", ".join(f"{name} {version}" for name, version in versions.items())


def reproduction(dataset: xr.Dataset) -> list[Element]:
    study, text = saved_study(dataset), study_file(dataset)
    commands = ["mixcover run study.toml -o again.nc", "mixcover report again.nc -o again.html"]
    elements: list[Element]
    if len(text) > MOST_CHARACTERS:
        elements = ["The study file is too long to show. Write it out from the result, and run it:"]
        commands.insert(0, "mixcover report RESULT -o study.toml")
    else:
        elements = ["Save this as study.toml:", Code(text.strip()), "Then run:"]
    elements.append(Code("\n".join(commands)))
    latest = json.loads(dataset.attrs.get("versions", "{}"))
    earlier = json.loads(dataset.attrs.get("earlier_versions", "[]"))
    lines = [
        f"The seed is {study['seed']}, and the random streams have version "
        f"{study['stream_version']}. The number of workers changes nothing.",
        f"Made with {_listed(latest)}.",
        *(f"Part of it was reused from a run with {_listed(versions)}." for versions in earlier),
    ]
    if holds_code(study):
        lines.append(
            f"The study uses your own code, which a result does not hold. Put it in {YOUR_FILE}, "
            "and add any arguments that your objects were built with."
            if not dataset.attrs.get("study_file")
            else "The study needs the Python files that it names, which a result does not hold."
        )
    sizes = {dim: dim for dim in DIMS} | {"bound": "bounds", "measure": "measures"}
    if any(dataset.sizes.get(dim, 0) < len(study[key]) for dim, key in sizes.items()):
        lines.append("This report shows a selection. The commands run the whole study.")
    return [*elements, *bullets(lines)]
