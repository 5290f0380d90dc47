"""Which of the differences between a good and a bad environment matter, and from which release."""

from collections.abc import Sequence

from repromatrix.hunt.advice import changes_link, pin_for
from repromatrix.hunt.line import Line
from repromatrix.runner.job import Job
from repromatrix.search.answers import Culprit, NoAnswer
from repromatrix.search.boundary import Mark
from repromatrix.search.environment_diff import Mixer
from repromatrix.search.histories import Ends, release_steps, releases_between
from repromatrix.search.minimize import Changes, Minimal, minimize
from repromatrix.search.prober import Sought, Trial, Trials
from repromatrix.study.cells import PYTHON


def find_culprits(mixer: Mixer, sought: Sought, trials: Trials) -> tuple[list[Culprit], list[str]]:
    """The culprits, and notes on them."""

    def oracle(sets: Sequence[Changes], round_: int = 0) -> list[Mark]:
        batch = [Trial(_label(mixer, each), mixer.job(each)) for each in sets]
        return [sought.mark(result) for result in trials.run(batch, round_)]

    if not mixer.units:
        raise NoAnswer("The two environments have the same packages, so the program may be flaky.")
    minimal = minimize(mixer.units, oracle, trials.bench.parallel)
    if oracle([(), (*minimal.culprits, *minimal.escorts)], round_=1) != [Mark.GOOD, Mark.BAD]:
        raise NoAnswer(
            f"The changes to {', '.join(minimal.culprits)} seemed to matter, but a second attempt "
            "disagreed. The program may be flaky: try --repeat 5."
        )
    notes = []
    if minimal.escorts:
        notes.append(f"{', '.join(minimal.escorts)} had to move too, for that to install and run")
    return [_narrow(name, minimal, mixer, sought, trials) for name in minimal.culprits], notes


def _label(mixer: Mixer, applied: Changes) -> str:
    names = [f"{name} {mixer.changed[name][1] or 'removed'}" for name in applied[:3]]
    more = f" and {len(applied) - 3} more" if len(applied) > 3 else ""
    return f"good + {', '.join(names)}{more}" if applied else "good"


def _narrow(name: str, minimal: Minimal, mixer: Mixer, sought: Sought, trials: Trials) -> Culprit:
    """Bisect one culprit's releases, with the other culprits at their bad versions."""
    good, bad = mixer.changed[name]
    if good is None or bad is None:
        return Culprit(package=name, last_good=good, first_bad=bad, exact=True)
    tools = trials.bench.tools

    def plan(version: str) -> Job:
        if version == bad:
            return mixer.job((*minimal.culprits, *minimal.escorts))
        if version == good:
            return mixer.job({*minimal.culprits, *minimal.escorts} - {name})
        return mixer.job(minimal.culprits, {name: version}, loose=minimal.escorts)

    steps = release_steps(releases_between(name, Ends(good, bad), tools), plan, f"{name} ")
    line = Line(steps, trials)
    ends = [sought.mark(result) for result in line.run([0, len(steps) - 1])]
    exact = False
    if ends == [Mark.GOOD, Mark.BAD]:  # else it cannot move alone, and the range stays as it is
        found = line.search(sought)
        good, bad, exact = steps[found.last_good].label, steps[found.first_bad].label, found.exact
    return Culprit(
        package=name,
        last_good=good,
        first_bad=bad,
        exact=exact,
        pin=pin_for(name, good, bad, exact),
        link=changes_link(name, (good, bad), mixer.bad.cell[PYTHON], tools),
    )


def describe_culprits(culprits: Sequence[Culprit]) -> str:
    def describe(culprit: Culprit) -> str:
        if culprit.last_good is None or culprit.first_bad is None:
            return f"{'adding' if culprit.first_bad else 'removing'} {culprit.package}"
        span = f"{culprit.package} {culprit.last_good} → {culprit.first_bad}"
        return span if culprit.exact else f"{span} (or a release between)"

    described = " together with ".join(map(describe, culprits))
    return f"The culprit is {described}."
