"""How many workers are hired, from the use of the cores and the work that is left."""

import sys

import pytest

from mixcover.experiments.running import local
from mixcover.experiments.running.crew import Member


class Recording:
    dismissed, most = False, 64

    def __init__(self):
        self.members = []

    def hire(self):
        self.members.append(Member())

    def admit(self):
        assert not self.members

    def dismiss(self):
        self.members.clear()


HIRING = {
    "plain Python": (2, 1.0, 1.0, 10, 1),
    "compiled": (2, 1.95, 0.05, 1000, 0),
    "compiled, beside another program": (2, 1.0, 0.0, 1000, 0),
    "nearly over": (2, 1.0, 1.0, 1.2, 0),
    "many cores": (16, 1.1, 14.9, 100, 15),
    "little work for many cores": (16, 1.0, 15.0, 4, 3),
}


@pytest.mark.parametrize("case", HIRING.values(), ids=HIRING)
def test_workers_are_hired_for_idle_cores_and_long_work(monkeypatch, case):
    cores, busy, spare, seconds, hired = case
    readings = iter([local._Reading(0, 0, 0, 0, 0), local._Reading(1, busy, 1 / seconds, 0, spare)])
    monkeypatch.setattr(local._Reading, "now", lambda done: next(readings))
    monkeypatch.setattr(local, "Crew", lambda *_: Recording())
    monkeypatch.setattr(local, "resting", lambda: 0)
    backend = local.Local(cores)
    backend.share((), local.Trial([], []), 0)
    backend.watch(1 / seconds)
    assert len(backend._crew.members) == hired
    backend.close()
    assert sys.getswitchinterval() == pytest.approx(0.005)
