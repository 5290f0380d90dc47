"""The search for a rate, on seeded histories of 32 releases."""

import random
from statistics import median

import pytest

from repromatrix.search.core.budget import SAMPLING
from repromatrix.search.core.rates import CONFIDENCE, Evidence, Tally, find_rise


def search(seed, good, bad, skipped=(), first_bad=None, width=1):
    """Return the belief, the true first bad release, and the number of attempts."""
    chance, tallies, made = random.Random(f"{seed} {good} {bad}"), {}, []
    first_bad = first_bad or chance.randrange(1, 32)

    def oracle(positions):
        if len(made) >= SAMPLING.attempts:
            return None
        for at in positions:
            made.append(at)
            failed = chance.random() < (bad if at >= first_bad else good)
            tallies[at] = tallies.get(at, Tally()) + Tally(failed, not failed)
        return Evidence(tallies, skipped)

    belief = find_rise(32, Evidence({}, skipped), oracle, width)
    assert not set(made) & set(skipped)
    return belief, first_bad, len(made)


@pytest.mark.parametrize(
    ("good", "bad", "plain"),
    [
        (0, 0.75, 28),
        pytest.param(0, 0.25, 100, marks=pytest.mark.heavy),
        (0.25, 1, 24),
        (0.1, 0.6, 79),
    ],
)
def test_it_is_right_in_about_as_few_attempts_as_a_plain_posterior(good, bad, plain):
    searches = [search(seed, good, bad) for seed in range(300)]
    named = [x.first_bad == truth for x, truth, _ in searches if x.confidence >= CONFIDENCE]
    attempts = median(count for *_, count in searches)
    print(f"{named.count(True)} right, {named.count(False)} wrong, median {attempts}")
    assert named.count(True) >= 0.97 * 300
    assert named.count(False) <= 0.02 * 300
    assert attempts <= 1.25 * plain


@pytest.mark.parametrize("rate", [0, 0.1, 0.25, 0.5, 1])
@pytest.mark.parametrize("count", [15, pytest.param(300, marks=pytest.mark.heavy)])
def test_where_nothing_changed_no_release_is_named(rate, count):
    named = sum(search(seed, rate, rate)[0].confidence >= CONFIDENCE for seed in range(count))
    print(f"{named} of {count} named a release")
    assert named <= 0.02 * count


def test_releases_that_cannot_be_run_widen_the_boundary():
    belief, *_ = search(0, 0.1, 0.9, skipped=(9, 10, 11), first_bad=10, width=4)
    assert (belief.last_good, belief.first_bad, belief.confidence > CONFIDENCE) == (8, 12, True)


def test_one_release_alone_has_no_boundary():
    assert search(0, 0, 1, skipped=range(31))[0] is None
