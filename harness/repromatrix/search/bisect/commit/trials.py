"""Make the trial of one commit: in a release's place, with a runtime that the commit accepts."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache, partial

from packaging.version import Version

from repromatrix.frameworks import FRAMEWORKS
from repromatrix.inputs.git import Commit
from repromatrix.results import Culprit
from repromatrix.runner.evaluation import Resolved
from repromatrix.runner.plan import Plan
from repromatrix.search.bisect.commit.repository import folder_of
from repromatrix.search.blame.mixes import Mixes
from repromatrix.search.core.history import Step
from repromatrix.search.core.space import CommitSource
from repromatrix.search.core.trial import Trial
from repromatrix.study.candidates import with_candidate
from repromatrix.study.model import UserText

Placed = tuple[Commit, str]
"""A commit, and the release in whose environment it runs."""


@dataclass(frozen=True)
class CommitTrials:
    """Every trial has the good side's other packages, but for those that must move too."""

    package: str
    ends: tuple[str, str]
    """The good release and the bad."""
    others: Sequence[Culprit]
    """What must change together with the package for the failure to show."""
    mixes: Mixes
    repository: CommitSource
    installs: bool
    """Whether a commit is built and installed. Otherwise its files go on the import path."""

    @property
    def runtime(self) -> str | None:
        return FRAMEWORKS[self.package].runtime if self.package in FRAMEWORKS else None

    def place(self, commits: Sequence[Commit]) -> list[Placed]:
        """Give each commit, oldest first, its environment: the older release's while that does.

        Where the runtime changes, a commit that accepts both is there twice, which tells a change
        of the runtime from a change of the code.
        """
        if not self.runtime:
            return [(commit, self.ends[1]) for commit in commits]
        runtimes = {end: self.runtime_of(end) for end in sorted(self.ends, key=Version)}
        placed: list[Placed] = []
        before: list[str] = []
        for commit in commits:
            suitable = self._suiting(commit, runtimes)
            if placed and placed[-1][1] != suitable[0] and suitable[0] in before:
                placed.append((placed[-1][0], suitable[0]))
            placed.append((commit, suitable[0]))
            before = suitable
        # The newer release's runtime may be the cause, though no commit needs it.
        newer = max(self.ends, key=Version)
        if runtimes.get(placed[-1][1]) != runtimes[newer] and newer in before:
            placed.append((commits[-1], newer))
        return placed

    def accepts(self, commit: Commit, release: str) -> bool:
        return release in self._suiting(commit, {release: self.runtime_of(release)})

    def runtime_of(self, release: str) -> str:
        found = self.mixes.experiment.resolve(self._plan(release))
        versions = found.build.lock.versions if isinstance(found, Resolved) else {}
        return Version(versions.get(self.runtime or "", release)).public

    def steps(self, placed: Sequence[Placed]) -> list[Step]:
        releases = {release for _, release in placed} if self.runtime else ()
        beside = {x: f" on {self.runtime} {self.runtime_of(x)}" for x in releases}
        how, steps = ", built" if self.installs else "", []
        for commit, release in placed:
            label = f"{commit.sha[:10]}{beside.get(release, '')}{how}"
            steps.append(Step(label, cache(partial(self._trial, label, commit.sha, release))))
        return steps

    def _suiting(self, commit: Commit, runtimes: dict[str, str]) -> list[str]:
        """Return the releases whose runtimes a commit accepts, or else the oldest that it would."""
        read = partial(self.repository.git.read, self.repository.checkout.folder, commit.sha)
        if not (span := FRAMEWORKS[self.package].runtimes_for_commit(read)):
            return list(runtimes)
        suitable = [x for x, runtime in runtimes.items() if span[0] <= Version(runtime) <= span[1]]
        return suitable or [str(span[0])]

    def _trial(self, label: str, sha: str, release: str) -> Trial:
        folder, plan = folder_of(self.package, sha, self.repository), self._plan(release)
        if not self.installs:
            whole = self.repository.check_out(sha)
            return Trial(label, plan, replace(whole, path=whole.path / folder))
        url, job = f"git+{self.repository.checkout.folder.as_uri()}@{sha}", plan.job
        typed = UserText(f"{url}#subdirectory={folder}" if folder else url, "--commit")
        repro, value = with_candidate(job.repro, self.package, typed, job.repro.folder)
        job = replace(job, repro=repro, cell=job.cell | {self.package: value})
        return Trial(label, self.mixes.space.plan_job(job))

    def _plan(self, release: str) -> Plan:
        name, diff = self.package, self.mixes.diff
        moved = frozenset(each.package for each in self.others)
        new = (x for x in diff.changes if diff.changed[x][0] is None)
        needed = self.mixes.completed(moved.union([name], new)) - {name}
        applied = needed if release == self.ends[0] else needed | {name}
        # A build says which of the dependencies that had to move it wants.
        loose = needed - moved if self.installs else ()
        at = {x.package: x.first_bad for x in self.others if x.first_bad and x.last_good}
        cell, spec = diff.between(applied, at | {name: release}, loose)
        if not (self.installs or self.runtime):
            # Or else a commit whose files lie elsewhere would run as the release, unnoticed.
            spec = replace(spec, excludes=(*spec.excludes, name))
        return self.mixes.space.plan(cell, spec)
