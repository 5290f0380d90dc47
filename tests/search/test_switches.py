"""The search for a switch, on a made-up framework in memory."""

import json
import random
from dataclasses import asdict, replace
from pathlib import Path

import pytest

from repromatrix.frameworks import FRAMEWORKS
from repromatrix.frameworks.protocol import Framework, Option
from repromatrix.search.core.budget import Budget
from repromatrix.search.core.criteria import SameFailure
from repromatrix.search.core.trial import Trial
from repromatrix.search.switches import candidates
from repromatrix.search.switches.board import variables_of
from repromatrix.search.switches.search import find_switches
from repromatrix.study.job import Overlay
from rigs.memory import World

OFF, PASSES, ON = (
    [f"--{name}{n}" for n in range(count)]
    for name, count in (("off", 25), ("pass", 50), ("on", 40))
)
WRONG = "AssertionError"


def flag(name, rank, default="--default", may_cure=True):
    return Option(name, "FLAGS", default, [name], rank, may_cure)


class Switchable(World):
    """Release 1 is good. In release 2, `program` gets the words of every variable that is set."""

    def __init__(self, program, good, vetted, seconds):
        super().__init__({"lib": 2}, self._attempt)
        self.of_words, self.good, self.vetted, self.seconds = program, good, vetted, seconds
        self.jobs, self.asked, self.tried, self._stores = [], [], [], {}

    def evaluate(self, plan, **how):
        variables = variables_of(plan.job)
        self._words = frozenset(" ".join(variables.values()).split())
        self._stored = self._stores.setdefault(self._words, {})
        self.jobs.append(plan.job)
        return super().evaluate(plan, **how).with_result(seconds=self.seconds)

    def _attempt(self, versions, seed):
        if self._words:
            self.tried.append(self._words)
        return self.good() if versions["lib"] == 1 else self.of_words(self._words, seed)

    def ask(self, _, groups, job, *__):
        ((text,),) = groups
        self.asked.append(job)
        if settings := json.loads(text).get("vet"):
            return {text: [self.vetted.get(value, "same") for _, value in settings]}
        is_new = job.cell["lib"] == "2"
        options = [
            flag("--skip", 0, may_cure=False),
            *(flag(x, rank) for rank, names in enumerate((OFF, PASSES, ON)) for x in names),
            flag("--old", 2, "--changed" if is_new else "--old"),
            *[flag("--no-novelty", 0, may_cure=False)] * is_new,
            Option("mode", "MODE", "a", ["b", "c"], 2, True),
        ]
        return {text: list(map(asdict, options))}


@pytest.fixture
def world(monkeypatch):
    class Lib(Framework):
        name = "lib"
        options = Path("options.py")

    def make(program, *, good=lambda: None, vetted=None, seconds=1):
        made = Switchable(program, good, vetted or {}, seconds)
        monkeypatch.setattr(candidates, "ask", made.ask)
        return made

    monkeypatch.setitem(FRAMEWORKS, "lib", Lib())
    return make


def cured_by(*cures, error=WRONG, crashes=()):
    def program(words, _):
        return "SIGABRT" if words & set(crashes) else None if words >= set(cures) else error

    return program


def test_every_listed_option_is_found_and_confirmed(world):
    for cure in (*OFF[::6], *PASSES[::12], *ON[::13], "c"):
        made = world(cured_by(cure))
        assert made.bisect().switches == [f"{'MODE' if cure == 'c' else 'FLAGS'}={cure}"]
        assert made.tried.count({cure}) == 2 and len(made.tried) <= 12


@pytest.mark.parametrize("cure", ["--old", "--no-novelty"])
def test_a_changed_default_and_a_novelty_come_first(world, cure):
    made = world(cured_by(cure))
    assert made.bisect().switches == [f"FLAGS={cure}"]
    assert len(made.tried) <= 4


def test_switches_that_cure_only_together_are_one_answer(world):
    assert world(cured_by("--off3", "--off20")).bisect().switches == ["FLAGS=--off3 --off20"]


def test_a_cure_is_mostly_found_among_options_that_crash_the_program(world):
    found = 0
    for seed in range(20):
        cure, *crashes = random.Random(seed).sample([*OFF, *PASSES, *ON], 3)
        made = world(cured_by(cure, crashes=crashes))
        switches = made.bisect().switches
        assert switches in ([], [f"FLAGS={cure}"]) and len(made.tried) <= 28
        found += len(switches)
    assert found >= 18


def test_what_vetting_finds_is_kept_from_hiding_a_cure(world):
    def program(words, _):
        return None if "--off9" in words and not words & {"--off1", "--off2"} else WRONG

    vetted = {"--off1": "differs", "--off2": "fails", "--on7": "differs"}
    assert world(program, vetted=vetted).bisect().switches == ["FLAGS=--off9"]
    assert world(cured_by("--on7"), vetted=vetted).bisect().switches == ["FLAGS=--on7"]


