"""What the searches try and claim, on seeded histories in memory."""

import math
import random
import time

import pytest

from repromatrix.search.core.budget import Budget
from rigs.memory import CLOSED, HOLE, World

seeded = pytest.mark.parametrize("seed", range(25))


def history(*runs, **options):
    """A world of one package, from (count, what each of those releases does) pairs."""
    steps = [None, *(what for count, what in runs for _ in range(count))]
    return World({"lib": len(steps) - 1}, lambda has, _: steps[has["lib"]], **options)


def boundary(answer):
    return int(answer.last_good), int(answer.first_bad), answer.exact


def culprits(answer):
    return sorted((x.package, x.last_good, x.first_bad) for x in answer.culprits)


@seeded
def test_holes_and_yanks_widen_the_range_and_never_move_it(seed):
    chance = random.Random(seed)
    first = chance.randint(2, 40)
    holes, yanked = (set(chance.sample(range(2, 40), 6)) for _ in range(2))

    def program(has, _):
        return HOLE if has["lib"] in holes else "Bug" if has["lib"] >= first else None

    world = World({"lib": 40}, program, yanked=yanked)
    answer = world.bisect(jobs=seed % 3 + 1)
    runnable = set(range(1, 41)) - holes - yanked
    good, bad = max(n for n in runnable if n < first), min(n for n in runnable if n >= first)
    assert boundary(answer) == (good, bad, not (holes - yanked) & set(range(good, bad)))
    assert answer.yanked == [str(n) for n in sorted(yanked) if good < n < bad]
    assert not yanked & {each["lib"] for each in world.attempts}


@seeded
def test_a_long_run_of_another_failure_is_not_walked(seed):
    good = random.Random(seed).randint(1, 20)
    world = history((good, None), (40, "Old"), (3, "New"))
    answer = world.bisect()
    assert (*boundary(answer), answer.signature_from) == (good, good + 1, True, str(good + 41))
    assert len(answer.probes) <= 2 + 2 * math.ceil(math.log2(good + 43))
    lines = [line.partition(":")[0] for line in world.said]
    assert lines.index("boundary") <= 3 + math.ceil(math.log2(good + 43))
    assert sum("\n    Old" in line for line in world.said) == 1


@seeded
def test_a_pass_between_two_other_failures_is_found(seed):
    counts = [random.Random(seed + n).randint(1, 12) for n in range(5)]
    answer = history(*zip(counts, [None, "A", None, "B", "C"], strict=True)).bisect()
    good = int(answer.last_good)
    assert good == sum(counts[:3]) and answer.exact


@seeded
@pytest.mark.parametrize("search", [World.bisect, World.blame])
def test_one_chance_failure_never_gives_a_wrong_release(seed, search):
    chance = random.Random(seed)
    first = chance.randint(3, 16)
    unlucky = chance.randint(2, first - 1)

    def program(has, seed):
        return "Bug" if has["lib"] >= first or (has["lib"], seed) == (unlucky, 0) else None

    assert culprits(search(World({"lib": 16}, program))) == [("lib", str(first - 1), str(first))]


@seeded
@pytest.mark.parametrize("errors", [("Same", "Same"), ("One", "Another")])
def test_each_of_two_breaks_gets_its_own_culprit_and_pin(seed, errors):
    chance = random.Random(seed)
    packages = {f"p{n}": 6 for n in range(12)}
    breaks = {name: chance.randint(2, 6) for name in chance.sample(sorted(packages), 2)}

    def program(has, _):
        pairs = zip(breaks.items(), errors, strict=True)
        return next((error for (name, first), error in pairs if has[name] >= first), None)

    answer = World(packages, program).blame(jobs=seed % 2 + 1)
    assert culprits(answer) == sorted((k, str(n - 1), str(n)) for k, n in breaks.items())
    assert [each.cause for each in answer.culprits] == [0, 1]
    assert all(error in answer.summary for error in errors) and "Pin as well" in answer.as_text()


def test_an_error_is_quoted_from_the_release_that_it_is_said_of():
    answer = history((2, None), (2, "WrongSum"), (2, "NoAttribute")).blame()
    assert answer.summary == (
        "The culprit is lib 2 → 3. It fails from 5 on with NoAttribute. "
        "Before that, 3 already fails with WrongSum."
    )
    assert answer.error.type == "NoAttribute"


