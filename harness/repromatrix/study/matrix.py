"""Expand a study into jobs."""

import itertools
import math
import sys
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from repromatrix.errors import InputError, suggest
from repromatrix.resolve.sources import Sources
from repromatrix.study.axes import (
    CPU,
    CUDA,
    LATEST,
    LOWEST,
    PYTHON,
    axis_identity,
    is_candidate,
    kind_of,
)
from repromatrix.study.candidates import url_of, with_candidate
from repromatrix.study.cells import Cell, find_axis, in_cell_order, quote_value
from repromatrix.study.ends import Ends
from repromatrix.study.job import Job
from repromatrix.study.model import IN_ENV, Axis, Combination, Repro, Study, UserText
from repromatrix.study.versions import axis_values

MAX_JOBS = 100_000
DEFAULTS = {PYTHON: "{}.{}".format(*sys.version_info), CUDA: CPU}
REPRO = "repro"
"""In a filter, the repro's name counts as one more axis."""


def expand(study: Study, sources: Sources) -> list[Job]:
    """Return each repro's jobs: the product of its axes, less `exclude`, plus `include`."""
    expansions = [_Expansion(study, repro, sources) for repro in study.repros]
    size = sum(each.size for each in expansions)
    if size > MAX_JOBS:
        largest = max(expansions, key=lambda each: each.size).repro
        raise InputError(
            f"{(*study.matrix.axes, *largest.matrix.axes)[0].where}: this makes {size:,} "
            f"jobs, and the limit is {MAX_JOBS:,}. Narrow an axis, or split the study."
        )
    for rule in study.matrix.exclude:
        _check_exclude(rule, expansions)
    for each in expansions:
        for rule in each.repro.matrix.exclude:
            _check_exclude(rule, [each])
    jobs = [job for each in expansions for job in each.jobs()]
    if not jobs:
        last = (*study.matrix.exclude, *study.repros[0].matrix.exclude)[-1]
        raise InputError(f"{last.where}: exclude leaves no cell. Narrow it.")
    return jobs


class _Expansion:
    """The cells of one repro."""

    def __init__(self, study: Study, repro: Repro, sources: Sources) -> None:
        self.repro = repro
        self._shared = study.matrix
        self._folder = study.folder
        self._sources = sources.serving(repro.environment.indexes, repro.environment.find_links)
        is_free = not study.names_python(repro)
        self._ends = Ends(repro, self._sources, python_is_free=is_free)
        self._asked: dict[tuple[str, str], str] = {}
        """Where each axis was given `lowest` or `latest`, which each cell works out for itself."""
        axes = {axis_identity(axis.name): axis for axis in (*study.matrix.axes, *repro.matrix.axes)}
        self.from_flags = {axis.name for axis in axes.values() if axis.is_from_flag}
        self._only_included = bool(study.matrix.include or repro.matrix.include) and all(
            axis.where == IN_ENV for axis in axes.values()
        )
        values = {name: [value] for name, value in DEFAULTS.items()}
        values |= {axis.name: self._values(axis) for axis in axes.values()}
        self.values = {name: values[name] for name in in_cell_order(values)}
        self.size = math.prod(map(len, self.values.values()))

    def jobs(self) -> list[Job]:
        rules = (*self._shared.exclude, *self.repro.matrix.exclude)
        originals = [
            cell
            for cell in ([] if self._only_included else _product(self.values))
            if not any(self._is_excluded(cell, rule) for rule in rules)
        ]
        added: list[dict[str, str]] = []
        for entry in self._shared.include:
            added += self._include(entry, originals, [a.name for a in self.repro.matrix.axes])
        for entry in self.repro.matrix.include:
            added += self._include(entry, originals, [])
        jobs: dict[Cell, Job] = {}
        for job in (self._job(Cell(cell)) for cell in (*originals, *added)):
            # `lowest` or `latest` may turn out to be a release that the axis also has.
            twin = jobs.get(job.cell, job)
            jobs[job.cell] = replace(
                job,
                lowest=job.lowest | twin.lowest,
                latest=job.latest | twin.latest,
                notes=tuple(dict.fromkeys((*twin.notes, *job.notes))),
            )
        return list(jobs.values())

    def values_in_cells(self, axis: str) -> set[str]:
        """Return an axis's values, with all that `latest` stands for."""
        jobs = self.product() if (axis, LATEST) in self._asked else ()
        return {*self.values[axis], *(job.cell[axis] for job in jobs)}

    def product(self) -> Iterator[Job]:
        """Yield the jobs of the axes alone, before any rule."""
        return (self._job(Cell(cell)) for cell in _product(self.values))

    def _include(
        self, entry: Combination, originals: list[dict[str, str]], own_axes: Sequence[str]
    ) -> Iterator[dict[str, str]]:
        """Extend the cells that an entry fits, or else make a new one, as GitHub Actions does."""
        choices = {
            find_axis(self.values, axis) or axis: self._values(Axis.of(axis, [text], entry.where))
            for axis, text in entry.values.items()
        }
        for values in _product(choices):
            fixed = {axis: value for axis, value in values.items() if axis in self.values}
            fitting = [cell for cell in originals if self._agrees(cell, fixed)]
            for cell in fitting:
                cell.update({a: x for a, x in values.items() if a not in fixed or x == LATEST})
            # A repro's own axes, and those given by flags, hold for new cells too.
            held = {axis: self.values[axis] for axis in (*own_axes, *sorted(self.from_flags))}
            if not fitting and all(values[a] in held[a] for a in held.keys() & values):
                yield from (DEFAULTS | own | values for own in _product(held))

    def _agrees(self, cell: dict[str, str], values: dict[str, str]) -> bool:
        others = [(axis, x) for axis, x in values.items() if cell[axis] != x]
        if not all(
            (axis, x) in self._asked or (axis, cell[axis]) in self._asked for axis, x in others
        ):
            return False
        return not others or self._job(Cell(cell)).cell == self._job(Cell(cell | values)).cell

    def _values(self, axis: Axis) -> list[str]:
        kind = kind_of(axis.name)
        found: dict[object, str] = {}
        for typed in axis.values:
            word = typed.text.lower()
            if is_candidate(axis.name, typed.text):
                folder = Path.cwd() if axis.is_from_flag else self._folder
                self.repro, label = with_candidate(self.repro, axis.name, typed, folder)
                found[label] = label
                continue
            if word in (LOWEST, LATEST) and kind.changes_lock and axis.name != CUDA:
                if word == LATEST:  # refuses a package that has no release
                    axis_values(axis.name, typed, self._sources)
                self._asked[axis.name, word] = typed.where
                found[word] = word
                continue
            for value in axis_values(axis.name, typed, self._sources):
                found.setdefault(kind.value_identity(value), value)
        return sorted(
            found.values(),
            key=lambda x: ((axis.name, x) in self._asked and x == LATEST, kind.sort_key(x)),
        )

    def _is_excluded(self, cell: Mapping[str, str], rule: Combination) -> bool:
        job = self._job(Cell(cell))
        return all(matches(job, axis, selector) for axis, selector in rule.values.items())

    def _job(self, cell: Cell) -> Job:
        asked = {axis: x for axis, x in cell.items() if (axis, x) in self._asked}
        cell, notes = self._ends.settle(cell, {a: self._asked[a, x] for a, x in asked.items()})
        return Job(
            self.repro,
            cell,
            self.repro.environment,
            latest=frozenset(axis for axis in asked if asked[axis] == LATEST),
            lowest=frozenset(axis for axis in asked if asked[axis] == LOWEST),
            notes=notes,
        )


