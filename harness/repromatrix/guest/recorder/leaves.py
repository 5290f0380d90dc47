"""Find the numbers and arrays within a value, each with its path."""

from __future__ import annotations

import os
import sys
from collections import deque
from contextlib import suppress
from typing import Any, Callable, Iterable, List, Tuple

from .journal import ROOT

FRAMEWORKS: list[Any] = []
"""Each framework's `recording.py`."""
MOST_LEAVES = 1024
_MOST_NODES, _DEEPEST = 8 * MOST_LEAVES, 24
_NUMBERS = frozenset((float, int, bool))
_MAPPED_ELEMENTS = 1 << 20

Reader = Callable[[Any], Any]
Leaves = List[Tuple[str, Any, Reader]]
"""A path, the program's own object, and what makes a number, a list or a numpy array of it."""
ARRAY, TREE = "array", "tree"
_readers: dict[type, tuple[str, Reader] | None] = {}


class Column:
    """A table hands out a new object for a column each time, so this stands for all of them."""

    def __init__(self, table: Any, name: Any) -> None:
        self.table, self.name = table, name


def is_own_file(path: str) -> bool:
    """Tell whether a file is the user's, and no library's."""
    path = os.path.abspath(path)
    return path.startswith(f"{ROOT}/files/") and "/site-packages/" not in path


def is_own(module: str) -> bool:
    file = vars(sys.modules.get(module, object)).get("__file__")
    return module == "__main__" or (isinstance(file, str) and is_own_file(file))


def is_array(value: Any) -> bool:
    found = _reader(value)
    return bool(found and found[0] == ARRAY)


def as_it_is(value: Any) -> Any:
    return value


def leaves_of(values: Iterable[tuple[str, Any]], limit: int = MOST_LEAVES) -> tuple[Leaves, bool]:
    """Return the leaves of some named values, and whether those are all of them."""
    walk = _Walk(limit)
    return walk.found, all(walk.into(name, value) for name, value in values)


class _Walk:
    def __init__(self, limit: int) -> None:
        self.found: Leaves = []
        self._limit, self._nodes = limit, 0
        self._within: list[int] = []

    def into(self, path: str, value: Any) -> bool:
        """Return False once the limit is passed."""
        self._nodes += 1
        if len(self.found) >= self._limit or self._nodes > _MOST_NODES:
            return False
        kind = type(value)
        is_row = (kind is list or kind is tuple) and value and type(value[0]) in _NUMBERS
        is_plain = kind in _NUMBERS or (is_row and _NUMBERS.issuperset(map(type, value)))
        reader = (ARRAY, as_it_is) if is_plain else _reader(value)
        if reader and reader[0] == ARRAY:
            self.found.append((path, value, reader[1]))
        elif reader and id(value) not in self._within and len(self._within) < _DEEPEST:
            self._within.append(id(value))
            is_whole = all(self.into(path + step, inner) for step, inner in reader[1](value))
            self._within.pop()
            return is_whole
        return True


def items(mapping: Any) -> Iterable[tuple[str, Any]]:
    pairs = dict.items(mapping) if isinstance(mapping, dict) else mapping.items()
    for at, (key, value) in enumerate(pairs):
        parts = key if type(key) is tuple else (key,)
        is_plain = all(type(each) in (str, int, float, bool) for each in parts)
        yield f"[{key!r:.80}]" if is_plain else f"[#{at}]", value


def attributes(value: Any, private: bool = True) -> Iterable[tuple[str, Any]]:
    fields = dict(getattr(value, "__dict__", ()) if type(value).__dictoffset__ else ())
    for kind in (x for x in type(value).__mro__ if "__slots__" in vars(x)):
        for name, slot in vars(kind).items():
            if type(slot).__name__ == "member_descriptor":
                with suppress(AttributeError):
                    fields[name] = slot.__get__(value)
    return [(f".{k}", x) for k, x in fields.items() if private or not k.startswith("_")]


def _reader(value: Any) -> tuple[str, Reader] | None:
    kind = type(value)
    if kind not in _readers:
        known = (each.reader(value) for each in FRAMEWORKS)
        _readers[kind] = next(filter(None, known), None) or _usual_reader(kind)
    return _readers[kind]


def _usual_reader(kind: type) -> tuple[str, Reader] | None:
    """Other objects of libraries are left out, since their insides change with every release."""
    bases = {f"{str(x.__module__).partition('.')[0]}.{x.__name__}" for x in kind.__mro__}
    if "numpy.MaskedArray" in bases:
        return ARRAY, lambda value: value.filled(0)
    if "numpy.memmap" in bases:
        return ARRAY, lambda value: value.flat[:_MAPPED_ELEMENTS]  # it may be a whole data set
    if bases & {"numpy.ndarray", "numpy.number", "numpy.bool_", "numpy.bool"}:
        return ARRAY, as_it_is
    if "builtins.complex" in bases:
        return TREE, lambda value: [(".real", value.real), (".imag", value.imag)]
    if bases & {"pandas.DataFrame", "polars.DataFrame"}:
        return TREE, lambda table: ((f"[{x!r:.80}]", Column(table, x)) for x in table.columns)
    if bases & {"pandas.Series", "polars.Series"}:
        return ARRAY, _series
    if kind is Column:
        return ARRAY, lambda column: _series(column.table[column.name])
    if bases & {"scipy.spmatrix", "scipy._spbase"}:
        return TREE, lambda matrix: [(".data", matrix.tocsr(copy=True).sorted_indices().data)]
    if issubclass(kind, dict):
        return TREE, items
    if issubclass(kind, tuple) and hasattr(kind, "_fields"):
        return TREE, lambda row: [(f".{k}", x) for k, x in zip(row._fields, tuple.__iter__(row))]
    sequence: Any = next((x for x in (list, tuple, deque) if issubclass(kind, x)), None)
    if sequence:
        return TREE, lambda row: ((f"[{at}]", x) for at, x in enumerate(sequence.__iter__(row)))
    if all(is_own(str(each.__module__)) for each in kind.__mro__[:-1]):
        return TREE, attributes
    is_record = bases & {"types.SimpleNamespace", "argparse.Namespace", "pydantic.BaseModel"}
    if is_record or is_own(str(kind.__module__)) or hasattr(kind, "__dataclass_fields__"):
        return None if issubclass(kind, type) else (TREE, lambda x: attributes(x, private=False))
    if "sklearn.BaseEstimator" in bases:
        return TREE, lambda x: [(k, v) for k, v in attributes(x, False) if k.endswith("_")]
    return None


def _series(column: Any) -> Any:
    dtype = getattr(column, "dtype", None)  # columns that share a name come as a table
    is_nullable = type(dtype).__module__.startswith("pandas") and column.dtype.kind in "fiub"
    return column.to_numpy("float64", na_value=float("nan")) if is_nullable else column.to_numpy()
