"""What a commit of jax's repository says about jaxlib, its compiled half."""

import re
from collections.abc import Callable

from packaging.version import Version

_CONSTANT = re.compile(r"""^_*(\w+?)_*(?:: str)? = ["'](\d+(?:\.\d+)+)["']""", re.MULTILINE)
_XLA_FILES = ("third_party/xla/revision.bzl", "third_party/xla/workspace.bzl", "WORKSPACE")
# XLA was a part of TensorFlow's repository until 2023.
_XLA = re.compile(
    r'(?:XLA_COMMIT = "|github\.com/(openxla/xla|tensorflow/tensorflow)/archive/)([0-9a-f]{40})'
)


def jaxlibs_accepted(read: Callable[[str], str]) -> tuple[Version, Version] | None:
    """Return the oldest and the newest jaxlib with which a commit lets itself be imported."""
    names = dict(_CONSTANT.findall(read("jax/version.py")))
    oldest, newest = names.get("minimum_jaxlib_version"), names.get("version")
    return (Version(oldest), Version(newest)) if oldest and newest else None


def xla_changes(old: Callable[[str], str], new: Callable[[str], str]) -> str | None:
    """Return the page that lists XLA's commits between those that two commits of jax build."""
    before, after = (_XLA.search("\n".join(map(read, _XLA_FILES))) for read in (old, new))
    if not (before and after) or before[2] == after[2]:
        return None
    homes = {found[1] or "openxla/xla" for found in (before, after)}
    if len(homes) > 1:
        return None
    return f"https://github.com/{homes.pop()}/compare/{before[2]}...{after[2]}"
