"""``help()`` is enough to call every public name, and every example in a docstring is true."""

import doctest
import importlib
import inspect
import pkgutil
from dataclasses import dataclass

import matplotlib.pyplot as plt
import pytest
from numpydoc.docscrape import NumpyDocString

import mixcover as mc
from mixcover.generators.chains import LossChain
from mixcover.sims import estimators
from mixcover.sims.bounds.fixed_b import fixed_b_critical
from mixcover.sims.summary import Summary

MODULES = [
    found.name
    for layer in ("generators", "sims", "experiments")
    for found in pkgutil.walk_packages(
        importlib.import_module(f"mixcover.{layer}").__path__, f"mixcover.{layer}."
    )
]
ESTIMATORS = [name for name in dir(estimators) if name.endswith("_tau")] + [
    "auto_cosines", "beta_noise_floor", "histogram_beta", "n_eff", "newey_west_lags",
    "politis_white_length",
]  # fmt: skip
PUBLIC = [
    *(getattr(mc, name) for name in mc.__all__),
    *(getattr(estimators, name) for name in ESTIMATORS),
    LossChain, Summary, fixed_b_critical,
]  # fmt: skip
RECEIVED = {
    mc.Calculation, mc.Calibration, mc.Case, mc.Comparison, mc.Counterexample, mc.ExactTest,
    mc.Interval, mc.Law, mc.Memory, mc.Monitoring, mc.Obstacle, mc.OneSeries, mc.PivotTable,
    mc.Report, mc.RowsNeeded, mc.Score, mc.SeveralSeries, mc.StudySummary, mc.Table, mc.Trial,
    mc.TriedInterval, mc.Twin, mc.Verification,
}  # fmt: skip
"""Users never build these, so they document their attributes in place of their parameters."""
NOT_FOR_USERS = {"date", "document", "every", "limits", "of"}


def methods_of(cls):
    """Those that users call. The other methods of a process or a loss are the simulator's."""
    simulated = hasattr(cls, "sample") or hasattr(cls, "under_normal")
    return [
        getattr(member, "__func__", member)
        for name, member in inspect.getmembers(cls)
        if (inspect.isfunction(member) or inspect.ismethod(member))
        and member.__module__.startswith("mixcover")
        and (name in ("sample", "beta") if simulated else name not in NOT_FOR_USERS)
        and not name.startswith("_")
    ]


METHODS = list({each: 0 for cls in filter(inspect.isclass, PUBLIC) for each in methods_of(cls)})


def parameters_of(thing):
    if inspect.isclass(thing) and (issubclass(thing, Exception) or thing is mc.Process):
        return {}
    return {
        k: v for k, v in inspect.signature(thing).parameters.items() if k not in ("self", "cls")
    }


def entries(section):
    """Parameters may share an entry. Attributes may not, since Sphinx would misread it."""
    return {name: entry for entry in section for name in entry.name.split(", ")}


def has_attribute(cls, name):
    declared = any(name in inspect.get_annotations(each) for each in cls.__mro__)
    return declared or hasattr(cls, name) or f"self.{name}" in inspect.getsource(cls)


def default_fault(parameter, kind):
    """The type ends in the default, or in "optional" if the entry says what happens without it."""
    _, stated, default = kind.partition(", default ")
    if parameter.default is parameter.empty:
        return bool(stated) or kind.endswith("optional")
    if stated:
        return eval(default, {name: getattr(mc, name) for name in mc.__all__}) != parameter.default
    return not kind.endswith("optional") or isinstance(parameter.default, int | float | str)


def faults(thing, received=False):
    """``__doc__`` is never inherited, and the one that a dataclass is given has no sections."""
    doc = NumpyDocString(inspect.cleandoc(thing.__doc__ or ""))
    wanted = {} if received else parameters_of(thing)
    parameters, attributes = entries(doc["Parameters"]), {a.name: a for a in doc["Attributes"]}
    returns = inspect.isfunction(thing) and thing.__annotations__.get("return", ...) is not None
    described = [*parameters.values(), *attributes.values(), *doc["Returns"]]
    found = {
        "summary": not " ".join(doc["Summary"]).endswith("."),
        "parameters": list(parameters) != list(wanted),
        "defaults": any(
            default_fault(wanted[k], parameters[k].type) for k in wanted if k in parameters
        ),
        "hidden keywords": any(each.kind is each.VAR_KEYWORD for each in wanted.values()),
        "attributes": (received and not attributes)
        or not all(has_attribute(thing, name) for name in attributes),
        "returns": returns != bool(doc["Returns"]),
        "descriptions": not all(
            each.type and " ".join(each.desc).endswith(".") for each in described
        ),
        "example": not any(line.startswith(">>> ") for line in doc["Examples"]),
    }
    return {name for name, at_fault in found.items() if at_fault}


