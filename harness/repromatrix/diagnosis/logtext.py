"""Turn what a terminal, a CI page or a clipboard made of a log back into plain text.

Every pattern here is bounded or possessive, since a log may be one line of 100 MB.
"""

import re
from collections.abc import Iterator
from typing import BinaryIO

from repromatrix.errors import InputError
from repromatrix.system.textfile import decode, read_at_most
from repromatrix.text import strip_terminal_codes

TRACEBACK = "Traceback (most recent call last)"
MAX_LOG_BYTES = 128 << 20
_CHUNK = 1 << 20

# Copying often spells the escape character out, replaces it, or loses it.
_SPELLED_ESCAPES = ("^[[", "\\x1b[", "\\033[", "\\u001b[", "␛[", "\ufffd[")
_ORPHAN_COLOUR = re.compile(r"\[\d{1,3}+(?>(?:;\d{1,3}+){0,12})m(?!\])")
_CONTROL = re.compile(
    r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u200b\u202a-\u202e\u2066-\u2069\ud800-\udfff\ufeff]+"
)
# rich shows the source around each frame, which may hold messages that were never raised.
_BOXED_SOURCE = re.compile(r"\n│ {1,8}+\d++ [^\n]*+")


def read_log(stream: BinaryIO, name: str) -> str:
    advice = " Give its end: tail -c 100000000 LOG | repromatrix explain -"
    data = read_at_most(stream, MAX_LOG_BYTES, name, advice)
    if data.startswith((b"\x1f\x8b", b"PK\x03\x04", b"\x89PNG", b"\xff\xd8\xff", b"%PDF")):
        raise InputError(f"{name}: is an archive, image or PDF. Give the log itself, as text.")
    # A log that was rotated while open begins with a hole, which would pass for UTF-32.
    data = re.sub(rb"\A\0{4,}+", b"", data)
    # A crash often leaves broken bytes in a log that is otherwise worth reading.
    return decode(data)


def plain_text(log: str) -> str:
    """Return the log with `\\n` for newlines, and no colours or control characters."""
    return "".join(map(_plain_chunk, _chunks(log)))


def searchable(plain: str) -> str:
    """Normalise text so that a fragment is found whatever its letter case and line breaks."""
    words = (
        _BOXED_SOURCE.sub("", chunk).replace("│", " ").lower().split() for chunk in _chunks(plain)
    )
    return " ".join(filter(None, map(" ".join, words)))


def prefix_pattern(prefix: str) -> re.Pattern[str]:
    """Return a pattern for what a logger puts before each line, given one such prefix."""
    parts = []
    for piece in re.findall(r"\d+|\s+|.", prefix.strip()):
        if piece.isdecimal():
            parts.append(r"\s*+\d++")
        elif piece.isspace():
            parts.append(r"\s*+")
        else:
            # An exception group opens with "+" and goes on with "|".
            parts.append("[+|]" if piece in "+|" else re.escape(piece))
    gap = len(prefix) - len(prefix.rstrip())
    return re.compile(rf"\A{r'[ ]*+' if parts else ''}{''.join(parts)}[ \t]{{0,{gap}}}")


def _plain_chunk(text: str) -> str:
    text = text.replace("\r\n", "\n").replace("\r", "\n").replace("\xa0", " ")
    for spelling in _SPELLED_ESCAPES:
        text = text.replace(spelling, "\x1b[")
    return _CONTROL.sub("", _ORPHAN_COLOUR.sub("", strip_terminal_codes(text)))


def _chunks(text: str) -> Iterator[str]:
    """Yield the text in pieces cut between lines or words, so that memory use stays small."""
    start = 0
    while start < len(text):
        end = start + _CHUNK
        if end < len(text):
            for separator in ("\r\n", "\n", " "):
                if (cut := text.rfind(separator, start + _CHUNK // 2, end)) >= 0:
                    end = cut
                    break
        yield text[start:end]
        start = end
