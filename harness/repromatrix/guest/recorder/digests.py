"""Reduce a leaf to a checksum, and to a sketch from which the size of a difference is estimated.

Equal numbers give equal checksums, whatever holds them: -0 counts as 0, and all NaNs as one.
An array is read a part at a time, so no copy of a large one is made.
"""

from __future__ import annotations

import sys
from array import array
from contextlib import nullcontext
from functools import lru_cache
from math import hypot, inf, nan, sqrt
from operator import mul
from struct import Struct
from typing import Any, Iterator
from zlib import crc32

PART = 1 << 20
_ROW, _PROJECTIONS = 1024, 3
_double, _long = Struct("d").pack, Struct("q").pack
_SCALAR_TYPES = {float: "float64", int: "int64", bool: "bool"}


class Numbers:
    """A number, a list of them or a numpy array, behind one face."""

    __slots__ = ("data", "dtype", "shape")

    def __init__(self, data: Any, dtype: str, shape: tuple[int, ...]) -> None:
        self.data, self.dtype, self.shape = data, dtype, shape

    def parts(self) -> Iterator[Any]:
        """Yield the elements in order, as real numbers of a type that numpy can compute with."""
        data = self.data
        if type(data) is array:
            yield from (data[at : at + PART] for at in range(0, len(data), PART))
            return
        for at in range(0, data.size, PART):
            is_whole = data.size <= PART
            part = data.reshape(-1) if is_whole else _flat(data, at, min(at + PART, data.size))
            kind = part.dtype.kind
            if kind in "cMm":
                part = part.copy().view(part.real.dtype if kind == "c" else "int64")
            elif kind == "V" or (kind == "f" and part.itemsize < 4):
                part = part.astype("float32")
            elif part.itemsize > 8:
                part = part.astype("float64")  # a long double has bytes that mean nothing
            yield part

    def digest(self) -> int:
        crc = _header(self.dtype, self.shape)
        if type(self.data) in _SCALAR_TYPES:
            return crc32(packed(self.data), crc)
        for part in self.parts():
            crc = crc32(canonical(part), crc)
        return crc

    def odd(self) -> list[int]:
        """Count the NaNs, the positive infinities and the negative ones. Empty if it has none."""
        counts = [0, 0, 0]
        parts: Any = [[self.data]] if type(self.data) in _SCALAR_TYPES else self.parts()
        for part in parts:
            if type(part) in (list, array):
                found = [sum(x != x for x in part), part.count(inf), part.count(-inf)]
            elif part.dtype.kind != "f" or _numpy().isfinite(part).all():
                continue
            else:
                found = [int(x.sum()) for x in (part != part, part == inf, part == -inf)]
            counts = [old + new for old, new in zip(counts, found)]
        return counts if any(counts) else []

    def summary(self) -> list[Any]:
        odd = self.odd()
        is_scalar = type(self.data) in _SCALAR_TYPES
        sketch = [self.data] if is_scalar else self._sketch(bool(odd))
        return [self.dtype, self.shape, self.digest(), sketch, odd]

    def _sketch(self, has_odd: bool) -> list[float]:
        """Return the norm, and sums with fixed random weights, of the finite elements."""
        norm, sums = 0.0, [0.0] * _PROJECTIONS
        for number, part in enumerate(self.parts()):
            length, more = (_project_list if type(part) is array else _project)(part, has_odd)
            norm = hypot(norm, length)
            sums = [old + new * _weights(0)[number % _ROW] for old, new in zip(sums, more)]
        return [norm, *(each / _weights(0)[0] for each in sums)]


def numbers_of(value: Any) -> Numbers | None:
    """Return None for what holds no numbers, such as an array of strings."""
    kind = type(value)
    if kind in _SCALAR_TYPES:
        return Numbers(value if kind is not int else _fitted(value), _SCALAR_TYPES[kind], ())
    if kind is list or kind is tuple:
        kinds = set(map(type, value))
        if float in kinds or max(map(abs, value)) >= 2**63:
            return Numbers(array("d", map(_as_float, value)), "float64", (len(value),))
        code, dtype = ("q", "int64") if int in kinds else ("B", "bool")
        return Numbers(array(code, value), dtype, (len(value),))
    if value is None:
        return None
    data = _numpy().asarray(value)
    dtype = _dtype_name(data.dtype)
    if not dtype:
        return None
    if data.ndim == 0 and data.dtype.kind in "fiubV":
        is_whole = data.dtype.kind in "iub"
        return Numbers(_fitted(data.item()) if is_whole else float(data), dtype, ())
    return Numbers(data, dtype, data.shape)


