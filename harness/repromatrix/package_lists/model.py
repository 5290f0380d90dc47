"""What every format is read into."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field

from repromatrix.errors import InputError

_QUOTED_CHARACTERS = 160
_URL_SECRETS = re.compile(r"(?<=://)[^/\s]+(?=@)|(?<=\?)[^\s#]+|(?<=/t/)[^/\s]+")


@dataclass(frozen=True)
class PackageList:
    requirements: tuple[str, ...] = ()
    """PEP 508 strings with normalised names, and no addresses, hashes or local version tags."""
    constraints: tuple[str, ...] = ()
    pins: Mapping[str, str] = field(default_factory=dict)
    """The packages that have one exact version on x86-64 Linux."""
    python: str | None = None
    cuda: str | None = None
    local_tags: Mapping[str, str] = field(default_factory=dict)
    skipped: tuple[str, ...] = ()
    """A sentence for each thing that was left out, with its file and line."""
    cuda_by_package: Mapping[str, str] = field(default_factory=dict)
    """The CUDA major of each package that tells one; more than one value is a mix."""


@dataclass(frozen=True)
class Place:
    file: str
    line: int

    def __str__(self) -> str:
        return f"{printable(self.file)}:{self.line}"

    def error(self, problem: str) -> InputError:
        return InputError(f"{self}: {problem}")


def printable(text: str) -> str:
    return "".join(character if character.isprintable() else " " for character in text)


def quoted(text: str) -> str:
    """A user's words for a message: short, with no terminal escapes and no credentials."""
    shown = printable(_URL_SECRETS.sub("***", text.strip()[:4096]))
    if len(shown) > _QUOTED_CHARACTERS:
        shown = f"{shown[:_QUOTED_CHARACTERS]}..."
    return f"'{shown}'"
