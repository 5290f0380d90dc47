"""A cell is one value on each axis."""

import hashlib
import re
from collections.abc import Iterable, Iterator, Mapping

from repromatrix.secrets.door import door
from repromatrix.study.axes import (
    CPU,
    CUDA,
    PACKAGE_KIND,
    PYTHON,
    axis_identity,
    is_candidate,
    kind_of,
)


class Cell(Mapping[str, str]):
    """An immutable mapping from axis to value, with Python first and CUDA last."""

    __slots__ = ("_values",)

    def __init__(self, values: Mapping[str, str]) -> None:
        self._values = {axis: values[axis] for axis in in_cell_order(values)}

    def __getitem__(self, axis: str) -> str:
        return self._values[axis]

    def __iter__(self) -> Iterator[str]:
        return iter(self._values)

    def __len__(self) -> int:
        return len(self._values)

    def __hash__(self) -> int:
        return hash(frozenset(self._values.items()))

    def __or__(self, changes: Mapping[str, str]) -> "Cell":
        return Cell({**self._values, **changes})

    def __repr__(self) -> str:
        return f"Cell({self._values})"

    def __str__(self) -> str:
        """Spell the cell as `--only` and `blame` take it."""
        return " ".join(f"{axis}={quote_value(axis, x)}" for axis, x in self._values.items())

    @property
    def python(self) -> str:
        return self._values[PYTHON]

    @property
    def cuda(self) -> str:
        return self._values.get(CUDA, CPU)

    @property
    def wants_gpu(self) -> bool:
        return self.cuda != CPU

    @property
    def packages(self) -> dict[str, str]:
        """The versions of the package axes that hold a release."""
        return {
            axis: x
            for axis, x in self._values.items()
            if kind_of(axis) is PACKAGE_KIND and not is_candidate(axis, x)
        }

    @property
    def candidates(self) -> dict[str, str]:
        """The labels of the package axes that hold a folder, a wheel or a git URL."""
        return {axis: x for axis, x in self._values.items() if is_candidate(axis, x)}

    @property
    def settings(self) -> dict[str, str]:
        """The values of the variable and argument axes."""
        return {axis: x for axis, x in self._values.items() if not kind_of(axis).changes_lock}

    def released_among(self, cells: Iterable["Cell"]) -> "Cell | None":
        """Return the cell that has the newest releases in place of this one's candidates."""
        axes = list(self.candidates)
        if not axes:
            return None
        rest = self.without(axes)
        alike = (x for x in cells if x.packages.keys() >= {*axes} and x.without(axes) == rest)
        return max(alike, key=lambda x: [PACKAGE_KIND.sort_key(x[a]) for a in axes], default=None)

    def without(self, axes: Iterable[str]) -> "Cell":
        dropped = set(map(axis_identity, axes))
        return Cell({a: x for a, x in self._values.items() if axis_identity(a) not in dropped})


def in_cell_order(axes: Iterable[str]) -> list[str]:
    return sorted(axes, key=lambda axis: kind_of(axis).position)


def find_axis(axes: Iterable[str], typed: str) -> str | None:
    """Return the axis that a typed name stands for, however it is spelt."""
    return next((axis for axis in axes if axis_identity(axis) == axis_identity(typed)), None)


def quote_value(axis: str, value: str) -> str:
    """Quote free text that a flag would otherwise split, trim or unquote."""
    is_version = kind_of(axis).changes_lock and not is_candidate(axis, value)
    if is_version or re.fullmatch(r"""[^\s,"']+""", value):
        return value
    return '"' + value.replace('"', '""') + '"'


def slug(values: Mapping[str, str]) -> str:
    """Return a file name that stays in its folder, and differs for every cell."""
    exact = "_".join(f"{axis}-{value}" for axis, value in values.items())
    shown = "_".join(
        f"{axis}-{x}" if _may_name_a_file(axis, x) else axis for axis, x in values.items()
    )
    safe = re.sub(r"[^A-Za-z0-9._+-]", "-", shown).lstrip(".-")[:120]
    if safe and safe == exact:
        return safe
    return f"{safe}_{hashlib.sha256(exact.encode(errors='replace')).hexdigest()[:8]}"


def _may_name_a_file(axis: str, value: str) -> bool:
    # Long free text may be a secret or a path, so only the hash stands for it.
    if kind_of(axis).changes_lock:
        return True
    return len(value) <= 5 and not door().values.is_labelled(axis, value)
