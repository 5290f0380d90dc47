"""A search on a world in memory: no index, no install and no process.

The experiment, the criteria and the searches are the real ones. Only what lies below them is made
up: `program(versions, seed)` says how an attempt goes.
"""

from datetime import date, timedelta
from pathlib import Path
from types import SimpleNamespace

from packaging.version import Version

from repromatrix.backends.protocol import BaseSystem
from repromatrix.listener import Listener
from repromatrix.problems import Conflict
from repromatrix.resolve.environment import name_of, parse
from repromatrix.resolve.index import File, Release
from repromatrix.results import Failure, Outcome, Result, Sample
from repromatrix.runner.evaluation import Evaluation, Unresolved
from repromatrix.runner.plan import Runnable
from repromatrix.runner.python_choice import PythonFit
from repromatrix.search.bisect.search import bisect
from repromatrix.search.bisect.subject import Question
from repromatrix.search.blame.search import blame
from repromatrix.search.core.budget import Budget
from repromatrix.search.core.experiment import Experiment
from repromatrix.search.core.history import Endpoints
from repromatrix.search.core.progress import StageTimer
from repromatrix.search.core.space import SearchSpace
from repromatrix.study.cells import Cell
from repromatrix.study.job import Job
from repromatrix.study.load import build_study
from repromatrix.system.process import Stop

HOLE = "does not install"
CLOSED = "its source is closed"
_UNRUN = {HOLE: Outcome.INSTALL_FAILED, CLOSED: Outcome.NOT_RUN}


class World(Listener):
    """`packages` gives each one's number of releases, which are called 1, 2 and so on.

    The program gets each package's release as a number. It returns None to pass, the name of an
    exception to fail, a number to report it as `x`, HOLE or CLOSED. `needs(versions)` returns the
    two packages that conflict, if any do.
    """

    def __init__(self, packages, program, *, yanked=(), needs=lambda _: None):
        self.program, self.needs = program, needs
        self.attempts, self.resolves, self.said, self._stored = [], 0, [], {}
        self._releases = {
            name: {Version(str(n)): _release(n, n in yanked) for n in range(1, count + 1)}
            for name, count in packages.items()
        }

    def bisect(self, good="1", bad=None, *, budget=None, jobs=1, **how):
        question = Question("lib", Endpoints(good, bad), **how)
        return bisect(self._space(), self._experiment(budget, jobs), question)

    def blame(self, good=None, bad=None, *, budget=None, jobs=1):
        """By default, blame the first releases of all packages against their last."""
        good = good or ",".join(f"{name}=1" for name in self._releases)
        bad = bad or ",".join(f"{name}={max(listed)}" for name, listed in self._releases.items())
        return blame(self._space(), self._experiment(budget, jobs), good, bad)

    def say(self, message):
        self.said.append(message)

    def is_stored(self, plan):
        return _key(_versions(plan.job), 0) in self._stored

    def resolve(self, plan):
        self.resolves += 1
        if not (pair := self.needs(_versions(plan.job))):
            return SimpleNamespace(plan=plan)
        conflict = Conflict("{} depends on {}".format(*pair), packages=pair, depended_on=pair[1:])
        return Unresolved(plan, Outcome.INSTALL_FAILED, conflict)

    def evaluate(self, plan, *, source, round_, fresh, charge):
        versions = _versions(plan.job)
        cached = _key(versions, round_) in self._stored and not fresh
        if not cached:
            charge()
            self._stored[_key(versions, round_)] = self.program(versions, round_)
            self.attempts.append(versions)
        seen = self._stored[_key(versions, round_)]
        outcome = _UNRUN.get(seen, Outcome.FAIL if isinstance(seen, str) else Outcome.PASS)
        error = Failure(type=seen, message="") if outcome is Outcome.FAIL else None
        metrics = {"x": repr(seen)} if isinstance(seen, int | float) else {}
        result = Result(
            repro="r",
            cell=dict(plan.job.cell),
            outcome=outcome,
            reason=seen if isinstance(seen, str) else "",
            error=error,
            packages={name: str(n) for name, n in versions.items()},
            metrics=metrics,
            cached=cached,
            seconds=1,
        )
        return Evaluation(plan, result, (Sample(outcome=outcome, error=error, metrics=metrics),))

    def _experiment(self, budget, jobs):
        return Experiment(self, StageTimer(self), budget or Budget(), jobs, Stop())

    def _space(self):
        document = {"repros": {"r": {"command": ["true"]}}}
        (repro,) = build_study(document, Path.cwd(), lambda *_: "memory").repros
        index = SimpleNamespace(
            releases=lambda name, **_: self._releases.get(name, {}),
            release=lambda name, version: self._releases[name].get(version),
            why_outdated=lambda _: None,
        )
        sources = SimpleNamespace(index=index, settings=SimpleNamespace(allows=lambda _: False))
        sources.serving = lambda *_: sources
        return SearchSpace(
            [Job(repro, Cell({"python": "3.11", "cuda": "cpu"}), repro.environment)],
            None,
            sources,
            lambda job: Runnable(job=job, base=BaseSystem("3.11", "cpu"), packages=_versions(job)),
            can_install=True,
            chooser=SimpleNamespace(pythons=["3.11"], fit=lambda x, *_, **__: PythonFit(x)),
            python_is_free=True,
            say=self.say,
        )


def _release(number, yanked):
    day = date(2018, 1, 1) + timedelta(days=number)
    return Release(
        Version(str(number)), (File("x-1-py3-none-any.whl", f"{day}T00:00:00Z", None, yanked, 1),)
    )


def _versions(job):
    """Take the newest release that each requirement allows."""
    ranges = {name_of(text): parse(text).specifier for text in job.environment.requires}
    asked = {name: max(int(x.version) for x in span) for name, span in ranges.items()}
    return asked | {name: int(version) for name, version in job.cell.packages.items()}


def _key(versions, round_):
    return frozenset(versions.items()), round_
