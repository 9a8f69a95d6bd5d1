"""Intervals from the data against their peers: python tests/benchmarks/rival_speed.py [PART...]

Run it on an idle machine. Every figure is the best of a few runs, in CPU time.
"""

import functools
import sys
import time
import timeit
import warnings

import numpy as np
import pipelines
import threadpoolctl
from arch.bootstrap import StationaryBootstrap, optimal_block_length
from arch.covariance.kernel import Bartlett, Parzen, QuadraticSpectral
from arch.covariance.var import PreWhitenedRecolored
from speed import header, row
from statsmodels.regression.linear_model import OLS

import mixcover as mc
from mixcover.sims.bounds.asymptotic import bootstrap, ewc
from mixcover.sims.bounds.auto import auto
from mixcover.sims.bounds.hac import hac
from mixcover.sims.engine.streams import BATCH, chunk_size
from mixcover.sims.summary import Summary

with warnings.catch_warnings(action="ignore"):
    import arviz

N = 2000
PHIS = (0, 0.5, 0.9, 0.99)
SIZES = (100, 500, 2000, 2003, 100_000)
KINDS = {
    "0/1": (mc.Losses, lambda values: 1.0 * (values > 0)),
    "real": (mc.Values, lambda values: values),
}
"""Our source of such rows, and what the peers do to a simulated path."""


def microseconds(function, paths, repeat=5):
    """For each of the ``paths`` that a call works on."""
    return (
        1e6 * min(timeit.repeat(function, timer=time.process_time, number=1, repeat=repeat)) / paths
    )


def loop(peer, paths):
    return [peer(path) for path in paths]


def loop_time(peer, paths, repeat=3):
    return microseconds(functools.partial(loop, peer, paths), len(paths), repeat)


def our_time(bound, paths, repeat=7):
    return microseconds(lambda: bound(Summary(paths), 0.05), len(paths), repeat)


def study_time(source, bounds, reps, **options):
    options |= {"n": N, "reps": reps, "workers": 1, "exact": False}
    return microseconds(lambda: mc.coverage(source, bounds, **options), reps, 2)


def arviz_error(path):
    return path.std() / arviz.ess(path[None], method="identity") ** 0.5


def arviz_and_arch(path):
    return arviz_error(path), Bartlett(path).cov.long_run


def arch_bootstrap(path):
    length = max(1, optimal_block_length(path)["stationary"].item())
    resampler = StationaryBootstrap(length, path, seed=1)
    return resampler.conf_int(np.mean, reps=499, method="percentile")


@functools.cache
def peer_study_time(peer, kind, phi, reps):
    def study():
        values = pipelines.ar_values(mc.AR(phi), N, reps, np.random.default_rng(1))
        return loop(peer, KINDS[kind][1](values))

    return microseconds(study, reps, 2)


def studies():
    """Both sides simulate their own paths."""
    header(f"Study at n = {N:,}", "Rows", *(f"AR({phi})" for phi in PHIS))
    for bounds, peer, reps, few in (
        (["ess-normal", "newey-west"], arviz_and_arch, 20_000, 300),
        (["auto"], arviz_and_arch, 20_000, 300),
        (["ewc"], arviz_and_arch, 20_000, 300),
        (["hac"], arviz_and_arch, 20_000, 300),
        (["bootstrap"], arch_bootstrap, 512, 16),
    ):
        for kind, (source, _) in KINDS.items():
            ratios = (
                peer_study_time(peer, kind, phi, few) / study_time(source(mc.AR(phi)), bounds, reps)
                for phi in PHIS
            )
            row(" and ".join(f"`{name}`" for name in bounds), kind, *(f"{r:.0f}x" for r in ratios))


def sizes():
    """On the same paths: the least and the greatest ratio, over all ``PHIS`` and ``KINDS``."""
    header("Interval", "Peer", *(f"n = {n:,}" for n in SIZES))
    for name, bound, (peer_name, peer) in (
        ("auto", functools.partial(auto, bounded=False), ("ArviZ", arviz_error)),
        ("ewc", ewc, arch(Bartlett)),
        ("hac", hac, arch(Bartlett, bandwidth_method="andrews")),
    ):
        ratios = (
            [loop_time(peer, varying(x)) / our_time(bound, x) for x in batches(n)] for n in SIZES
        )
        row(f"`{name}`", peer_name, *(f"{min(r):.0f}-{max(r):.0f}x" for r in ratios))
    resampled, ratios = functools.partial(bootstrap, rng=np.random.default_rng(0)), []
    for n in SIZES:
        paths = mc.AR(0).sample(n, 2 if n > 10_000 else 32, 0)
        ratios.append(loop_time(arch_bootstrap, paths, 1) / our_time(resampled, paths, 2))
    row("`bootstrap`, independent rows", "arch", *(f"{r:.0f}x" for r in ratios))


def varying(paths):
    """A sixteenth of the paths. arch refuses a constant one."""
    return paths[paths.std(axis=1) > 0][: max(1, len(paths) // 16)]


def batches(n):
    """As many paths as a study gives a bound at a time."""
    for phi in PHIS:
        values = mc.AR(phi).sample(n, min(BATCH, chunk_size(n)), 0)
        yield from (made(values) for _, made in KINDS.values())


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


def kernels():
    """On the same paths."""
    paths = mc.AR(0.7).sample(N, BATCH, 0)
    header("`hac` with", "µs a path", "Peer", "µs a path", "Ratio")
    for options, (name, peer) in CASES:
        fast, slow = our_time(functools.partial(hac, **options), paths, 15), loop_time(peer, paths)
        spelled = ", ".join(f"`{key}={value}`" for key, value in options.items()) or "its defaults"
        row(spelled, f"{fast:.1f}", name, f"{slow:.0f}", f"{slow / fast:.0f}")


def others():
    """What has no peer that does the same work. The times include the simulation."""
    windows, smooth = mc.Overlap(5), mc.Losses(mc.Overlap(5), mc.NormalCdf())
    header(f"Study at n = {N:,}, µs a path", "0/1 losses", "Continuous losses")
    for name, looks, reps in (
        *((name, None, 8192) for name in ("naive", "lugsail", "overlapping-batch-means")),
        *((name, None, 8192) for name in ("diebold-mariano", "betting", "anytime-betting")),
        ("anytime-auto", None, 8192),
        *((name, "all", 1024) for name in ("anytime", "anytime-betting", "anytime-auto")),
    ):
        times = (study_time(source, name, reps, looks=looks) for source in (windows, smooth))
        row(f"`{name}`" + (" at every look" if looks else ""), *(f"{t:.1f}" for t in times))
    header("Statistic, µs a path", "`hac`", "`auto`")
    for statistic, reps in (("mean", 8192), ("sharpe", 8192), ("quantile:0.05", 2048)):
        times = (study_time(mc.Values(mc.AR(0.5), statistic), b, reps) for b in ("hac", "auto"))
        row(f"`{statistic}`", *(f"{t:.1f}" for t in times))


if __name__ == "__main__":
    with threadpoolctl.threadpool_limits(1):
        for part in sys.argv[1:] or ("studies", "sizes", "kernels", "others"):
            globals()[part]()
