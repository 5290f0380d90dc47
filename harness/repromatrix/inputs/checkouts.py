"""The checkouts that `--source NAME=PATH_OR_GIT_URL[@REV]` supplies."""

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from pathlib import Path

from repromatrix.errors import InputError, suggest
from repromatrix.inputs.git import Git
from repromatrix.settings import Settings, Source

_URL = re.compile(r"(?:git\+)?((?:https?|ssh|git|file)://[^/]*/[^@]+|\w+@[\w.-]+:[^@]+)(?:@(.+))?")


@dataclass(frozen=True)
class Checkout:
    folder: Path
    commit: str | None = None
    """The commit to use, or None for the folder as it is, with its uncommitted edits."""


def find_checkouts(
    flags: Sequence[str], known: Collection[str], git: Git, settings: Settings
) -> dict[str, Checkout | None]:
    """Return each checkout by name, with None for one that this host may not fetch."""
    found = {}
    for flag in flags:
        name, _, place = flag.partition("=")
        if not place:
            raise InputError(f"--source {flag}: write it as NAME=PATH or NAME=GIT_URL[@REV].")
        if name not in known:
            advice = suggest(name, known) if known else f"Give a repro the key `source: {name}`."
            raise InputError(f"--source: no repro has the source '{name}'. {advice}")
        found[name] = _checkout(place, git, settings)
    return found


def _checkout(place: str, git: Git, settings: Settings) -> Checkout | None:
    if url := _URL.fullmatch(place):
        if not url[1].startswith("file:") and not settings.allows(Source.GIT):
            return None
        mirror = git.mirror(url[1])
        return Checkout(mirror, git.commit(mirror, url[2] or "HEAD"))
    folder = Path(place).expanduser().resolve()
    if folder.is_dir():
        return Checkout(folder)
    path, _, revision = place.rpartition("@")
    folder = Path(path).expanduser().resolve()
    if not path or not folder.is_dir():
        raise InputError(
            f"--source: there is no folder '{path or place}'. Give a path or a git URL."
        )
    return Checkout(folder, git.commit(folder, revision))