def _product(values: Mapping[str, Sequence[str]]) -> Iterator[dict[str, str]]:
    return (dict(zip(values, each, strict=True)) for each in itertools.product(*values.values()))


def matches(job: Job, typed_axis: str, selector: str) -> bool:
    axis = find_axis(job.cell, typed_axis)
    if axis is None:
        return typed_axis == REPRO and job.repro.name == selector
    if selector in (LATEST, LOWEST) and kind_of(axis).changes_lock:
        return axis in (job.latest if selector == LATEST else job.lowest)
    if is_candidate(axis, selector) and selector != job.cell[axis]:
        typed = UserText(selector, f"{axis}={selector}")
        urls = [url_of(typed, folder) for folder in (Path.cwd(), job.repro.folder)]
        return job.candidates.get(axis_identity(axis)) in urls
    return kind_of(axis).selects(selector, job.cell[axis])


def no_such_axis(where: str, typed: str, axes: Iterable[str]) -> InputError:
    known = list(dict.fromkeys(axes))
    prefixed = (axis for axis in known if axis.partition(":")[2] == typed)
    advice = next((f"Did you mean '{axis}'?" for axis in prefixed), None) or suggest(typed, known)
    return InputError(f"{where}: there is no axis '{typed}'. {advice}")


def listed_values(axis: str, values: Iterable[str]) -> str:
    ordered = sorted(set(values), key=kind_of(axis).sort_key)
    return ", ".join(quote_value(axis, value) for value in ordered)


def _check_exclude(rule: Combination, expansions: Sequence[_Expansion]) -> None:
    for typed, selector in rule.values.items():
        kind = kind_of(typed)
        having = [(each, name) for each in expansions if (name := find_axis(each.values, typed))]
        if not having:
            raise no_such_axis(rule.where, typed, (a for each in expansions for a in each.values))
        values = [value for each, name in having for value in each.values_in_cells(name)]
        lenient = selector == LATEST or LOWEST in values
        lenient |= any(name in each.from_flags for each, name in having)
        if is_candidate(typed, selector):
            lenient |= any(
                matches(x, typed, selector) for each, _ in having for x in each.product()
            )
        if not lenient and not any(kind.selects(selector, value) for value in values):
            raise InputError(
                f"{rule.where}: {typed} {selector} is not in the matrix, so this excludes "
                f"nothing. The axis has: {listed_values(typed, values)}."
            )
