"""Chains on which theorems are put to exact laws."""

import numpy as np
from hypothesis import strategies as st

import mixcover as mc

KEPT = np.array([[0.580, 0.420, 0], [0, 0.540, 0.460], [0.227, 0, 0.557]])
FLIPPED = np.array([[0, 0, 0], [0, 0, 0], [0.216, 0, 0]])
SIX_STATES = mc.Regime(np.block([[KEPT, FLIPPED], [FLIPPED, KEPT]]), [0, 0, 0, 1, 1, 1])
"""It obeys beta(a) <= exp(-0.35 a), and is nearly as hard as that allows."""


def shown(times):
    """Each fair coin shown ``times`` times, from a random phase."""
    step = np.kron(np.eye(times, k=1), np.eye(2))
    step[-2:, :2] = 0.5
    return mc.Regime(step, [0, 1] * times)


@st.composite
def chains(draw):
    """Weights over six orders of magnitude give sticky, rare, near-periodic and one-way chains."""
    states = draw(st.integers(2, 4))
    logs = draw(st.lists(st.floats(-6, 0), min_size=states**2, max_size=states**2))
    weights = 10 ** np.reshape(logs, (states, states))
    rates = st.lists(st.sampled_from([0, 0.01, 0.5, 0.9, 1]), min_size=states - 2, max_size=states)
    loss_rates = [*draw(rates), 0, 1][:states]
    return mc.Regime(weights / weights.sum(axis=1, keepdims=True), loss_rates)
