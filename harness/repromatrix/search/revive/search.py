"""Try the likeliest environment next, until one passes; then take back each needless change."""

import heapq
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from itertools import count, takewhile

from repromatrix.diagnosis.distributions import STANDARD_LIBRARY
from repromatrix.diagnosis.signature import signature
from repromatrix.results import Outcome
from repromatrix.search.core.experiment import Experiment
from repromatrix.search.core.trial import Trial
from repromatrix.search.revive import dead_ends
from repromatrix.search.revive.candidate import Action, Candidate, Change, Scope
from repromatrix.search.revive.evidence import Evidence
from repromatrix.search.revive.installing import Installer
from repromatrix.search.revive.remedies import Remedies
from repromatrix.search.revive.skipped import tests_run, wanted_modules
from repromatrix.search.revive.tried import Prepared, Tried
from repromatrix.text import listed, sentence

# The costs that order the search. A failure's first remedy costs next to nothing, so a line of
# attempts is followed for as long as each gets further.
_STEP, _NEXT_REMEDY, _TODAY, _BLIND, _NEXT_BLIND, _NO_PROGRESS = 0.05, 0.6, 1.0, 1.5, 0.5, 3.0
_MAX_CANDIDATES = 200
# In how many environments a failure must recur to be the program's own, by whether its code
# raised it or a library's did.
_RECURRENCES = {True: 4, False: 6}


@dataclass(order=True)
class _Lead:
    """Candidates that have not been tried yet, and the failures on the way to them."""

    cost: float
    number: int
    candidates: Iterator[Candidate] = field(compare=False)
    next_cost: float = field(compare=False)
    behind: tuple[Tried, ...] = field(compare=False, default=())
    is_remedy: bool = field(compare=False, default=False)
    """Whether the first candidate is still to come, from a failure's own remedies."""


