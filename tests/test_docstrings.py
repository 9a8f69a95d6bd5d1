"""Every example in the docstrings runs."""

import doctest
import importlib
import pkgutil

import mixcover as mc

MODULES = [
    found.name
    for layer in ("generators", "sims", "experiments")
    for found in pkgutil.walk_packages(
        importlib.import_module(f"mixcover.{layer}").__path__, f"mixcover.{layer}."
    )
]


def test_docstring_examples_run():
    results = [
        doctest.testmod(importlib.import_module(name), optionflags=doctest.ELLIPSIS)
        for name in MODULES
    ]
    assert sum(result.attempted for result in results) > 20
    assert sum(result.failed for result in results) == 0


def test_every_public_name_has_a_docstring():
    assert [name for name in mc.__all__ if not getattr(mc, name).__doc__] == []