@pytest.mark.parametrize("thing", PUBLIC + METHODS, ids=lambda thing: thing.__qualname__)
def test_help_is_enough_to_call_it(thing):
    assert faults(thing, thing in RECEIVED) == set()


def test_every_example_is_true_and_leaves_no_file(tmp_path, monkeypatch):
    """A public example runs in an empty namespace, as it would if a user pasted it."""
    monkeypatch.chdir(tmp_path)
    public = {f"{thing.__module__}.{thing.__qualname__}" for thing in PUBLIC + METHODS}
    runner, ran, failed = doctest.DocTestRunner(optionflags=doctest.ELLIPSIS), set(), []
    for module in map(importlib.import_module, MODULES):
        for test in doctest.DocTestFinder().find(module):
            if test.name in public:
                test.globs = {"__name__": "__main__"}
            failed += [test.name] if runner.run(test).failed else []
            ran.add(test.name)
            plt.close("all")
    assert (failed, public - ran, list(tmp_path.iterdir())) == ([], set(), [])


@dataclass
class Sound:
    """A record.

    Parameters
    ----------
    size : int, default 1
        Its size.

    Examples
    --------
    >>> Sound().size
    1
    """

    size: int = 1


def test_a_dataclass_needs_a_docstring_of_its_own():
    @dataclass
    class Bare:
        size: int = 1

    @dataclass
    class Heir(Sound):
        pass

    class PlainHeir(Sound):
        pass

    assert Bare.__doc__
    assert inspect.getdoc(PlainHeir) == inspect.getdoc(Sound)
    assert faults(Sound) == set()
    for cls in Bare, Heir, PlainHeir:
        assert faults(cls) == {"summary", "parameters", "example"}
        assert faults(cls, received=True) == {"summary", "attributes", "example"}


@pytest.mark.parametrize(
    ("old", "new", "fault"),
    [
        ("size : int", "length : int", "parameters"),
        ("default 1", "default 2", "defaults"),
        ("default 1", "optional", "defaults"),
        ("Its size.", "", "descriptions"),
        (">>> ", "", "example"),
        ("Examples", "Attributes\n    ----------\n    area : int\n        It.\n\n    Examples",
         "attributes"),
    ],
)  # fmt: skip
def test_a_docstring_that_is_out_of_date_fails(old, new, fault, monkeypatch):
    monkeypatch.setattr(Sound, "__doc__", Sound.__doc__.replace(old, new))
    assert faults(Sound) == {fault}


def test_a_function_may_not_hide_its_keywords_or_its_result():
    def run(**options) -> int:
        """Run it."""

    assert faults(run) == {"parameters", "hidden keywords", "returns", "example"}


def test_what_users_receive_is_exported():
    returned = [
        thing.__annotations__.get("return")
        for thing in filter(inspect.isfunction, PUBLIC + METHODS)
    ]
    ours = [
        each
        for each in returned
        if inspect.isclass(each) and each.__module__.startswith("mixcover")
    ]
    assert len(ours) > 5
    assert [each for each in ours if each not in PUBLIC] == []


@pytest.mark.parametrize(
    "thing",
    [thing for thing in PUBLIC if thing not in RECEIVED and parameters_of(thing)],
    ids=lambda thing: thing.__name__,
)
def test_a_mistyped_keyword_names_what_was_called(thing):
    required = [name for name, each in parameters_of(thing).items() if each.default is each.empty]
    given = dict.fromkeys(required) | ({"summary": Summary(None)} if "summary" in required else {})
    with pytest.raises(TypeError, match=rf"^{thing.__name__}(\.__init__)?\(\) .*'mistyped'"):
        thing(**given, mistyped=1)


@pytest.mark.parametrize(
    "function",
    [mc.calculate, mc.calibrate, mc.coverage, mc.monitor, mc.rows_needed, mc.select, mc.verify],
)
def test_a_function_with_many_keywords_suggests_the_nearest(function):
    with pytest.raises(TypeError, match=r"'detla'\. Did you mean 'delta'\?"):
        function(detla=0.1)
