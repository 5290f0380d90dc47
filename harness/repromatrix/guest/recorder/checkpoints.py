"""Chain the checksums of each statement's values, and write them at a few of its visits.

The visits that are written grow ever further apart, so a million take under 150 lines. The order
may add `windows` of visits, and name one visit at which to `fetch` a whole value and stop.
"""

from __future__ import annotations

from array import array
from base64 import b64encode
from struct import Struct
from time import monotonic
from typing import Any
from zlib import crc32

from .digests import Numbers, canonical, numbers_of, quietly, scalar_digest
from .follower import Activation, Follower, Track, arguments_of, place_of
from .leaves import MOST_LEAVES, leaves_of

_PLAIN = (float, int, bool)
_FREE_SECONDS = 0.2
_SPARSE_BYTES, _MOST_BYTES = 16 << 20, 48 << 20
_pack = Struct("II").pack


class Chains:
    """A track's checksums so far."""

    def __init__(self, track: Track, order: dict[str, Any]) -> None:
        self.track = track
        self.count = self.written = self.ways = 0
        self.by_path: dict[str, int] = {}
        self.is_sampled = False
        """Whether visits were passed over to save time, which ends the chains."""
        self.is_partial = self.is_announced = False
        self.window = range(*order["windows"].get(track.name, (0,)))
        fetch = order["fetch"]
        self.last = fetch["count"] if fetch and fetch["track"] == track.name else 0
        self.due = 1
        self.latest: tuple[Any, ...] = ()

    def schedule(self, significant_bits: int) -> None:
        count, window = self.count, self.window
        step = 1 << max(count.bit_length() - significant_bits, 0)
        nearest = window.start + max((count - window.start) // window.step + 1, 0) * window.step
        later = (count // step * step + step, self.last, nearest if nearest in window else 0)
        self.due = min(each for each in later if each > count)


class Checkpoints(Follower):
    def __init__(self, order: dict[str, Any]) -> None:
        super().__init__(order)
        self._all: list[Chains] = []
        self._began, self._spent = monotonic(), 0.0

    def new_track(self, parent: Any, statement: Any, callee: Any) -> Track:
        track = super().new_track(parent, statement, callee)
        track.state = Chains(track, self.order)
        self._all.append(track.state)
        return track

    def finished(self, at: Activation, frame: Any, values: list[Any], way: int) -> None:
        self._visit(at.track.state, at, values, way)

    def entered(self, at: Activation, frame: Any, calls: Track | None) -> None:
        if calls:
            caller = at.caller if at.caller and at.caller.statement else None
            self._visit(calls.state, caller, arguments_of(frame), 0)

    def ended(self) -> None:
        for chains in self._all:
            if chains.count > chains.written:
                self._write(chains, {})
        self.journal.write("ended")

    def _visit(self, chains: Chains, at: Activation | None, values: list[Any], way: int) -> None:
        count = chains.count = chains.count + 1
        if way:
            chains.ways = crc32(_pack(count & 0xFFFFFFFF, way), chains.ways)
        chains.latest = (monotonic(), way, at and (at.track.name, at.start, at.visit))
        if count >= chains.due:
            self._checkpoint(chains, values)
            return
        by_path, others = chains.by_path, []
        for path, value in values:
            if type(value) in _PLAIN:
                by_path[path] = crc32(_pack(scalar_digest(value), 0), by_path.get(path, 0))
            elif value is not None and type(value) is not str:
                others.append((path, value))
        if others and not chains.is_sampled:
            now = monotonic()
            allowed = _FREE_SECONDS + self.order["share"] * (now - self._began - self._spent)
            if self._spent > allowed and leaves_of(others, 1)[0]:
                chains.is_sampled = True
            else:
                self._chain(chains, others, None)
                self._spent += monotonic() - now

    def _chain(self, chains: Chains, values: list[Any], summaries: dict[str, Any] | None) -> None:
        leaves, is_whole = leaves_of(values)
        by_path, fetch = chains.by_path, self.order["fetch"]
        chains.is_partial |= not is_whole
        if not leaves:
            return
        with quietly():
            for path, leaf, read in leaves:
                if path not in by_path and len(by_path) >= MOST_LEAVES:
                    chains.is_partial = True
                    continue
                try:
                    numbers = numbers_of(read(leaf))
                except Exception as error:
                    self.note_trouble(chains.track.statement, error)
                    continue
                if numbers is None:
                    continue
                if summaries is None:
                    digest = numbers.digest()
                else:
                    summaries[path] = numbers.summary()
                    digest = summaries[path][2]
                by_path[path] = crc32(_pack(digest, 0), by_path.get(path, 0))
                if chains.count == chains.last and path == fetch["path"] and numbers.shape:
                    self._write_whole(numbers, fetch["part"])

    def _checkpoint(self, chains: Chains, values: list[Any]) -> None:
        summaries: dict[str, Any] = {}
        chains.schedule(4 if self.journal.size < _SPARSE_BYTES else 1)
        self._chain(chains, values, summaries)
        self._write(chains, summaries)
        if chains.count == chains.last:
            self.stop_program()

    def _write(self, chains: Chains, summaries: dict[str, Any]) -> None:
        track, journal = chains.track, self.journal
        chains.written = chains.count
        if journal.size > _MOST_BYTES and chains.count != chains.last:
            self.note_trouble(None, OverflowError())
            return
        if not chains.is_announced:
            chains.is_announced, statement = True, track.statement
            journal.write(
                "track",
                track.name,
                track.parent and track.parent.name,
                place_of(statement),
                statement.key,
                statement.scope,
                sorted(statement.words),
                [each.key for each in statement.guards],
                track.callee and track.callee.function,
            )
        leaves = {
            path: [None if chains.is_sampled else chain, summaries.get(path)]
            for path, chain in chains.by_path.items()
        }
        flags = chains.is_sampled, chains.is_partial
        journal.write(
            "visit", track.name, chains.count, *chains.latest, chains.ways, leaves, *flags
        )

    def _write_whole(self, numbers: Numbers, wanted: int) -> None:
        """Write the checksum of each part of an array, and the elements of one part."""
        digests, data, code = [], b"", "d"
        for number, part in enumerate(numbers.parts()):
            digests.append(crc32(canonical(part)))
            if number == wanted and type(part) is array:
                data, code = part.tobytes(), part.typecode
            elif number == wanted:
                data, code = part.tobytes(), part.dtype.str
        self.journal.write("whole", digests, wanted, code, b64encode(data).decode())
