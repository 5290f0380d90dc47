"""Read an end of a search: a cell, a package list or an environment that exists."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import chain
from os.path import exists
from pathlib import Path

from repromatrix.errors import InputError
from repromatrix.package_lists.given import STANDARD_INPUT, read_given
from repromatrix.resolve.direct import given_name
from repromatrix.resolve.environment import exact_version, name_of, parse
from repromatrix.runner.plan import Plan, Runnable
from repromatrix.search.core.space import SearchSpace
from repromatrix.search.core.trial import Trial
from repromatrix.study.axes import CUDA, LATEST, PYTHON, as_version, is_candidate, kind_of
from repromatrix.study.candidates import with_candidate
from repromatrix.study.cells import find_axis
from repromatrix.study.ends import Ends
from repromatrix.study.flag_syntax import parse_cell
from repromatrix.study.model import UserText
from repromatrix.study.repro import with_addresses
from repromatrix.study.schema import check_requirement
from repromatrix.study.versions import axis_values


@dataclass(frozen=True)
class GivenEnd:
    """One of the two environments, as it was given."""

    label: str | None
    """None for a cell, which goes by its own name."""
    plan: Plan
    names_python: bool
    notes: tuple[str, ...] = ()

    @property
    def trial(self) -> Trial:
        return Trial(self.label or str(self.plan.job.cell), self.plan)

    @property
    def is_freeze(self) -> bool:
        requires = self.plan.job.environment.requires
        return bool(self.label) and all(exact_version(x) or parse(x).url for x in requires)


def read_ends(given: Mapping[str, str | None], space: SearchSpace) -> list[GivenEnd]:
    """Read what each flag names.

    None stands for the one cell that is selected, and "" for the first of them that can run.
    """
    if None in given.values() and len(cells := space.fixed_axes([])) > 1:
        raise InputError(
            f"this takes one cell, and {len(cells)} are selected. Add --bad {cells[0]}."
        )
    if list(given.values()).count(STANDARD_INPUT) > 1:
        raise InputError("only one of --good and --bad can be standard input. Save the other.")
    # The bad end is the one that a user is surer to have, so its faults are named first.
    ends = [_read_end(text, flag, space) for flag, text in reversed(list(given.items()))]
    return _with_pythons(ends[::-1], space)


def _read_end(text: str | None, flag: str, space: SearchSpace) -> GivenEnd:
    if not text:
        return GivenEnd(None, _plan_cell({}, flag, space), not space.python_is_free)
    if "=" in text and not exists(text):
        typed = parse_cell(text, flag)
        return GivenEnd(None, _plan_cell(typed, flag, space), PYTHON in typed)
    if as_version(text) and not exists(text):
        raise InputError(f"{flag} {text}: name its package too, as in {flag} jax={text}.")
    space.require_installing(f"{flag} {text}")
    listed = read_given(Path(text), flag, space.repro.project)
    label = "standard input" if text == STANDARD_INPUT else text
    try:
        requires = tuple(map(check_requirement, listed.requirements))
    except ValueError as error:
        raise InputError(f"{label}: {error}.") from None
    if not (requires or listed.direct):
        raise InputError(f"{label}: lists no package. Give the output of `pip freeze`.")
    fixed = space.fixed_axes([])[0]
    cell = fixed.without([*fixed.packages, *fixed.candidates])
    if listed.python and not space.python_is_from_flag:
        cell |= {PYTHON: listed.python}
    own = space.repro.environment
    named = {*map(name_of, requires), *filter(None, map(given_name, listed.direct))}
    # The list says where its packages come from, whatever the study's own list does.
    own = replace(own, direct=tuple(each for each in own.direct if given_name(each) not in named))
    environment = replace(
        with_addresses(own, listed, space.repro.project),
        requires=(*requires, *(each for each in own.requires if name_of(each) not in named)),
        constraints=listed.constraints,
        no_deps=tuple(
            next((each for each in requires if name_of(each) == name_of(alone)), alone)
            for alone in own.no_deps
        ),
    )
    return GivenEnd(
        label, space.plan(cell, environment), bool(listed.python), listed.notes_if_installed
    )


def _with_pythons(ends: Sequence[GivenEnd], space: SearchSpace) -> list[GivenEnd]:
    """Give the ends that name no Python one that suits both, so that it is no suspect."""
    shared = space.shared_python([end.plan.job for end in ends if not end.names_python])

    def moved(end: GivenEnd) -> GivenEnd:
        job = end.plan.job
        python = None if end.names_python else shared or space.shared_python([job])
        if python is None:
            return end
        return replace(end, plan=space.on_python(job, python))

    return list(map(moved, ends))


def _plan_cell(cell: Mapping[str, str], flag: str, space: SearchSpace) -> Plan:
    """Plan a typed cell, taking its other axes from the first of the study's that can run."""
    given, latest, repro = {}, set(), space.repro
    for typed, value in cell.items():
        axis = find_axis(space.cells[0], typed) or typed
        if kind_of(axis).changes_lock and axis != CUDA and not space.can_install:
            if space.cells[0].get(axis) != value:
                space.require_installing(f"{flag} {typed}={value}")
            continue
        if is_candidate(axis, value):
            repro, given[axis] = with_candidate(repro, axis, UserText(value, flag), Path.cwd())
            continue
        given[axis] = axis_values(axis, UserText(value, flag), space.sources)[-1]
        if kind_of(axis).changes_lock and value.lower() == LATEST:
            given[axis] = LATEST
            latest.add(axis)
    space = replace(space, jobs=[replace(job, repro=repro) for job in space.jobs])
    rests = space.fixed_axes([axis for axis in given if axis != CUDA])
    if not space.python_axis:  # nothing asked for this Python, so another will do
        rests += [rest | {PYTHON: x} for x in space.pythons_for([]) for rest in rests]
    is_free = space.python_is_free and PYTHON not in given
    ends = Ends(repro, space.sources, python_is_free=is_free)
    cells = (ends.settle(rest | given, dict.fromkeys(latest, flag))[0] for rest in rests)
    plans = (space.plan_as_in_study(cell, frozenset(latest)) for cell in cells)
    first = next(plans)
    return next((plan for plan in chain([first], plans) if isinstance(plan, Runnable)), first)
