"""Built-in intervals on given paths."""

import numpy as np

from mixcover.sims.bounds.catalogue import built_in
from mixcover.sims.bounds.facts import Facts
from mixcover.sims.bounds.protocol import Bound
from mixcover.sims.summary import Summary


def interval(name, data, delta=0.05, seed=0, **options):
    """The low ends, and the high ends."""
    summary = data if isinstance(data, Summary) else Summary(np.atleast_2d(data))
    bound = Bound(built_in()[name], options)
    arguments = bound.arguments(Facts(summary.n, delta))
    return np.array(bound.interval(arguments, summary, np.random.default_rng(seed)))


def sample(process, n, reps=1):
    return process.sample(n, reps, np.random.default_rng(n))
