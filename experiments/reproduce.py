"""How to get a saved result again: its study file, the command and the versions."""

import json
import tomllib
from typing import Any

import tomli_w
import xarray as xr

from ..generators.checks import InputError
from .document import Block, Code
from .replay import saved_study
from .study import DEFAULT_REPS, LAW_BUDGET

MOST_CHARACTERS = 20_000
YOUR_FILE = "your_code.py"


def study_file(dataset: xr.Dataset) -> str:
    """TOML that runs the whole study again: the original, or one rebuilt from the saved study."""
    study, text = saved_study(dataset), str(dataset.attrs.get("study_file", ""))
    settings = {key: study[key] for key in ("reps", "seed", "exact")}
    if not text:
        return tomli_w.dumps(_rebuilt(study) | settings)
    try:
        table = tomllib.loads(text)
    except tomllib.TOMLDecodeError as error:
        raise InputError(f"the study file that the result holds is damaged: {error}") from None
    written = {"reps": DEFAULT_REPS, "seed": 0, "exact": True} | table
    written["exact"] = LAW_BUDGET if written["exact"] is True else written["exact"]
    replaced = {key: value for key, value in settings.items() if written[key] != value}
    return tomli_w.dumps(table | replaced) if replaced else text


def _rebuilt(study: dict[str, Any]) -> dict[str, Any]:
    def entry(saved: dict[str, Any]) -> dict[str, Any]:
        spec = dict(saved["spec"])
        if spec.pop("fingerprint", None):
            spec = {"kind": f"{YOUR_FILE}:{spec.pop('code')}", **spec}
        return {**_written(spec), "label": saved["label"]}

    def bound(saved: dict[str, Any]) -> Any:
        return saved["label"] if saved["spec"] == {"name": saved["label"]} else entry(saved)

    table = {key: study[key] for key in ("title", "n", "delta")}
    table |= {key: list(map(bound, study[key])) for key in ("bounds", "measures")}
    table["process"] = list(map(entry, study["process"]))
    return {key: value for key, value in table.items() if value}


def _written(value: Any) -> Any:
    """A saved value as a study file has it: the user's code is named, and None is left out."""
    if isinstance(value, list):
        return list(map(_written, value))
    if not isinstance(value, dict):
        return value
    if "fingerprint" in value:
        return f"{YOUR_FILE}:{value['code']}"
    return {key: _written(item) for key, item in value.items() if item is not None}


def reproduction(dataset: xr.Dataset) -> list[Block]:
    study, text = saved_study(dataset), study_file(dataset)
    commands = [
        "mixcover run study.toml -o again.nc",
        "mixcover report again.nc -o again.html",
    ]
    blocks: list[Block]
    if len(text) > MOST_CHARACTERS:
        blocks = ["The study file is too long to show. Write it out from the result, and run it:"]
        commands.insert(0, "mixcover report RESULT -o study.toml")
    else:
        blocks = ["Save this as study.toml:", Code(text.strip()), "Then run:"]
    blocks.append(Code("\n".join(commands)))
    versions = json.loads(dataset.attrs.get("versions", "{}"))
    lines = [
        f"The seed is {study['seed']}, and the random streams have version "
        f"{study['stream_version']}. The number of workers changes nothing.",
        f"Made with {', '.join(f'{name} {version}' for name, version in versions.items())}.",
    ]
    if '"fingerprint":' in dataset.attrs["study"]:
        lines.append(
            f"The study uses your own code, which a result does not hold. Put it in {YOUR_FILE}, "
            "and add any arguments that your objects were built with."
            if YOUR_FILE in text
            else "The study needs the Python files that it names, which a result does not hold."
        )
    sizes = {
        "bound": "bounds",
        "measure": "measures",
        "process": "process",
        "n": "n",
        "delta": "delta",
    }
    if any(dataset.sizes.get(dim, 0) < len(study[key]) for dim, key in sizes.items()):
        lines.append("This report shows a selection. The commands run the whole study.")
    return [*blocks, "\n".join(f"- {line}" for line in lines)]
