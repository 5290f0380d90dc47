"""A bisection: the boundary of a failure, a rate or a number, then its culprit and switches."""

from dataclasses import replace
from functools import partial

from repromatrix.diagnosis.signature import failure_of
from repromatrix.errors import InputError
from repromatrix.results import Outcome
from repromatrix.search.bisect import narrative, steady
from repromatrix.search.bisect.answer import Bisection, HistoryKind
from repromatrix.search.bisect.attribution import Attribution, mixes_at
from repromatrix.search.bisect.commit.changelog import names_in
from repromatrix.search.bisect.commit.repository import Repositories
from repromatrix.search.bisect.commit.search import CommitFinding, find_commit
from repromatrix.search.bisect.metric import MetricSearch
from repromatrix.search.bisect.subject import Question, Subject, choose_subject, within_merges
from repromatrix.search.blame.answer import RootCause, numbered_culprits
from repromatrix.search.blame.environment_diff import can_compare
from repromatrix.search.blame.forward import WayForward
from repromatrix.search.blame.pins import commit_link
from repromatrix.search.core.algorithms import Boundary, Status
from repromatrix.search.core.answer import Disagreement, NoAnswer
from repromatrix.search.core.criteria import Criterion, SameFailure
from repromatrix.search.core.experiment import CONFIRMATIONS, Experiment
from repromatrix.search.core.flaky import FlakySearch
from repromatrix.search.core.history import Endpoints, History, Located, about_yanked, yanked_within
from repromatrix.search.core.space import SearchSpace
from repromatrix.search.switches.search import find_switches
from repromatrix.text import counted


def bisect(
    space: SearchSpace,
    experiment: Experiment,
    question: Question,
    upstream: Repositories | None = None,
) -> Bisection:
    """With `upstream`, go on from the culprit's releases to its commit."""
    if question.metric or question.flaky:
        space.require_running("--flaky" if question.flaky else "--metric")
        experiment.expects_noise, experiment.progress.number = True, question.metric
    search, notes = None, list[str]()
    with experiment.running():
        while True:
            subject = choose_subject(question, space, experiment)
            search = _Search(subject, space, experiment, question, list(notes))
            try:
                search.run()
                break
            except NoAnswer:
                if search.hides_a_broken_build():
                    experiment.say(
                        "only today's tools build the bad end, so each day keeps to its own"
                    )
                    space = space.with_only_dated_tools()
                elif later := search.later_ends():
                    notes.append(f"{subject.name_at(-1)} passes at {subject.fixed_axes}")
                    if later.bad != (newest := subject.newer[-1].label):
                        notes.append(f"those after {later.bad}, up to {newest}, were not searched")
                    question = replace(question, ends=later)
                else:
                    raise
        if upstream:
            search.find_commit(upstream)
    if search:
        return search.answer()
    why, by = experiment.why_ended, experiment.stopped_by
    return Bisection(repro=space.repro.name, summary=why, stopped_by=by)


