"""What a container mounts for one attempt, whichever program starts it."""

import os
from pathlib import Path, PurePosixPath
from typing import NamedTuple

from repromatrix.backends.build_context import PREFIX
from repromatrix.backends.host_git import lend_git
from repromatrix.backends.protocol import Attempt

ROOT = "/attempt"


class Bind(NamedTuple):
    host: Path
    target: str
    writable: bool = False


def attempt_mounts(attempt: Attempt, minor: str) -> list[Bind]:
    """Return the attempt's folder, the probe's hook, the read-only script and the user's mounts."""
    lend_git(attempt.folder / "guest/bin")
    hook = attempt.folder / "guest/hook/probe.pth"
    site = f"{PREFIX}/lib/python{minor}/site-packages"
    mounts = [Bind(attempt.folder, ROOT, True), Bind(hook, f"{site}/_repromatrix_probe.pth")]
    for part in filter(None, ("guest", attempt.script)):
        mounts.append(Bind(attempt.folder / part, f"{ROOT}/{part}"))
    for mount in attempt.program.mounts:
        # An engine would make the mount point as root, and Apptainer would not make it at all.
        if not os.path.isabs(mount.target):
            point = attempt.folder / attempt.cwd / mount.target
            if point.is_symlink():  # as a link to the same data often is
                point.unlink()
            (point if mount.host.is_dir() else point.parent).mkdir(parents=True, exist_ok=True)
            if not os.path.lexists(point):
                point.touch()
        target = str(PurePosixPath(ROOT, attempt.cwd, mount.target))
        mounts.append(Bind(mount.host, target, mount.writable))
    return mounts
