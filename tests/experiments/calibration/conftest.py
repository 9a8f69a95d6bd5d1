import pytest

from mixcover.experiments.calibration import analysis


@pytest.fixture
def no_twins(monkeypatch):
    """Twins take most of the time, and some tests ask nothing of them."""
    monkeypatch.setattr(analysis, "find_twins", lambda *given: [])
