"""Adaptive quadrature nodes for a function that may jump."""

from collections.abc import Callable

import numpy as np

from ..checks import Floats, InputError

_OFFSETS = np.linspace(0, 1, 5)
_BOOLE = np.array([7, 32, 12, 32, 7]) / 90
_FOURTH_DIFFERENCE = np.array([1, -4, 6, -4, 1])
_PANELS = 6000
_MAX_PANELS = 200_000


def mesh(function: Callable[[Floats], Floats], low: float, high: float) -> tuple[Floats, ...]:
    """Nodes, weights and values that integrate ``function`` times any smooth weight.

    A panel is halved until the function is a cubic on it, to rounding, which corners each jump.
    The nodes include the ends of each panel, so no jump can hide beside an edge.
    """
    width = (high - low) / _PANELS
    starts = low + width * np.arange(_PANELS)
    kept = []
    while starts.size:
        nodes = starts[:, None] + width * _OFFSETS
        values = np.asarray(function(nodes), dtype=float)
        rough = np.abs(values @ _FOURTH_DIFFERENCE) * width > 1e-14
        kept.append(np.stack(np.broadcast_arrays(nodes, width * _BOOLE, values))[:, ~rough])
        width /= 2
        starts = np.concatenate([starts[rough], starts[rough] + width])
        if starts.size > _MAX_PANELS:
            raise InputError("the loss is too rough to integrate: declare its risk= (and tau=)")
    return tuple(np.concatenate(kept, axis=1).reshape(3, -1))


def normal_mesh(function: Callable[[Floats], Floats]) -> tuple[Floats, ...]:
    """A ``mesh`` for expectations of ``function`` of a standard normal variable."""
    nodes, weights, values = mesh(function, -12, 12)
    return nodes, weights * np.exp(-nodes * nodes / 2) / np.sqrt(2 * np.pi), values


def jumps(function: Callable[[Floats], Floats], low: float, high: float) -> Floats:
    """Where ``function`` jumps by more than 1e-6: the places that its ``mesh`` has cornered."""
    nodes, _, values = mesh(function, low, high)
    nodes, first = np.unique(nodes, return_index=True)
    found: Floats = nodes[1:][(np.diff(nodes) < 1e-7) & (np.abs(np.diff(values[first])) > 1e-6)]
    return found
