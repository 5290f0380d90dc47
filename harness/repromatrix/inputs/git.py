"""Read repositories without ever touching the user's work tree or index."""

import re
import shutil
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path

from repromatrix.digest import digest
from repromatrix.errors import HostError, InputError
from repromatrix.secrets.addresses import without_credentials
from repromatrix.system.folders import hold
from repromatrix.system.git import files_in_git, query_git, run_git
from repromatrix.system.process import Stop


@dataclass(frozen=True)
class Commit:
    sha: str
    date: datetime
    subject: str
    parents: tuple[str, ...]


class Git:
    def __init__(self, cache: Path, stop: Stop) -> None:
        self._cache = cache / "git"
        self._stop = stop

    def files(self, folder: Path) -> list[str] | None:
        """List what git tracks or does not ignore under a folder; None outside a repository."""
        return files_in_git(folder, self._stop) or None

    def mirror(self, url: str) -> Path:
        mirror = self._cache / digest(url)
        with hold(mirror.with_suffix(".lock")):
            if not mirror.exists():
                self._run(self._cache, "init", "--quiet", "--bare", str(mirror))
            refs = ("+refs/heads/*:refs/heads/*", "+refs/tags/*:refs/tags/*", "+HEAD:refs/default")
            self._run(mirror, "fetch", "--quiet", "--", url, *refs)
            self._run(mirror, "config", "remote.origin.url", without_credentials(url))
            self._run(mirror, "symbolic-ref", "HEAD", "refs/default")
        return mirror

    def commit(self, repository: Path, revision: str) -> str:
        words = ("rev-parse", "--verify", "--quiet", "--end-of-options", f"{revision}^{{commit}}")
        try:
            return self._run(repository, *words).strip()
        except HostError:
            raise InputError(
                f"'{revision}' is not a commit of a git repository at {repository}. "
                "Check it with `git log`, and fetch it if the clone is shallow."
            ) from None

    def is_ancestor(self, repository: Path, old: str, new: str) -> bool:
        return self.query(repository, "merge-base", old, new) == old

    def history(self, repository: Path, old: str | None, new: str) -> list[Commit]:
        """Return `old` and the first-parent line to `new`; nothing unless `old` is its ancestor."""
        if old and not self.is_ancestor(repository, old, new):
            return []
        form = "--format=%H%x00%cI%x00%s%x00%P"
        log = ("log", form, "--no-show-signature", "--first-parent", "--reverse")
        text = self._run(repository, *log, "-1", old) if old else ""
        text += self._run(repository, *log, f"{old}..{new}" if old else new)
        rows = (line.split("\0") for line in text.split("\n") if line)
        commits = [
            Commit(sha, datetime.fromisoformat(date), subject, tuple(parents.split()))
            for sha, date, subject, parents in rows
        ]
        if not old:
            return commits
        # If `old` was merged in from a branch, the line's commits before that merge lack it.
        later = set(self._run(repository, "rev-list", "--ancestry-path", f"{old}..{new}").split())
        return [each for each in commits if each.sha == old or each.sha in later]

    def route(self, repository: Path, old: str, new: str) -> list[Commit]:
        """Return the way back from `old` to where `new` forked from it, and on to `new`."""
        if not (fork := self.query(repository, "merge-base", old, new)):
            return []
        return self.history(repository, fork, old)[:0:-1] + self.history(repository, fork, new)

    def merged_by(self, repository: Path, merge: Commit, before: str) -> Iterator[list[Commit]]:
        """Yield each branch that a merge joined to an earlier commit, from where it forked."""
        for parent in merge.parents:
            if parent != before and (fork := self.query(repository, "merge-base", before, parent)):
                yield self.history(repository, fork, parent)

    def read(self, repository: Path, revision: str, file: str) -> str:
        """Return a file's text in a commit, or "" if it has none."""
        return self.query(repository, "cat-file", "blob", f"{revision}:{file}")

    def root_tracking(self, folder: Path) -> Path | None:
        """Return the root of the work tree in which some of a folder's files are committed."""
        if not self.last_change(folder, ["."]):
            return None
        return Path(self._run(folder, "rev-parse", "--show-toplevel").rstrip("\n"))

    def last_change(self, folder: Path, patterns: Sequence[str]) -> datetime | None:
        """Return when a commit last changed a file under the folder that matches a pattern."""
        words = ("log", "-1", "--format=%cI", "--no-show-signature", "--", *patterns)
        stamp = self.query(folder, *words)
        return datetime.fromisoformat(stamp) if stamp else None

    def origin(self, repository: Path) -> str:
        return self.query(repository, "config", "remote.origin.url")

    def query(self, folder: Path, *words: str) -> str:
        """Return what git prints, or "" if it cannot answer. Nothing is written in the folder."""
        return query_git(folder, *words, stop=self._stop)

    def export(self, repository: Path, sha: str, destination: Path) -> list[str]:
        """Write a commit's files through an index of our own; return those that the clone lacks."""
        destination.mkdir(parents=True)
        index = destination.with_name(destination.name + ".index")
        git_dir = self._run(repository, "rev-parse", "--absolute-git-dir").strip()
        inside = self._run(repository, "rev-parse", "--show-prefix").strip()
        place = (f"--git-dir={git_dir}", f"--work-tree={destination}")
        self._run(destination, *place, "read-tree", f"{sha}:{inside}", index=index)
        try:
            self._run(destination, *place, "checkout-index", "--all", index=index)
        except HostError as error:
            absent = re.findall(r"error: unable to read sha1 file of (.+?) \(\w+\)", str(error))
            if not absent or len(absent) != str(error).count("error: "):
                raise
            return absent
        return []

    def _run(self, folder: Path, *words: str, index: Path | None = None) -> str:
        if not shutil.which("git"):
            raise InputError("git is not installed. Install it, or give --source a plain folder.")
        return run_git(folder, *words, stop=self._stop, index=index)
