"""Tell one failure from another, whatever paths, addresses and numbers they mention."""

import re
from dataclasses import dataclass

from repromatrix.problems import BuildFailed
from repromatrix.results import Failure, Outcome, Result

# An exit code is a number that does tell failures apart.
_NUMBER = re.compile(r"(?<![\w.])(?<!exit code )[-+]?(?:\d[\d.]*(?:e[-+]?\d+)?|\b(?:nan|inf)\b)")
# A package fails alike whether it is installed or in a checkout.
_PATH_START = r"(?:[A-Za-z]:|~|\.{1,2}|<attempt>|<environment>)?"
_VARYING = (
    (re.compile(_PATH_START + r"(?<![\w/])(?:[/\\][\w.+@-]+){2,}[/\\]?"), "<path>"),
    (re.compile(r"\b0x[0-9a-fA-F]+\b"), "<address>"),
    (re.compile(r"\btmp[a-z0-9_]{8}\b|\b[0-9a-f]{8}(?:-?[0-9a-f]{4}){2,}[0-9a-f]*\b"), "<name>"),
    (_NUMBER, "<n>"),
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
    found = _failed_build(result)
    return (found.package, found.version) if found else None


def failure_of(result: Result) -> Failure | None:
    """Return a result's error, or its failed build, worded alike for each release."""
    if found := _failed_build(result):
        message = ": ".join(filter(None, (found.package, found.message)))
        return Failure(type=found.kind, message=message)
    return result.error


def _failed_build(result: Result) -> BuildFailed | None:
    is_of_install = result.outcome is Outcome.INSTALL_FAILED
    return result.problem if is_of_install and isinstance(result.problem, BuildFailed) else None


def signature(failure: Failure) -> Signature:
    message = failure.message.strip().partition("\n")[0][: 4 * _OPENING]
    for name in failure.temporary:
        message = message.replace(name, "<name>")
    for pattern, placeholder in _VARYING:
        message = pattern.sub(placeholder, message)
    text = message.strip(" .:")[:_OPENING]
    return Signature(failure.type, text, failure.frame, failure.test)
