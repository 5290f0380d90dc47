"""Decide which files belong to a repro. Only these reach an attempt, so only these key it."""

import os
import re
from collections.abc import Iterable, Iterator
from pathlib import Path

from repromatrix.inputs.git import Git

_NEVER = {".git", ".repromatrix", "__pycache__", ".nox", ".tox", "node_modules"}
_IMPORT = re.compile(r"(?:^|[;:\"])[ \t]*(?:from[ \t]+(\w+)|import[ \t]+([\w., \t]+))", re.M)
_QUOTED = re.compile(r"""(?=["'](?:\{\w*\}/|\./|/)?([^"'/\\\n]{1,200}))""")


def whole_folder(folder: Path, git: Git, skip: frozenset[Path]) -> list[str]:
    """List what git does not ignore, less environments, caches and our own output."""
    listed = git.files(folder)
    if listed is None:
        return list(_walk(folder, folder, skip))
    unwanted: dict[Path, bool] = {folder: False}

    def is_unwanted(path: Path) -> bool:
        if path not in unwanted:
            unwanted[path] = is_unwanted(path.parent) or _is_clutter(path, skip)
        return unwanted[path]

    names = []
    for path in (folder / name for name in listed):
        if is_unwanted(path.parent) or path in skip:
            continue
        if path.is_dir() and not path.is_symlink():  # a submodule
            names += [str(path.relative_to(folder) / n) for n in whole_folder(path, git, skip)]
        elif path.exists():
            names.append(str(path.relative_to(folder)))
    return names


def script_and_its_files(script: Path, words: Iterable[str], skip: frozenset[Path]) -> list[str]:
    """List a script with the modules and files beside it that it names, and that those name."""
    folder = script.parent
    found = {script.name}
    pending = [script]
    mentioned = {word.rpartition("=")[2].removeprefix("./").partition("/")[0] for word in words}
    beside = set(os.listdir(folder))
    while pending:
        mentioned |= _mentions(pending.pop().read_text("utf-8", errors="replace"))
        for name in sorted(mentioned & beside):
            beside.remove(name)
            new = set(_walk(folder / name, folder, skip)) - found
            found |= new
            pending += [folder / each for each in new if each.endswith(".py")]
    return sorted(found)


def matching(folder: Path, patterns: Iterable[str]) -> list[str]:
    paths = (path for pattern in patterns for path in folder.glob(pattern))
    return [name for path in paths for name in _walk(path, folder, frozenset())]


def _mentions(source: str) -> set[str]:
    words = {match[1] for match in _QUOTED.finditer(source)}
    for package, modules in _IMPORT.findall(source):
        words |= set(re.findall(r"\w+", package or modules))
    stems = {word.partition(".")[0] for word in words}
    return words | stems | {f"{stem}.py" for stem in stems}


def _walk(path: Path, root: Path, skip: frozenset[Path]) -> Iterator[str]:
    if path != root and (path in skip or (path.is_dir() and _is_clutter(path, skip))):
        return
    if path.is_file() or (path.is_dir() and path.is_symlink() and path != root):
        yield str(path.relative_to(root))
    elif path.is_dir():
        for child in sorted(path.iterdir()):
            yield from _walk(child, root, skip)


def _is_clutter(folder: Path, skip: frozenset[Path]) -> bool:
    def has(name: str) -> bool:
        return (folder / name).exists()

    is_environment_or_cache = has("pyvenv.cfg") or has("conda-meta") or has("CACHEDIR.TAG")
    is_report = has("results.json") and has("compatibility.md")
    return folder.resolve() in skip or folder.name in _NEVER or is_environment_or_cache or is_report
