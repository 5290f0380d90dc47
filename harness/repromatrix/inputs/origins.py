"""Say where a repro's checkouts came from, so that the reader of a report can get the same code."""

import re

from repromatrix.inputs.checkouts import Checkout
from repromatrix.inputs.git import Git
from repromatrix.results import CheckoutInfo
from repromatrix.secrets.addresses import without_credentials
from repromatrix.study.model import Repro

# A path or a file: URL is of no use on another machine.
_REMOTE = re.compile(r"(?:https?|ssh|git)://\S+|git@[\w.-]+:\S+")


def describe_checkouts(repro: Repro, source: Checkout | None, git: Git) -> list[CheckoutInfo]:
    """Return the code that a repro uses besides its lock: its project, and its `source`."""
    found = []
    if repro.project:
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