def test_a_downgrade_is_blamed_for_the_users_own_error():
    world = history((2, "Mine"), (3, "Other"), (2, None))
    answer = world.blame(good="lib=7", bad="lib=1")
    assert answer.summary.startswith(
        "The culprit is lib 6 → 5. It fails from 2 down with Mine. "
        "That error is gone in 3, but 5 still fails with Other."
    )
    assert answer.error.type == "Mine"


def test_a_pass_between_two_failing_ends_is_searched_from():
    world = history((1, "Old"), (3, None), (4, "Bug"))
    world.bisect(bad="3")  # which stores the failing good end, and a pass
    answer = world.bisect()
    assert boundary(answer) == (4, 5, True)
    assert any("since 1 does not pass either: Old" in note for note in answer.notes)


def test_the_count_of_probes_covers_all_that_was_run():
    world = history((13, None), (7, "Bug"))
    world.bisect(budget=Budget(3))
    before, text = len(world.attempts), world.bisect().as_text()
    run = len({each["lib"] for each in world.attempts[before:]})
    assert f"{run} run, " in text and f"; {len(world.attempts)} attempts in all" in text


def test_a_pin_takes_back_what_needs_the_later_release():
    world = World(
        {"lib": 4, "app": 2, "idle": 2},
        lambda has, _: "Bug" if has["lib"] >= 3 else None,
        needs=lambda has: ("app", "lib") if has["app"] == 2 and has["lib"] < 4 else None,
    )
    answer = world.blame()
    assert culprits(answer) == [("lib", "2", "3")]
    assert answer.notes == ["holding lib back takes app back too"]
    assert world.attempts[-1] == {"lib": 2, "app": 1, "idle": 2}


def test_a_pin_that_gave_no_verdict_is_called_untried():
    def program(has, _):
        return CLOSED if has == {"lib": 2, "idle": 2} else "Bug" if has["lib"] >= 3 else None

    answer = World({"lib": 4, "idle": 2}, program).blame()
    assert [each.pin for each in answer.culprits] == ["lib<3"]
    assert answer.notes == [
        "the pin lib<3 is untried, since holding lib back gave no verdict: its source is closed"
    ]


def test_a_pin_that_conflicts_with_the_bad_side_is_called_untried():
    world = World(
        {"a": 2, "b": 2, "idle": 2},
        lambda has, _: "Bug" if has["a"] == has["b"] == 2 else None,
        needs=lambda has: ("a", "other") if has == {"a": 1, "b": 2, "idle": 2} else None,
    )
    answer = world.blame()
    assert {each.package: each.pin for each in answer.culprits} == {"a": "a<2", "b": "b<2"}
    assert answer.notes == [
        "the pin a<2 is untried, since a cannot be held back in the bad environment"
    ]


@seeded
def test_no_mix_is_resolved_twice(seed, monkeypatch):
    guilty = random.Random(seed).sample([f"p{n}" for n in range(12)], 2)
    world = World(
        {f"p{n}": 3 for n in range(12)},
        lambda has, _: "Bug" if all(has[name] == 3 for name in guilty) else None,
    )
    jobs, resolve = [], world.resolve
    monkeypatch.setattr(world, "resolve", lambda plan: jobs.append(plan.job) or resolve(plan))
    assert culprits(world.blame()) == sorted((name, "2", "3") for name in guilty)
    assert len(set(map(repr, jobs))) == len(jobs) > 0


def test_ten_times_the_packages_take_few_more_resolutions():
    def cost(count):
        world = World(
            {f"p{n}": 2 for n in range(count)}, lambda has, _: "Bug" * (has["p7"] > 1) or None
        )
        assert culprits(world.blame()) == [("p7", "1", "2")]
        return world.resolves + len(world.attempts)

    assert cost(300) <= 1.5 * cost(30)


