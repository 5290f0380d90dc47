"""Narrow a study's cells by `--only`, `--repro`, `--quick` and `--shard`."""

import re
from collections import defaultdict
from collections.abc import Sequence

from packaging.utils import canonicalize_name

from repromatrix.errors import InputError, suggest
from repromatrix.study.cells import value_order
from repromatrix.study.matrix import Pairing, find_axis
from repromatrix.study.model import Axis, Typed

REPRO = "repro"


def select(pairings: Sequence[Pairing], filters: Sequence[Axis]) -> list[Pairing]:
    """Values of one axis add up; different axes must all hold. `repro` counts as an axis."""
    wanted: dict[str, list[Typed]] = defaultdict(list)
    for axis in filters:
        for typed in axis.values:
            _check(pairings, axis.name, typed)
            wanted[canonicalize_name(axis.name)].append(typed)
    chosen = [
        pairing
        for pairing in pairings
        if all(any(_matches(pairing, a, t) for t in values) for a, values in wanted.items())
    ]
    if not chosen:
        places = ", ".join(dict.fromkeys(axis.where for axis in filters))
        raise InputError(f"{places}: together these select nothing. Drop or widen one of them.")
    return chosen


def parse_shard(text: str) -> tuple[int, int]:
    match = re.fullmatch(r"([0-9]{1,4})/([0-9]{1,4})", text)
    if not match or not 1 <= int(match[1]) <= int(match[2]):
        raise InputError(f"--shard {text}: write it as I/N, with I from 1 to N, as in 2/3.")
    return int(match[1]), int(match[2])


def _matches(pairing: Pairing, axis: str, typed: Typed) -> bool:
    return pairing.repro.name == typed.text if axis == REPRO else pairing.matches(axis, typed.text)


def _check(pairings: Sequence[Pairing], axis: str, typed: Typed) -> None:
    if any(_matches(pairing, axis, typed) for pairing in pairings):
        return
    if axis == REPRO:
        advice = suggest(typed.text, dict.fromkeys(pairing.repro.name for pairing in pairings))
        raise InputError(f"{typed.where}: there is no repro '{typed.text}'. {advice}")
    values = {p.cell[name] for p in pairings if (name := find_axis(p.cell, axis))}
    if not values:
        axes = dict.fromkeys(name for pairing in pairings for name in pairing.cell)
        raise InputError(f"{typed.where}: there is no axis '{axis}'. {suggest(axis, axes)}")
    raise InputError(
        f"{typed.where}: {axis} {typed.text} selects nothing. "
        f"The study has: {', '.join(sorted(values, key=value_order))}."
    )
