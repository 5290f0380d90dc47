"""Define the package list that every format is read into, and how messages quote its source."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from enum import Enum, auto
from pathlib import Path

from repromatrix.errors import InputError
from repromatrix.secrets.door import hide

_QUOTED_CHARACTERS = 160


class NoteKind(Enum):
    LEFT_OUT = auto()
    INSTALLABLE = auto()
    """An address or a further index, which is left out only by a caller that installs nothing."""
    PREFACE = auto()
    """Text above a table's heading."""
    LINES_TAKEN = auto()
    """Which lines of a longer text were read."""
    ASSUMED = auto()
    """conda's names that were taken for PyPI's."""


@dataclass(frozen=True)
class Note:
    """A sentence, with its file and line, about what was left out or chosen in reading a list."""

    text: str
    kind: NoteKind


@dataclass(frozen=True)
class PackageList:
    requirements: tuple[str, ...] = ()
    """Requirements are PEP 508 strings with normalised names and no URL, hash or local tag."""
    constraints: tuple[str, ...] = ()
    pins: Mapping[str, str] = field(default_factory=dict)
    """The pins are the packages that have one exact version on x86-64 Linux."""
    python: str | None = None
    cuda: str | None = None
    local_tags: Mapping[str, str] = field(default_factory=dict)
    notes: tuple[Note, ...] = ()
    cuda_by_package: Mapping[str, str] = field(default_factory=dict)
    """Each package that tells its CUDA major version is listed here, and they may disagree."""
    requires_python: str | None = None
    """The range of Pythons that the list declares."""
    direct: tuple[str, ...] = ()
    """Requirements given by address, as `name @ URL` or a bare URL. A local one is a file URL."""
    elsewhere: tuple[str, ...] = ()
    """What comes from a folder or an address that cannot be installed from, as it is spelt."""
    indexes: tuple[str, ...] = ()
    """The addresses of the further indexes that the list names."""
    find_links: tuple[str, ...] = ()
    """The pages and folders of wheels that the list names, as URLs."""
    overrides: tuple[str, ...] = ()
    """Requirements that replace whatever any package asks of the same name."""
    excludes: tuple[str, ...] = ()
    """The packages that are left out even where another depends on them."""
    from_conda: tuple[str, ...] = ()
    """The requirements that the list asks conda for, by the name that the index has too."""

    @property
    def notes_if_installed(self) -> tuple[str, ...]:
        """The sentences that hold where its addresses and further indexes are used."""
        return tuple(note.text for note in self.notes if note.kind is not NoteKind.INSTALLABLE)


@dataclass(frozen=True)
class SourceLine:
    """The file and line that a message about a list points to."""

    file: str
    line: int
    folder: Path | None = None
    """Where the paths on that line start from. Pasted text has none."""

    def __str__(self) -> str:
        return f"{printable(self.file)}:{self.line}"

    def error(self, problem: str) -> InputError:
        return InputError(f"{self}: {problem}")


@dataclass(frozen=True)
class ListText:
    """The text of a list, with its name in messages and, unless it was pasted, its folder."""

    text: str
    name: str
    folder: Path | None = None

    def at(self, line: int) -> SourceLine:
        return SourceLine(self.name, line, self.folder)

    def lines(self) -> Iterator[tuple[SourceLine, str]]:
        return ((self.at(n), line) for n, line in enumerate(self.text.split("\n"), start=1))


def printable(text: str) -> str:
    return "".join(character if character.isprintable() else " " for character in text)


def quoted(text: str) -> str:
    """Quote a user's text for a message, shortened and with no terminal codes or credentials."""
    shown = printable(hide(text.strip()[:4096]))
    if len(shown) > _QUOTED_CHARACTERS:
        shown = f"{shown[:_QUOTED_CHARACTERS]}..."
    return f"'{shown}'"
