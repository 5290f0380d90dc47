"""A search for the first value that differs between two sides, its cause, and its switches."""

from dataclasses import dataclass, replace

from repromatrix.results import Result
from repromatrix.runner.evaluation import Evaluation
from repromatrix.search.core.algorithms import Status
from repromatrix.search.core.criteria import Criterion
from repromatrix.search.core.experiment import Experiment
from repromatrix.search.core.trial import Trial
from repromatrix.search.diverge import describing, elements
from repromatrix.search.diverge.answer import Cause, Difference, Divergence, Statement
from repromatrix.search.diverge.causes import cause_of, examine, traceback_to
from repromatrix.search.diverge.growth import GapJump, curve_of
from repromatrix.search.diverge.locating import Locator, Pinpointed
from repromatrix.search.diverge.partings import WAY, Parting, Stream
from repromatrix.search.diverge.sides import (
    Fetch,
    Order,
    Side,
    check_recorded,
    check_undisturbed,
    ending_differs,
    moved_metrics,
    record_of,
    reseeding,
    run_plainly,
)
from repromatrix.search.diverge.summaries import agreement_finer_than, within_rounding
from repromatrix.search.switches.search import find_switches
from repromatrix.study.axes import CUDA

_MOST_JUMPS = 3


@dataclass(frozen=True)
class _Agrees(Criterion):
    """Whether a run has the good side's value where the bad side has another."""

    parting: Parting

    def judge(self, trial: Trial, done: Evaluation) -> Status:
        parting = self.parting
        if not (seen := record_of(done).checkpoint(parting.track.name, parting.count)):
            return Status.SKIP
        if parting.path == WAY:
            return Status.GOOD if seen.way == parting.own.way else Status.BAD
        if not (pair := replace(parting, other=seen).summaries):
            return Status.SKIP
        return Status.GOOD if agreement_finer_than(parting.summaries)(*pair) else Status.BAD


def diverge(good: Side, bad: Side, experiment: Experiment, notes: list[str]) -> Divergence:
    search = _Search(good, bad, experiment, notes)
    with experiment.running():
        search.run()
    return search.finish()


