"""A bisection: the boundary of a failure, a rate or a number, then its culprit and switches."""

from dataclasses import dataclass, replace
from functools import partial
from typing import TypedDict

from repromatrix.diagnosis.signature import failure_of
from repromatrix.errors import InputError
from repromatrix.results import Outcome
from repromatrix.search.bisect import narrative, steady
from repromatrix.search.bisect.attribution import Attribution, attribute, attribute_commit
from repromatrix.search.bisect.flaky import FlakySearch
from repromatrix.search.bisect.located import Located, NoBoundary
from repromatrix.search.bisect.metric import MetricSearch, contrast
from repromatrix.search.bisect.switches import find_switches
from repromatrix.search.core.algorithms import Boundary
from repromatrix.search.core.answer import (
    Bisection,
    Disagreement,
    NoAnswer,
    Transition,
    TrialRecord,
    by_step,
)
from repromatrix.search.core.budget import Budget, BudgetSpent
from repromatrix.search.core.criteria import Criterion, SameFailure
from repromatrix.search.core.experiment import SamplingCriterion, TrialRunner
from repromatrix.search.core.history import Ends, History, yanked_within
from repromatrix.search.core.sampling import Sampler
from repromatrix.search.core.space import (
    COMMITS,
    DATES,
    RELEASES,
    CommitSource,
    SearchSpace,
    Subject,
    choose_subject,
    into_merge,
)
from repromatrix.text import counted


@dataclass(frozen=True)
class Question:
    """What to bisect, and how."""

    package: str | None
    ends: Ends
    budget: Budget
    try_all: bool = False
    every_release: bool = False
    flaky: bool = False
    metric: str | None = None

    def __post_init__(self) -> None:
        given = {"--all": self.try_all, "--flaky": self.flaky, "--metric": self.metric is not None}
        if len(flags := [flag for flag, is_given in given.items() if is_given]) > 1:
            raise InputError(f"{' and '.join(flags)} are different searches. Give one of them.")
        if self.metric == "":
            raise InputError("--metric: give a name that the program prints, or time or memory.")


