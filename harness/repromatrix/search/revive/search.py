"""Try the likeliest environment next, until one passes; then improve on that pass."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from datetime import date
from itertools import chain, takewhile

from repromatrix.diagnosis.distributions import STANDARD_LIBRARY, holder_among
from repromatrix.diagnosis.missing_names import installed_modules_in
from repromatrix.diagnosis.signature import signature
from repromatrix.frameworks import leader_of
from repromatrix.problems import BuildFailed
from repromatrix.results import Outcome
from repromatrix.search.core.releases import release_day
from repromatrix.search.core.trial import Trial
from repromatrix.search.revive import dead_ends
from repromatrix.search.revive.additions import for_skipped, tests_run, wanted_by_skipped
from repromatrix.search.revive.candidate import Action, Candidate, Change, Scope
from repromatrix.search.revive.installing import Installer
from repromatrix.search.revive.remedies import Remedies
from repromatrix.search.revive.tried import Prepared, Tried
from repromatrix.text import listed, sentence

# The costs that order the search. A failure's first remedy costs next to nothing, so a line of
# attempts is followed for as long as each gets further.
_STEP, _NEXT_REMEDY, _TODAY, _BLIND, _NEXT_BLIND, _NO_PROGRESS = 0.05, 0.6, 1.0, 1.5, 0.5, 3.0
_MAX_CANDIDATES = 200
# In how many environments a failure must recur to be the program's own, by whether its code
# raised it or a library's did.
_RECURRENCES = {True: 4, False: 6}
_TIMEOUTS = 3


@dataclass(frozen=True)
class _Lead:
    """Candidates that have not been tried yet, and the failures on the way to them."""

    cost: float
    candidates: Iterator[Candidate]
    next_cost: float
    behind: tuple[Tried, ...] = ()
    is_blind: bool = False


class Search:
    """Holds the best so far, which is still there when the experiment is cut short."""

    def __init__(self, installer: Installer) -> None:
        self.installer = installer
        self.passed: Tried | None = None
        self.furthest: Tried | None = None
        self.behind: tuple[Tried, ...] = ()
        """The failures on the way to the pass, or to the furthest point."""
        self.most_tests: Tried | None = None
        """The failure in which the most tests passed, if any did."""
        self.left_to_do: str | None = None
        self.advice: str | None = None
        """What is left to do if nothing else is found."""
        self.unsupplied: list[str] = []
        """Why tests are still skipped, though what they lack was found."""
        self.experiment = installer.experiment
        self._trials: dict[object, Trial] = {}
        """The trial that stands for all the candidates of one identity."""
        self._recurrences: dict[object, int] = {}
        self._in_its_time: set[object] = set()
        """The failures that were seen with the releases of the repository's own day."""
        self._timeouts = 0
        self._supplied: dict[str, Change] = {}
        """The additions that got an attempt past a missing module. Other branches get them too."""
        self._progress = (False, False, -1)

    def find(
        self,
        starts: Iterator[Candidate],
        *,
        may_go_blind: bool = False,
        is_enough: Callable[[], bool] = bool,
    ) -> None:
        """Search until a candidate passes, a dead end is met, or nothing is left to try.

        `is_enough` is asked before each blind try, and ends the search.
        """
        seen: set[Candidate] = set()
        leads = [_Lead(0, starts, _TODAY)]
        while leads and len(seen) < _MAX_CANDIDATES and not (self.passed or self.left_to_do):
            lead = min(leads, key=lambda each: each.cost)
            if lead.is_blind and is_enough():
                return
            candidate = next((x for x in lead.candidates if x not in seen), None)
            if candidate is None:
                leads.remove(lead)
                continue
            seen.add(candidate)
            prepared = self.installer.prepare(self._with_supplied(candidate))
            if not prepared or (prepared.lock and prepared.identity in self._trials):
                continue
            leads.remove(lead)
            if failed := self._try(prepared, lead.behind):
                is_settled = lead.behind and _is_past_install(lead.behind[-1], failed)
                next_cost = _NO_PROGRESS if is_settled and not lead.is_blind else lead.next_cost
                leads.append(replace(lead, cost=lead.cost + next_cost))
                is_repeat, behind = _is_repeat(failed, lead.behind), (*lead.behind, failed)
                remedies = Remedies(failed, self.installer, is_repeat=is_repeat)
                cost = lead.cost + _STEP + (_NO_PROGRESS if is_repeat else 0)
                leads.append(_Lead(cost, self._known(remedies, behind), _NEXT_REMEDY, behind))
                if lead.behind and self._note_supplied(lead.behind[-1], failed):
                    # That failure is mended on every date, so other dates are this one's to try.
                    leads = [x for x in leads if not (x.is_blind and x.behind is lead.behind)]
                if may_go_blind:
                    leads.append(_Lead(cost + _BLIND, remedies.blind(), _NEXT_BLIND, behind, True))

        if may_go_blind and not self.passed:
            self.left_to_do = self.left_to_do or self.advice

    def supply_skipped(self) -> None:
        """Add what tests were skipped for, wherever the command then still passes."""
        asked = set()
        while now := self.passed:
            result = now.result
            wanted = (
                x for x in wanted_by_skipped(result, now.candidate.evidence) if x not in asked
            )
            if not (modules := next(wanted, None)):
                return
            asked.add(modules)
            further = Search(self.installer)
            further._trials = self._trials
            further.find(for_skipped(now.candidate, modules))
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
        if not self.passed:
            return
        for change in self.passed.candidate.changes:
            now = self.passed
            changes = now.candidate.changes
            if change not in changes or not _may_be_needless(change, now):
                continue
            fewer = replace(now.candidate, changes=tuple(x for x in changes if x != change))
            if change.action is Action.PYTHON:
                prepared = self.installer.prepare(fewer.on_another_python())
            else:
                prepared = self.installer.lock(fewer)
            if not (prepared and prepared.lock and len(prepared.candidate.changes) < len(changes)):
                continue
            if prepared.identity not in self._trials:
                self.experiment.say(f"checking whether this is needed: {change}")
            tried = self.run(prepared)
            runs_as_many = tests_run(tried.result) >= tests_run(now.result)
            if tried.result.outcome is Outcome.PASS and runs_as_many:
                self.passed = tried

    def run(self, prepared: Prepared) -> Tried:
        """Try a candidate. One that has no lock is shown, and is not counted as an attempt."""
        trial = prepared.trial
        if prepared.lock:
            (done,) = self.experiment.run([self._trials.setdefault(prepared.identity, trial)])
        else:
            done = self.experiment.peek(trial)
            self.experiment.progress.show(trial, done.result)
        return Tried(prepared.candidate, trial, prepared.resolution, done)

    def _try(self, prepared: Prepared, behind: tuple[Tried, ...]) -> Tried | None:
        """Note how far a candidate gets, and return it if it fails."""
        before = behind[-1].candidate.changes if behind else ()
        if new := [str(x) for x in prepared.candidate.changes if x not in before]:
            self.experiment.say(f"next: {listed(new, 3)}")
        tried = self.run(prepared)
        if tried.result.outcome is Outcome.PASS:
            self.passed, self.behind = tried, behind
            return None
        self.left_to_do = (
            dead_ends.what_is_left(tried) or self._waited_in_vain(tried) or self._recurred(tried)
        )
        if len(tried.passed_tests) > len(self.most_tests.passed_tests if self.most_tests else ()):
            self.most_tests = tried
        ran = tried.result.outcome.ran
        progress = (ran, ran and not tried.missing, len(set(map(_kind, (*behind, tried)))))
        if self.left_to_do or progress > self._progress:
            self._progress, self.furthest, self.behind = progress, tried, behind
        return tried

    def _note_supplied(self, before: Tried, after: Tried) -> bool:
        """Remember the additions that got past a missing module, and tell whether there are any."""
        if not before.missing or not after.result.outcome.ran or after.missing == before.missing:
            return False
        added = (x for x in after.candidate.of(Action.ADD) if x not in before.candidate.changes)
        new = {x.subject: x for x in added if x.scope > Scope.INSTALL}
        self._supplied = new | self._supplied
        return bool(new)

    def _with_supplied(self, candidate: Candidate) -> Candidate:
        index, decided = candidate.evidence.sources.index, {x.subject for x in candidate.changes}
        additions = (
            change
            for name, change in self._supplied.items()
            if name not in decided and (release_day(index, name) or date.min) <= candidate.day
        )
        return candidate.changed(*additions)

    def _waited_in_vain(self, failed: Tried) -> str | None:
        """Show what was printed in place of the awaited line, and give up after a few waits."""
        if not dead_ends.awaited_line(failed):
            return None
        self._timeouts += 1
        self.experiment.say(f"    {dead_ends.last_output(failed)}")
        self.advice = dead_ends.after_timeout(failed)
        self.experiment.so_far = lambda: sentence(self.advice or "")
        return self.advice if self._timeouts >= _TIMEOUTS else None

    def _known(self, remedies: Remedies, path: tuple[Tried, ...]) -> Iterator[Candidate]:
        """Yield the remedies of the last failure on a path, or else remember that it has none."""
        candidates, failed = remedies.known(), path[-1]
        if first := next(candidates, None):
            yield from chain([first], candidates)
        elif failed.result.outcome.ran:
            self._recurrences.setdefault(_kind(failed), 1)
            module = str(failed.missing or ".")
            if "." not in module and module not in STANDARD_LIBRARY and failed.is_in_own_code:
                self.left_to_do = dead_ends.no_distribution(module, failed.candidate.evidence)
                self.furthest, self.behind = failed, path[:-1]

    def _recurred(self, failed: Tried) -> str | None:
        """Say that a failure with no remedy is the program's own, once it has recurred enough."""
        kind = _kind(failed)
        if failed.result.outcome.ran and _is_of_its_time(failed):
            self._in_its_time.add(kind)
        if kind not in self._recurrences:
            return None
        self._recurrences[kind] += 1
        if self._recurrences[kind] < _RECURRENCES[failed.is_in_own_code]:
            return None
        recurred = f"It fails alike in {self._recurrences[kind]} environments."
        if kind in self._in_its_time:
            return f"{recurred} {dead_ends.own_bug(failed)}"
        return (
            f"{recurred} None had the releases of its own time, so versions may still be the "
            "cause. If a source that is closed has those, add it to REPROMATRIX_SOURCES."
        )


