"""Make whatever a program printed fit to show, and build small pieces of English."""

import re
import shlex
from collections.abc import Iterable, Sequence

# Bounded and possessive, since a log may be one line of 100 MB.
_TERMINAL_CODE = re.compile(
    r"\x1b(?:\[[0-?]{0,64}+[ -/]{0,4}+[@-~]|\][^\x07\x1b\n]{0,2000}+(?:\x07|\x1b\\)|\([0-B])"
)
# What XML forbids, a terminal obeys or UTF-8 cannot encode, and the marks that reverse text.
_UNPRINTABLE = re.compile(
    "[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]"
)
ASCII_SIGNS = str.maketrans("✓○✗≈⊘–◇▼·─━│█", "+ox~I-cB.-=|#") | str.maketrans(
    {"≥": ">=", "≤": "<=", "…": "...", "→": "->"}
)
"""What stands for our signs on a terminal that lacks them."""
_HOME = re.compile(r"(?:^|(?<==))~(?=/|$)")


def strip_terminal_codes(text: str) -> str:
    """Remove the escape sequences that set colours, move the cursor or make links."""
    return _TERMINAL_CODE.sub("", text)


def plain(text: str) -> str:
    """Return the text without terminal codes or control characters, keeping lines and tabs."""
    if text.isprintable():
        return text
    text = strip_terminal_codes(text).replace("\r\n", "\n").replace("\r", "\n")
    return _UNPRINTABLE.sub("\ufffd", text)


def one_line(text: str, limit: int = 300) -> str:
    line = " ".join(plain(text).split())
    return line if len(line) <= limit else line[: limit - 1] + "…"


def sentence(text: str) -> str:
    return text if text.endswith((".", "…", "?", "!")) else text + "."


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def listed(items: Sequence[str], limit: int = 8, separator: str = ", ") -> str:
    if len(items) <= limit:
        return separator.join(items)
    return f"{separator.join(items[: limit - 1])} and {len(items) - limit + 1:,} more"


def shell_command(words: Iterable[str]) -> str:
    """Quote words for a POSIX shell, writing a redacted home (`~`) so that it still expands."""
    return " ".join(
        '"$HOME"'.join(shlex.quote(part) if part else "" for part in _HOME.split(word)) or "''"
        for word in words
    )
