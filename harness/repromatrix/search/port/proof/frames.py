"""Read a line that was drawn over and over, as a progress bar's is."""

import re
from collections.abc import Iterator

from repromatrix.text import strip_terminal_codes

LONGEST_LINE = 20_000
_INNER_BAR = re.compile(r"\n(.*?)\x1b\[A")
_TQDM = re.compile(
    r"(?:(?P<done>\d{1,3})%\|[^|]*+\| *+\S++|\b\d[\w.]*+) \[\d\d?:\d\d[^,\]]*+,[^,\]]*+"
    r"(?P<postfix>[^\]]*+)\]?"
)
_DRAWN_BAR = re.compile(r"\[[=>.#]{8,}\]|[━█▏▎▍▌▋▊▉]+")
_DIGITS = re.compile(r"[\d\s.+-]+(?:e[-+]\d+)?")
_DECIMAL = re.compile(r"\d\.\d|\de-\d|\b(?:nan|inf)\b")


def shown_lines(text: str) -> Iterator[tuple[int, str]]:
    """Yield each line with its number. A redrawn one gives the last of each thing it said."""
    # An inner bar is drawn on the next line, from which the cursor comes back up.
    text = strip_terminal_codes(_INNER_BAR.sub(r"\r\1", text))
    last_state = None
    for place, line in enumerate(text.split("\n"), start=1):
        frames = line.rstrip("\r\b").replace("\b", "").split("\r")
        latest = {_DIGITS.sub("", said): (said, is_state) for said, is_state in _said(frames)}
        for said, is_state in latest.values():
            # How often a bar is drawn depends on the clock.
            if not (is_state and said == last_state):
                yield place, said
            last_state = said if is_state else last_state


def _said(frames: list[str]) -> Iterator[tuple[str, bool]]:
    """Yield each text less its bar, and whether it is the state that a bar shows beside itself."""
    for number, frame in enumerate(frames, start=1):
        is_last = number == len(frames)
        if len(frame) > LONGEST_LINE:
            yield frame, False
        elif bar := _TQDM.search(frame):
            state = (frame[: bar.start()] + bar["postfix"]).strip()
            if _DECIMAL.search(state) or (state and is_last and bar["done"] == "100"):
                yield state, True
            # A bar leaves its line open, so what is logged next follows it.
            if logged := frame[bar.end() :].strip():
                yield logged, False
        elif is_last or (frame.strip() and "ETA" not in frame and not _DRAWN_BAR.search(frame)):
            yield _DRAWN_BAR.sub("", frame), False
