import pytest

import repromatrix

PROGRAM = """
    import lib, os, random
    chance = random.Random(lib.VERSION + os.environ["REPROMATRIX_SEED"])
    if chance.random() < lib.RATE:
        raise ValueError("lost a message")
"""


@pytest.fixture
def bisect(user, index):
    def search(rates, **options):
        index.add_history("lib", [x if isinstance(x, str) else f"RATE = {x}" for x in rates])
        user.write("r.py", PROGRAM)
        options = {"good": "1.0", "flaky": True, "backend": "venv", "jobs": 2} | options
        return repromatrix.bisect("r.py", package="lib", **options)

    return search


def test_it_finds_where_the_rate_rose_and_a_repeat_runs_nothing(user, bisect):
    answer = bisect([0] * 4 + [0.6] * 2)
    assert (answer.first_bad, answer.exact, answer.pin) == ("5.0", True, "lib<5.0")
    assert answer.confidence >= 0.99 and answer.error.type == "ValueError"
    assert answer.rates.good.failed == 0 < answer.rates.bad.failed < answer.rates.bad.attempts
    assert len(answer.probes) == len({probe.version for probe in answer.probes})
    words = ("r.py", "--package=lib", "--good=1.0", "--flaky", "--backend=venv", "-j2")
    out = user.cli("bisect", *words).stdout
    assert "Confidence:     99." in out and " 0 run, " in out and "failed\n" in out


@pytest.mark.parametrize("repeat", [1, 3])
def test_a_plain_search_turns_to_rates_when_attempts_disagree(bisect, repeat):
    answer = bisect([0.4, 0.4, 0.55, 1, 1], flaky=False, repeat=repeat)
    assert (answer.first_bad, answer.confidence >= 0.99) == ("4.0", True)
    assert "as with --flaky" in answer.notes[0]


def test_a_release_that_always_fails_otherwise_is_passed_over(bisect):
    answer = bisect([0, 0, "raise KeyError", 0.7, 0.7])
    assert (answer.last_good, answer.first_bad, answer.skipped) == ("2.0", "4.0", ["3.0"])


def test_the_budget_ends_it_with_no_culprit_and_a_rerun_goes_on(bisect):
    first = bisect([0.5] * 3, max_attempts=6)
    assert (first.answered, first.first_bad, first.pin) == (False, None, None)
    assert "6 attempts is spent" in first.summary
    again = repromatrix.bisect(
        "r.py", package="lib", good="1.0", flaky=True, max_attempts=6, backend="venv", jobs=2
    )
    assert sum(len(probe.samples) for probe in again.probes) == 12


def test_a_bad_end_that_passes_suggests_the_flag_and_the_reporters_versions(bisect):
    summary = bisect([0, 0], flaky=False).summary
    assert "--flaky" in summary and "pip freeze" in summary


def test_different_searches_are_not_combined(user):
    user.write("r.py", "")
    assert "Give one" in user.cli("bisect", "r.py", "--flaky", "--metric=time", code=2).stderr
