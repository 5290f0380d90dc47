"""Read the values of flags: axes, cells, variables and bounds."""

import math
import re
from contextlib import suppress

from repromatrix.errors import InputError
from repromatrix.study.axes import AXIS_NAME, NAME, VARIABLE_KIND, VARIABLE_NAME, kind_of
from repromatrix.study.load import axis_name
from repromatrix.study.model import Axis, UserText
from repromatrix.study.versions import check_setting

_QUOTED = r"""(?:"(?:[^"]|"")*"|'[^']*')"""
_FREE_TEXT = re.compile(rf"\s*(?:({_QUOTED})\s*|((?:\\,|[^,])*))(,|\Z)")


def parse_axis(text: str, flag: str) -> Axis:
    """Read `AXIS=VALUE[,VALUE]`, as `--axis` and `--only` take it."""
    match = re.fullmatch(rf"\s*({AXIS_NAME})\s*(?:=(?!=)|(?=[<>=!~]))\s*(.*\S)\s*", text, re.DOTALL)
    values = []
    if match:
        values = (_split_versions if kind_of(match[1]).changes_lock else _split_free_text)(match[2])
    if not match or not values:
        if text.startswith("-"):
            example = f"For an argument, write arg:{text}."
        elif not kind_of(text).changes_lock:
            example = 'For example: env:NAME=0,1 or arg:--flag=unset,"","a,b".'
        else:
            example = "For example: jax=0.4.30,0.5.0."
        raise InputError(f"{flag} {text}: write it as AXIS=VALUE[,VALUE]. {example}")
    return Axis.of(axis_name(match[1]), values, f"{flag} {text}")


def parse_cell(text: str, flag: str) -> dict[str, str]:
    """Read a cell such as `python=3.11,jax=0.5.0`, whose parts commas or spaces divide."""
    cell, rest = {}, text.strip()
    end = rf"(?:[\s,]+(?={AXIS_NAME}=)|[\s,]*\Z)"
    while rest:
        part = re.match(rf"({AXIS_NAME})==?({_QUOTED}|.+?){end}", rest, re.DOTALL)
        if not part:
            raise InputError(
                f"{flag}: {text!r} is no file, and no cell like python=3.11,jax=0.5.0."
            )
        cell[axis_name(part[1])], rest = _unquoted(part[2]), rest[part.end() :]
    return cell


def _split_versions(text: str) -> list[str]:
    """Split at commas, except for one between two comparisons, as in `>=0.4.30,<0.5`."""
    values: list[str] = []
    for word in _split_free_text(text):
        if not word:
            return []
        if values and word[0] in "<>!~" and values[-1][0] in "<>!~":
            values[-1] += f",{word}"
        else:
            values.append(word.removeprefix("==").strip())
    return values


def _split_free_text(text: str) -> list[str]:
    """Split at the commas that are neither inside a quoted value nor after a backslash."""
    values = []
    for quoted, bare, comma in _FREE_TEXT.findall(text):
        if not quoted and not bare.strip():
            return []
        values.append(_unquoted(quoted or bare.strip()))
        if not comma:
            break
    return values


def _unquoted(text: str) -> str:
    if not re.fullmatch(_QUOTED, text):
        return text.replace("\\,", ",")
    return text[1:-1].replace('""', '"') if text[0] == '"' else text[1:-1]


def parse_variable(text: str) -> tuple[str, str]:
    name, equals, value = text.partition("=")
    if not equals or not re.fullmatch(VARIABLE_NAME, name):
        raise InputError(f"--env {name}: write it as NAME=VALUE, as in JAX_ENABLE_X64=1.")
    check_setting(VARIABLE_KIND.prefix + name, UserText(value, "--env"))
    return name, value


def parse_bound(text: str) -> tuple[str, dict[str, float]]:
    """Read `--bound`: a name alone or `=finite`, `=MIN..MAX`, `<=MAX` or `>=MIN`."""
    forms = r"(?:=finite)?|=(?P<min>.*?)\.\.(?P<max>.*)|>=(?P<min_>.+)|<=(?P<max_>.+)"
    match = re.fullmatch(rf"(?P<name>{NAME})(?:{forms})", "".join(text.split()))
    with suppress(ValueError):
        if match:
            ends = {key: match[key] or match[f"{key}_"] for key in ("min", "max")}
            limits = {key: float(end) for key, end in ends.items() if end}
            if limits.get("min", -math.inf) <= limits.get("max", math.inf):
                return match["name"], limits
    raise InputError(
        f"--bound {text}: write it as loss=0..0.5 with the lower end first, as 'loss<=0.5' or "
        "'loss>=0', or as loss=finite."
    )
