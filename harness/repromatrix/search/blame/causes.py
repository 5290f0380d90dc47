"""Find every cause of a failure: name one, try its pin, and search again if that still fails."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial

from repromatrix.results import Culprit, Result
from repromatrix.search.blame.answer import RootCause
from repromatrix.search.blame.culprits import cause_seen_in, find_cause
from repromatrix.search.blame.environment_diff import can_compare, change_name
from repromatrix.search.blame.mixes import Mixes
from repromatrix.search.core.algorithms import Status
from repromatrix.search.core.answer import NoAnswer
from repromatrix.search.core.criteria import Criterion, SameFailure, how_it_fails
from repromatrix.search.core.trial import Trial
from repromatrix.text import one_line, sentence


def find_causes(
    mixes: Mixes,
    criterion: Criterion,
    suspects: Sequence[Culprit] = (),
    bad_end: Result | None = None,
) -> Iterator[RootCause]:
    """Yield each cause once its pin was tried. A suspect that explains the failure needs no search.

    Pins are tried on `bad_end`, if the bad side is only the first to fail on the way there.
    Where something still fails and its cause is not found, the last one has no culprit.
    """
    experiment, is_first = mixes.experiment, True
    while True:
        try:
            checked = (_as_suspected(each, mixes, criterion) for each in suspects)
            cause = next(filter(None, checked), None) or find_cause(mixes, criterion)
        except NoAnswer as why:
            if is_first:
                raise
            yield RootCause([], sentence(f"It {how_it_fails(mixes.diff.bad)}") + f" {why}")
            return
        experiment.so_far = partial(str, f"{cause.summary} That is not yet tried as a fix.")
        if is_first and bad_end:
            diff = replace(mixes.diff, bad=bad_end)
            if all(change_name(each) in diff.changes for each in cause.culprits):
                mixes = Mixes(diff, mixes.space, experiment)
        cause, held, status = _try_pins(cause, mixes, criterion, is_first)
        yield replace(cause, diff=mixes.diff, criterion=criterion) if cause.is_steady else cause
        experiment.so_far = lambda: "There may be a further cause."
        is_first = False
        if held is None:
            return
        result = experiment.run([held])[0].result
        if status is not Status.BAD:
            if not (other := _next_failure(mixes, criterion, result)):
                return
            criterion = other
        before, diff = mixes.diff.changed, replace(mixes.diff, bad=result)
        # A new package stays for as long as another needs it, and that one is then to blame.
        if diff.changed == before:
            diff = replace(diff, brought_in=diff.brought_in.union(map(change_name, cause.culprits)))
        mixes = Mixes(diff, mixes.space, experiment)


def _next_failure(mixes: Mixes, criterion: Criterion, result: Result) -> SameFailure | None:
    """Return another failure that a pin has brought to light, if its cause can be sought."""
    if not isinstance(criterion, SameFailure) or not can_compare(result):
        return None
    other = SameFailure.since(mixes.diff.good, result, mixes.space.repro.spec)
    # A pass with fewer tests is a failure only in a search for a test.
    return None if other and other.test and not criterion.test else other


def _as_suspected(suspect: Culprit, mixes: Mixes, criterion: Criterion) -> RootCause | None:
    """Return the cause, if moving one package between two releases turns the good side bad."""
    diff, change = mixes.diff, change_name(suspect)
    good, bad = suspect.last_good, suspect.first_bad
    if not (good and bad and change in diff.changes and diff.spans(change, (good, bad))):
        return None
    expected = {good: Status.GOOD, bad: Status.BAD}
    trials = {x: mixes.trial([change], {change: x}, f"good + {change} {x}") for x in expected}
    # The two sides themselves are known.
    if diff.side_of(change, good) == 0:
        del trials[good]
    if diff.side_of(change, bad) == 1 and diff.changes == [change]:
        del trials[bad]
    if mixes.judge(list(trials.values()), criterion) != [expected[x] for x in trials]:
        return None
    failed = mixes.experiment.run([trials[bad]])[0].result if bad in trials else diff.bad
    return cause_seen_in(failed, suspect, criterion)


def _try_pins(
    cause: RootCause, mixes: Mixes, criterion: Criterion, is_first: bool
) -> tuple[RootCause, Trial | None, Status]:
    """Run the bad side with each culprit held back. Return the trial that did best, with how.

    The cause comes back without any pin that did less than that. A note names each that is kept
    though it could not be run.
    """
    tried: dict[str, tuple[Trial, Status]] = {}
    untried: dict[str, str] = {}
    notes = list(cause.notes)
    for culprit in cause.culprits:
        change, version = change_name(culprit), culprit.last_good if culprit.pin else None
        if version and mixes.diff.side_of(change, version) == 0:
            version = None
        applied = mixes.holding_back(change, version)
        if applied is None:
            untried[change] = f"{culprit.package} cannot be held back in the bad environment"
            continue
        if along := sorted(set(mixes.diff.changes) - applied - {change}):
            notes.append(f"holding {culprit.package} back takes {', '.join(along)} back too")
        if applied - {change} or len(cause.culprits) > 1:  # or else it is the known good side
            at = {change: version} if version else None
            label = f"bad, with {culprit.pin or f'{change} undone'}"
            trial = mixes.trial(applied, at, label if is_first else f"{label} as well")
            (done,) = mixes.experiment.run([trial])
            tried[change] = trial, (status := criterion.judge(trial, done))
            if status is Status.SKIP and not _next_failure(mixes, criterion, done.result):
                why = one_line(done.result.reason or done.result.outcome, 200).rstrip(".")
                untried[change] = f"holding {culprit.package} back gave no verdict: {why}"
    order = (Status.GOOD, Status.OTHER, Status.BAD, Status.SKIP)
    held, best = min(tried.values(), key=lambda x: order.index(x[1]), default=(None, Status.GOOD))
    worse = {change for change, (_, status) in tried.items() if status is not best}
    culprits = [
        each.model_copy(update={"pin": None}) if change_name(each) in worse else each
        for each in cause.culprits
    ]
    for each in culprits:
        if change_name(each) in untried:
            why = untried[change_name(each)]
            notes.append(f"the pin {each.pin} is untried, since {why}" if each.pin else why)
    return replace(cause, culprits=culprits, notes=notes), held, best