def _is_of_its_time(tried: Tried) -> bool:
    """Tell whether nothing that the program imports had to be taken from a later day."""
    evidence = tried.candidate.evidence
    day, index = evidence.given_day or evidence.day, evidence.sources.index
    imported = (
        release_day(index, name, version)
        for name, version in tried.result.packages.items()
        if evidence.is_imported(name) and name not in evidence.fixed
    )
    return tried.candidate.day == day and all(x <= day for x in imported if x)


def _kind(failed: Tried) -> object:
    result = failed.result
    if isinstance(result.problem, BuildFailed):
        return result.problem.package, result.problem.message
    return signature(result.error) if result.error else result.reason


def _is_past_install(before: Tried, after: Tried) -> bool:
    """Tell whether a remedy made it install, and what it moved has no part in the next failure.

    Other ways to make it install would then only fail alike.
    """
    if before.result.outcome.ran or not after.result.outcome.ran:
        return False
    moved = [x.subject for x in after.candidate.changes if x not in before.candidate.changes]
    moved += [leader_of(name) for name in moved]
    modules = [*installed_modules_in(after.log), *([after.missing.module] if after.missing else [])]
    return not any(holder_among(module, moved) for module in modules)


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
    is_installed = change.subject in prepared.versions
    return change.action is Action.REPIN and change.scope is Scope.INSTALL and not is_installed
