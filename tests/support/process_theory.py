"""The theory of each process, by plain methods that share no code with the product."""

import functools

import numpy as np
from process_harness import Case
from scipy import integrate, linalg, signal, special, stats

import mixcover as mc


def uniform_cdf(x):
    return np.clip(x, 0, 1)


def ar_correlations(phi, count):
    """From the stationary covariance of the companion form."""
    companion = np.vstack([phi, np.eye(len(phi))[:-1]])
    state = linalg.solve_discrete_lyapunov(companion, np.diag(np.eye(len(phi))[0]))
    column, found = state[:, 0] / state[0, 0], []
    for _ in range(count):
        found.append(column[0])
        column = companion @ column
    return np.array(found)


def ar1_beta(phi, lag):
    """The mean distance between the law given X_0 and the stationary one, from their crossings."""
    r = abs(phi) ** lag
    s = np.sqrt(1 - r * r)

    def distance(x):
        y = (x + np.array([-1, 1]) * s * np.sqrt(x * x - np.log(s * s))) / r
        return np.diff(special.ndtr((y - r * x) / s) - special.ndtr(y))[0] * np.exp(-x * x / 2)

    return 2 * integrate.quad(distance, 0, 10, epsabs=1e-13)[0] / np.sqrt(2 * np.pi) if r else 0


def ar_beta(phi, lag):
    return block_beta(ar_correlations(phi, 2 * len(phi) + lag), len(phi), lag)


def block_beta(correlations, p, lag):
    """Between blocks of p rows: E (1 - joint / product)+ by Monte Carlo, good to about 0.5%."""
    rows = np.r_[:p, p - 1 + lag : 2 * p - 1 + lag]
    joint = linalg.toeplitz(correlations)[np.ix_(rows, rows)]
    product = linalg.block_diag(joint[:p, :p], joint[p:, p:])
    x = np.random.default_rng(0).multivariate_normal(np.zeros(2 * p), product, 100_000)
    form = ((x @ (np.linalg.inv(joint) - np.linalg.inv(product))) * x).sum(axis=1)
    ratio = np.exp(-form / 2) * np.sqrt(np.linalg.det(product) / np.linalg.det(joint))
    return np.maximum(1 - ratio, 0).mean()


def ar_case(*phi):
    correlations = ar_correlations(phi, 10)
    if len(phi) == 1:
        beta, tolerance = functools.partial(ar1_beta, *phi), 1e-8
    else:
        beta, tolerance = functools.partial(ar_beta, phi), 0.025
    return Case(
        mc.AR(phi), special.ndtr, correlations.item, beta, tolerance=tolerance, gaussian=True
    )


def overlap_case(horizon, increments):
    def coins(x):
        heads = np.floor((x * np.sqrt(horizon) + horizon) / 2)
        return special.bdtr(min(heads, horizon), horizon, 0.5) if heads >= 0 else 0.0

    return Case(
        mc.Overlap(horizon, increments),
        coins if increments == "coin" else special.ndtr,
        lambda lag: max(0, 1 - lag / horizon),
        lambda lag: float(lag < horizon),
        forecasts=False,
        gaussian=increments == "gaussian",
    )


def stationary(transition):
    law = linalg.null_space(np.transpose(transition) - np.eye(len(transition)), 1e-8)[:, 0]
    return law / law.sum()


def chain_beta(transition, lag):
    law = stationary(transition)
    return law @ np.abs(np.linalg.matrix_power(transition, lag) - law).sum(axis=1) / 2


def regime_case(transition, **output):
    law, rates = stationary(transition), output.get("loss_rates")
    means = np.array(output["means"] if rates is None else rates, dtype=float)
    noise = np.square(output["sds"]) if rates is None else means * (1 - means)
    centred = means - law @ means

    def cdf(x):
        if rates is None:
            return law @ special.ndtr((x - means) / output["sds"])
        return 0.0 if x < 0 else 1.0 if x >= 1 else 1 - law @ means

    def covariance(lag):
        ahead = np.linalg.matrix_power(transition, lag) @ centred
        return law @ (centred * ahead + (lag == 0) * noise)

    process = mc.Regime(transition, **output)
    return Case(process, cdf, covariance, functools.partial(chain_beta, transition), law @ means)


def refresh_case(r):
    return Case(mc.Refresh(r), uniform_cdf, lambda lag: r**lag / 12, lambda lag: r**lag, 0.5)


def countdown(shape, lags, states=20_000):
    """pi, q and sum_{k<a} pi(k) TV(nu_{a-k-1}, pi) at a = 1..lags, by running the chain."""
    survival = 1 / special.binom(np.arange(states + lags + 1) + shape, shape)
    ending, pi = -np.diff(survival), survival * (shape - 1) / shape
    nu, distances = ending, []
    for _ in range(lags):
        distances.append(np.maximum(nu - pi[: len(nu)], 0).sum())
        nu = nu[1:] + nu[0] * ending[: len(nu) - 1]
    return pi, 1 - np.cumsum(pi[:lags]), np.convolve(pi[:lags], distances)[:lags]


