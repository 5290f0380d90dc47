"""Bisect a failure that every attempt has: check the ends, find the boundary, and confirm it."""

from collections.abc import Sequence

from repromatrix.results import Outcome
from repromatrix.search.bisect import narrative
from repromatrix.search.core.algorithms import Boundary, Status
from repromatrix.search.core.answer import Disagreement, NoAnswer
from repromatrix.search.core.criteria import SameFailure, check_ends, has_failed, signature_of
from repromatrix.search.core.experiment import TrialRunner
from repromatrix.search.core.history import History
from repromatrix.study.schema import ReproSpec

# Two sides that fail equally often get through one more attempt each at most 1 time in 4.
CONFIRMATIONS = 4
_CHEAP_SECONDS = 60


def find_failure(
    history: History, spec: ReproSpec, checks: TrialRunner, *, has_good_end: bool
) -> SameFailure:
    """Return the failure that the bad end has, once a step without it is known."""
    steps, last = history.steps, len(history.steps) - 1
    ends = [0, last] if has_good_end else [last]
    named = [(steps[at].label, x) for at, x in zip(ends, history.run(ends), strict=True)]
    if has_good_end and has_failed(named[0][1], installs_count=False):
        confirm(history, [0], checks)  # it may have failed by chance
    criterion = check_ends(named[0] if has_good_end else None, named[-1], spec)
    history.recall()
    if not has_good_end and not history.seek_good(criterion):
        raise NoAnswer(
            f"Nothing passes among the {len(history.results)} tried, back to "
            f"{steps[min(history.results)].label}, so the script itself may be broken, or lack "
            f"a requirement (--with): {history.results[last].reason}"
        )
    return criterion


def narrow(history: History, criterion: SameFailure, *, has_good_end: bool) -> Boundary:
    goods = [at for at, x in history.statuses(criterion).items() if x is Status.GOOD]
    return history.search(criterion, start=0 if has_good_end else max(goods))


def find_failure_among_all(history: History, spec: ReproSpec) -> SameFailure:
    """Try every step, and return the first failure that follows a pass."""
    history.run([at for at in range(len(history.steps)) if at not in history.unrunnable])
    ordered = sorted(history.results.items())
    passed = next((at for at, result in ordered if result.outcome is Outcome.PASS), None)
    later = [x for at, x in ordered if passed is not None and at > passed]
    # A failure to install is sought only where the program itself never fails.
    failed = [x for x in later if has_failed(x, spec.resolve_only)]
    failed = failed or [x for x in later if has_failed(x, installs_count=not spec.expect)]
    if not failed:
        any_failed = any(has_failed(x, spec.resolve_only) for _, x in ordered)
        raise NoAnswer(narrative.why_no_turn(len(ordered), passed is not None, any_failed))
    wanted = [x for x in failed if not spec.expect or x.outcome is Outcome.REPRODUCED]
    if not wanted:
        raise NoAnswer(f"Some fail after a pass, but none with the expected {spec.expect}.")
    return SameFailure.like(wanted[0], spec)


def confirm(history: History, positions: Sequence[int], checks: TrialRunner) -> int:
    """Attempt steps again while that is cheap, and return how often. Raise if one disagrees."""
    steps, count, seconds, round_ = history.steps, 0, 0.0, 0
    while count < CONFIRMATIONS and seconds < _CHEAP_SECONDS:
        round_ += 1
        again = checks.run([steps[at].trial() for at in positions], round_)
        if any(done.result.outcome is Outcome.NOT_RUN for done in again):
            break  # only the store can answer here
        for at, done in zip(positions, again, strict=True):
            first, second = history.results[at], done.result
            if first.outcome is not second.outcome or (
                first.outcome is Outcome.FAIL and signature_of(first) != signature_of(second)
            ):
                raise Disagreement(
                    f"The program is flaky: {steps[at].label} gave "
                    f"{first.reason or first.outcome}, and then {second.reason or second.outcome}."
                )
        if not all(done.result.outcome.ran for done in again):
            return CONFIRMATIONS  # no seed changes how an install goes, and each may take long
        count += len(again[0].samples)
        seconds += sum(done.result.seconds or 0 for done in again)
        # Only the first release stored no memory. It confirmed once, and its searches stay done.
        if all(done.result.cached and not done.result.peak_memory for done in again):
            break
    return count
