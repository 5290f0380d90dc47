"""Why a job cannot be planned, locked or installed, as values that code can act on.

`str(problem)` is the sentence for the user. Code reads the type and the fields, never that.
"""

from dataclasses import dataclass
from typing import Literal, TypeAlias


@dataclass(frozen=True)
class _Problem:
    cause: str
    """What is wrong."""
    remedy: str = ""
    """What the user can do about it, if that is known."""
    packages: tuple[str, ...] = ()
    """The canonical names of the packages that it is about, with `python` for the interpreter."""

    def __str__(self) -> str:
        return f"{self.cause}; {self.remedy}" if self.remedy else self.cause


@dataclass(frozen=True, kw_only=True)
class Conflict(_Problem):
    """No versions meet all the requirements. The `cause` is uv's explanation."""

    kind: Literal["Conflict"] = "Conflict"
    depended_on: tuple[str, ...] = ()
    """Those of the `packages` that the explanation names as another's dependency."""
    absent: tuple[str, ...] = ()
    """Those that the index has no release of."""

    def __str__(self) -> str:
        return f"the packages conflict. {super().__str__()}"


@dataclass(frozen=True, kw_only=True)
class BuildFailed(_Problem):
    """A package did not build from source."""

    kind: Literal["BuildFailed"] = "BuildFailed"
    package: str
    """Its name, or `.` for a project whose name is not known yet."""
    version: str | None = None
    """Null unless it is a release from an index."""
    message: str = ""
    """The build's own error, which does not name the release."""


@dataclass(frozen=True, kw_only=True)
class UnreadableMetadata(_Problem):
    """uv refuses the metadata of a release, or of all those in a range."""

    kind: Literal["UnreadableMetadata"] = "UnreadableMetadata"
    package: str
    """Its name."""
    version: str | None = None
    """The release, or the first of them, where uv names one."""


@dataclass(frozen=True, kw_only=True)
class GitFailed(_Problem):
    """A repository, or the revision that is asked of it, is not there."""

    kind: Literal["GitFailed"] = "GitFailed"


@dataclass(frozen=True, kw_only=True)
class NeedsGpu(_Problem):
    """The host has no GPU that the job can use."""

    kind: Literal["NeedsGpu"] = "NeedsGpu"


@dataclass(frozen=True, kw_only=True)
class NeedsPython(_Problem):
    """The host has no such Python, and cannot get one."""

    kind: Literal["NeedsPython"] = "NeedsPython"
    packages: tuple[str, ...] = ("python",)


@dataclass(frozen=True, kw_only=True)
class SourceClosed(_Problem):
    """Something must come from a source that REPROMATRIX_SOURCES leaves out."""

    kind: Literal["SourceClosed"] = "SourceClosed"
    source: str
    """The source's name in that setting."""


@dataclass(frozen=True)
class Obstacle(_Problem):
    """Any other problem."""

    kind: Literal["Obstacle"] = "Obstacle"


Problem: TypeAlias = (
    Conflict
    | BuildFailed
    | UnreadableMetadata
    | GitFailed
    | NeedsGpu
    | NeedsPython
    | SourceClosed
    | Obstacle
)