def test_a_group_that_moves_the_number_elsewhere_is_split(world):
    def program(words, _):
        return 7 if "--off1" in words else 1 if "--off20" in words else 2

    assert world(program, good=lambda: 1).bisect(metric="x").switches == ["FLAGS=--off20"]


def test_skipping_the_work_is_no_cure_and_no_cure_is_cheap(world):
    made = world(cured_by("--skip"))
    assert made.bisect().switches == [] and len(made.tried) == 5


def test_a_pass_by_chance_is_not_reported_and_hides_no_cure(world):
    def program(words, seed):
        return None if "--off20" in words or ("--off2" in words and seed == 0) else WRONG

    assert world(program).bisect().switches == ["FLAGS=--off20"]


@pytest.mark.parametrize(("error", "attempts"), [("ImportError", 0), ("AttributeError", 1)])
def test_a_removed_name_costs_next_to_nothing(world, error, attempts):
    made = world(cured_by("--nothing", error=error))
    assert made.bisect().first_bad == "2"
    assert (len(made.tried), bool(made.asked)) == (attempts, bool(attempts))


@pytest.mark.parametrize(("seconds", "most"), [(1, 28), (50, 12), (500, 10)])
def test_the_search_is_bounded_and_a_rerun_goes_no_further(world, seconds, most):
    made = world(lambda words, _: "SIGABRT" if words else WRONG, seconds=seconds)
    assert made.bisect().stopped_by is None and most / 2 < len(made.tried) <= most
    before = len(made.attempts)
    assert made.bisect().switches == [] and len(made.attempts) == before


def test_a_switch_has_less_time_than_the_repro(world):
    made = world(cured_by("--old"), seconds=3)
    made.bisect()
    assert {job.program().time_limit for job in made.jobs if variables_of(job)} == {90}


def test_a_spent_budget_keeps_the_answer_and_a_rerun_resumes(world):
    made = world(cured_by("--on30"))
    answer = made.bisect(budget=Budget(attempts=15))
    assert (answer.first_bad, answer.pin, answer.switches) == ("2", "lib<2", [])
    assert "Not every switch was tried. The budget" in answer.summary
    assert made.bisect(budget=Budget(attempts=15)).switches == ["FLAGS=--on30"]


@pytest.mark.parametrize("cure", ["--old", "--off9", None])
def test_a_slowdown_is_undone_on_a_machine_that_stalls(world, cure):
    found = 0
    for seed in range(10):
        chance = random.Random(seed)

        def time(usual, chance=chance):
            return usual * chance.uniform(1, 1.2) * chance.choice([1] * 8 + [2, 3])

        made = world(lambda words, _: time(1 if cure in words else 4), good=lambda: time(1))
        switches = made.bisect(metric="x").switches
        assert switches in ([], [f"FLAGS={cure}"])
        found += len(switches)
    assert found >= (9 if cure else 0)


def test_a_clear_slowdown_and_its_changed_default_take_40_attempts_in_all(world):
    chance = random.Random(0)
    made = world(
        lambda words, _: chance.uniform(1, 1.2) * (1 if "--old" in words else 3),
        good=lambda: chance.uniform(1, 1.2),
    )
    assert made.bisect(metric="x").switches == ["FLAGS=--old"] and len(made.attempts) <= 40


def switches_between(made, good_axes, bad_axes, **parts):
    space, experiment = made._space(), made._experiment(None, 1)
    job = replace(space.jobs[0], **parts)
    good, bad = (
        Trial(str(axes), space.plan_job(replace(job, cell=job.cell | axes)))
        for axes in (good_axes, bad_axes)
    )
    sides = tuple(each.result for each in experiment.run([good, bad]))
    criterion = SameFailure.like(sides[1], job.repro.spec)
    return list(find_switches(bad, sides, criterion, space, experiment, good=good))


def test_trials_keep_the_jobs_own_parts_and_questions_drop_its_variables(world):
    made, parts = world(cured_by("--own", "--off4")), {"overlay": Overlay({"a": b""})}
    bad = {"lib": "2", "env:FLAGS": "--own", "env:REPROMATRIX_RECORD": "1"}
    found = switches_between(made, bad | {"lib": "1"}, bad, outputs=("out",), **parts)
    assert found == ["FLAGS=--own --off4"]
    kept = {(x.overlay, x.outputs, x.cell["env:REPROMATRIX_RECORD"]) for x in made.jobs}
    assert kept == {(parts["overlay"], ("out",), "1")}
    assert not any(map(variables_of, made.asked))


def test_of_the_variables_in_which_the_sides_differ_the_one_that_matters_is_named(world):
    made = world(lambda words, _: WRONG if "harmful" in words else None)
    good, bad = {"lib": "2", "env:A": "idle"}, {"lib": "2", "env:B": "harmful"}
    assert switches_between(made, good, bad) == ["B unset"] and not made.asked
