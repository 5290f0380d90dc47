"""The checkouts that `--source NAME=PATH_OR_GIT_URL[@REV]` supplies, and where they are from."""

import os
import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from pathlib import Path

from repromatrix.errors import HostError, InputError, suggest
from repromatrix.inputs.git import Git
from repromatrix.results import CheckoutInfo
from repromatrix.secrets.addresses import without_credentials
from repromatrix.settings import Settings, Source
from repromatrix.study.model import Repro
from repromatrix.study.source_release import split_release

_URL = re.compile(r"(?:git\+)?((?:https?|ssh|git|file)://[^/]*/[^@]+|\w+@[\w.-]+:[^@]+)(?:@(.+))?")
# A path or a file: URL is of no use on another machine.
_REMOTE = re.compile(r"(?:https?|ssh|git)://\S+|git@[\w.-]+:\S+")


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
        found[name] = find_checkout(place, "--source", git, settings)
    return found


def is_git_url(place: str) -> bool:
    return bool(_URL.fullmatch(place))


def find_checkout(place: str, flag: str, git: Git, settings: Settings) -> Checkout | None:
    """Return the checkout at a path or a git URL, or None if this host may not fetch it."""
    if url := _URL.fullmatch(place):
        if not url[1].startswith("file:") and not settings.allows(Source.GIT):
            return None
        try:
            mirror = git.mirror(url[1])
        except HostError as error:
            raise InputError(f"{flag}: cannot fetch that URL. {error}") from None
        return Checkout(mirror, git.commit(mirror, url[2] or "HEAD"))
    folder = Path(os.path.expanduser(place)).resolve()
    if folder.is_dir():
        return Checkout(folder)
    path, _, revision = place.rpartition("@")
    folder = Path(os.path.expanduser(path)).resolve()
    if not path or not folder.is_dir():
        raise InputError(f"{flag}: there is no folder '{path or place}'. Give a path or a git URL.")
    return Checkout(folder, git.commit(folder, revision))


def describe_checkouts(repro: Repro, source: Checkout | None, git: Git) -> list[CheckoutInfo]:
    """Return the code that a repro uses besides its lock: its project, and its `source`."""
    found = []
    if repro.project and split_release(repro.spec.project or "", repro.folder):
        found.append(CheckoutInfo(name=repro.project.name, role="release"))
    elif repro.project:
        folder = repro.project.resolve()
        found.append(_describe(folder.name, "project", Checkout(folder), git))
    if repro.spec.source:
        found.append(_describe(repro.spec.source, "source", source, git))
    return found


def _describe(name: str, role: str, checkout: Checkout | None, git: Git) -> CheckoutInfo:
    if checkout is None:
        return CheckoutInfo(name=name, role=role)
    folder, commit, edited = checkout.folder, checkout.commit, False
    # A folder that merely lies inside some repository is in none of its commits.
    if commit is None and git.query(folder, "ls-tree", "HEAD", "."):
        commit = git.query(folder, "rev-parse", "HEAD")
        edited = bool(git.query(folder, "status", "--porcelain", "--untracked-files=no", "--", "."))
    if not commit:
        return CheckoutInfo(name=name, role=role)
    origin = without_credentials(git.origin(folder))
    return CheckoutInfo(
        name=name,
        role=role,
        url=origin if _REMOTE.fullmatch(origin) else None,
        commit=commit,
        folder=git.query(folder, "rev-parse", "--show-prefix").rstrip("/"),
        edited=edited,
    )
