"""Catch the numbers that a statement prints, which may never be assigned to anything."""

from __future__ import annotations

import re
import sys
from typing import Any

PRINTED, DISPLAYED = "(printed)", "(displayed)"
_MOST_CHARACTERS = 4096
# Not within a word, an address, a path, a time of day or a version.
_NUMBER = re.compile(
    r"(?<![\w./+-])(?<!\d:)[-+]?(?:(?:\d+\.?\d*|\.\d+)(?:e[-+]?\d+)?|nan\b|inf\b)(?![./:-]?\d|[_x/])",
    re.I,
)


def odd_numbers_in(text: str) -> list[float] | None:
    found = map(float, _NUMBER.findall(text[:_MOST_CHARACTERS]))
    return [x for x in found if x - x != 0] or None


class Tee:
    """Stands for standard output during one statement, and keeps what that itself writes."""

    def __init__(self, frame: Any) -> None:
        self._stream, self._frame, self._text = sys.stdout, id(frame), ""
        sys.stdout = self

    def write(self, text: str) -> Any:
        is_its_own = id(sys._getframe(1)) == self._frame and isinstance(text, str)
        if is_its_own and len(self._text) < _MOST_CHARACTERS:
            self._text += text[:_MOST_CHARACTERS]
        return self._stream.write(text)

    def __getattr__(self, name: str) -> Any:
        return getattr(self._stream, name)

    def finish(self) -> list[tuple[str, Any]]:
        if sys.stdout is self:
            sys.stdout = self._stream
        self._frame = 0
        numbers = _NUMBER.findall(self._text)[:64]
        # With the count in its name, a number is compared only where the same many were printed.
        return [(f"{PRINTED} {at + 1} of {len(numbers)}", float(x)) for at, x in enumerate(numbers)]


class Display:
    """Keeps the value that a notebook shows below a cell."""

    def __init__(self) -> None:
        self._hook, self._shown = sys.displayhook, None
        sys.displayhook = self

    def __call__(self, value: Any) -> Any:
        self._shown = value
        return self._hook(value)

    def __getattr__(self, name: str) -> Any:
        return getattr(self._hook, name)

    def finish(self) -> list[tuple[str, Any]]:
        if sys.displayhook is self:
            sys.displayhook = self._hook
        return [(DISPLAYED, self._shown)]