def bisect(
    space: SearchSpace, trials: TrialRunner, repository: CommitSource | None, question: Question
) -> Bisection:
    if question.metric:
        space = replace(space, contrast=partial(contrast, question.metric))
    if question.metric or question.flaky:
        if space.repro.spec.resolve_only:
            raise InputError("a resolve_only repro runs nothing. Drop --flaky and --metric.")
        trials = replace(trials, expects_noise=True)

    def subject_in(space: SearchSpace) -> Subject:
        package, ends, every = question.package, question.ends, question.every_release
        return choose_subject(space, trials, repository, package, ends, every_release=every)

    subject = subject_in(space)
    if question.try_all and not question.ends.good and subject.kind != RELEASES:
        raise InputError(f"--all over {subject.kind} needs a start. Give --good.")
    trials.listener.say(f"searching {len(subject.steps)} {subject.kind}, at {subject.fixed_axes}")
    search = _Search(subject, space, trials, repository, question)
    answer = search.run()
    if not answer.answered and search.hides_a_broken_build():
        trials.listener.say("only today's tools build the bad end, so each day keeps to its own")
        space = space.with_only_dated_tools()
        again = trials.with_own_records()
        return _Search(subject_in(space), space, again, repository, question).run()
    return answer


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
        repository: CommitSource | None,
        question: Question,
    ) -> None:
        self._subject = subject
        self._space = space
        self._spec = space.repro.spec
        self._trials = trials
        self._checks = trials.with_own_records()
        self._repository = repository if subject.kind == COMMITS else None
        self._question = question
        self._history = History(subject.steps, trials, of_releases=subject.kind == RELEASES)
        self._failure: SameFailure | None = None
        """The steady failure that is sought, where that is what the search is for."""
        self._covered = range(0)
        """The steps of which every one was tried or ruled out."""
        self._notes: list[str] = []

    def hides_a_broken_build(self) -> bool:
        """Tell whether the bad day passed only since today's tools built what its own could not."""
        good, bad = (self._history.results.get(at) for at in (0, len(self._subject.steps) - 1))
        if not (self._subject.kind == DATES and self._failure and bad):
            return False
        is_new = set(bad.built_undated) - set(good.built_undated if good else ())
        return bad.outcome is Outcome.PASS and bool(is_new)

    def run(self) -> Bisection:
        question = self._question
        try:
            if not (question.flaky or question.metric):
                try:
                    return self._answer(self._locate_failure())
                except Disagreement as disagreement:
                    if question.try_all:
                        raise NoAnswer(f"{disagreement} Give --flaky in place of --all.") from None
                    self._turn_to_rates(str(disagreement))
            return self._answer(self._locate_by_sampling())
        except NoAnswer as why:
            return self._no_answer(why)

    def _locate_failure(self) -> Located:
        history, has_good_end = self._history, bool(self._question.ends.good)
        self._failure = SameFailure(None, self._spec.resolve_only)
        if self._question.try_all:
            self._covered = range(len(history.steps))
            self._failure = steady.find_failure_among_all(history, self._spec)
            boundary = history.search(self._failure)
        else:
            self._failure = steady.find_failure(
                history, self._spec, self._checks, has_good_end=has_good_end
            )
            boundary = steady.narrow(history, self._failure, has_good_end=has_good_end)
        boundary = self._within_merges(boundary, self._failure)
        history = self._history
        if not self._question.try_all:
            self._covered = range(boundary.last_good, boundary.signature_from + 1)
        times = steady.confirm(history, [boundary.last_good, boundary.first_bad], self._checks)
        caution = (
            f"each side was confirmed only {counted(times, 'time')}; "
            "if the program may fail by chance, use --flaky"
        )
        return Located(
            boundary,
            SameFailure.like(history.results[boundary.first_bad], self._spec),
            partial(narrative.failure_summary, self._subject, history, boundary),
            failure_of(history.results[boundary.signature_from]),
            notes=[caution] * (times < steady.CONFIRMATIONS),
        )

    def _turn_to_rates(self, why: str) -> None:
        self._trials.listener.say(f"{why} Searching for where its rate of failure rose.")
        self._notes.append(f"{why} So the search went on as with --flaky")
        self._failure, self._covered = None, range(0)
        self._trials = replace(self._trials, expects_noise=True)
        self._checks = replace(self._checks, expects_noise=True)

    def _locate_by_sampling(self) -> Located:
        question, subject = self._question, self._subject
        # With no good end, a search that turned flaky keeps to where it had stepped back to.
        start = 0 if question.ends.good else min(self._history.results, default=0)
        history = History(subject.steps, self._trials, of_releases=subject.kind == RELEASES)
        sampler, self._history = Sampler(self._trials, question.budget), history
        if question.metric:
            search = MetricSearch(subject, history, sampler, question.metric)
            located = search.locate(has_good_end=bool(question.ends.good))
        else:
            start = 0 if start == len(subject.steps) - 1 else start
            located = FlakySearch(subject, history, sampler, self._spec, start).locate()
        boundary = self._within_merges(located.boundary, located.criterion)
        sampler.trials = self._checks
        return replace(located, boundary=boundary)

    def _within_merges(
        self, boundary: Boundary, criterion: Criterion | SamplingCriterion
    ) -> Boundary:
        """Go on into the branch of a guilty merge, and return the boundary in the last history."""
        while self._repository:
            newer = boundary.last_good if self._subject.finds_fix else boundary.first_bad
            if (branch := into_merge(self._subject, newer, self._repository)) is None:
                break
            history = History(branch.steps, self._trials, of_releases=False)
            if not history.has_good_and_bad_ends(criterion):
                break  # the merge itself is the answer
            self._subject, self._history = branch, history
            boundary = history.search(criterion)
        return boundary

    def _attribute(self, located: Located) -> Attribution:
        subject, boundary = self._subject, located.boundary
        if self._repository:
            return attribute_commit(subject, boundary, self._repository)
        try:
            return attribute(
                subject, self._history, boundary, located.criterion, self._space, self._checks
            )
        except (BudgetSpent, Disagreement) as why:
            if self._failure:
                raise
            return Attribution(notes=[f"which package is to blame was not found. {why}"])

    def _find_switches(self, located: Located) -> list[str]:
        boundary, found = located.boundary, []
        good, bad = (self._history.results[x] for x in (boundary.last_good, boundary.first_bad))
        trial = self._subject.steps[boundary.first_bad].trial()
        # With a switch, the program is another one, and its flakiness says nothing of the search.
        checks = replace(self._checks, expects_noise=True)
        try:
            if bad.outcome.ran:
                for each in find_switches(
                    trial, (good, bad), located.criterion, self._space, checks
                ):
                    found.append(each)
        except BudgetSpent as spent:
            self._notes.append(f"not every switch was tried. {spent}")
        return found

    def _answer(self, located: Located) -> Bisection:
        subject, history, boundary = self._subject, self._history, located.boundary
        blamed, switches = self._attribute(located), self._find_switches(located)
        positions = (boundary.last_good, boundary.first_bad, boundary.signature_from)
        good, bad, present = steps = [subject.steps[at] for at in positions]
        yanked = []
        if subject.kind == RELEASES:
            yanked = yanked_within(subject.name, (good.label, bad.label), self._space.sources)
        first = blamed.culprits[0] if blamed.culprits else None
        names = (narrative.name_of(subject, at) for at in positions[:2])
        found = located.describe(*names) + narrative.about_skipped(subject, boundary)
        sentences = [
            f"{found}.{blamed.remark}",
            *narrative.about_yanked(subject.name, yanked, (good.label, bad.label)),
            *([f"{' or '.join(switches)} undoes it."] if switches else []),
        ]
        notes = [*self._notes, *located.notes, *narrative.notes(subject, history, boundary)]
        return Bisection(
            **self._record(),
            answered=True,
            summary=" ".join(sentences),
            last_good=good.label,
            first_bad=bad.label,
            signature_from=present.label,
            exact=boundary.exact,
            skipped=[subject.steps[at].label for at in boundary.skipped],
            dates={step.label: step.day for step in steps if step.day},
            error=located.error,
            notes=self._trials.with_departures([*notes, *blamed.notes]),
            changed=blamed.changed,
            culprits=blamed.culprits,
            confirmed=blamed.confirmed,
            pin=first.pin if first else None,
            link=first.link if first else blamed.link,
            confidence=located.confidence,
            rates=located.rates,
            metric=located.metric,
            switches=switches,
            yanked=yanked,
        )

    def _no_answer(self, why: NoAnswer) -> Bisection:
        ends = (0, len(self._subject.steps) - 1)
        notes = [note for at in ends for note in narrative.notes_at(self._history, at)]
        return Bisection(
            **self._record(),
            summary=str(why),
            notes=self._trials.with_departures([*self._notes, *notes]),
            metric=why.metric if isinstance(why, NoBoundary) else None,
        )

    def _record(self) -> _Record:
        """Return what was tried, which every answer holds."""
        subject, history, failure = self._subject, self._history, self._failure
        return _Record(
            repro=self._space.repro.name,
            kind=subject.kind,
            package=subject.name,
            cell=dict(subject.fixed_axes),
            finds_fix=subject.finds_fix,
            probes=by_step(self._trials.records),
            confirmations=by_step(self._checks.records),
            transitions=narrative.transitions(
                subject,
                history,
                self._covered,
                installs_count=bool(failure and failure.installs_count),
            ),
            strip=narrative.strip(subject, history, failure) if failure else "",
        )
