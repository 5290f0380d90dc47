"""Spell the Python API's lists and dictionaries as the flags take them."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import fields
from typing import Any

from repromatrix.errors import InputError
from repromatrix.study.axes import CUDA, PYTHON, UNSET, kind_of
from repromatrix.study.flag_syntax import parse_axis
from repromatrix.study.flags import Selection

_REPEATABLE = {each.name for each in fields(Selection) if each.default == ()}


def as_flags(keywords: Mapping[str, Any]) -> dict[str, Any]:
    return {name: _flag_value(name, value) for name, value in keywords.items()}


def as_cell(cell: object, keyword: str) -> str:
    """Spell a dictionary as `python=3.11,jax=0.5.0`. A path or a text stays as it is."""
    if not isinstance(cell, Mapping):
        return str(cell)
    if many := [axis for axis, value in cell.items() if _is_many(value)]:
        raise InputError(f"{keyword}[{many[0]!r}]: a cell has one value of each axis. Give one.")
    return ",".join(_setting(axis, value, keyword) for axis, value in cell.items())


def version_text(value: object, where: str) -> str:
    if isinstance(value, float):
        raise InputError(
            f"{where}: put the version {value} in quotes. As a number, 3.10 is the same as 3.1."
        )
    if value is None:
        raise InputError(f"{where}: None is no version. Give one, or 'latest'.")
    return str(value)


def _flag_value(keyword: str, value: Any) -> Any:
    if keyword in (PYTHON, CUDA) and value is not None:
        return ",".join(version_text(each, keyword) for each in _each(value, keyword))
    if keyword not in _REPEATABLE:
        return value
    if keyword == "exclude":
        return [as_cell(each, keyword) for each in (value if _is_many(value) else [value])]
    if isinstance(value, Mapping):
        return [text for pair in value.items() for text in _entry(keyword, *pair)]
    # A lone string would be read letter by letter.
    return [value] if isinstance(value, str) else value


def _entry(keyword: str, name: str, value: Any) -> Iterator[str]:
    """Yield a flag's values for one entry of a dictionary."""
    where = f"{keyword}[{name!r}]"
    if keyword in ("axis", "only"):
        # One flag for each, or the ranges `>=1` and `<3` would be read as one.
        yield from (_setting(name, each, keyword) for each in _each(value, where))
    elif keyword in ("env", "source"):
        if value is None or _is_many(value):
            raise InputError(f"{where}: give one value, not {value!r}.")
        yield f"{name}={value}"
    elif keyword == "bound":
        yield f"{name}={_limits(value, where)}"
    else:
        raise InputError(f"{keyword}: give a list of strings, not a dictionary.")


def _setting(axis: str, value: object, keyword: str) -> str:
    where = f"{keyword}[{axis!r}]"
    if not kind_of(axis).changes_lock:
        text = UNSET if value is None else str(value)
        return '{}="{}"'.format(axis, text.replace('"', '""'))
    setting = f"{axis}={version_text(value, where).removeprefix('==')}"
    if len(parse_axis(setting, keyword).values) > 1:
        raise InputError(f"{where}: {value!r} is not one version or range. Give several as a list.")
    return setting


def _limits(value: Any, where: str) -> str:
    if isinstance(value, str):
        return value
    if not isinstance(value, tuple | list) or len(value) != 2:
        raise InputError(f"{where}: give (lowest, highest), with None for an open end.")
    return "..".join("" if end is None else str(end) for end in value)


def _is_many(value: object) -> bool:
    return isinstance(value, Iterable) and not isinstance(value, str | Mapping)


def _each(value: Any, where: str) -> list[object]:
    if not (values := list(value) if _is_many(value) else [value]):
        raise InputError(f"{where}: the list is empty. Give at least one value.")
    return values
