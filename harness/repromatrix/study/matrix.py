"""The cells of each repro: the product of its axes, less `exclude`, plus `include`."""

import itertools
import math
import sys
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import TypeVar

from packaging.utils import canonicalize_name

from repromatrix.errors import InputError, suggest
from repromatrix.resolve.sources import Toolbox
from repromatrix.study.cells import CPU, CUDA, PYTHON, Cell, value_order
from repromatrix.study.model import Axis, Combination, Repro, Study, Typed
from repromatrix.study.versions import LATEST, as_version, resolve, selects

_T = TypeVar("_T")
MAX_JOBS = 100_000
DEFAULTS = {PYTHON: "{}.{}".format(*sys.version_info), CUDA: CPU}


@dataclass(frozen=True)
class Pairing:
    repro: Repro
    cell: Cell
    latest: frozenset[str] = frozenset()
    """The axes whose value was asked for as `latest`."""

    def matches(self, axis: str, selector: str) -> bool:
        name = find_axis(self.cell, axis)
        if name is None:
            return False
        return name in self.latest if selector == LATEST else selects(selector, self.cell[name])


def find_axis(axes: Mapping[str, object], typed: str) -> str | None:
    if typed in axes:
        return typed
    return next((a for a in axes if canonicalize_name(a) == canonicalize_name(typed)), None)


def expand(study: Study, tools: Toolbox) -> list[Pairing]:
    grids = [_Grid(study, repro, tools) for repro in study.repros]
    size = sum(grid.size for grid in grids)
    if size > MAX_JOBS:
        largest = max(grids, key=lambda grid: grid.size).repro
        raise InputError(
            f"{(*study.grid.axes, *largest.grid.axes)[0].where}: this makes {size:,} "
            f"jobs, and the limit is {MAX_JOBS:,}. Narrow an axis, or split the study."
        )
    for rule in study.grid.exclude:
        _check_exclude(rule, grids)
    for grid in grids:
        for rule in grid.repro.grid.exclude:
            _check_exclude(rule, [grid])
    pairings = [pairing for grid in grids for pairing in grid.pairings()]
    if not pairings:
        last = (*study.grid.exclude, *study.repros[0].grid.exclude)[-1]
        raise InputError(f"{last.where}: exclude leaves no cell. Narrow it.")
    return pairings


class _Grid:
    def __init__(self, study: Study, repro: Repro, tools: Toolbox) -> None:
        self.repro = repro
        self._shared = study.grid
        self._tools = tools
        self._latest: set[tuple[str, str]] = set()
        axes = {canonicalize_name(axis.name): axis for axis in (*study.grid.axes, *repro.grid.axes)}
        self.replaced = {axis.name for axis in axes.values() if axis.where.startswith("--")}
        self._only_included = not axes and bool(study.grid.include or repro.grid.include)
        given = {axis.name: self._values(axis) for axis in axes.values()}
        self.values = arranged({name: [value] for name, value in DEFAULTS.items()} | given)
        self.size = math.prod(map(len, self.values.values()))

    def pairings(self) -> list[Pairing]:
        rules = (*self._shared.exclude, *self.repro.grid.exclude)
        originals = [
            cell
            for cell in ([] if self._only_included else _product(self.values))
            if not any(self._is_excluded(cell, rule) for rule in rules)
        ]
        added: list[dict[str, str]] = []
        for entry in self._shared.include:
            added += self._include(entry, originals, [axis.name for axis in self.repro.grid.axes])
        for entry in self.repro.grid.include:
            added += self._include(entry, originals, [])
        cells = map(arranged, (*originals, *added))
        return [self._pair(cell) for cell in {tuple(c.items()): c for c in cells}.values()]

    def _include(
        self, entry: Combination, originals: list[dict[str, str]], own_axes: Sequence[str]
    ) -> Iterator[dict[str, str]]:
        """As in GitHub Actions: extend the cells that an entry fits, or else make a new one."""
        choices = {
            find_axis(self.values, axis) or axis: self._values(
                Axis(axis, (Typed(text, entry.where),), entry.where)
            )
            for axis, text in entry.values.items()
        }
        for values in _product(choices):
            fixed = {axis: value for axis, value in values.items() if axis in self.values}
            fitting = [cell for cell in originals if fixed.items() <= cell.items()]
            for cell in fitting:
                cell.update(values)
            # A repro's own axes, and those given by flags, hold for new cells too.
            held = {axis: self.values[axis] for axis in (*own_axes, *self.replaced)}
            if not fitting and all(values[a] in held[a] for a in held.keys() & values):
                yield from (DEFAULTS | own | values for own in _product(held))

    def _values(self, axis: Axis) -> list[str]:
        found: dict[object, str] = {}
        for typed in axis.values:
            for value in resolve(axis.name, typed, self._tools):
                # 12 and 12.0, or 3.10 and 3.10.0, are different requests; 0.5 and 0.5.0 are one.
                value = found.setdefault(
                    value if axis.name in DEFAULTS else as_version(value), value
                )
                if typed.text.lower() == LATEST:
                    self._latest.add((axis.name, value))
        return sorted(found.values(), key=value_order)

    def _is_excluded(self, cell: Cell, rule: Combination) -> bool:
        pairing = self._pair(cell)
        return all(pairing.matches(axis, selector) for axis, selector in rule.values.items())

    def _pair(self, cell: Cell) -> Pairing:
        latest = frozenset(axis for axis, value in self._latest if cell.get(axis) == value)
        return Pairing(self.repro, cell, latest)


def _product(values: Mapping[str, Sequence[str]]) -> Iterator[dict[str, str]]:
    return (dict(zip(values, each, strict=True)) for each in itertools.product(*values.values()))


def arranged(axes: dict[str, _T]) -> dict[str, _T]:
    """Python first and CUDA last."""
    return dict(sorted(axes.items(), key=lambda item: {PYTHON: 0, CUDA: 2}.get(item[0], 1)))


def _check_exclude(rule: Combination, grids: Sequence[_Grid]) -> None:
    for typed, selector in rule.values.items():
        having = [(grid, name) for grid in grids if (name := find_axis(grid.values, typed))]
        if not having:
            axes = dict.fromkeys(axis for grid in grids for axis in grid.values)
            raise InputError(f"{rule.where}: there is no axis '{typed}'. {suggest(typed, axes)}")
        values = list(dict.fromkeys(value for grid, name in having for value in grid.values[name]))
        lenient = selector == LATEST or any(name in grid.replaced for grid, name in having)
        if not lenient and not any(selects(selector, value) for value in values):
            raise InputError(
                f"{rule.where}: {typed} {selector} is not in the matrix, so this excludes "
                f"nothing. The axis has: {', '.join(values)}."
            )
