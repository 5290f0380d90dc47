"""The numbers of results: what programs reported, their time and their peak memory."""

import math
from collections.abc import Iterable
from dataclasses import dataclass

from repromatrix.quantities import format_move, format_number
from repromatrix.results import MEMORY, TIME, Outcome, Result, unit_of
from repromatrix.text import one_line

# Less than both this ratio and this amount is what two runs of one program often differ by.
_NOISE = {TIME: (1.5, 0.5), MEMORY: (1.2, 20 << 20)}


def names_of_numbers(results: Iterable[Result], limit: int | None = None) -> list[str]:
    """Return the names of the metrics, up to a limit, followed by those that are built in."""
    names = dict.fromkeys(name for result in results for name in result.numbers)
    metrics = [name for name in names if name not in (TIME, MEMORY)]
    return metrics[:limit] + [name for name in (TIME, MEMORY) if name in names]


def number_text(result: Result | None, name: str) -> str:
    if result is None or name not in (numbers := result.numbers):
        return ""
    return format_number(numbers[name], unit_of(name, result.metrics))


def numbers_in_words(result: Result, limit: int = 12) -> str:
    names = names_of_numbers([result], limit)
    return ", ".join(f"{one_line(name, 80)}={number_text(result, name)}" for name in names)


@dataclass(frozen=True)
class Moved:
    name: str
    old: float
    new: float
    unit: str

    def __str__(self) -> str:
        return f"{one_line(self.name, 80)} went {format_move(self.old, self.new, self.unit)}"


def moved_numbers(old: Result, new: Result) -> list[Moved]:
    """Return the numbers that differ by more than their repeats do."""
    before, after, moved = old.numbers, new.numbers, []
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
            moved.append(Moved(name, before[name], after[name], unit))
    return moved


def _range(result: Result, name: str) -> tuple[float, float]:
    value = result.numbers[name]
    try:
        low, high = map(float, result.ranges.get(name, (value, value)))
    except ValueError:  # another program may have written the results
        return value, value
    return low, high


def _ran_alike(old: Result, new: Result) -> bool:
    """Tell whether times compare: both ran to the end, on one kind of machine and backend."""
    is_same_place = (old.hardware, old.backend) == (new.hardware, new.backend)
    return is_same_place and old.outcome is new.outcome is Outcome.PASS
