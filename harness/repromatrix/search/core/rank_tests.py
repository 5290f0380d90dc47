"""Exact tests of whether two rows of measurements differ."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray


def p_value(firsts: Sequence[float], seconds: Sequence[float]) -> float:
    """Return the chance of so one-sided a result from equal sources, by two exact rank tests.

    The rank-sum test needs the fewest attempts. The signed-rank test sees through a changing load.
    """
    count, ranks = len(firsts), _doubled_ranks([*firsts, *seconds])
    rank_sum = _two_tails(_subset_sums(ranks)[count], sum(ranks[:count]))
    changes = [b - a for a, b in zip(firsts, seconds, strict=True) if a != b]
    ranks = _doubled_ranks(list(map(abs, changes)))
    rises = sum(rank for rank, change in zip(ranks, changes, strict=True) if change > 0)
    return min(rank_sum, _two_tails(_subset_sums(ranks).sum(axis=0), rises))


def _subset_sums(ranks: Sequence[int]) -> NDArray[np.float64]:
    """Count the subsets of the ranks by their size and their sum."""
    ways = np.zeros((len(ranks) + 1, sum(ranks) + 1))
    ways[0, 0] = 1
    for rank in ranks:
        ways[1:, rank:] += ways[:-1, :-rank].copy()
    return ways


def _doubled_ranks(values: Sequence[float]) -> list[int]:
    """Return twice each value's rank, which is whole even where ties share a rank."""
    return [2 * sum(x < value for x in values) + values.count(value) + 1 for value in values]


def _two_tails(ways: NDArray[np.float64], seen: int) -> float:
    return min(1, float(2 * min(ways[: seen + 1].sum(), ways[seen:].sum()) / ways.sum()))
