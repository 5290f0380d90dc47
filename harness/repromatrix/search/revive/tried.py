"""A candidate once it is locked, and once it has been tried."""

import re
from collections import Counter
from collections.abc import Container, Mapping
from dataclasses import dataclass

from repromatrix.diagnosis import distributions
from repromatrix.diagnosis.missing_names import MissingName, installed_modules_in, missing_name
from repromatrix.resolve.environment import name_of
from repromatrix.resolve.lock import Lock
from repromatrix.results import Result
from repromatrix.runner.evaluation import Evaluation, Resolved, Unresolved
from repromatrix.search.core.trial import Trial
from repromatrix.search.revive.candidate import Candidate
from repromatrix.study.job import Job
from repromatrix.text import one_line


@dataclass(frozen=True)
class Prepared:
    candidate: Candidate
    trial: Trial
    resolution: Resolved | Unresolved

    @property
    def job(self) -> Job:
        return self.trial.plan.job

    @property
    def lock(self) -> Lock | None:
        return self.resolution.build.lock if isinstance(self.resolution, Resolved) else None

    @property
    def versions(self) -> Mapping[str, str]:
        return self.lock.versions if self.lock else {}

    @property
    def identity(self) -> object:
        """What is equal for two locked candidates that would run just alike."""
        spec = self.job.repro.spec
        return self.lock and self.lock.key, spec.install, tuple(sorted(spec.env.items()))


@dataclass(frozen=True)
class Tried(Prepared):
    evaluation: Evaluation

    @property
    def result(self) -> Result:
        return self.evaluation.result

    @property
    def passed_tests(self) -> set[str]:
        return {test for test, outcome in self.result.tests.items() if outcome == "passed"}

    def tests_lacking(self, before: "Tried", outcomes: Container[str] = ("passed",)) -> list[str]:
        """Return the tests that passed before, and have none of these outcomes now.

        A test's cases are only counted, since a newer pytest may name them otherwise.
        """
        now = (test for test, outcome in self.result.tests.items() if outcome in outcomes)
        old, new = (
            Counter(x.partition("[")[0] for x in tests) for tests in (before.passed_tests, now)
        )
        return sorted(old - new)

    @property
    def log(self) -> str:
        return self.evaluation.log

    @property
    def because(self) -> str:
        return one_line(self.result.reason, 200)

    @property
    def missing(self) -> MissingName | None:
        return missing_name(self.result.error, self.log) if self.result.error else None

    @property
    def absent_program(self) -> str | None:
        """The program that the command, or something that it started, did not find."""
        if not (error := self.result.error):
            return None
        if error.type == "CommandNotFound":
            return next(iter(self.job.program().command), None)
        if error.type == "FileNotFoundError" and "_execute_child" in self.log:
            return next(iter(re.findall(r"directory: '([\w.-]+)'", error.message)), None)
        return next(iter(re.findall(r"([\w.-]+): (?:command )?not found", error.message)), None)

    @property
    def packages_for_program(self) -> list[str]:
        """The packages that are known to bring it, or that the repository lists by its name."""
        optional = set(map(name_of, self.candidate.evidence.repository.optional))
        name = self.absent_program or ""
        return distributions.for_command(name) or sorted(optional & {name})

    @property
    def is_in_own_code(self) -> bool:
        """Whether no library's code was under way, but for one refusing a name."""
        wanted = self.missing.top_level if self.missing else None
        libraries = (x.partition(".")[0] for x in installed_modules_in(self.log))
        runners = ("IPython", "_pytest", "pluggy", "absl", "click", "fire", "hydra")
        homes = self.candidate.evidence.modules.homes
        return all(x == wanted or x in runners or homes(x) for x in libraries)
