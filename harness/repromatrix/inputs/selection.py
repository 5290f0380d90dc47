"""Decide which of the user's files are clutter, and which go into a build or an export."""

import os
import re
import stat
from collections.abc import Collection, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from itertools import islice
from pathlib import Path
from urllib.parse import unquote

from repromatrix.inputs.git import Git
from repromatrix.report_files import LISTING, REPRODUCER, is_report_name
from repromatrix.resolve.git_versions import GIT
from repromatrix.system.imports import top_level_imports
from repromatrix.system.textfile import decode

_NEVER = {GIT, ".repromatrix", "__pycache__", ".nox", ".tox"}
_GENERATED_FILES, _GENERATED_BYTES = 3000, 64 << 20
_MARKS_OF_CLUTTER = ("pyvenv.cfg", "conda-meta", "CACHEDIR.TAG")
_QUOTED = re.compile(r"""(?=["'](?:\{\w*\}/|\./|/)?([^"'/\\\n]{1,200}))""")


@dataclass(frozen=True)
class Skip:
    """The real paths to pass over: our cache, our reports, and `paths` in snapshots alone."""

    cache: Path | None = None
    out: Path | None = None
    paths: frozenset[Path] = frozenset()

    def hides(self, path: Path) -> bool:
        """Tell whether a path is an environment, a cache or our output."""
        if (path.name in _NEVER and path.name != GIT) or path == self.cache:
            return True
        if _is_report(path):
            return not REPRODUCER.fullmatch(path.name)  # which is there to be run
        # This names a real worktree by its absolute path, in which git would then write.
        if path.match(f"{GIT}/worktrees/*/gitdir"):
            return True
        return path.is_dir() and any(os.path.exists(path / name) for name in _MARKS_OF_CLUTTER)

    def leaves_out(self, path: Path) -> bool:
        """Tell whether a snapshot goes without a path."""
        is_unwanted = path in self.paths or path.name in (GIT, "node_modules")
        return is_unwanted or _is_report(path) or self.hides(path)

    def holds_only_ours(self, folder: Path) -> bool:
        is_for_reports = folder == self.out or os.path.exists(folder / LISTING)
        return is_for_reports and all(map(_is_report, folder.iterdir()))


def whole_folder(folder: Path, git: Git, skip: Skip) -> list[str]:
    """List what git does not ignore, less environments, caches and our own output."""
    listed = git.files(folder)
    if listed is None:
        return list(_walk(folder, folder, skip))

    @cache
    def is_unwanted(path: Path) -> bool:
        return path != folder and (is_unwanted(path.parent) or skip.leaves_out(path))

    names = []
    for path in (folder / name for name in listed):
        if is_unwanted(path):
            continue
        if path.is_dir() and not path.is_symlink():  # a submodule
            names += [str(path.relative_to(folder) / n) for n in whole_folder(path, git, skip)]
        elif path.exists():
            names.append(str(path.relative_to(folder)))
    return names


def generated_in_packages(folder: Path, listed: Collection[str], skip: Skip) -> list[str]:
    """List what git ignores inside packages, such as translations, which a build may take."""
    packages = {os.path.dirname(x) for x in listed if x.endswith("/__init__.py")}
    tops = sorted(x for x in packages if not packages.intersection(map(str, Path(x).parents)))
    below = (name for top in tops for name in _walk(folder / top, folder, skip))
    # A library that was compiled in place is for one Python only.
    ignored = (x for x in below if x not in listed and not x.endswith((".so", ".o", ".pyc")))
    found, room = [], _GENERATED_BYTES
    for name in islice(ignored, _GENERATED_FILES):
        if (size := (folder / name).stat().st_size) <= room:
            found.append(name)
            room -= size
    return found


def script_and_its_files(script: Path, words: Iterable[str], skip: Skip) -> list[str]:
    """List a script with the modules and files beside it that it names, and that those name."""
    folder = script.parent
    found = {script.name}
    pending = [script]
    mentioned = {word.rpartition("=")[2].removeprefix("./").partition("/")[0] for word in words}
    beside = set(os.listdir(folder))
    while pending:
        mentioned |= _mentions(pending.pop())
        for name in sorted(mentioned & beside):
            beside.remove(name)
            new = set(_walk(folder / name, folder, skip)) - found
            found |= new
            pending += [folder / each for each in new if each.endswith(".py")]
    return sorted(found)


def matching(folder: Path, patterns: Iterable[str]) -> list[str]:
    paths = (path for pattern in patterns for path in folder.glob(pattern))
    return [name for path in paths for name in _walk(path, folder, Skip())]


def tree_listing(root: Path) -> list[tuple[str, int, int]]:
    """List the names, sizes and times under a path, through links too."""
    found, seen, pending = [], set(), [root]
    while pending:
        path = pending.pop()
        with suppress(OSError):
            status = path.stat()
            is_folder = stat.S_ISDIR(status.st_mode)
            found.append(
                (str(path), *((0, 0) if is_folder else (status.st_size, status.st_mtime_ns)))
            )
            if is_folder and (status.st_dev, status.st_ino) not in seen:
                seen.add((status.st_dev, status.st_ino))
                pending += sorted(x for x in path.iterdir() if x.name not in _NEVER)
    return found


def _mentions(file: Path) -> set[str]:
    words = {*_QUOTED.findall(decode(file.read_bytes())), *top_level_imports(file)}
    stems = {word.partition(".")[0] for word in words}
    return words | stems | {f"{stem}.py" for stem in stems}


def _walk(path: Path, root: Path, skip: Skip) -> Iterator[str]:
    if path != root and skip.leaves_out(path):
        return
    if path.is_file() or (path.is_dir() and path.is_symlink() and path != root):
        yield str(path.relative_to(root))
    elif path.is_dir():
        for child in sorted(path.iterdir()):
            yield from _walk(child, root, skip)


def _is_report(path: Path) -> bool:
    """Tell whether we wrote a file or all of a folder. Reports may lie among the user's files."""
    if path.name == LISTING or not is_report_name(path.name):
        return path.name == LISTING
    folder = path.parent
    if not os.path.exists(folder / LISTING):  # a copy of the reports may lack the list
        return all(os.path.exists(folder / name) for name in ("results.json", "compatibility.md"))
    lines = (folder / LISTING).read_text(errors="replace").splitlines()
    listed = {folder / unquote(line.partition("  ")[2]) for line in lines}
    return listed.issuperset(x for x in (path, *path.rglob("*")) if not x.is_dir())
