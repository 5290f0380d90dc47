"""Find where a project passes with its dependencies as they are declared."""

from dataclasses import replace
from datetime import date, timedelta

from packaging.version import Version

from repromatrix.runner.python_choice import DEFAULT_PYTHON
from repromatrix.search.core.answer import NoAnswer
from repromatrix.search.core.criteria import how_it_fails
from repromatrix.search.floors.environments import Environments, Probe, Setting
from repromatrix.system.days import last_day, today
from repromatrix.text import one_line

_YEARS_BACK = (1, 2, 4)


def find_start(environments: Environments) -> tuple[Environments, list[Probe]]:
    """Start from the latest day on which the command passes, and the oldest Python that it does.

    Also return the environments that were tried, in which it did not pass.
    """
    among, failures = environments.pythons, []
    pythons = list(environments.space.pythons_for([environments.job({})], among)) or among
    usual = [x for x in pythons if Version(x) <= Version(DEFAULT_PYTHON)] or pythons[:1]

    def passing(python: str, day: date | None) -> Probe | None:
        (probe,) = replace(environments, pythons=[python]).run([({}, Setting(python, day))])
        if not probe.passed:
            failures.append(probe)
        return probe if probe.passed else None

    for day in _days(environments):
        if passing(usual[0], day) or passing(usual[-1], day):
            start = next(filter(None, (passing(python, day) for python in usual)))
            # An old Python gets old releases, and so may hide what the newest ones break.
            if start.setting.python != usual[-1]:
                passing(usual[-1], day)
            later = among[among.index(start.setting.python) :]
            return replace(environments, pythons=later, start=start), failures
    raise NoAnswer(
        f"The command passes in none of the environments tried, back to {failures[-1].setting}"
        f". With the newest it {one_line(how_it_fails(failures[0].result))}. If it needs more "
        "packages, name them, as in `floors '.[test]'` or with --with."
    )


def _days(environments: Environments) -> list[date | None]:
    """Return today, and earlier days for a project that today's packages have broken."""
    as_of = environments.space.repro.environment.as_of
    if as_of != "release":
        return [None if as_of == "today" else last_day(as_of)]
    last = environments.day_of(environments.lowest())
    earlier = (today() - timedelta(days=365 * years) for years in _YEARS_BACK)
    return [None, *(day for day in earlier if not last or day > last), *filter(None, [last])]
