"""A bisection: check the ends, find the boundary, confirm it, and find the true culprit."""

from dataclasses import dataclass, field
from typing import TypedDict

from repromatrix.errors import InputError
from repromatrix.results import Outcome
from repromatrix.search import narrative
from repromatrix.search.algorithms import Boundary, Status
from repromatrix.search.answers import Bisection, Culprit, NoAnswer, Transition, TrialRecord
from repromatrix.search.criteria import (
    Criterion,
    SameFailure,
    check_ends,
    has_failed,
    signature_of,
)
from repromatrix.search.culprits import (
    EnvironmentDiff,
    changes_link,
    commit_link,
    describe_culprits,
    find_culprits,
    pin_for,
)
from repromatrix.search.history import Ends, History
from repromatrix.search.space import (
    COMMITS,
    RELEASES,
    Repository,
    SearchSpace,
    Subject,
    choose_subject,
    into_merge,
)
from repromatrix.search.trials import Trial, TrialRunner
from repromatrix.study.axes import PYTHON


def bisect(
    space: SearchSpace,
    trials: TrialRunner,
    repository: Repository | None,
    package: str | None,
    ends: Ends,
    *,
    try_all: bool,
    every_release: bool,
) -> Bisection:
    subject = choose_subject(space, trials, repository, package, ends, every_release=every_release)
    if try_all and not ends.good and subject.kind != RELEASES:
        raise InputError(f"--all over {subject.kind} needs a start. Give --good.")
    trials.listener.say(f"searching {len(subject.steps)} {subject.kind}, at {subject.fixed_axes}")
    search = _Search(subject, space, trials, repository if subject.kind == COMMITS else None)
    try:
        boundary = search.find_boundary(has_good_end=bool(ends.good), try_all=try_all)
        search.confirm(boundary)
        return search.answer(boundary, search.attribute(boundary))
    except NoAnswer as why:
        return search.no_answer(str(why))


@dataclass(frozen=True)
class _Attribution:
    """What is to blame at a boundary."""

    changed: dict[str, tuple[str | None, str | None]] = field(default_factory=dict)
    culprits: list[Culprit] = field(default_factory=list)
    confirmed: bool | None = None
    remark: str = ""
    notes: list[str] = field(default_factory=list)
    link: str | None = None


class _Record(TypedDict):
    """The fields that a bisection has with or without an answer."""

    repro: str
    kind: str
    package: str
    cell: dict[str, str]
    finds_fix: bool
    probes: list[TrialRecord]
    confirmations: list[TrialRecord]
    transitions: list[Transition]
    strip: str


