"""Read what `guest/recorder/` wrote during one attempt."""

import json
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

from repromatrix.search.diverge.summaries import ValueSummary

NOT_TAKEN, TAKEN, RAISED = range(3)


class Line(NamedTuple):
    file: str
    cell: int | None
    number: int
    text: str

    def __str__(self) -> str:
        cell = f", cell {self.cell}, line " if self.cell else ":"
        return f"{self.file}{cell}{self.number}"


class Within(NamedTuple):
    """One execution of a statement."""

    track: str
    start: int
    """Which of its track's it is."""
    visit: int
    """Which of the statement's it is, on any track."""


class Leaf(NamedTuple):
    chain: int | None
    """A checksum of all its values so far, unless some were passed over."""
    summary: ValueSummary | None


@dataclass(frozen=True)
class Checkpoint:
    when: float
    way: int
    within: Within | None
    ways: int
    """A checksum of the way that it has gone at every visit so far."""
    leaves: dict[str, Leaf]
    is_sampled: bool
    is_partial: bool


@dataclass(frozen=True)
class Track:
    """The visits of one statement, or its calls of one function of the user's."""

    name: str
    parent: str | None
    """The track of the indirect calls within which it runs."""
    line: Line
    key: str
    scope: str
    words: frozenset[str]
    guards: list[str]
    """The keys of the branches around it."""
    callee: str | None
    checkpoints: dict[int, Checkpoint] = field(default_factory=dict)

    @property
    def total(self) -> int:
        return max(self.checkpoints, default=0)


class Whole(NamedTuple):
    """An array that was fetched: the checksum of each of its parts, and the elements of one."""

    digests: list[int]
    part: int
    dtype: str
    base64: str


@dataclass
class Recording:
    tracks: dict[str, Track] = field(default_factory=dict)
    whole: Whole | None = None
    troubles: list[tuple[Line | None, str]] = field(default_factory=list)
    """Each line whose values could not be read, with the error."""
    events: dict[str, list[list[Any]]] = field(default_factory=dict)
    """The other lines, by their kind."""

    @classmethod
    def read(cls, path: Path) -> "Recording":
        record = cls()
        for text in path.read_text(encoding="utf-8").splitlines():
            try:
                kind, *fields = json.loads(text)
            except (ValueError, RecursionError):
                continue  # its process was killed while writing it, or its calls go too deep
            record._add(kind, fields)
        record.tracks = {name: x for name, x in record.tracks.items() if x.checkpoints}
        return record

    @property
    def sampled_tracks(self) -> list[Track]:
        return [x for x in self.tracks.values() if x.checkpoints[x.total].is_sampled]

    def has(self, kind: str) -> bool:
        return kind in self.events

    def checkpoint(self, track: str, count: int) -> Checkpoint | None:
        return self.tracks[track].checkpoints.get(count) if track in self.tracks else None

    def _add(self, kind: str, fields: list[Any]) -> None:
        if kind == "track":
            name, parent, line, key, scope, words, guards, callee = fields
            self.tracks[name] = Track(
                name, parent, Line(*line), key, scope, frozenset(words), guards, callee
            )
        elif kind == "visit" and fields[0] in self.tracks:
            name, count, when, way, within, ways, leaves, *flags = fields
            parsed = {
                k: Leaf(chain, x and ValueSummary.read(x)) for k, (chain, x) in leaves.items()
            }
            self.tracks[name].checkpoints[count] = Checkpoint(
                when, way, within and Within(*within), ways, parsed, *flags
            )
        elif kind == "whole":
            self.whole = Whole(*fields)
        elif kind == "trouble":
            self.troubles.append((fields[0] and Line(*fields[0]), fields[1]))
        else:
            self.events.setdefault(kind, []).append(fields)