@seeded
def test_a_spike_that_was_mended_is_not_blamed(seed):
    chance = random.Random(seed)
    runs = [(chance.randint(1, 5), value) for _ in range(seed % 3 + 1) for value in (1, 100)]
    runs += [(chance.randint(1, 5), 1), (chance.randint(1, 5), 2)]
    answer = history(*runs).bisect(metric="x")
    assert int(answer.last_good) == sum(count for count, _ in runs[:-1])
    assert (answer.metric.good, answer.metric.bad) == (1, 2)


def test_a_spike_above_an_earlier_step_is_not_blamed():
    answer = history((3, 1), (2, 10), (4, 100), (4, 10), (3, 11)).bisect(metric="x")
    assert boundary(answer) == (3, 4, True)


@seeded
def test_each_of_several_like_jumps_is_found_and_the_first_is_blamed(seed):
    chance = random.Random(seed)
    runs = [(chance.randint(2, 9), value) for value in range(5 + seed % 4)]
    answer = history(*runs).bisect(metric="x")
    assert boundary(answer) == (runs[0][0], runs[0][0] + 1, True)
    assert (len(answer.metric.jumps), answer.metric.drifts) == (len(runs) - 1, [])


def test_large_integers_are_compared_exactly():
    answer = history((2, 2**63), (2, 2**63 + 1)).bisect(metric="x")
    assert f"from {2**63} to {2**63 + 1} between lib 2 and lib 3" in answer.summary


SEARCHES = {
    "bisect": World.bisect,
    "all": lambda world, **how: world.bisect(try_all=True, **how),
    "flaky": lambda world, **how: world.bisect(flaky=True, **how),
    "blame": World.blame,
}


@pytest.mark.parametrize("search", SEARCHES.values(), ids=SEARCHES)
@pytest.mark.parametrize("jobs", [1, 3])
@pytest.mark.parametrize("limit", [1, 2, 5])
def test_a_budget_is_kept_exactly_and_reruns_reach_the_answer(search, jobs, limit):
    world, runs = history((13, None), (7, "Bug")), 0
    while (answer := search(world, budget=Budget(limit), jobs=jobs)).stopped_by:
        runs += 1
        assert (answer.stopped_by, len(world.attempts)) == ("budget", runs * limit)
        assert answer.summary.endswith("Rerun to resume, or raise --max-attempts.")
    assert runs and culprits(answer) == [("lib", "13", "14")]


@pytest.mark.parametrize("search", [World.bisect, World.blame])
def test_ctrl_c_at_any_attempt_claims_only_what_is_true(search):
    summaries = []
    for moment in range(16):

        def program(has, _, moment=moment):
            if len(world.attempts) == moment:  # noqa: B023
                raise KeyboardInterrupt
            return "Bug" if has["lib"] > 13 else None

        world = World({"lib": 20}, program)
        answer = search(world)
        assert culprits(answer) in ([], [("lib", "13", "14")])
        assert answer.exit_code == (
            130 if len(world.attempts) == moment and answer.stopped_by else 0
        )
        summaries.append(answer.summary)
    assert any("is good and" in each and "Not all between" in each for each in summaries)
    assert any("13 is good" in each and "not confirmed" in each for each in summaries)


def test_the_time_budget_ends_a_search_between_attempts():
    world = World({"lib": 500}, lambda *_: time.sleep(0.02))
    answer = world.bisect(try_all=True, budget=Budget(seconds=0.2))
    assert answer.stopped_by == "budget" and len(world.attempts) < 50


def test_progress_and_the_chart_use_the_grids_marks_and_show_the_number():
    world = history((1, None), (1, HOLE), (2, "Bug"))
    assert world.bisect().strip == "1 ✓⊘!! 4"
    assert "! 3: fail, error 1 again" in world.said
    world = history((1, 0.5), (1, 2.5))
    world.bisect(metric="x")
    assert "✓ 2: pass, x=2.5" in world.said


@pytest.mark.parametrize("jobs", [1, 2, 4])
def test_the_good_end_is_run_only_if_nothing_after_it_passes(jobs):
    world = history((60, None), (40, "Bug"))
    assert boundary(world.bisect(jobs=jobs)) == (60, 61, True)
    assert {"lib": 1} not in world.attempts
    answer = history((100, "Bug")).bisect(jobs=jobs)
    assert answer.summary.startswith("Both ends fail") and len(answer.probes) <= 2 * jobs + 2