class _Search:
    """Holds what is found so far, from which the answer is made however the search ends."""

    def __init__(
        self,
        subject: Subject,
        space: SearchSpace,
        experiment: Experiment,
        question: Question,
        notes: list[str],
    ) -> None:
        if question.try_all and not question.ends.good and subject.kind is not HistoryKind.RELEASES:
            raise InputError(f"--all over {subject.kind} needs a start. Give --good.")
        experiment.say(f"searching {len(subject.steps)} {subject.kind}, at {subject.fixed_axes}")
        self._subject = subject
        self._space = space
        self._spec = space.repro.spec
        self._experiment = experiment
        self._repository = space.repository if subject.kind is HistoryKind.COMMITS else None
        self._question = question
        self._notes = notes
        self._history = self._history_of(subject)
        self._failure: SameFailure | None = None
        """The steady failure that is sought, where that is what the search is for."""
        self._flaky: FlakySearch | None = None
        self._metric: MetricSearch | None = None
        self._located: Located | None = None
        self._blamed = Attribution()
        self._switches: list[str] = []
        self._link: str | None = None
        self._way = WayForward()
        self._commit = CommitFinding()

    def hides_a_broken_build(self) -> bool:
        """Tell whether the bad day passed only since today's tools built what its own could not."""
        good, bad = (self._history.results.get(at) for at in (0, self._history.last))
        if not (self._subject.kind is HistoryKind.DATES and self._failure and bad):
            return False
        is_new = set(bad.built_undated) - set(good.built_undated if good else ())
        return bad.outcome is Outcome.PASS and bool(is_new)

    def later_ends(self) -> Endpoints | None:
        """Return the ends to go on with, if the last release passes and a Python has later ones."""
        subject, last = self._subject, self._history.results.get(self._history.last)
        if not (subject.newer and self._failure and last and last.outcome is Outcome.PASS):
            return None
        if not self._space.python_is_free:
            return None
        start = subject.steps[-1]
        for step in reversed(subject.newer):
            if any(self._space.pythons_for([x.trial().plan.job for x in (start, step)])):
                return Endpoints(start.label, step.label)
        return None

    def run(self) -> None:
        if not (self._question.flaky or self._question.metric):
            try:
                return self._explain(self._locate_failure())
            except Disagreement as why:
                self._located, self._blamed, self._failure = None, Attribution(), None
                if self._question.try_all:
                    raise NoAnswer(f"{why} Give --flaky in place of --all.") from None
                self._experiment.say(f"{why} Searching for where its rate of failure rose.")
                self._notes.append(f"{why} So the search went on as with --flaky")
        return self._explain(self._locate_by_sampling())

    def _history_of(self, subject: Subject) -> History:
        return History(
            subject.steps, self._experiment, of_releases=subject.kind is HistoryKind.RELEASES
        )

    def _locate_failure(self) -> Located:
        self._failure, start = SameFailure(None, self._spec.resolve_only), 0
        if self._question.try_all:
            self._failure = steady.find_failure_among_all(self._history, self._spec)
        else:
            self._failure, start = steady.find_failure(
                self._history, self._spec, has_good_end=bool(self._question.ends.good)
            )
        self._notes += narrative.about_good_end(self._history, start, self._question.ends.good)
        boundary = self._within_merges(self._history.search(self._failure, start), self._failure)
        history = self._history
        criterion = SameFailure.like(history.results[boundary.first_bad], self._spec)
        with self._experiment.checking():
            times = history.confirm(boundary, criterion)
        if times < CONFIRMATIONS:
            self._notes.append(
                f"each side was confirmed only {counted(times, 'time')}; "
                "if the program may fail by chance, use --flaky"
            )
        return Located(
            boundary,
            criterion,
            partial(narrative.failure_summary, self._subject, history, boundary),
            failure_of(history.results[boundary.signature_from]),
        )

    def _locate_by_sampling(self) -> Located:
        question, finds_fix = self._question, self._subject.finds_fix
        # With no good end, a search that turned flaky keeps to where it had stepped back to.
        start = 0 if question.ends.good else min(self._history.done, default=0)
        self._history = history = self._history_of(self._subject)
        if question.metric:
            self._metric = MetricSearch(history, question.metric, finds_fix=finds_fix)
            located = self._metric.locate(has_good_end=bool(question.ends.good))
        else:
            start = 0 if start == history.last else start
            self._flaky = FlakySearch(history, self._spec, start, finds_fix=finds_fix)
            located = self._flaky.locate()
        return replace(located, boundary=self._within_merges(located.boundary, located.criterion))

    def _within_merges(self, boundary: Boundary, criterion: Criterion) -> Boundary:
        """Go on into the branch of a guilty merge, and return the boundary in the last history."""
        if self._repository:
            self._subject, self._history, boundary = within_merges(
                self._subject, self._history, boundary, criterion, self._repository
            )
        return boundary

    def find_commit(self, upstream: Repositories) -> None:
        if self._repository or not (located := self._located):
            return
        causes, bad = self._blamed.causes, self._history.results[located.boundary.first_bad]
        mixes = mixes_at(located.boundary, self._history, self._space) if bad.outcome.ran else None
        culprits = causes[0].culprits if causes else ()
        culprits = sorted(culprits, key=lambda each: each.package != self._subject.name)
        names = names_in(failure_of(bad), self._switches)
        with self._experiment.checking():
            find_commit(self._commit, culprits, mixes, located.criterion, names, upstream)

    def _explain(self, located: Located) -> None:
        """Find the culprit at a boundary, and the switches that undo it."""
        subject, boundary, experiment = self._subject, located.boundary, self._experiment
        self._located = located
        experiment.so_far = lambda: "Which package is to blame is not yet checked."
        with experiment.checking():
            if repository := self._repository:
                old, new = subject.labels(boundary)[:: -1 if subject.finds_fix else 1]
                self._link = commit_link(
                    repository.git.origin(repository.checkout.folder), old, new
                )
                if boundary.exact:
                    self._commit.blame(subject, boundary, repository, "")
            else:
                try:
                    self._blamed.find(subject, self._history, located, self._space)
                except NoAnswer as why:
                    if self._failure and isinstance(why, Disagreement):
                        raise
                    self._notes.append(f"which package is to blame was not found. {why}")
        self._way.find(self._cause_at_bad_end(located), self._space, experiment)
        # Last, since it may take the most attempts and is the least likely to find anything.
        experiment.so_far = lambda: "Not every switch was tried."
        ends = boundary.last_good, boundary.first_bad
        good, bad = (subject.steps[at].trial() for at in ends)
        sides = self._history.results[ends[0]], self._history.results[ends[1]]
        if not sides[1].outcome.ran:
            return
        with experiment.checking():
            found = find_switches(bad, sides, located.criterion, self._space, experiment, good=good)
            self._switches.extend(found)  # one by one, so that a stop keeps those found so far

    def _cause_at_bad_end(self, located: Located) -> RootCause:
        """Return the first cause where the user meets it: at the bad end, if that fails alike."""
        history, causes = self._history, self._blamed.causes
        if self._failure and causes and (diff := causes[0].diff):
            is_alike = history.statuses(self._failure).get(history.last) is Status.BAD
            bad = history.results[history.last if is_alike else located.boundary.signature_from]
            if can_compare(bad):
                return replace(causes[0], diff=replace(diff, bad=bad), error=located.error)
        return RootCause([], error=located.error)

    def _yanked(self, boundary: Boundary) -> tuple[list[str], list[str]]:
        """Return the yanked releases at a boundary, and the sentences about them."""
        name, labels = self._subject.name, self._subject.labels(boundary)
        if self._subject.kind is HistoryKind.RELEASES:
            yanked = yanked_within(name, labels, self._space.sources)
            return yanked, about_yanked(name, yanked, labels)
        if self._subject.kind is HistoryKind.COMMITS:
            return [], []
        since = self._blamed.yanked(self._history, boundary)
        return list(since.values()), [f"{x} {v} has since been yanked." for x, v in since.items()]

    def _sentences(self, located: Located, about_yanks: list[str]) -> list[str]:
        subject, boundary = self._subject, located.boundary
        good, bad = subject.name_at(boundary.last_good), subject.name_at(boundary.first_bad)
        return [
            f"{located.describe(good, bad)}.",
            narrative.about_skipped(subject, boundary),
            *self._blamed.sentences(subject),
            *about_yanks,
            self._commit.sentence,
            self._way.sentence,
            f"{' or '.join(self._switches)} undoes it." if self._switches else "",
        ]

    def answer(self) -> Bisection:
        subject, history, experiment = self._subject, self._history, self._experiment
        located, blamed, failure = self._located, self._blamed, self._failure
        boundary = located.boundary if located else None
        notes = [*self._notes, *narrative.about_newer(subject)]
        covered = range(len(subject.steps) if self._question.try_all else 0)
        steps, sentences, yanked = [], list[str](), list[str]()
        if located and boundary:
            positions = (boundary.last_good, boundary.first_bad, boundary.signature_from)
            steps = [subject.steps[at] for at in positions]
            yanked, about_yanks = self._yanked(boundary)
            sentences = self._sentences(located, about_yanks)
            if failure and not covered:
                covered = range(boundary.last_good, boundary.signature_from + 1)
            notes += narrative.notes(subject, history, boundary)
            notes += [note for cause in blamed.causes for note in cause.notes]
            notes += [*self._way.notes, *self._commit.notes]
        else:
            notes += [note for at in (0, history.last) for note in narrative.notes_at(history, at)]
        good, bad, present = (steps[n].label if steps else None for n in range(3))
        culprits = numbered_culprits(blamed.causes)
        return Bisection(
            repro=self._space.repro.name,
            answered=bool(located),
            summary=" ".join(filter(None, [*sentences, experiment.why_ended])),
            stopped_by=experiment.stopped_by,
            kind=subject.kind,
            package=subject.name,
            cell=dict(subject.fixed_axes),
            finds_fix=subject.finds_fix,
            probes=experiment.probes,
            confirmations=experiment.checks,
            transitions=narrative.transitions(
                subject, history, covered, installs_count=bool(failure and failure.installs_count)
            ),
            strip=narrative.strip(subject, history) if failure else "",
            last_good=good,
            first_bad=bad,
            signature_from=present,
            exact=bool(boundary and boundary.exact),
            skipped=[subject.steps[at].label for at in (boundary.skipped if boundary else ())],
            dates={step.label: step.day for step in steps if step.day},
            error=located.error if located else None,
            notes=experiment.with_departures(notes),
            changed=blamed.changed,
            culprits=culprits,
            confirmed=blamed.confirmed,
            pin=culprits[0].pin if culprits else None,
            link=culprits[0].link if culprits else self._link,
            confidence=located.confidence if located else None,
            rates=self._flaky.rates if self._flaky else None,
            metric=self._metric.measurement if self._metric else None,
            switches=self._switches,
            yanked=yanked,
            raised_in=self._way.raised_in,
            forward=self._way.upgrades,
            port=self._way.port,
            still_fails=self._way.still_fails,
            commit=self._commit.commit,
            compiled=self._commit.compiled,
            changelog=self._commit.changelog,
        )
