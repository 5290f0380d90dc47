"""Install locked wheels in a prefix, through a Python other than the prefix's own.

uv starts each Python that is new to it, to ask what it is. For a new environment's, that takes as
long as installing does.
"""

import os
import re
import shlex
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from repromatrix.errors import RepromatrixError
from repromatrix.resolve.uv import Uv

_HEADER = re.compile(rb"#!/bin/sh\n'''exec' (.*) \"\$0\" \"\$@\"\n' '''|#!(/\S+)")
_LONGEST_SHEBANG = 127


def install_wheels(
    uv: Uv,
    requirements: str,
    prefix: Path,
    python: Path,
    *,
    runs_in: Path,
    flags: Sequence[str] = (),
    private: bool = False,
) -> None:
    """Install for `python`, with scripts that start the Python of the environment at `runs_in`."""
    listing = prefix / "wheels.txt"
    listing.write_text(requirements, "utf-8")
    words = ["pip", "install", "--no-deps", "--require-hashes", "-r", listing.name, "--prefix=."]
    words += [f"--python={python}", *flags]
    # Hashes make it safe to try offline, which saves asking the index about each wheel.
    if private or not _installs_offline(uv, words, prefix):
        uv.run(*words, cwd=prefix, private_cache=private)
    listing.unlink()
    for script in prefix.glob("bin/*"):
        # uv writes a script anew. Any other program is a link into its cache.
        if not script.is_symlink() and script.is_file() and script.stat().st_nlink == 1:
            _change_python(script, python, runs_in / "bin/python")


def _installs_offline(uv: Uv, words: Sequence[str], prefix: Path) -> bool:
    with suppress(RepromatrixError):
        uv.run(*words, "--offline", cwd=prefix)
        return True
    return False


def _change_python(script: Path, old: Path, new: Path) -> None:
    """Replace the Python in a script's first line, or in the form that awkward paths need."""
    with script.open("rb") as file:
        found = _HEADER.match(start := file.read(8192))
        if not found:
            return
        named = shlex.split(os.fsdecode(found[1]))[0] if found[1] else os.fsdecode(found[2])
        if os.path.realpath(named) != os.path.realpath(old):
            return
        body = start[found.end() :] + file.read()
    header = os.fsencode(f"#!{new}")
    if len(header) >= _LONGEST_SHEBANG or re.search(rb"\s", header):
        header = os.fsencode(f"#!/bin/sh\n'''exec' {shlex.quote(str(new))} \"$0\" \"$@\"\n' '''")
    script.write_bytes(header + body)
