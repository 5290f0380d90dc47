"""The search for a number, on seeded histories of 32 releases."""

import math
import random

import pytest

from repromatrix.search.core.rank_tests import p_value
from repromatrix.search.core.shifts import ExactScale, NoisyScale, Stretch, find_shifts


def shifts_of(scale):
    overall = scale.compare(0, 31)
    if not overall.is_real:
        return [], []
    found = find_shifts(scale, Stretch(0, 31, overall))
    assert not found.unsearched
    return [x.boundary.first_bad for x in found.jumps], [(x.low, x.high) for x in found.drifts]


def noisy(seed, level, spread, busy_at_times=False):
    chance, load = random.Random(seed), [1]

    def one(at):
        if busy_at_times and chance.random() < 0.05:
            load[0] = chance.choice([1, 3])
        return level(at) * load[0] * chance.lognormvariate(0, spread)

    return NoisyScale(lambda positions: list(map(one, positions)), by_ratio=True)


@pytest.mark.parametrize(
    ("factor", "spread", "busy"), [(2, 0.1, False), (0.5, 0.3, False), (2, 0.1, True)]
)
def test_one_jump_is_found_through_noise_and_a_changing_load(factor, spread, busy):
    right = 0
    for seed in range(100):
        first = seed % 31 + 1
        scale = noisy(seed, lambda at, first=first: factor if at >= first else 1, spread, busy)
        right += shifts_of(scale) == ([first], [])
    assert right >= 97


@pytest.mark.parametrize("busy", [False, True])
def test_where_nothing_changed_no_release_is_named(busy):
    named = sum(bool(shifts_of(noisy(seed, lambda _: 1, 0.2, busy))[0]) for seed in range(150))
    print(f"{named} of 150 named a release")
    assert named <= 0.02 * 150


def test_two_jumps_are_both_found_and_a_drift_blames_no_release():
    for seed in range(20):
        assert shifts_of(noisy(seed, lambda at: 2 ** ((at >= 5) + (at >= 20)), 0.1)) == (
            [5, 20],
            [],
        )
        assert shifts_of(noisy(seed, lambda at: 1 + at / 15, 0.05)) == ([], [(0, 31)])


@pytest.mark.parametrize(
    ("level", "expected"),
    [
        (lambda at: -2.3 if at < 9 else 1.7, ([9], [])),
        (lambda at: 1.0 if at < 9 else math.nan, ([9], [])),
        (lambda at: 0 if at < 4 else 50 if at < 20 else 7, ([4, 20], [])),
        (lambda at: (at >= 9) + at * 1e-9, ([9], [])),
        (lambda at: at, ([], [(0, 31)])),
        (lambda at: at + 100 * (at >= 30), ([30], [(0, 29)])),
        (lambda at: 3, ([], [])),
        (lambda at: at // 7, ([7, 14, 21, 28], [])),
        (lambda at: at // 4, ([4, 8, 12, 16, 20, 24, 28], [])),
        (lambda at: at // 2, ([], [(0, 31)])),
        (lambda at: 1.1**at, ([], [(0, 31)])),
    ],
    ids=[
        "jump",
        "nan",
        "there and back",
        "last digits",
        "drift",
        "drift and jump",
        "none",
        "four like jumps",
        "seven",
        "a rounded drift",
        "a growing drift",
    ],
)
def test_an_exact_number(level, expected):
    assert shifts_of(ExactScale(lambda positions: list(map(level, positions)))) == expected


def test_the_rank_tests_give_their_textbook_values():
    assert p_value([1, 2, 3, 4, 5, 6], [7, 8, 9, 10, 11, 12]) == pytest.approx(2 / math.comb(12, 6))
    assert p_value(range(0, 100, 10), range(1, 101, 10)) == pytest.approx(2 / 2**10)
    assert p_value([1] * 6, [1] * 6) == 1
