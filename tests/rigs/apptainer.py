"""Real Apptainer, with the stand-in bases as SIF files."""

import os
import pwd
import shutil
import subprocess
import sys
import tempfile
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock

from rigs import engine
from rigs.needs import need
from rigs.user_folder import CHECKOUT, PYTHON

INSTALLED_BY_CI = "/opt/apptainer/bin"


def folder_of_program():
    found = shutil.which("apptainer", path=f"{os.environ['PATH']}:{INSTALLED_BY_CI}")
    need(found, "Apptainer")
    return Path(found).parent


def base_image(name):
    """Return a stand-in base as a SIF file, made once. Root owns all, as after a pull."""
    archive = engine.archive_of(name)
    image = archive.with_suffix(".sif")
    with FileLock(image.with_suffix(".lock")):
        if not image.exists():
            with tempfile.TemporaryDirectory(dir=image.parent) as folder:
                Path(folder, "root").mkdir()
                steps = (
                    [
                        "tar",
                        "-xf",
                        archive,
                        "--directory=root",
                        "--no-same-owner",
                        "--exclude=./dev/*",
                    ],
                    ["apptainer", "build", "--mksquashfs-args=-comp lz4", "base.sif", "root"],
                )
                for step in steps:
                    subprocess.run(step, cwd=folder, check=True, capture_output=True)
                Path(folder, "base.sif").rename(image)
    return image


def behind_a_wrapper(folder, monkeypatch, lines):
    """Put shell lines in front of the real program, as a site's rules, and log each call."""
    folder.mkdir()
    real = shutil.which("apptainer")
    script = f'#!/bin/bash\necho "$*" >>{folder}/calls\n{lines}\nexec {real} "$@"\n'
    (folder / "apptainer").write_text(script)
    (folder / "apptainer").chmod(0o755)
    monkeypatch.setenv("PATH", f"{folder}:{os.environ['PATH']}")
    return folder / "calls"


@contextmanager
def ordinary_user():
    """Yield a folder of the user `nobody`, and a function that runs a shell line there as them.

    Our Python may lie in root's home, so each line sees it and the checkout at other paths.
    """
    need(os.geteuid() == 0, "root, to become another user")
    nobody = pwd.getpwnam("nobody")
    with tempfile.TemporaryDirectory(prefix="nobody") as name:
        shown = {"python": sys.base_prefix, "packages": sys.prefix, "checkout": CHECKOUT}
        mounts = "".join(f"mount --bind -o ro {path} {name}/{x} && " for x, path in shown.items())
        become = f"exec setpriv --reuid={nobody.pw_uid} --regid={nobody.pw_gid} --clear-groups"
        for each in (*shown, "home"):
            Path(name, each).mkdir()
        os.chmod(name, 0o755)
        os.chown(home := Path(name, "home"), nobody.pw_uid, nobody.pw_gid)
        site = f"{name}/packages/lib/python{PYTHON}/site-packages"
        own = {
            "HOME": str(home),
            "PATH": f"{name}/python/bin:/usr/bin:/bin:/usr/sbin:{folder_of_program()}",
            "PYTHONPATH": f"{name}/checkout/harness:{site}",
            "LD_LIBRARY_PATH": f"{name}/python/lib",
            "REPROMATRIX_CACHE": f"{home}/cache",
        }

        def run(line):
            argv = ["unshare", "--mount", "sh", "-c", f'{mounts}{become} sh -c "$0"', line]
            return subprocess.run(
                argv, cwd=home, env=os.environ | own, capture_output=True, text=True
            )

        yield home, run
