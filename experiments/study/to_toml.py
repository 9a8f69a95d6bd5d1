"""A study as the TOML that runs it."""

import functools
import json
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import tomli_w

from ...generators.checks import InputError
from .study import SETTINGS, Study
from .tables import flattened, is_code

YOUR_FILE = "your_code.py"

Naming = Callable[[Mapping[str, Any]], tuple[str, Mapping[str, Any]]]
"""From the saved form of a user's object to its ``FILE.py:NAME``, and any keywords bound to it."""


def to_toml(
    spec: Mapping[str, Any], naming: Naming = lambda code: (f"{YOUR_FILE}:{code['code']}", {})
) -> str:
    """The file of a ``Study.spec``. By default a user's code is said to be in ``YOUR_FILE``."""

    def written(value: Any) -> Any:
        if is_code(value):
            return naming(value)[0]
        if isinstance(value, Mapping):
            return {key: written(item) for key, item in value.items() if item is not None}
        return list(map(written, value)) if isinstance(value, list) else value

    def bound(saved: Mapping[str, Any]) -> Any:
        name, label = saved["spec"]["name"], saved["label"]
        table = {**written(saved["spec"]), "label": label}
        if is_code(name):
            table = {"name": table["name"], **naming(name)[1], **table}
        return table["name"] if len(table) == 2 and table["name"].split(":")[-1] == label else table

    def process(saved: Mapping[str, Any]) -> str:
        table = dict(saved["spec"])
        if is_code(table):
            table["kind"] = {key: table.pop(key) for key in ("code", "fingerprint")}
        keys = flattened({"label": saved["label"], **written(table)})
        # A matrix reads best on one line, and JSON spells lists of numbers as TOML does.
        lines = ["", "[[process]]"]
        for key, v in keys.items():
            text = json.dumps(v) if isinstance(v, list) else tomli_w.dumps({"v": v})[4:-1]
            lines.append(f"{'.'.join(key)} = {text}")
        return "\n".join([*lines, ""])

    top = {key: spec[key] for key in SETTINGS if key in spec and spec[key] != ""}
    top |= {key: list(map(bound, spec[key])) for key in ("bounds", "measures") if spec[key]}
    return tomli_w.dumps(top) + "".join(map(process, spec["process"]))


def study_to_toml(study: Study, folder: Path) -> str:
    """The file of a study that is in hand, naming the user's own files as seen from ``folder``."""

    def naming(code: Mapping[str, Any]) -> tuple[str, Mapping[str, Any]]:
        value, keywords = study.code[code["fingerprint"]], {}
        reference = study.files.reference(value, folder)
        if reference is None and isinstance(value, functools.partial) and not value.args:
            reference, keywords = study.files.reference(value.func, folder), value.keywords
        if not (reference and all(isinstance(v, str | int | float) for v in keywords.values())):
            raise InputError(
                "a saved study can name only a function at the top level of a .py file, with "
                f"numbers and text as options. Move {code['code']} to one"
            )
        return reference, keywords

    return to_toml(study.spec, naming)
