"""Tell one failure from another, whatever paths, addresses and numbers they mention."""

import re
from dataclasses import dataclass

from repromatrix.results import Failure

_VARYING = (
    (re.compile(r"(?:[A-Za-z]:|~|\.{1,2})?(?<![\w/])(?:[/\\][\w.+@-]+){2,}[/\\]?"), "<path>"),
    (re.compile(r"\b0x[0-9a-fA-F]+\b"), "<address>"),
    (re.compile(r"(?<![\w.])[-+]?(?:\d[\d.]*(?:e[-+]?\d+)?|\b(?:nan|inf)\b)"), "<n>"),
    (re.compile(r"[(\[](?:[\s,]|<n>)*[)\]]"), "<shape>"),
    (re.compile(r"\s+"), " "),
)
# Libraries reword the advice that follows a message more often than its opening.
_OPENING = 300


@dataclass(frozen=True)
class Signature:
    type: str
    message: str
    frame: str | None

    def __str__(self) -> str:
        return f"{self.type}: {self.message}" if self.message else self.type


def headline(message: str) -> str:
    """Return a message's first line, with the second if the first only introduces it."""
    first, _, rest = message.strip().partition("\n")
    second = rest.strip().partition("\n")[0] if first.endswith(":") else ""
    return f"{first} {second}".rstrip()


def signature(failure: Failure) -> Signature:
    message = failure.message.strip().partition("\n")[0][: 4 * _OPENING]
    for pattern, placeholder in _VARYING:
        message = pattern.sub(placeholder, message)
    return Signature(failure.type, message.strip(" .:")[:_OPENING], failure.frame)