class _Search:
    def __init__(
        self,
        subject: Subject,
        space: SearchSpace,
        trials: TrialRunner,
        repository: Repository | None,
    ) -> None:
        self._subject = subject
        self._space = space
        self._spec = space.repro.spec
        self._trials = trials
        self._checks = trials.with_own_records()
        self._repository = repository
        self._history = History(subject.steps, trials, of_releases=subject.kind == RELEASES)
        self._criterion: Criterion = SameFailure(None, self._spec.resolve_only)
        self._covered = range(0)
        """The steps of which every one was tried or ruled out."""

    def find_boundary(self, *, has_good_end: bool, try_all: bool) -> Boundary:
        boundary = self._try_all() if try_all else self._bisect(has_good_end)
        while inner := self._search_merge(boundary):
            boundary = inner
        if not try_all:
            self._covered = range(boundary.last_good, boundary.signature_from + 1)
        return boundary

    def confirm(self, boundary: Boundary) -> None:
        """Attempt both sides of the boundary again, and raise if either disagrees."""
        sides, steps = [boundary.last_good, boundary.first_bad], self._subject.steps
        again = self._checks.run([steps[at].trial() for at in sides], round_=1)
        for at, done in zip(sides, again, strict=True):
            first, second = self._history.results[at], done.result
            if first.outcome is not second.outcome or (
                first.outcome is Outcome.FAIL and signature_of(first) != signature_of(second)
            ):
                raise NoAnswer(
                    f"The confirmation disagrees: {steps[at].label} gave "
                    f"{first.reason or first.outcome}, and then {second.reason or second.outcome}. "
                    "The program is flaky: try --repeat 5."
                )

    def attribute(self, boundary: Boundary) -> _Attribution:
        """Find what is to blame, since the date moves other packages with the searched one."""
        subject, sides = self._subject, (boundary.last_good, boundary.first_bad)
        labels = [subject.steps[at].label for at in sides]
        if repository := self._repository:
            old, new = reversed(labels) if subject.finds_fix else labels
            origin = repository.git.origin(repository.checkout.folder)
            return _Attribution(link=commit_link(origin, old, new))
        accused = subject.name if subject.kind == RELEASES else None
        if self._spec.resolve_only:  # a conflict has no environment to compare
            return _Attribution(culprits=[self._as_culprit(boundary)] if accused else [])
        good, bad = (self._history.results[at] for at in sides)
        environment = subject.steps[boundary.first_bad].trial().plan.job.environment
        diff, criterion = EnvironmentDiff(environment, good, bad), SameFailure.like(bad, self._spec)
        is_guilty = diff.changes == [accused]
        if accused and not is_guilty:
            label = f"{labels[0]}, but {accused} {labels[1]}"
            alone = Trial(label, self._space.plan(*diff.between([accused])))
            is_guilty = self._checks.statuses([alone], criterion) == [Status.BAD]
        notes: list[str] = []
        if not is_guilty:
            culprits, notes = find_culprits(diff, criterion, self._space, self._checks)
            # A removed package comes back wherever it is needed. So if it matters only together
            # with the accused, it is the accused that stopped needing it.
            dropped = [culprit.package for culprit in culprits if culprit.first_bad is None]
            if [x.package for x in culprits if x.package not in dropped] == [accused]:
                notes += [
                    f"{accused} {labels[1]} no longer brings in {name}; requiring it is another fix"
                    for name in dropped
                ]
            else:
                but = (
                    f" But changing {accused} alone does not bring the failure." if accused else ""
                )
                remark = f"{but} {describe_culprits(culprits)}"
                return _Attribution(
                    diff.changed, culprits, False if accused else None, remark, notes
                )
        return _Attribution(diff.changed, [self._as_culprit(boundary)], True, notes=notes)

    def answer(self, boundary: Boundary, blamed: _Attribution) -> Bisection:
        subject, history = self._subject, self._history
        positions = (boundary.last_good, boundary.first_bad, boundary.signature_from)
        good, bad, present = steps = [subject.steps[at] for at in positions]
        first = blamed.culprits[0] if blamed.culprits else None
        return Bisection(
            **self._record(),
            answered=True,
            summary=narrative.summary(subject, history, boundary) + blamed.remark,
            last_good=good.label,
            first_bad=bad.label,
            signature_from=present.label,
            exact=boundary.exact,
            skipped=[subject.steps[at].label for at in boundary.skipped],
            dates={step.label: step.day for step in steps if step.day},
            error=history.results[boundary.signature_from].error,
            notes=self._trials.with_departures(
                [*narrative.notes(subject, history, boundary), *blamed.notes]
            ),
            changed=blamed.changed,
            culprits=blamed.culprits,
            confirmed=blamed.confirmed,
            pin=first.pin if first else None,
            link=first.link if first else blamed.link,
        )

    def no_answer(self, why: str) -> Bisection:
        ends = (0, len(self._subject.steps) - 1)
        notes = [note for at in ends for note in narrative.notes_at(self._history, at)]
        return Bisection(**self._record(), summary=why, notes=self._trials.with_departures(notes))

    def _record(self) -> _Record:
        """Return what was tried, which every answer holds."""
        subject, history = self._subject, self._history
        return _Record(
            repro=self._space.repro.name,
            kind=subject.kind,
            package=subject.name,
            cell=dict(subject.fixed_axes),
            finds_fix=subject.finds_fix,
            probes=self._trials.records,
            confirmations=self._checks.records,
            transitions=narrative.transitions(
                subject, history, self._covered, conflicts_count=self._spec.resolve_only
            ),
            strip=narrative.strip(subject, history, self._criterion),
        )

    def _bisect(self, has_good_end: bool) -> Boundary:
        history, steps = self._history, self._subject.steps
        last = len(steps) - 1
        ends = [0, last] if has_good_end else [last]
        named = [(steps[at].label, x) for at, x in zip(ends, history.run(ends), strict=True)]
        self._criterion = check_ends(named[0] if has_good_end else None, named[-1], self._spec)
        history.recall()
        if not has_good_end and not history.seek_good(self._criterion):
            raise NoAnswer(
                f"Nothing passes among the {len(history.results)} tried, back to "
                f"{steps[min(history.results)].label}, so the script itself may be broken, or lack "
                f"a requirement (--with): {history.results[last].reason}"
            )
        goods = [at for at, x in history.statuses(self._criterion).items() if x is Status.GOOD]
        return history.search(self._criterion, start=0 if has_good_end else max(goods))

    def _try_all(self) -> Boundary:
        history, expect = self._history, self._spec.expect
        self._covered = range(len(history.steps))
        history.run([at for at in self._covered if at not in history.unrunnable])
        ordered = sorted(history.results.items())
        passed = next((at for at, result in ordered if result.outcome is Outcome.PASS), None)
        failed = [(at, x) for at, x in ordered if has_failed(x, self._spec.resolve_only)]
        later = [result for at, result in failed if passed is not None and at > passed]
        if not later:
            raise NoAnswer(narrative.why_no_turn(len(ordered), passed is not None, bool(failed)))
        wanted = [result for result in later if not expect or result.outcome is Outcome.REPRODUCED]
        if not wanted:
            raise NoAnswer(f"Some fail after a pass, but none with the expected {expect}.")
        self._criterion = SameFailure.like(wanted[0], self._spec)
        return history.search(self._criterion)

    def _search_merge(self, boundary: Boundary) -> Boundary | None:
        newer = boundary.last_good if self._subject.finds_fix else boundary.first_bad
        branch = into_merge(self._subject, newer, self._repository) if self._repository else None
        if branch is None:
            return None
        history = History(branch.steps, self._trials, of_releases=False)
        if not history.has_good_and_bad_ends(self._criterion):
            return None  # the merge itself is the answer
        self._subject, self._history = branch, history
        return history.search(self._criterion)

    def _as_culprit(self, boundary: Boundary) -> Culprit:
        """Name the searched package as the culprit."""
        name, steps = self._subject.name, self._subject.steps
        good, bad = steps[boundary.last_good].label, steps[boundary.first_bad].label
        python = self._history.results[boundary.last_good].cell[PYTHON]
        return Culprit(
            package=name,
            last_good=good,
            first_bad=bad,
            exact=boundary.exact,
            pin=pin_for(name, good, bad, boundary.exact),
            link=changes_link(name, (good, bad), python, self._space.sources),
        )
