"""Random grids and points, and a slow basis written straight from Bohn's section 3."""

from functools import reduce

import numpy as np
from hypothesis import strategies as st
from scipy.sparse import csr_array
from sgfit import Grid, IndexSet, _core

BASES = ["prewavelet", "normalized", "hat"]
seeds = st.integers(0, 2**32 - 1)


def hat(level, i, t):
    return np.maximum(0, 1 - np.abs(2**level * t - i))


def printed(depth, t):
    """The functions of one depth at the points t, one column each."""
    level = depth - 1
    if depth < 3:
        return [np.ones_like(t), t, 2 * hat(1, 1, t) - 1][depth][:, None]

    def edge(t):
        return sum(c * hat(level, i, t) for i, c in enumerate([-6 / 5, 11 / 10, -3 / 5, 1 / 10]))

    mask = {-2: 1 / 10, -1: -6 / 10, 0: 1, 1: -6 / 10, 2: 1 / 10}
    inner = [
        sum(c * hat(level, i + k, t) for k, c in mask.items()) for i in range(3, 2**level - 1, 2)
    ]
    return 2 ** (level / 2) * np.column_stack([edge(t), *inner, edge(1 - t)])


def printed_design(index_set, T):
    def times(a, b):
        return (a[:, :, None] * b[:, None, :]).reshape(len(T), -1)

    return np.hstack([reduce(times, map(printed, index, T.T)) for index in index_set])


@st.composite
def index_sets(draw, deepest=5):
    dim = draw(st.integers(1, 5))
    index = st.tuples(*[st.integers(0, deepest)] * dim).filter(lambda index: sum(index) <= 8)
    return IndexSet(draw(st.lists(index, min_size=1, max_size=3)))


grids = st.builds(Grid, index_sets(), st.sampled_from(BASES))


def cube_points(seed, count, dim):
    """Points of which a third of the coordinates lie on 0, 1 or a knot."""
    rng = np.random.default_rng(seed)
    on_knots = rng.integers(0, 9, (count, dim)) / 8
    return np.where(rng.random((count, dim)) < 1 / 3, on_knots, rng.random((count, dim)))


def data_axis(column, categorical=False):
    values, counts = np.unique(column[~np.isnan(column)], return_counts=True)
    if categorical:
        return _core.Axis.categorical(counts.astype(float), 3)
    return _core.Axis.linear(values, counts.astype(float), np.isnan(column).sum(), None, 8)


def data_column(rng, kind, count):
    if kind == "category":
        return np.unique(rng.geometric(0.2, count), return_inverse=True)[1].astype(float)
    column = {
        "skewed": rng.lognormal(0, 2, count),
        "tied": np.round(rng.normal(0, 2, count)),
        "gaps": np.where(rng.random(count) < 0.2, np.nan, rng.random(count)),
        "zeros": rng.random(count) * (rng.random(count) < 0.1),
        "flag": np.where(rng.random(count) < 0.5, np.nan, 3.0),
    }
    return column[kind]


KINDS = ["category", "skewed", "tied", "gaps", "zeros", "flag"]


@st.composite
def cases(draw):
    """A core grid, on dyadic axes or on axes from the data, and points for it."""
    indices, seed = draw(index_sets(deepest=4)), draw(seeds)
    count = draw(st.sampled_from([1, 7, 255, 256, 257, 511, 513, 1100]))
    if draw(st.booleans()):
        return Grid(indices, draw(st.sampled_from(BASES))).core, cube_points(
            seed, count, indices.dim
        )
    rng = np.random.default_rng(seed)
    kinds = [draw(st.sampled_from(KINDS)) for _ in range(indices.dim)]
    X = np.column_stack([data_column(rng, kind, 1100) for kind in kinds])
    axes = [data_axis(column, kind == "category") for column, kind in zip(X.T, kinds, strict=True)]
    reached = [i for i in indices.core.indices() if all(d < len(axes[c].sizes) for c, d in i)]
    X[rng.random(X.shape) < 0.01] = np.nan
    return _core.Grid(_core.Axes(axes), reached), X[:count]


def design(grid, X):
    return csr_array(grid.design(X), shape=(len(X), grid.size)).toarray()


def assert_close(actual, expected, digits=11):
    """Equal to some digits of the largest entry."""
    scale = max(np.abs(expected).max(initial=0), 1e-30)
    np.testing.assert_allclose(actual, expected, rtol=0, atol=scale * 10.0**-digits)
