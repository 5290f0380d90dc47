"""Find a package's repository, its releases among the tags, and its folder in a commit."""

import os
import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from packaging.version import Version

from repromatrix.errors import InputError
from repromatrix.inputs.checkouts import Checkout, find_checkout, is_git_url
from repromatrix.inputs.git import Git
from repromatrix.inputs.snapshot import Snapshots
from repromatrix.resolve.addresses import shown
from repromatrix.search.blame.pins import github_page, project_links
from repromatrix.search.core.answer import NoAnswer
from repromatrix.search.core.space import CommitSource, SearchSpace
from repromatrix.settings import Source, missing_source
from repromatrix.study.axes import as_version

_SOURCE_LABEL = re.compile(r"(?i)sources?|(source\W?)?code|repo(sitory)?|git(hub|lab)?")
_PLAIN_PREFIX = re.compile(r"(?:[\W_]|release[sd]?|rel|version|ver|tags?|v|r)*")
_PACKAGING = ("*pyproject.toml", "*setup.py", "*setup.cfg")


@dataclass(frozen=True)
class Repositories:
    """Opens the repository that `--commit` names, or else the one that a package names."""

    given: str
    git: Git
    snapshots: Snapshots

    def __post_init__(self) -> None:
        if not self.given or is_git_url(self.given):
            return
        if not self.git.query(Path(os.path.expanduser(self.given)), "rev-parse", "--git-dir"):
            raise InputError(
                f"--commit: '{self.given}' is neither a clone nor a git URL. Give the package's "
                "repository, or no value to use the one in its metadata."
            )

    def open(self, package: str, address: str, space: SearchSpace) -> CommitSource:
        if not (place := self.given or address):
            raise NoAnswer(f"{package} names no repository. Give a clone, as in --commit PATH")
        if is_git_url(place):
            space.say(f"fetching {shown(place)}")
        if not (found := find_checkout(place, "--commit", self.git, space.sources.settings)):
            why = missing_source(Source.GIT, f"{shown(place)} must be fetched")
            raise NoAnswer(f"{why}, or give a clone, as in --commit PATH")
        root = self.git.query(found.folder, "rev-parse", "--show-toplevel") or found.folder
        return CommitSource(Checkout(Path(root)), self.git, self.snapshots)


def address_of(package: str, version: str, python: str, space: SearchSpace) -> str:
    """Return the repository that a release's metadata names or points into, or ""."""
    links = project_links(package, version, python, space.sources)
    named = (github_page(url) or url for label, url in links if _SOURCE_LABEL.fullmatch(label))
    # Any other link may be to a repository of documentation or of a parent project.
    pages = [page for _, url in links if (page := github_page(url))]
    return next(named, "") or max(pages, key=pages.count, default="")


def tag_of(package: str, version: str, tags: Sequence[str]) -> str | None:
    """Return a release's tag: one that names the package, else a plain one, else any other."""
    ranked = []
    for tag in tags:
        rest, is_named = re.subn(_spellings(package), "", tag.lower(), count=1)
        found = re.fullmatch(r"(\D*)(\d.*)", rest)
        if found and as_version(re.sub(r"(?<=\d)[_-](?=\d)", ".", found[2])) == Version(version):
            ranked.append((not _PLAIN_PREFIX.fullmatch(found[1]), not is_named, tag))
    return min(ranked)[-1] if ranked else None


def folder_of(package: str, sha: str, repository: CommitSource) -> str:
    """Return the outermost folder of a commit that declares the package. By default, its root."""
    declares = rf"""(^|\()\s*name\s*=\s*["']?{_spellings(package)}(["']|\s*$)"""
    words = ("grep", "-l", "-z", "-i", "-E", declares, sha, "--", *_PACKAGING)
    found = filter(None, repository.git.query(repository.checkout.folder, *words).split("\0"))
    files = sorted((each.partition(":")[2] for each in found), key=lambda x: x.count("/"))
    return files[0].rpartition("/")[0] if files else ""


def _spellings(package: str) -> str:
    return package.replace("-", "[-_.]")
