"""Find the causes of regressions: cells that passed in a baseline, and fail now."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from repromatrix.diagnosis.signature import failure_of
from repromatrix.errors import RepromatrixError
from repromatrix.report.merge import cause_key, merge_causes
from repromatrix.results import Blamed, Outcome, Result
from repromatrix.search.blame.answer import RootCause
from repromatrix.search.blame.causes import find_causes
from repromatrix.search.blame.environment_diff import EnvironmentDiff, can_compare
from repromatrix.search.blame.forward import WayForward
from repromatrix.search.blame.mixes import Mixes
from repromatrix.search.core.algorithms import Status
from repromatrix.search.core.answer import NoAnswer
from repromatrix.search.core.criteria import SameFailure
from repromatrix.search.core.experiment import Experiment
from repromatrix.search.core.space import SearchSpace
from repromatrix.text import listed, sentence

_NOT_REACHED = "The search was stopped before it came to this regression."


@dataclass(frozen=True)
class Regression:
    old: Result
    new: Result
    space: SearchSpace
    """It holds only the job that has regressed."""


def blame_regressions(regressions: Sequence[Regression], experiment: Experiment) -> list[Blamed]:
    """Return the causes of each regression. Those that a stop leaves unsearched say so."""
    causes: list[Blamed] = []
    unfinished = list(regressions)
    first_seen: dict[object, tuple[int, RootCause, SearchSpace]] = {}
    ways: dict[int, WayForward] = {}
    with experiment.running():
        for each in regressions:
            experiment.say(f"looking for what broke {each.space.jobs[0].label}")
            experiment.so_far = str
            for blamed, cause in _causes_of(each, merge_causes(causes), experiment):
                if cause.culprits:
                    first_seen.setdefault(cause_key(blamed), (len(causes), cause, each.space))
                causes.append(blamed)
            del unfinished[0]
        # Last, so that the budget goes first to naming every culprit.
        for at, cause, space in first_seen.values():
            ways[at] = WayForward()
            ways[at].find(cause, space, experiment)
    for at, way in ways.items():
        why_ended = experiment.why_ended if at == max(ways) else ""
        causes[at] = _with_way_forward(causes[at], way, why_ended)
    for number, each in enumerate(unfinished):
        summary = _NOT_REACHED if number else experiment.why_ended
        causes.append(Blamed(repro=each.new.repro, cell=each.new.cell, summary=summary))
    return merge_causes(causes)


def _causes_of(
    regression: Regression, known: Sequence[Blamed], experiment: Experiment
) -> Iterator[tuple[Blamed, RootCause]]:
    """Yield each cause, for the report and as found. Those `known` from other cells go first."""
    old, new, space = regression.old, regression.new, regression.space
    job = space.jobs[0]
    # Of a candidate there is only today's copy, so both sides get that.
    lines = tuple(f"{name} @ {url}" for name, url in job.candidates.items())
    old_spec = job.environment
    spec = replace(
        old_spec, requires=old_spec.requires + lines, overrides=old_spec.overrides + lines
    )
    mixes = Mixes(EnvironmentDiff(spec, old, new), space, experiment)
    suspects = [x.culprits[0] for x in known if len(x.culprits) == 1 and x.culprits[0].pin]
    try:
        for cause in find_causes(mixes, _what_broke(mixes), suspects):
            blamed = Blamed(
                repro=new.repro,
                cell=new.cell,
                culprits=list(cause.culprits),
                summary=cause.summary,
                error=cause.error,
                notes=list(cause.notes),
            )
            yield blamed, cause
    except (NoAnswer, RepromatrixError) as why:
        summary = sentence(str(why))
        blamed = Blamed(repro=new.repro, cell=new.cell, summary=summary, error=failure_of(new))
        yield blamed, RootCause([])


def _with_way_forward(blamed: Blamed, way: WayForward, why_ended: str) -> Blamed:
    found = {"raised_in": way.raised_in, "forward": way.upgrades, "port": way.port}
    summary = " ".join(filter(None, (blamed.summary, why_ended)))
    notes = [*blamed.notes, *way.notes]
    return blamed.model_copy(update={**found, "summary": summary, "notes": notes})


def _what_broke(mixes: Mixes) -> SameFailure:
    """Return the failure to seek, or raise if the packages cannot be what made the difference."""
    old, new = mixes.diff.good, mixes.diff.bad
    if new.outcome is Outcome.FLAKY:
        raise NoAnswer("It now fails only at times. `bisect --flaky` finds where that began.")
    if not can_compare(new):
        raise NoAnswer(f"The requirements cannot be installed: {new.reason}")
    if not (criterion := SameFailure.since(old, new, mixes.space.repro.spec)):
        raise NoAnswer(f"It did not run, so there is nothing to compare: {new.reason}")
    elsewhere = f"look at the program, the project and the host{_host_changes(old, new)}."
    if not mixes.diff.changes:
        raise NoAnswer(f"No package has changed, so {elsewhere}")
    trial = mixes.trial((), label="the baseline's packages")
    (again,) = mixes.experiment.run([trial])
    if not again.result.outcome.ran:
        raise NoAnswer(f"The baseline's packages cannot be run again: {again.result.reason}")
    if criterion.judge(trial, again) is not Status.GOOD:
        what = f"The test {criterion.test} does not pass" if criterion.test else "It now fails"
        too = "either" if criterion.test else "too"
        raise NoAnswer(f"{what} with the baseline's packages {too}, so {elsewhere}")
    return criterion


def _host_changes(old: Result, new: Result) -> str:
    def facts(result: Result) -> dict[str, str | None]:
        driver = result.hardware.driver if result.hardware else None
        return {"Python": result.python, "GPU driver": driver, "backend": result.backend}

    then, now = facts(old), facts(new)
    moves = [f"{k} {x} → {now[k]}" for k, x in then.items() if x and now[k] and x != now[k]]
    return f" ({listed(moves)})" if moves else ""