class _Search:
    """Fills in the answer as it goes, so that a spent budget keeps what was found."""

    def __init__(self, good: Side, bad: Side, experiment: Experiment, notes: list[str]) -> None:
        self._sides, self._experiment = (good, bad), experiment
        self._answer = Divergence(
            repro=good.space.repro.name, sides=[good.label, bad.label], notes=notes
        )
        self._said: list[str] = []
        self._ending = ""
        self._earlier_branch: Difference | None = None

    def run(self) -> None:
        answer, experiment = self._answer, self._experiment
        experiment.so_far = lambda: "The first difference is not yet found."
        self._record()
        locator = Locator(*self._sides, experiment)
        if lead := locator.overview.first(of_ways=False):
            experiment.so_far = lambda: f"{lead.track.line} may differ; that is not yet confirmed."
        locator.fill_gaps(of_sampling=not lead)
        value = locator.locate(of_ways=False)
        if not value:
            locator.fill_gaps(of_sampling=True)
            value = locator.locate(of_ways=False)
        is_rounding = False
        if value:
            answer.first, is_rounding = self._describe(value, locator)
            answer.differs = True
            experiment.so_far = lambda: "Its cause is not yet found."
        branch = self._find_branch(locator, value)
        answer.first = answer.first or answer.branch
        overview, located = locator.overview, value or branch
        answer.notes += describing.about_chance(overview.excused)
        seen = value.comparison if value else overview
        answer.notes += describing.about_gaps([seen.good, seen.bad], None if located else seen)
        answer.notes += [
            f"{x.track.line} differed, but that was not confirmed" for x in locator.unsettled
        ]
        if not located:
            self._said.append(describing.conclude(answer, locator, self._sides, self._ending))
            return
        experiment.so_far = lambda: "Its cause is not yet found."
        answer.differs, answer.curve = True, curve_of(overview)
        reshaped = locator.first_reshaped()
        if reshaped and overview.real and reshaped.when <= overview.real[0].since:
            earlier = describing.difference_at(reshaped, overview.bad)
            answer.notes.append(f"before that, at {earlier.at}, only one side has {earlier.values}")
        parting = self._explain_a_jump(locator) if is_rounding else None
        if not parting:
            parting = located.parting
            self._explain(parting, answer.first, is_rounding=is_rounding)
        self._find_switches(parting)

    def finish(self) -> Divergence:
        answer, said = self._answer, list(self._said)
        if answer.first and answer.cause is not Cause.UNSEEDED:
            said.insert(0, describing.where_they_part(answer, self._earlier_branch))
        if answer.switches:
            what = "the good side's way" if answer.first is answer.branch else "that value"
            said.append(f"{' or '.join(answer.switches)} brings {what} back.")
        return describing.finished(answer, said, self._experiment)

    def _record(self) -> None:
        """Run each side plainly and recorded, and the good one once more to learn its noise."""
        (good, bad), experiment = self._sides, self._experiment
        run_plainly(self._sides, experiment)
        runs = [
            (good, good.trial_for(Order(), "recorded")),
            (bad, bad.trial_for(Order(), "recorded")),
            (good, good.trial_for(Order(run=1), "recorded again", **reseeding(self._sides, 1))),
        ]
        done = experiment.run([trial for _, trial in runs])
        for (side, _), each in zip(runs, done, strict=True):
            side.records.append(record_of(each))
            check_recorded(side, each, side.records[-1])
        noisy = moved_metrics(done[0], done[2])
        if change := ending_differs(done[0], done[2], noisy):
            self._answer.notes.append(f"{good.label} does not end alike each time: {change}")
            return
        for side, each in zip(self._sides, done, strict=False):
            self._answer.notes += filter(None, [check_undisturbed(side, each, noisy, experiment)])
        assert good.plain and bad.plain
        if good.is_stopped_by_the_clock:  # its metrics then say how far it came
            noisy |= moved_metrics(good.plain, bad.plain)
        self._ending = ending_differs(good.plain, bad.plain, noisy)

    def _find_branch(self, locator: Locator, value: Pinpointed | None) -> Pinpointed | None:
        overview = locator.overview
        if not (parting := overview.first(of_ways=True)):
            return None
        # One that merely follows from a value is worth no further runs.
        is_later = value and parting.is_exact and parting is not overview.real[0]
        is_sure = is_later and not overview.may_be_chance(parting)
        found = Pinpointed(parting, overview, Order()) if is_sure else locator.locate(of_ways=True)
        if found:
            self._answer.branch = describing.difference_at(found.parting, found.comparison.bad)
            if value and any(x.stream == found.parting.stream for x in value.comparison.real):
                self._earlier_branch = self._answer.branch
        return found

    def _describe(self, located: Pinpointed, locator: Locator) -> tuple[Difference, bool]:
        """Also tell whether rounding explains it."""
        pair, compared = located.parting.summaries, None
        good, bad = located.comparison.good.whole, located.comparison.bad.whole
        if good and bad and (part := elements.first_unequal_part(good, bad)):
            again = locator.with_part(located, part).comparison
            good, bad = again.good.whole, again.bad.whole
        if good and bad and pair:
            compared = elements.compare((good, bad), pair)
        is_rounding = bool(
            pair and within_rounding(*pair) and (not compared or compared.is_rounding)
        )
        if compared and pair and compared.compared >= pair[0].size:
            is_rounding = compared.is_rounding and pair[0].dtype == pair[1].dtype
        difference = describing.difference_at(located.parting, located.comparison.bad, compared)
        return difference, is_rounding

    def _explain_a_jump(self, locator: Locator) -> Parting | None:
        """Return a later difference that the rounding does not explain, if there is one."""
        answer, dismissed = self._answer, set[Stream]()
        self._experiment.so_far = lambda: "That is rounding; whether a jump follows is not known."
        while len(dismissed) < _MOST_JUMPS and (found := locator.locate_jump(dismissed)):
            jump, located = found
            difference, is_rounding = self._describe(located, locator)
            dismissed.add(located.parting.stream)
            if is_rounding:
                continue
            if self._explain(located.parting, difference, jump=jump):
                return located.parting
            answer.notes.append(f"the rounding is magnified at {difference.at}")
        if len(dismissed) == _MOST_JUMPS:
            answer.notes.append(f"only the first {_MOST_JUMPS} possible jumps were examined")
        return None

    def _explain(
        self,
        parting: Parting,
        difference: Difference | None,
        *,
        is_rounding: bool = False,
        jump: GapJump | None = None,
    ) -> bool:
        """Make a difference and its cause the answer, unless it is a jump that rounding makes."""
        answer = self._answer
        inside = examine(self._sides, parting, self._experiment)
        old, new = ((x.packages, x.python, x.cell.get(CUDA)) for x in self._results)
        # Without a call that is seen to differ, a branch or a commit explains it just as well.
        is_own = self._earlier_branch or self._sides[0].trial.source != self._sides[1].trial.source
        may_be_library = old != new and not is_own and (not jump or jump.has_equal_inputs)
        cause = cause_of(parting, inside, is_rounding=is_rounding, may_be_library=may_be_library)
        if jump and cause is Cause.ROUNDING:
            return False
        answer.rounding = answer.first if jump else None
        answer.first, answer.cause = difference, cause
        answer.traceback = traceback_to(inside.path[-1][1]) if len(inside.path) > 1 else []
        answer.notes += [f"the argument {each}" for each in inside.changed_defaults]
        self._said = [describing.about_cause(answer, inside)]
        before = Statement(**describing.line_fields(parting.track.line)).text
        if difference and difference.text != before:
            answer.notes.append(f"on the good side, that line is: {before}")
        return True

    def _find_switches(self, parting: Parting) -> None:
        experiment, (good, bad) = self._experiment, self._sides
        experiment.so_far = lambda: "Not every switch was tried."
        fetch = Fetch(parting.track.name, parting.count)
        trial = bad.trial_for(Order(share=0, fetch=fetch), f"up to {parting.track.line}")
        for switch in find_switches(
            trial, self._results, _Agrees(parting), bad.space, experiment, good=good.trial
        ):
            self._answer.switches.append(switch)

    @property
    def _results(self) -> tuple[Result, Result]:
        good, bad = (side.plain for side in self._sides)
        assert good and bad
        return good.result, bad.result
