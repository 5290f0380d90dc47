"""Find the files of a repository that list packages, and tell the main ones from the optional."""

import os
import re
from collections import deque
from collections.abc import Iterable
from dataclasses import dataclass
from enum import IntEnum
from itertools import islice
from pathlib import Path

_MAX_DEPTH = 4
_MAX_FOLDERS = 2000
_MAX_ENTRIES = 5000
_SNIFFED_BYTES = 1 << 14

_NOT_ITS_OWN = re.compile(
    r"\.(?!devcontainer$|binder$|docker$).*|node_modules|(?:site|dist)-packages|__pycache__|wandb"
    r"|_?vendor(?:ed)?|(?:third|3rd)[-_]?party|extern(?:als?)?|submodules|build|dist|.*\.egg-info",
    re.IGNORECASE,
)
# A list in one of these folders is about the whole repository.
_SETUP_FOLDER = re.compile(
    r".*requirements?|reqs?|deps|dependencies|\.?docker(?:files?)?|containers?|\.devcontainer|conda.*"
    r"|envs?|environments?|\.?binder|install(?:ation)?|setup|etc",
    re.IGNORECASE,
)
_REQUIREMENTS = re.compile(r"requ?ire?ment|requires|(?<![a-z])(?:reqs?|deps|dependencies)(?![a-z])")
_OPTIONAL_WORD = re.compile(
    r"test(?:s|ing)?|dev(?:el(?:op(?:ment|er)?)?)?|doc(?:s|umentation)?|rtd|readthedocs"
    r"|lint(?:ing)?|style|format|typing|mypy|examples?|opt(?:ional)?|extras?|ci|bench(?:marks?)?"
    r"|build|release|publish|notebooks?|demos?|tutorials?|constraints"
)
_PLAIN_WORD = re.compile(
    r"require(?:ments?|s)|reqs?|deps|dependencies|pip|base|main|core|common|default|runtime|install"
    r"|prod(?:uction)?|env(?:ironment)?|conda|dockerfile|pipfile|pixi|txt|in|ya?ml|toml"
)
_ELSEWHERE = re.compile(r"tpu|rocm|mac|osx|darwin|win|m1|arm")


class Kind(IntEnum):
    """The kinds of list, in the order in which they win a disagreement."""

    REQUIREMENTS = 0
    PIPFILE = 1
    PIXI = 2
    CONDA = 3
    DOCKERFILE = 4


@dataclass(frozen=True)
class ListFile:
    path: Path
    """The path starts from the top of the repository."""
    kind: Kind

    @property
    def home(self) -> Path:
        """Return the folder whose code the list is for."""
        folder = self.path.parent
        while is_setup_folder(folder):
            folder = folder.parent
        return folder

    @property
    def is_optional(self) -> bool:
        return any(map(_OPTIONAL_WORD.fullmatch, _words(self.path.name)))

    @property
    def rank(self) -> tuple[object, ...]:
        """Order alternatives: the plainest name first, then one for a CPU, then the rest."""
        words = [word for word in _words(self.path.name) if not _PLAIN_WORD.fullmatch(word)]
        is_for_elsewhere = any(map(_ELSEWHERE.match, words))
        depth, is_source = len(self.path.parts), self.path.suffix == ".in"
        return is_for_elsewhere, bool(words), "cpu" not in words, depth, is_source, len(words)


def is_setup_folder(folder: Path) -> bool:
    """Tell whether the lists in a folder are about the one above it."""
    return bool(_SETUP_FOLDER.fullmatch(folder.name))


def is_for_a_side_task(folder: Path) -> bool:
    """Tell whether a folder holds tests, documentation, examples or the like."""
    return any(map(_OPTIONAL_WORD.fullmatch, _words(str(folder))))


def find_lists(root: Path, also: Iterable[Path] = ()) -> list[ListFile]:
    """Return the lists, the shallowest first. The folders in `also` are always looked into."""
    found = []
    seen: set[Path] = set()
    pending = deque([Path(), *also])
    while pending and len(seen) < _MAX_FOLDERS:
        if (folder := pending.popleft()) in seen:
            continue
        seen.add(folder)
        for entry in _entries(root / folder):
            path = folder / entry.name
            if entry.is_dir(follow_symlinks=False):
                is_in_reach = len(path.parts) <= _MAX_DEPTH or is_setup_folder(path)
                if is_in_reach and _is_its_own(root / path):
                    pending.append(path)
            elif (kind := _kind(root, path)) is not None and os.path.isfile(root / path):
                found.append(ListFile(path, kind))
    return sorted(found, key=lambda file: (len(file.path.parts), file.path))


def _entries(folder: Path) -> list[os.DirEntry[str]]:
    try:
        with os.scandir(folder) as entries:
            return sorted(islice(entries, _MAX_ENTRIES), key=lambda entry: entry.name)
    except OSError:
        return []


def _is_its_own(folder: Path) -> bool:
    marks = ("pyvenv.cfg", "conda-meta", ".git")
    is_foreign = any(os.path.lexists(folder / mark) for mark in marks)
    return not (is_foreign or _NOT_ITS_OWN.fullmatch(folder.name))


def _kind(root: Path, path: Path) -> Kind | None:
    name, suffix = path.name.lower(), path.suffix.lower()
    if name == "pipfile":
        return Kind.PIPFILE
    if name == "pixi.toml":
        return Kind.PIXI
    if is_dockerfile_name(name):
        return Kind.DOCKERFILE
    if suffix in (".txt", ".in", ".pip"):
        is_named = _REQUIREMENTS.search(name) or _REQUIREMENTS.search(path.parent.name.lower())
        return Kind.REQUIREMENTS if is_named and not name.startswith(("readme", "apt")) else None
    if name in ("environment.yml", "environment.yaml") and len(path.parts) == 1:
        return Kind.CONDA
    if suffix in (".yml", ".yaml"):
        is_likely = ListFile(path, Kind.CONDA).home == Path() or re.search("env|conda|req", name)
        return Kind.CONDA if is_likely and _is_conda_file(root / path) else None
    return None


def is_dockerfile_name(name: str) -> bool:
    pattern = r"(?:.*[._-])?(?:docker|container)file(?:[._-].*)?(?<!ignore)(?<!\.md)(?<!\.py)"
    return bool(re.fullmatch(pattern, name.lower()))


def _is_conda_file(path: Path) -> bool:
    """Tell a conda environment from the other YAML files, such as an experiment's settings."""
    if not os.path.isfile(path):
        return False
    try:
        with path.open("rb") as file:
            start = file.read(_SNIFFED_BYTES).replace(b"\0", b"")
    except OSError:
        return False
    has_list = re.search(rb"(?m)^\W{0,3}dependencies *:", start)
    return bool(has_list and re.search(rb"channels *:|- *(?:python|pip)\b", start))


def _words(name: str) -> set[str]:
    return set(re.findall(r"[a-z0-9]+", name.lower()))
