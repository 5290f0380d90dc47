"""Tell one failure from another, whatever paths, addresses and numbers they mention."""

import re
from dataclasses import dataclass

from repromatrix.results import Failure, Outcome, Result

_VARYING = (
    (re.compile(r"(?:[A-Za-z]:|~|\.{1,2})?(?<![\w/])(?:[/\\][\w.+@-]+){2,}[/\\]?"), "<path>"),
    (re.compile(r"\b0x[0-9a-fA-F]+\b"), "<address>"),
    (re.compile(r"\btmp[a-z0-9_]{8}\b|\b[0-9a-f]{8}(?:-?[0-9a-f]{4}){2,}[0-9a-f]*\b"), "<name>"),
    (re.compile(r"(?<![\w.])[-+]?(?:\d[\d.]*(?:e[-+]?\d+)?|\b(?:nan|inf)\b)"), "<n>"),
    (re.compile(r"[(\[](?:[\s,]|<n>)*[)\]]"), "<shape>"),
    (re.compile(r"\s+"), " "),
)
# Libraries reword the advice that follows a message more often than its opening.
_OPENING = 300
_FAILED_BUILD = re.compile(
    r"Failed to (?:download and )?build `([\w.-]*)(?:==([\w.+!]+))?[^`]*`(.*)"
)
BUILD_FAILED = "BuildFailed"


@dataclass(frozen=True)
class Signature:
    type: str
    message: str
    frame: str | None
    test: str | None = None

    def __str__(self) -> str:
        return f"{self.type}: {self.message}" if self.message else self.type


def headline(message: str) -> str:
    """Return a message's first line, with the second if the first only introduces it."""
    first, _, rest = message.strip().partition("\n")
    second = rest.strip().partition("\n")[0] if first.endswith(":") else ""
    return f"{first} {second}".rstrip()


def failed_build_of(result: Result) -> tuple[str, str | None] | None:
    """Return the package that did not build, with its version if it is from an index."""
    found = result.outcome is Outcome.INSTALL_FAILED and _FAILED_BUILD.match(result.reason)
    return (found[1], found[2]) if found else None


def failure_of(result: Result) -> Failure | None:
    """Return a result's error, or its failed build, worded alike for each release."""
    found = result.outcome is Outcome.INSTALL_FAILED and _FAILED_BUILD.match(result.reason)
    return Failure(type=BUILD_FAILED, message=found[1] + found[3]) if found else result.error


def signature(failure: Failure) -> Signature:
    message = failure.message.strip().partition("\n")[0][: 4 * _OPENING]
    for name in failure.temporary:
        message = message.replace(name, "<name>")
    # An exit code is a number that does tell failures apart.
    kept = re.match(r"exit code \d+|", message if failure.type == "ExitStatus" else "")
    opening = kept[0] if kept else ""
    message = message[len(opening) :]
    for pattern, placeholder in _VARYING:
        message = pattern.sub(placeholder, message)
    text = (opening + message).strip(" .:")[:_OPENING]
    return Signature(failure.type, text, failure.frame, failure.test)
