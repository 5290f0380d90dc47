"""Read a line that was drawn over and over, as a progress bar's is."""

import re
from collections.abc import Iterator
from itertools import pairwise

from repromatrix.text import strip_terminal_codes

LONGEST_LINE = 20_000
_INNER_BAR = re.compile(r"\n(.*?)\x1b\[A")
_TQDM = re.compile(
    r"(?P<count>(?P<done>\d{1,3})%\|[^|]*+\| *+\S++|\b\d[\w.]*+) \[\d\d?:\d\d[^,\]]*+,[^,\]]*+"
    r"(?P<postfix>[^\]]*+)\]?"
)
_DRAWN_BAR = re.compile(r"\[[=>.#]{8,}\]|[━█▏▎▍▌▋▊▉]+")
_DIGITS = re.compile(r"[\d\s.+-]+(?:e[-+]\d+)?")
_DECIMAL = re.compile(r"\d\.\d|\de-\d|\b(?:nan|inf)\b")


def shown_lines(text: str) -> Iterator[tuple[int, str]]:
    """Yield each line with its number. A redrawn one gives the last of each thing it said."""
    # An inner bar is drawn on the next line, from which the cursor comes back up.
    text = strip_terminal_codes(_INNER_BAR.sub(r"\r\1", text))
    lines = [line.rstrip("\r\b").replace("\b", "").split("\r") for line in text.split("\n")]
    is_current, last_state = _is_drawn_at_each_change(lines), None
    for place, frames in enumerate(lines, start=1):
        latest = {_DIGITS.sub("", each[0]): each for each in _said(frames, is_current=is_current)}
        for said, is_state in latest.values():
            # How often a bar is drawn depends on the clock.
            if not (is_state and said == last_state):
                yield place, said
            last_state = said if is_state else last_state


def _is_drawn_at_each_change(lines: list[list[str]]) -> bool:
    """Tell whether a bar's state ever changed with no step. If not, the clock chose its frames."""
    frames = (frame for line in lines for frame in line[1:] if len(frame) <= LONGEST_LINE)
    bars = filter(None, map(_TQDM.search, frames))
    return any(a["count"] == b["count"] and _state(a) != _state(b) for a, b in pairwise(bars))


def _state(bar: re.Match[str]) -> str:
    return (bar.string[: bar.start()] + bar["postfix"]).strip(" ,")


def _said(frames: list[str], *, is_current: bool) -> Iterator[tuple[str, bool]]:
    """Yield each text less its bar, and whether it is the state that a bar shows beside itself."""
    for number, frame in enumerate(frames, start=1):
        is_last = number == len(frames)
        if len(frame) > LONGEST_LINE:
            yield frame, False
        elif bar := _TQDM.search(frame):
            # A bar leaves its line open, so what is logged next follows it.
            state, logged = _state(bar), frame[bar.end() :].strip()
            is_final = bar["done"] == "100" or (is_last and not logged)
            if (is_final or is_current) and (_DECIMAL.search(state) or (is_final and is_last)):
                yield state, True
            if logged:
                yield logged, False
        elif is_last or (frame.strip() and "ETA" not in frame and not _DRAWN_BAR.search(frame)):
            yield _DRAWN_BAR.sub("", frame), False
