"""hac against a loop over its peers. Run on an idle machine: python tests/benchmarks/rival_speed.py

Every figure is the best of a few runs, in CPU time, and both sides get the same paths.
"""

import functools
import time
import timeit

import numpy as np
import threadpoolctl
from arch.covariance.kernel import Bartlett, Parzen, QuadraticSpectral
from arch.covariance.var import PreWhitenedRecolored
from speed import header, row
from statsmodels.regression.linear_model import OLS

import mixcover as mc
from mixcover.sims.bounds.hac import hac
from mixcover.sims.engine.streams import BATCH
from mixcover.sims.summary import Summary

N = 2000


def arch(estimator, **options):
    return "arch", lambda path: estimator(path, **options).cov.long_run


def statsmodels(**options):
    ones = np.ones(N)
    return "statsmodels", lambda path: OLS(path, ones).fit(cov_type="HAC", cov_kwds=options).bse


CASES = [
    ({}, arch(Bartlett, bandwidth_method="andrews")),
    ({"bandwidth": "newey-west"}, arch(Bartlett)),
    ({"bandwidth": 20}, arch(Bartlett, bandwidth=19)),
    ({"bandwidth": 20}, statsmodels(maxlags=19)),
    ({"bandwidth": 400, "critical": "fixed-b"}, arch(Bartlett, bandwidth=399)),
    ({"kernel": "parzen"}, arch(Parzen, bandwidth_method="andrews")),
    ({"kernel": "qs"}, arch(QuadraticSpectral, bandwidth_method="andrews")),
    ({"kernel": "truncated", "bandwidth": 10}, statsmodels(maxlags=10, kernel="uniform")),
    ({"prewhite": True}, arch(PreWhitenedRecolored, lags=1, bandwidth_method="andrews")),
    (
        {"kernel": "qs", "prewhite": True},
        arch(PreWhitenedRecolored, lags=1, kernel="quadratic-spectral", bandwidth_method="andrews"),
    ),
]


def ours(paths, options):
    return hac(Summary(paths), 0.05, **options)


def theirs(paths, peer):
    return [peer(path) for path in paths]


def microseconds_a_path(function, paths, how):
    run = functools.partial(function, paths, how)
    return 1e6 * min(timeit.repeat(run, timer=time.process_time, number=1, repeat=9)) / len(paths)


def main():
    paths = mc.AR(0.7).sample(N, BATCH, 0)
    header("`hac` with", "µs a path", "Peer", "µs a path", "Ratio")
    for options, (name, peer) in CASES:
        fast = microseconds_a_path(ours, paths, options)
        slow = microseconds_a_path(theirs, paths, peer)
        spelled = ", ".join(f"`{key}={value}`" for key, value in options.items()) or "its defaults"
        row(spelled, f"{fast:.1f}", name, f"{slow:.0f}", f"{slow / fast:.0f}")


if __name__ == "__main__":
    with threadpoolctl.threadpool_limits(1):
        main()
