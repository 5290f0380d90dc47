"""A study with no file: a script or a command, and flags."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from repromatrix.errors import InputError
from repromatrix.study.load import axis_name, build_study
from repromatrix.study.model import Axis, Study, Typed
from repromatrix.study.values import NAME, check_requirement, parse_as_of


def parse_axis(text: str, flag: str) -> Axis:
    """`jax=0.4.30,0.5.0`. A comma between two comparisons joins them: `jax=>=0.4.30,<0.5`."""
    match = re.fullmatch(rf"\s*({NAME})\s*(?:=(?!=)|(?=[<>=!~]))\s*(.*\S)\s*", text)
    words = [word.strip() for word in match[2].split(",")] if match else []
    if not match or not all(words):
        raise InputError(f"{flag} {text}: write it as AXIS=VALUE[,VALUE], as in jax=0.4.30,0.5.0.")
    values: list[str] = []
    for word in words:
        if values and word[0] in "<>!~" and values[-1][0] in "<>!~":
            values[-1] += f",{word}"
        else:
            values.append(word.removeprefix("==").strip())
    where = f"{flag} {text}"
    return Axis(axis_name(match[1]), tuple(Typed(value, where) for value in values), where)


def study_of_one(
    script: Path | None, command: Sequence[str], project: Path | None, options: Mapping[str, Any]
) -> Study:
    """`options` are further keys of the repro."""
    folder = Path.cwd()
    stem = script.stem if script else (project or folder).resolve().name
    name = re.sub(r"[^A-Za-z0-9._-]+", "-", stem)[:60].strip("._-") or "repro"
    repro: dict[str, Any] = {"project": project and str(project), **options}
    if script:
        repro |= {"script": str(script), "args": list(command)}
    else:
        repro["command"] = list(command)
    return build_study({"repros": {name: repro}}, folder, lambda *at: where_in_flags(*at[2:3]))


def where_in_flags(key: str = "") -> str:
    """The flag that stands for a key of a repro."""
    is_flag = key not in ("", "script", "command", "args")
    return f"--{key.replace('_', '-')}" if is_flag else "the command line"


def with_flags(
    study: Study, axes: Sequence[Axis], requires: Sequence[str], as_of: str | None
) -> Study:
    """Flags that replace an axis, add a requirement or move the date, for every repro."""
    try:
        added = tuple(map(check_requirement, requires))
    except ValueError as error:
        raise InputError(f"--with: {error}.") from None
    try:
        as_of = as_of and parse_as_of(as_of)
    except ValueError as error:
        raise InputError(f"--as-of: {error}.") from None
    given: dict[str, Axis] = {}
    for axis in axes:
        earlier = given.get(canonicalize_name(axis.name))
        values = (*earlier.values, *axis.values) if earlier else axis.values
        given[canonicalize_name(axis.name)] = replace(axis, values=values)
    grids = (study.grid, *(repro.grid for repro in study.repros))
    for axis in (axis for grid in grids for axis in grid.axes):
        for wanted in map(Requirement, added):
            if canonicalize_name(wanted.name) == canonicalize_name(axis.name) and re.fullmatch(
                "==[^,]+", str(wanted.specifier)
            ):
                value = Typed(str(wanted.specifier).removeprefix("=="), "--with")
                given.setdefault(canonicalize_name(axis.name), Axis(axis.name, (value,), "--with"))

    def others(old: Sequence[Axis]) -> tuple[Axis, ...]:
        return tuple(axis for axis in old if canonicalize_name(axis.name) not in given)

    repros = tuple(
        replace(
            repro,
            grid=replace(repro.grid, axes=others(repro.grid.axes)),
            requires=(*repro.requires, *added),
            to_verify=(*repro.to_verify, *(Typed(text, "--with") for text in added)),
            as_of=as_of or repro.as_of,
        )
        for repro in study.repros
    )
    grid = replace(study.grid, axes=(*others(study.grid.axes), *given.values()))
    return replace(study, grid=grid, repros=repros, as_of=as_of or study.as_of)