def renewal_case(shape):
    _, q, renewed = countdown(shape, 10)
    held = np.append(1, q)
    return Case(
        mc.Renewal(shape),
        uniform_cdf,
        lambda lag: held[lag] / 12,
        lambda lag: (q + renewed)[lag - 1],
        0.5,
    )


def andrews_case():
    return Case(mc.Andrews(), uniform_cdf, lambda lag: 0.5**lag / 12, lambda lag: 1.0, 0.5)


def shocks(name, shape):
    """Innovations from NumPy and arch."""
    from arch.univariate import SkewStudent

    rng, (kind, _, listed) = np.random.default_rng(7), name.partition(":")
    if kind == "gaussian":
        return rng.standard_normal(shape)
    freedom, *skew = map(float, listed.split(","))
    if kind == "t":
        return rng.standard_t(freedom, shape) * np.sqrt(1 - 2 / freedom)
    if kind == "chi2":
        return (rng.chisquare(freedom, shape) - freedom) / np.sqrt(2 * freedom)
    pool = SkewStudent().ppf((np.arange(2**16) + 0.5) / 2**16, [freedom, *skew])
    return rng.choice(pool, shape)


def simulated_cdf(simulate):
    """From a million rows of long paths, whose error is small beside that of the harness."""
    rows = functools.cache(simulate)
    return lambda x: (rows() <= x).mean()


def arma_weights(ar, ma):
    weights = signal.lfilter([1, *ma], [1, *-np.array(ar)], np.eye(1, 3000)[0])
    return weights / np.linalg.norm(weights)


def arma_correlations(ar, ma):
    weights = arma_weights(ar, ma)
    return signal.correlate(weights, weights)[len(weights) - 1 :]


def arma_case(ar, ma, innovations="gaussian", mean=0.0, variance=1.0):
    correlations, gaussian = arma_correlations(ar, ma), innovations == "gaussian"

    def simulate():
        rows = signal.oaconvolve(shocks(innovations, 10**6), arma_weights(ar, ma), "valid")
        return mean + np.sqrt(variance) * rows

    def beta(lag):
        if not ar and lag > len(ma):
            return 0.0
        return block_beta(correlations[:40], 10, lag) if gaussian else 1.0

    return Case(
        mc.ARMA(ar, ma, innovations, mean, variance),
        stats.norm(mean, np.sqrt(variance)).cdf if gaussian else simulated_cdf(simulate),
        (variance * correlations).item,
        beta if gaussian or not ar else None,
        mean,
        tolerance=0.025,
        forecasts=False,
        knows_tau=gaussian,
        gaussian=gaussian,
    )


def garch_rows(arch, garch, innovations):
    """Of the textbook recursion, with variance 1, after a long burn-in."""
    rows = shocks(innovations, (2400, 500))
    variances = np.ones(rows.shape[1])
    for row in rows:
        row *= np.sqrt(variances)
        variances = 1 - arch - garch + arch * row**2 + garch * variances
    return rows[400:]


def garch_case(arch, garch, innovations="gaussian", mean=0.0, variance=1.0):
    return Case(
        mc.GARCH(arch, garch, innovations, mean, variance),
        simulated_cdf(lambda: mean + np.sqrt(variance) * garch_rows(arch, garch, innovations)),
        lambda lag: variance * (lag == 0),
        None,
        mean,
        forecasts=False,
        knows_tau=False,
    )


def fractional_case(hurst, mean=0.0, variance=1.0):
    return Case(
        mc.Fractional(hurst, mean, variance),
        stats.norm(mean, np.sqrt(variance)).cdf,
        lambda lag: variance * np.abs(lag + np.arange(-1, 2)) ** (2 * hurst) @ [0.5, -1, 0.5],
        lambda lag: float(hurst != 0.5),
        mean,
        forecasts=False,
        gaussian=True,
    )


def fractional_mix_case(hurst, share, phi):
    long = fractional_case(hurst)
    return Case(
        mc.FractionalMix(hurst, share=share, phi=phi),
        stats.norm.cdf,
        lambda lag: share * long.covariance(lag) + (1 - share) * phi**lag,
        lambda lag: 1.0,
        0.0,
        forecasts=False,
        gaussian=True,
    )


def metropolis_chain(step, states=700):
    """The sampler on an even grid: its nodes, its target and its transitions."""
    x = (np.arange(states) + 0.5) / states * 14 - 7
    target = stats.norm.pdf(x) / stats.norm.pdf(x).sum()
    moves = stats.norm.pdf(x, x[:, None], step) * (x[1] - x[0])
    moves *= np.minimum(1, target / target[:, None])
    return x, target, moves + np.diag(1 - moves.sum(axis=1))


def metropolis_case(step):
    x, target, transition = metropolis_chain(step)
    ahead = [x]
    for _ in range(10):
        ahead.append(transition @ ahead[-1])
    return Case(
        mc.Metropolis(step), special.ndtr, (ahead @ (target * x)).item, None, forecasts=False
    )


def bernoulli_case(p):
    return Case(
        mc.Bernoulli(p),
        stats.bernoulli(p).cdf,
        lambda lag: p * (1 - p) * (lag == 0),
        lambda lag: 0.0,
        p,
        forecasts=False,
    )
