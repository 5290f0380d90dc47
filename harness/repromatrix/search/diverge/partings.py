"""Find, for each value of each statement, the first visit at which two records disagree."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from math import inf

from repromatrix.search.diverge.recording import Checkpoint, Recording, Track
from repromatrix.search.diverge.summaries import ValueSummary

WAY = ""
"""The path that stands for the way that a statement went: into its body, past it, or raising."""
Stream = tuple[str, str]
"""A track's name and a path."""


@dataclass(frozen=True)
class Parting:
    track: Track
    """As the first of the two records has it."""
    path: str
    agreed: int
    """The last count at which they were seen to agree."""
    count: int
    other: Checkpoint

    @property
    def stream(self) -> Stream:
        return self.track.name, self.path

    @property
    def own(self) -> Checkpoint:
        return self.track.checkpoints[self.count]

    @property
    def when(self) -> float:
        return self.own.when

    @property
    def since(self) -> float:
        """The earliest time at which they may have parted."""
        if self.is_exact:
            return self.when
        return self.track.checkpoints[self.agreed].when if self.agreed else -inf

    @property
    def is_exact(self) -> bool:
        return self.count == self.agreed + 1

    @property
    def summaries(self) -> tuple[ValueSummary, ValueSummary] | None:
        own, other = (x.leaves.get(self.path) for x in (self.own, self.other))
        if own and other and own.summary and other.summary:
            return own.summary, other.summary
        return None

    @property
    def is_reshaped(self) -> bool:
        """Tell a list's further item, or a value that is gone, from a field that is new."""
        is_gone = self.own.leaves.keys().isdisjoint(self.other.leaves)
        return bool(is_gone or re.search(r"\[\d+\]$", self.path)) and "(printed)" not in self.path

    @property
    def could_be_chance(self) -> bool:
        pair = self.summaries
        return self.path == WAY or bool(pair and all(x.could_recur_by_chance for x in pair))


def partings(first: Recording, second: Recording) -> list[Parting]:
    """Return them in the order of the first record's time."""
    found = [
        parting
        for name, track in first.tracks.items()
        if name in second.tracks
        for parting in _of_track(track, second.tracks[name])
    ]
    return sorted(found, key=lambda each: each.when)


def unseen_ends(first: Recording, second: Recording) -> dict[str, int]:
    """Return the last count that both reached, for each track on which only one wrote it."""
    ends = {}
    for name in first.tracks.keys() & second.tracks.keys():
        shorter, longer = sorted((first.tracks[name], second.tracks[name]), key=lambda x: x.total)
        if shorter.total and shorter.total not in longer.checkpoints:
            ends[name] = shorter.total
    return ends


def unshared(first: Recording, second: Recording) -> Iterator[Parting]:
    """Yield, for each statement, the first value that has no twin on the other side.

    Numbers that only have other names, as when a tuple has become a named one, are twins.
    """
    for name, track in first.tracks.items():
        for count, own in track.checkpoints.items():
            if not (other := second.checkpoint(name, count)) or own.is_partial or other.is_partial:
                continue
            old, new = (
                {x.summary.digest: k for k, x in one.leaves.items() if x.summary if k not in two}
                for one, two in ((own, other.leaves), (other, own.leaves))
            )
            if paths := [k for digest, k in (old | new).items() if digest in old.keys() ^ new]:
                yield Parting(track, paths[0], count - 1, count, other)
                break


def _of_track(track: Track, twin: Track) -> Iterator[Parting]:
    agreed, parted = 0, set[str]()
    # A value that one side lacked at some visit has other chains from then on.
    unchained: set[str] = set()
    for count in sorted(track.checkpoints.keys() & twin.checkpoints.keys()):
        own, other = track.checkpoints[count], twin.checkpoints[count]
        paths = [WAY] if own.ways != other.ways else []
        for path, leaf in own.leaves.items():
            if not (mate := other.leaves.get(path)):
                continue
            if leaf.summary and mate.summary and leaf.summary.digest != mate.summary.digest:
                paths.append(path)
            elif None not in (leaf.chain, mate.chain) and leaf.chain != mate.chain:
                if count == agreed + 1:
                    unchained.add(path)
                elif path not in unchained:
                    paths.append(path)
        unchained |= own.leaves.keys() ^ other.leaves.keys()
        yield from (Parting(track, x, agreed, count, other) for x in paths if x not in parted)
        parted.update(paths)
        agreed = count
