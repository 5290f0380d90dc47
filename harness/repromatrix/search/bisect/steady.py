"""Check the ends of a history, and decide which steady failure is sought."""

from repromatrix.results import Outcome
from repromatrix.search.core.algorithms import spread
from repromatrix.search.core.answer import NoAnswer
from repromatrix.search.core.criteria import SameFailure, check_ends, has_failed
from repromatrix.search.core.history import History
from repromatrix.study.schema import ReproSpec


def find_failure(
    history: History, spec: ReproSpec, *, has_good_end: bool
) -> tuple[SameFailure, int]:
    """Return the failure that the bad end has, and a step without it to search from."""
    steps, experiment = history.steps, history.experiment
    history.recall()
    if has_good_end and (start := _pass_within(history, spec)) is not None:
        return check_ends(None, (steps[-1].label, history.results[history.last]), spec), start
    ends = [0, history.last] if has_good_end else [history.last]
    named = [(steps[at].label, x) for at, x in zip(ends, history.run(ends), strict=True)]
    if has_good_end and has_failed(named[0][1], installs_count=False):
        with experiment.checking():  # it may have failed by chance
            experiment.confirm(history.trials([0]), SameFailure.like(named[0][1], spec))
    neither_passes = has_good_end and all(x.outcome is not Outcome.PASS for _, x in named)
    if neither_passes and (start := _first_pass(history)):
        return check_ends(None, named[-1], spec), start  # a pass between will do as the good end
    criterion = check_ends(named[0] if has_good_end else None, named[-1], spec)
    experiment.so_far = lambda: f"So far, it fails at {steps[-1].label}, and nothing has passed."
    start = 0 if has_good_end else history.seek_good(criterion)
    if start is None:
        raise NoAnswer(
            f"Nothing passes among the {len(history.done)} tried, back to "
            f"{steps[min(history.done)].label}, so the script itself may be broken, or lack "
            f"a requirement (--with): {named[-1][1].reason}"
        )
    return criterion, start


def _pass_within(history: History, spec: ReproSpec) -> int | None:
    """Return a release after the good end that passes, while the bad end fails as it should.

    That makes an attempt of the good end needless. Two rounds with no pass cast doubt on that end.
    """
    width, last = history.experiment.parallel, history.last
    inner = [at for at in range(1, last) if at not in history.unrunnable]
    if not history.of_releases or not inner or 0 in history.done or 0 in history.unrunnable:
        return None
    beside = [] if history.done else spread(inner, width - 1)
    bad = history.run([last, *beside])[0]
    if not has_failed(bad, spec.resolve_only) or (
        spec.expect and bad.outcome is not Outcome.REPRODUCED
    ):
        return None
    for _ in range(1 if beside else 2):
        if _first_pass(history) is None:
            history.run(spread([at for at in inner if at < min(history.done)], width))
    return _first_pass(history)


def _first_pass(history: History) -> int | None:
    return min((at for at, x in history.results.items() if x.outcome is Outcome.PASS), default=None)


def find_failure_among_all(history: History, spec: ReproSpec) -> SameFailure:
    """Try every step, and return the first failure that follows a pass."""
    history.run([at for at in range(len(history.steps)) if at not in history.unrunnable])
    ordered = sorted(history.results.items())
    passed = _first_pass(history)
    later = [x for at, x in ordered if passed is not None and at > passed]
    # A failure to install is sought only where the program itself never fails.
    failed = [x for x in later if has_failed(x, spec.resolve_only)]
    failed = failed or [x for x in later if has_failed(x, installs_count=not spec.expect)]
    if not failed:
        any_failed = any(has_failed(x, spec.resolve_only) for _, x in ordered)
        raise NoAnswer(_why_no_turn(len(ordered), passed is not None, any_failed))
    wanted = [x for x in failed if not spec.expect or x.outcome is Outcome.REPRODUCED]
    if not wanted:
        raise NoAnswer(f"Some fail after a pass, but none with the expected {spec.expect}.")
    return SameFailure.like(wanted[0], spec)


def _why_no_turn(tried: int, any_passed: bool, any_failed: bool) -> str:
    if any_passed and any_failed:
        return "It never turns from passing to failing. To find the fix, exchange --good and --bad."
    if any_passed:
        return f"None of the {tried} tried fails."
    if any_failed:
        return f"None of the {tried} tried passes, so the script itself may be broken."
    return "None of them can be run here. `repromatrix plan` says why."
