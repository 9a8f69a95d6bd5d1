"""What a ``Problem`` costs, over a bare loop on its two functions."""

import time

import numpy as np

import mixcover as mc


def simulate(n, rng):
    x = rng.normal(size=(n, 3))
    return x, x.sum(axis=1) + rng.normal(size=n)


def interval(data, delta):
    slopes, squares, *_ = np.linalg.lstsq(*data)
    error = np.sqrt(squares[0]) / len(data[1])
    return slopes[0] - 1.96 * error, slopes[0] + 1.96 * error


def bare(n, reps):
    rng = np.random.Generator(np.random.SFC64(0))
    return [interval(simulate(n, rng), 0.05) for _ in range(reps)]


def study(n, reps):
    mc.coverage(mc.Problem(simulate, 1.0), interval, n=n, reps=reps, workers=1, progress=False)


def problems():
    print("\n| Problem | Microseconds a replicate, bare | Times as long |\n| --- | --- | --- |")
    for n, reps in ((2000, 10_000), (20_000, 1000)):
        best = {bare: np.inf, study: np.inf}
        for run in [bare, study] * 4:
            started = time.process_time()
            run(n, reps)
            best[run] = min(best[run], time.process_time() - started)
        cost, ratio = 1e6 * best[bare] / reps, best[study] / best[bare]
        print(f"| A regression on {n:,} rows | {cost:.0f} | {ratio:.2f} |")


if __name__ == "__main__":
    problems()