@dataclass
class Search:
    """Holds the best so far, which is still there when the experiment is cut short."""

    evidence: Evidence
    installer: Installer
    remedies: Remedies
    experiment: Experiment
    _trials: dict[object, Trial] = field(default_factory=dict)
    """The trial that stands for all the candidates of one identity."""

    def __post_init__(self) -> None:
        self._leads: list[_Lead] = []
        self._numbers = count()
        self._recurrences: dict[object, int] = {}
        self._progress = (False, False, -1)
        self._is_blind_allowed = True
        self.unsupplied: list[str] = []
        """Why tests are still skipped, though what they lack was found."""
        self.passed: Tried | None = None
        self.furthest: Tried | None = None
        self.left_to_do: str | None = None
        self.behind: tuple[Tried, ...] = ()
        """The failures on the way to the pass, or to the furthest point."""

    def find(self, starts: Iterator[Candidate] | None = None) -> None:
        """Search until a candidate passes, a dead end is met, or nothing is left to try.

        From `starts`, it follows only the remedies that failures point to.
        """
        seen: set[Candidate] = set()
        self._is_blind_allowed = starts is None
        self._follow(0, starts or self.remedies.starts(), _TODAY, ())
        while self._leads and len(seen) < _MAX_CANDIDATES and not (self.passed or self.left_to_do):
            lead = heapq.heappop(self._leads)
            candidate = next(lead.candidates, None)
            if candidate is None:
                self._note_no_remedy(lead)
                continue
            is_new = candidate not in seen
            seen.add(candidate)
            prepared = self.installer.prepare(candidate) if is_new else None
            if prepared and not (prepared.lock and prepared.identity in self._trials):
                self._follow(
                    lead.cost + lead.next_cost, lead.candidates, lead.next_cost, lead.behind
                )
                self._try(prepared, lead)
            else:
                heapq.heappush(self._leads, replace(lead, is_remedy=False))

    def supply_skipped(self) -> None:
        """Add what tests were skipped for, wherever the command then still passes."""
        asked = set()
        while now := self.passed:
            result = now.result
            wanted = (x for x in wanted_modules(result, self.evidence) if x not in asked)
            if not (modules := next(wanted, None)):
                return
            asked.add(modules)
            further = replace(self)  # the same parts and trials, with no leads
            further.find(self.remedies.for_skipped(now.candidate, modules))
            if further.passed:
                after = further.passed.result
                if after.skips != result.skips and tests_run(after) >= tests_run(result):
                    self.passed = further.passed
            elif further.furthest:
                self.unsupplied.append(
                    sentence(f"With {listed(modules)}, it fails: {further.furthest.because}")
                )

    def prune(self) -> None:
        """Drop each change without which the program passes too."""
        for change in self.passed.candidate.changes if self.passed else ():
            assert self.passed
            now = self.passed.prepared
            if change not in now.candidate.changes or not _may_be_needless(change, now):
                continue
            fewer = now.candidate.without(change)
            if change.action is Action.PYTHON:
                prepared = self.installer.prepare(fewer.on_another_python())
            else:
                prepared = self.installer.lock(fewer)
            if not (prepared and prepared.lock):
                continue
            if len(prepared.candidate.changes) >= len(now.candidate.changes):
                continue
            if prepared.identity not in self._trials:
                self.experiment.say(f"checking whether this is needed: {change}")
            tried = self.run(prepared)
            runs_as_many = tests_run(tried.result) >= tests_run(self.passed.result)
            if tried.result.outcome is Outcome.PASS and runs_as_many:
                self.passed = tried

    def run(self, prepared: Prepared) -> Tried:
        """Try a candidate. One that has no lock is shown, and is not counted as an attempt."""
        trial = prepared.trial
        if prepared.lock:
            (done,) = self.experiment.run([self._trials.setdefault(prepared.identity, trial)])
        else:
            done = self.experiment.peek(trial)
            self.experiment.progress.show(trial.label, done.result)
        return Tried(prepared, done)

    def _follow(
        self,
        cost: float,
        candidates: Iterator[Candidate],
        next_cost: float,
        behind: tuple[Tried, ...],
        *,
        is_remedy: bool = False,
    ) -> None:
        lead = _Lead(cost, next(self._numbers), candidates, next_cost, behind, is_remedy)
        heapq.heappush(self._leads, lead)

    def _try(self, prepared: Prepared, lead: _Lead) -> None:
        before = lead.behind[-1].candidate.changes if lead.behind else ()
        if new := [str(x) for x in prepared.candidate.changes if x not in before]:
            self.experiment.say(f"next: {listed(new, 3)}")
        tried = self.run(prepared)
        if tried.result.outcome is Outcome.PASS:
            self.passed, self.behind = tried, lead.behind
        else:
            self._follow_failure(tried, lead)

    def _follow_failure(self, failed: Tried, lead: _Lead) -> None:
        result = failed.result
        behind = (*lead.behind, failed)
        self.left_to_do = dead_ends.what_is_left(failed, self.evidence) or self._recurred(failed)
        is_past_imports = result.outcome.ran and not failed.missing
        progress = (result.outcome.ran, is_past_imports, len(set(map(_kind, behind))))
        if self.left_to_do or progress > self._progress:
            self._progress, self.furthest, self.behind = progress, failed, behind
        cost = lead.cost + _STEP + (_NO_PROGRESS if _is_repeat(failed, lead.behind) else 0)
        self._follow(cost, self.remedies.known(failed), _NEXT_REMEDY, behind, is_remedy=True)
        if self._is_blind_allowed:
            self._follow(cost + _BLIND, self.remedies.blind(failed), _NEXT_BLIND, behind)

    def _note_no_remedy(self, lead: _Lead) -> None:
        """Remember a failure that points nowhere. End the search if it is a module of nobody's."""
        if not (lead.is_remedy and lead.behind[-1].result.outcome.ran):
            return
        failed, evidence = lead.behind[-1], self.evidence
        self._recurrences.setdefault(_kind(failed), 1)
        module = str(failed.missing or ".")
        if "." not in module and module not in STANDARD_LIBRARY and failed.is_in_own_code(evidence):
            self.left_to_do = dead_ends.no_distribution(module, evidence)
            self.furthest, self.behind = failed, lead.behind

    def _recurred(self, failed: Tried) -> str | None:
        """Say that a failure with no remedy is the program's own, once it has recurred enough."""
        if (kind := _kind(failed)) not in self._recurrences:
            return None
        self._recurrences[kind] += 1
        if self._recurrences[kind] < _RECURRENCES[failed.is_in_own_code(self.evidence)]:
            return None
        return (
            f"It fails alike in {self._recurrences[kind]} environments. {dead_ends.own_bug(failed)}"
        )


def _kind(failed: Tried) -> object:
    result = failed.result
    return signature(result.error) if result.error else result.reason


def _is_repeat(failed: Tried, behind: tuple[Tried, ...]) -> bool:
    """Tell whether a failure is an old one. An install that was mended before can be again."""
    if failed.result.outcome.ran:
        return _kind(failed) in map(_kind, behind)
    unmended = takewhile(lambda each: not each.result.outcome.ran, reversed(behind))
    return _kind(failed) in map(_kind, unmended)


def _may_be_needless(change: Change, prepared: Prepared) -> bool:
    """Tell whether to try without a change. A certain one goes only if nothing is left of it."""
    if not change.is_certain:
        return True
    is_installed = bool(prepared.lock and change.subject in prepared.lock.versions)
    return change.action is Action.REPIN and change.scope is Scope.INSTALL and not is_installed
