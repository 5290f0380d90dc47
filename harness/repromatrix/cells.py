"""A cell is one value on each axis."""

import hashlib
import re
from collections.abc import Mapping
from typing import TypeAlias

from packaging.version import InvalidVersion, Version

Cell: TypeAlias = Mapping[str, str]

PYTHON = "python"
CUDA = "cuda"
CPU = "cpu"


def package_axes(cell: Cell) -> dict[str, str]:
    return {axis: value for axis, value in cell.items() if axis not in (PYTHON, CUDA)}


def wants_gpu(cell: Cell) -> bool:
    return cell.get(CUDA, CPU) != CPU


def value_order(value: str) -> tuple[int, Version, str]:
    """Sort key for an axis: words such as `cpu` first, then versions in version order."""
    try:
        return (1, Version(value), value)
    except InvalidVersion:
        return (0, Version("0"), value)


def describe(cell: Cell) -> str:
    return " ".join(f"{axis}={value}" for axis, value in cell.items())


def slug(cell: Cell) -> str:
    """A file name that stays in its folder, and differs for every cell."""
    exact = "_".join(f"{axis}-{value}" for axis, value in cell.items())
    safe = re.sub(r"[^A-Za-z0-9._+-]", "-", exact).lstrip(".-")[:120]
    if safe and safe == exact:
        return safe
    return f"{safe}_{hashlib.sha256(exact.encode()).hexdigest()[:8]}"
