"""Delta debugging: the fewest changes that still make a good environment fail."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

from repromatrix.search.boundary import Status

Changes = tuple[str, ...]
Oracle = Callable[[Sequence[Changes]], Sequence[Status]]


@dataclass(frozen=True)
class Minimal:
    culprits: Changes
    prerequisites: Changes
    """Changes without which the culprits do not install or run, so that they prove nothing."""


def minimize(changes: Sequence[str], oracle: Oracle, width: int = 1) -> Minimal:
    """Shrink changes that fail together, and pass when none is made, until none can be spared."""
    statuses: dict[Changes, Status] = {(): Status.GOOD}

    def first_that_fails(candidates: list[Changes]) -> Changes | None:
        for start in range(0, len(candidates), width):
            batch = candidates[start : start + width]
            if untried := [each for each in batch if each not in statuses]:
                statuses.update(zip(untried, oracle(untried), strict=True))
            if failing := [each for each in batch if statuses[each] is Status.BAD]:
                return failing[0]
        return None

    current, parts = tuple(changes), 2
    while len(current) > 1:
        pieces = list(_split(current, parts))
        if smaller := first_that_fails(pieces if parts <= 4 else []):
            current, parts = smaller, 2
        elif smaller := first_that_fails([_without(current, piece) for piece in pieces]):
            current, parts = smaller, max(parts - 1, 2)
        elif parts >= len(current):
            break
        else:
            parts = min(2 * parts, len(current))
    proven = tuple(each for each in current if statuses[_without(current, (each,))] is Status.GOOD)
    # Where none passes alone, they can only be blamed together.
    return Minimal(proven or current, _without(current, proven) if proven else ())


def _split(changes: Changes, parts: int) -> Iterator[Changes]:
    parts = min(parts, len(changes))
    for number in range(parts):
        yield changes[len(changes) * number // parts : len(changes) * (number + 1) // parts]


def _without(changes: Changes, piece: Changes) -> Changes:
    return tuple(each for each in changes if each not in piece)