def quietly() -> Any:
    """Keep our arithmetic from the warnings and errors that the program has asked numpy for."""
    errstate = getattr(sys.modules.get("numpy"), "errstate", None)
    return errstate(all="ignore") if errstate else nullcontext()


def scalar_digest(value: Any) -> int:
    """Do quickly for a plain number what `Numbers.digest` does."""
    return crc32(packed(value), _SCALAR_HEADERS[type(value)])


def packed(value: Any) -> bytes:
    if type(value) is float:
        return _double(value + 0.0 if value == value else nan)
    return _long(_fitted(value))


def canonical(part: Any) -> Any:
    if type(part) is array:
        is_float = part.typecode == "d"
        return array("d", (x + 0.0 if x == x else nan for x in part)) if is_float else part
    if part.dtype.kind != "f":
        return _numpy().ascontiguousarray(part)
    part = part + part.dtype.type(0)
    if part.max() != part.max():
        part[part != part] = nan
    return part


def _flat(data: Any, start: int, stop: int) -> Any:
    """Return `data.flat[start:stop]`, which numpy itself copies one element at a time."""
    width = data.size // len(data)
    first, last = start // width, -(-stop // width)
    if width <= PART:
        return data[first:last].reshape(-1)[start - first * width : stop - first * width]
    spans = ((row, start - row * width, stop - row * width) for row in range(first, last))
    return _numpy().concatenate([_flat(data[x], max(a, 0), min(b, width)) for x, a, b in spans])


def _numpy() -> Any:
    return sys.modules["numpy"]


def _fitted(whole: int) -> int:
    return whole if -(2**63) <= whole < 2**63 else whole % (2**61 - 1)


def _as_float(value: Any) -> float:
    return float(value if type(value) is float else _fitted(value))


@lru_cache(maxsize=None)
def _dtype_name(dtype: Any) -> str:
    is_extension = dtype.kind == "V" and "float" in dtype.name  # bfloat16 and its kind
    return str(dtype.name) if dtype.kind in "fiubcMm" or is_extension else ""


@lru_cache(maxsize=4096)
def _header(dtype: str, shape: tuple[int, ...]) -> int:
    return crc32(f"{dtype}{shape}".encode())


_SCALAR_HEADERS = {kind: _header(name, ()) for kind, name in _SCALAR_TYPES.items()}


@lru_cache(maxsize=None)
def _weights(seed: int) -> list[float]:
    """Return numbers of either sign and about unit size, the same in every Python."""
    state, found = seed + 1, []
    for _ in range(2 * _ROW):
        state = (state * 6364136223846793005 + 1442695040888963407) % 2**64
        size = 0.5 + (state >> 20) % 4096 / 4096
        found.append(size if state >> 63 else -size)
    return found


@lru_cache(maxsize=None)
def _weight_arrays() -> tuple[Any, Any]:
    columns = [_weights(2 + n)[:_ROW] for n in range(_PROJECTIONS)]
    return _numpy().array(_weights(1)), _numpy().array(columns)


def _project(part: Any, has_odd: bool) -> tuple[float, list[float]]:
    numpy = _numpy()
    rows, columns = _weight_arrays()
    grid = numpy.zeros((-(-part.size // _ROW), _ROW))
    grid.reshape(-1)[: part.size] = part
    if has_odd:
        grid[~numpy.isfinite(grid)] = 0
    # einsum starts no threads, which a later fork of the program could not bear.
    row = numpy.einsum("i,ij->j", rows[: len(grid)], grid)
    norm = sqrt(numpy.einsum("ij,ij->", grid, grid))
    return norm, numpy.einsum("kj,j->k", columns, row).tolist()


def _project_list(part: Any, has_odd: bool) -> tuple[float, list[float]]:
    values = [x if x - x == 0 else 0.0 for x in part] if has_odd else part
    rows = [values[at : at + _ROW] for at in range(0, len(values), _ROW)]
    sums = [
        sum(weight * sum(map(mul, row, _weights(2 + n))) for weight, row in zip(_weights(1), rows))
        for n in range(_PROJECTIONS)
    ]
    return sqrt(sum(map(mul, values, values))), sums
