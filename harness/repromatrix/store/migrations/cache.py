"""Take over a cache of the first release, which left no mark in it."""

import os
from contextlib import suppress
from pathlib import Path

from repromatrix.system.folders import CACHE_MARK


def mark_former_cache(folder: Path) -> None:
    """Mark a folder that has that release's lock files."""
    with suppress(OSError):
        names = set(os.listdir(folder))
        was_used = {"tmp", "tmp.lock"} <= names and CACHE_MARK not in names
        if was_used and names & {"uv.use", "measured", "index", "images"}:
            (folder / CACHE_MARK).touch()
