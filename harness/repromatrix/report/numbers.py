"""The numbers of results: what programs reported, their time and their peak memory."""

import math
from collections.abc import Iterable

from repromatrix.quantities import format_number
from repromatrix.results import MEMORY, TIME, Outcome, Result, as_number, unit_of
from repromatrix.text import one_line

# Less than both this ratio and this amount is what two runs of one program often differ by.
_NOISE = {TIME: (1.5, 0.5), MEMORY: (1.2, 20 << 20)}
_MOST_IN_WORDS = 12


def names_of_numbers(results: Iterable[Result], limit: int | None = None) -> list[str]:
    """Return the names of the metrics, up to a limit, followed by those that are built in."""
    names = dict.fromkeys(name for result in results for name in result.numbers)
    metrics = [name for name in names if name not in (TIME, MEMORY)]
    return metrics[:limit] + [name for name in (TIME, MEMORY) if name in names]


def number_text(result: Result | None, name: str) -> str:
    if result is None or name not in (numbers := result.numbers):
        return ""
    return format_number(numbers[name], unit_of(name, result.metrics))


def numbers_in_words(result: Result) -> str:
    names = names_of_numbers([result], _MOST_IN_WORDS)
    return ", ".join(f"{one_line(name, 80)}={number_text(result, name)}" for name in names)


def moved_numbers(old: Result, new: Result) -> dict[str, tuple[float, float]]:
    """Return the old and the new value of each number that differs by more than its repeats do."""
    before, after, moved = old.numbers, new.numbers, {}
    for name in (name for name in after if name in before):
        unit = unit_of(name, new.metrics)
        if unit != unit_of(name, old.metrics) or repr(before[name]) == repr(after[name]):
            continue
        (_, top), (bottom, _) = sorted(_range(each, name) for each in (old, new))
        if unit:
            ratio, amount = _NOISE[name]
            if not _ran_alike(old, new) or bottom < top * ratio or bottom - top < amount:
                continue
        if bottom > top or math.isnan(before[name]) or math.isnan(after[name]):
            moved[name] = before[name], after[name]
    return moved


def _range(result: Result, name: str) -> list[float]:
    try:
        return list(map(as_number, result.ranges[name]))
    except (KeyError, ValueError):
        return [result.numbers[name]] * 2


def _ran_alike(old: Result, new: Result) -> bool:
    """Tell whether times compare: both ran to the end, on one kind of machine and backend."""
    is_same_place = (old.hardware, old.backend) == (new.hardware, new.backend)
    return is_same_place and old.outcome is new.outcome is Outcome.PASS
