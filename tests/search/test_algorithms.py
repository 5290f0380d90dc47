"""The searches, on every small history and on seeded large ones."""

import itertools
import math
import random

import pytest

from repromatrix.search.core.algorithms import (
    COARSE,
    FINE,
    Status,
    find_boundary,
    minimize,
    step_back,
)

GOOD, BAD, OTHER, SKIP = Status


def search(history, width=1, resolution=FINE):
    asked = []

    def oracle(positions):
        asked.extend(positions)
        return [history[at] for at in positions]

    found = find_boundary({0: GOOD, len(history) - 1: BAD}, oracle, width, resolution)
    assert len(asked) == len(set(asked))
    return found, asked


def check(history, width):
    found, asked = search(history, width)
    between = range(found.last_good + 1, found.signature_from)
    assert (history[found.last_good], history[found.signature_from]) == (GOOD, BAD)
    assert all(history[at] in (OTHER, SKIP) for at in between if at in asked)
    assert found.untried == len(set(between) - set(asked))
    before = range(found.last_good + 1, found.first_bad)
    assert set(before) <= set(asked) or len(before) > FINE
    assert history[found.first_bad] in (BAD, OTHER)
    assert all(history[at] is SKIP for at in asked if found.last_good < at < found.first_bad)
    assert found.exact == all(history[at] is not SKIP for at in between if at in asked)
    assert not found.exact or found.first_bad == found.last_good + 1


@pytest.mark.parametrize("width", [1, 2, 3])
def test_every_history_of_up_to_nine(width):
    for length in range(8):
        for middle in itertools.product(Status, repeat=length):
            check([GOOD, *middle, BAD], width)


@pytest.mark.parametrize("seed", range(50))
def test_long_histories(seed):
    chance = random.Random(seed)
    weights = [chance.random() for _ in Status]
    check(
        [GOOD, *chance.choices(list(Status), weights, k=chance.randrange(500)), BAD], seed % 4 + 1
    )


def test_a_clean_history_costs_the_logarithm():
    for length in range(2, 130):
        for first_bad in range(1, length):
            found, asked = search([GOOD] * first_bad + [BAD] * (length - first_bad))
            assert found.first_bad == first_bad
            assert len(asked) <= math.ceil(math.log2(length))


def test_another_failure_does_not_hide_a_later_pass():
    found, _ = search([GOOD, OTHER, OTHER, OTHER, OTHER, GOOD, BAD])
    assert (found.last_good, found.first_bad) == (5, 6)


def test_stepping_back_doubles_its_stride_and_ends_at_the_first():
    asked = []
    step_back(20, {18: SKIP}, lambda at: asked.extend(at) or [BAD])
    assert asked == [19, 16, 12, 4, 0, 17]  # the last lies beside what cannot be run
    marks = step_back(20, {}, lambda at: [GOOD if at[0] < 15 else BAD])
    assert marks == {20: BAD, 19: BAD, 17: BAD, 13: GOOD}


@pytest.mark.parametrize("too_old", [SKIP, OTHER])
def test_stepping_back_finds_the_passes_that_its_strides_jump_over(too_old):
    for old, good, bad in itertools.product(range(20), range(1, 4), range(1, 20)):
        history = [too_old] * old + [GOOD] * good + [BAD] * bad
        marks = step_back(len(history) - 1, {}, lambda at, h=history: [h[at[0]]])
        assert GOOD in marks.values()


@pytest.mark.parametrize("width", [1, 2])
def test_of_a_long_stretch_of_another_failure_only_the_edges_are_found(width):
    found, asked = search([GOOD] * 400 + [OTHER] * 280 + [BAD] * 300, width, COARSE)
    assert (found.last_good, found.first_bad, found.signature_from) == (399, 400, 680)
    assert len(asked) < 28
    assert found.untried == 280 - sum(400 <= at < 680 for at in asked)


def test_sampling_finds_any_run_of_passes_wider_than_its_resolution():
    for start in range(1, 240):
        history = [GOOD, *[SKIP] * start, *[GOOD] * 22, *[SKIP] * (240 - start), BAD]
        assert search(history, resolution=COARSE)[0].last_good == start + 22


def test_minimize_finds_every_set_of_culprits_among_up_to_nine():
    for count in range(1, 10):
        changes = list("abcdefghi"[:count])
        for size in range(1, count + 1):
            for culprits in itertools.combinations(changes, size):
                found = minimize(
                    changes,
                    lambda sets, c=culprits: [BAD if set(c) <= set(s) else GOOD for s in sets],
                )
                assert (found.culprits, found.prerequisites) == (culprits, ())


@pytest.mark.parametrize("seed", range(100))
def test_minimize_tells_a_culprit_from_what_it_needs_to_install(seed):
    chance = random.Random(seed)
    changes = [f"p{number}" for number in range(40)]
    first, second, needed = chance.sample(changes, 3)

    def mark(applied):
        if first in applied and needed not in applied:
            return SKIP
        return BAD if first in applied and second in applied else GOOD

    found = minimize(changes, lambda sets: list(map(mark, sets)), seed % 3 + 1)
    assert (set(found.culprits), found.prerequisites) == ({first, second}, (needed,))


@pytest.mark.parametrize("seed", range(100))
def test_minimize_tries_no_set_that_lacks_what_a_member_needs(seed):
    chance = random.Random(seed)
    changes = [f"p{number}" for number in range(40)]
    first, second, other, *dragged = chance.sample(changes, 5)
    needs, asked = {first: dragged, other: [first, *dragged]}, []

    def mark(applied):
        asked.append(applied)
        assert all(set(needs.get(each, ())) <= set(applied) for each in applied)
        return BAD if first in applied and second in applied else GOOD

    def complete(applied):
        return applied.union(*(needs.get(each, ()) for each in applied))

    found = minimize(changes, lambda sets: list(map(mark, sets)), complete=complete)
    assert (set(found.culprits), set(found.prerequisites)) == ({first, second}, set(dragged))
    assert len(asked) <= 2 * math.ceil(math.log2(41)) + 6
