"""Let a copy of a package build with the version that its checkout takes from git."""

import os
import re
import shutil
from contextlib import suppress
from pathlib import Path

from packaging.version import InvalidVersion, Version

from repromatrix.digest import digest
from repromatrix.errors import HostError
from repromatrix.resolve.project import ProjectFiles
from repromatrix.system.git import query_git, run_git

GIT = ".git"
STAND_IN = "PKG-INFO"
"""The file from which those tools read the version where there is no history."""

_ASKS_GIT = re.compile(
    rb"setuptools[_-]scm|use_scm_version|hatch[_-]vcs|flit[_-]scm|versioneer|versioningit|dunamai"
    rb"|(?:dynamic|git)[_-]versioning|miniver|\bpbr\b|source *= *.scm|git\W{1,4}(?:describe|rev-)"
)
_ROOT_ABOVE = re.compile(rb"""\broot["']? *[=:] *["']\.\.""")
_NAME = re.compile(rb"""^\[(?:project|metadata)\](?:\n(?!\[).*)*?\nname *= *["']?([\w.-]+)""", re.M)


def version_key(checkout: Path) -> str | None:
    """Digest what a package's version may come from, or return None if it does not ask git."""
    if not _ASKS_GIT.search(_packaging(checkout)) or not _has_history(checkout):
        return None
    return digest(run_git(checkout, "rev-parse", "HEAD"), _tags(checkout), bool(_edited(checkout)))


def supply_version(checkout: Path, copy: Path) -> None:
    """Give a copy the history that its build asks for, with a stand-in inside it for exports."""
    packaging = _packaging(checkout)
    if not _ASKS_GIT.search(packaging) or (copy / STAND_IN).exists():
        return
    has_history, folder = _has_history(checkout), copy
    # The copy has no folder above it in which to find the repository.
    if has_history and not _ROOT_ABOVE.search(packaging):
        _copy_history(checkout, copy)
        folder = copy / GIT
    name = _NAME.search(packaging.replace(b"\r", b""))
    lines = ["Metadata-Version: 1.0", *([f"Name: {name[1].decode()}"] if name else [])]
    version = _usual_version(checkout) if has_history else "0.0.0"
    (folder / STAND_IN).write_text("\n".join([*lines, f"Version: {version}", ""]))


def _copy_history(checkout: Path, copy: Path) -> None:
    """Copy the commits, the tags and the newest files, which is far less than a clone."""
    tags, head = _tags(checkout), run_git(checkout, "rev-parse", "HEAD").strip()
    form = run_git(checkout, "rev-parse", "--show-object-format").strip()
    run_git(copy, "init", "--quiet", "--template=", f"--object-format={form}")
    objects = run_git(checkout, "rev-list", "HEAD") + tags
    # `git show` compares a commit with its parents, even when it is told to print only a date.
    last = ("--no-walk", "--missing=allow-any", "HEAD", "HEAD^@")
    objects += run_git(checkout, "rev-list", "--objects", *last)
    names = "".join(f"{line.partition(' ')[0]}\n" for line in objects.split("\n") if line)
    run_git(checkout, "pack-objects", "--quiet", str(copy / GIT / "objects/pack/pack"), text=names)
    (copy / GIT / "packed-refs").write_bytes(os.fsencode(tags))
    with suppress(FileNotFoundError):
        shallow = run_git(checkout, "rev-parse", "--git-path", "shallow").rstrip("\n")
        shutil.copyfile(checkout / shallow, copy / GIT / "shallow")
    branch = run_git(checkout, "rev-parse", "--symbolic-full-name", "HEAD").strip()
    run_git(copy, "update-ref", "--no-deref", branch, head)
    if branch != "HEAD":
        run_git(copy, "symbolic-ref", "HEAD", branch)
    inside = run_git(checkout, "rev-parse", "--show-prefix").rstrip("\n")
    run_git(copy, "read-tree", f"HEAD:{inside}")
    if inside:  # the package is the copy's root, so the commit must be read as if it were so
        tree = run_git(copy, "rev-parse", f"HEAD:{inside}").strip()
        run_git(copy, "replace", run_git(copy, "rev-parse", "HEAD^{tree}").strip(), tree)
    # What the copy leaves out must not look like an edit.
    clean = set(run_git(copy, "ls-files", "-z").split("\0")) - _edited(checkout) - {""}
    run_git(copy, "update-index", "--assume-unchanged", "-z", "--stdin", text="\0".join(clean))


def _usual_version(checkout: Path) -> str:
    """Return the version that setuptools-scm gives by default, less its local part."""
    with suppress(HostError, InvalidVersion):
        described = run_git(checkout, "describe", "--tags", "--long", "--match=*[0-9]*")
        tag, distance, _ = described.rsplit("-", 2)
        version = Version(re.sub(r"^\D*", "", tag))
        if distance == "0":
            return str(version)
        return re.sub(r"\d+$", lambda x: str(int(x[0]) + 1), version.public) + f".dev{distance}"
    return "0.0.0"


def _packaging(folder: Path) -> bytes:
    return b"\n".join(ProjectFiles.read(folder).contents.values())


def _has_history(folder: Path) -> bool:
    """Tell whether some of a folder's files are in the last commit of a repository."""
    return bool(query_git(folder, "ls-tree", "HEAD", "."))


def _tags(checkout: Path) -> str:
    form = "--format=%(objectname) %(refname)"
    return run_git(checkout, "for-each-ref", form, "--merged=HEAD", "refs/tags")


def _edited(checkout: Path) -> set[str]:
    """Return the tracked files that differ from the last commit's, as paths from the folder."""
    inside = run_git(checkout, "rev-parse", "--show-prefix").rstrip("\n")
    flags = ("--porcelain", "-z", "--no-renames", "--untracked-files=no")
    rows = filter(None, run_git(checkout, "status", *flags, "--", ".").split("\0"))
    return {row[3:].removeprefix(inside) for row in rows}
