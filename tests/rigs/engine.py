"""A private Docker daemon, and stand-ins for the images that a closed network cannot pull."""

import io
import os
import shutil
import subprocess
import tarfile
import tempfile
from contextlib import contextmanager
from pathlib import Path

import docker
from filelock import FileLock
from platformdirs import user_cache_path
from uv import find_uv_bin

from rigs.needs import need, wait_until

BASE = "repromatrix-test/base:bare"
"""Like nvidia/cuda, it has no Python."""
BASE_WITH_PYTHON = "repromatrix-test/base:bookworm"
"""For the tests in which conda-forge is closed, and for the first release."""
UV = "repromatrix-test/uv:local"
_KEPT = user_cache_path("repromatrix-tests")
_ARCHIVES = {BASE: _KEPT / "slim-bare.tar", BASE_WITH_PYTHON: _KEPT / "slim-python.tar"}
# Half of the bytes that each engine would import. Debian's slim images lack them too.
_UNUSED = (
    *(f"usr/share/{name}/*" for name in ("doc", "info", "locale", "man")),
    *("var/cache/apt/*.bin", "var/cache/apt/archives/*.deb", "var/lib/apt/lists/*"),
)


def connect(host=None):
    try:
        return docker.DockerClient(host, timeout=600) if host else docker.from_env(timeout=600)
    except docker.errors.DockerException:
        return None


def load_stand_ins(client):
    _KEPT.mkdir(parents=True, exist_ok=True)
    with FileLock(_KEPT / "images.lock"):
        for name, archive in _ARCHIVES.items():
            if not client.images.list(name):
                if not archive.exists():
                    _make_archives()
                path = ["ENV PATH=/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"]
                client.api.import_image_from_file(str(archive), *name.split(":"), changes=path)
        if not client.images.list(UV):
            buffer = io.BytesIO()
            with tarfile.open(fileobj=buffer, mode="w") as archive:
                archive.add(os.path.realpath(find_uv_bin()), "uv")
            client.api.import_image_from_data(buffer.getvalue(), *UV.split(":"))


def archive_of(name):
    _KEPT.mkdir(parents=True, exist_ok=True)
    with FileLock(_KEPT / "images.lock"):
        if not _ARCHIVES[name].exists():
            _make_archives()
    return _ARCHIVES[name]


def _make_archives():
    can_make = shutil.which("debootstrap") and os.geteuid() == 0
    need(can_make, "debootstrap and root, to make the stand-in base image")
    steps = {
        BASE: "debootstrap --variant=minbase --include=ca-certificates bookworm root",
        BASE_WITH_PYTHON: "chroot root apt-get install --yes --no-install-recommends python3",
    }
    pack = f"tar -cf all.tar {' '.join(f'--exclude=./{x}' for x in _UNUSED)} -C root ."
    with tempfile.TemporaryDirectory() as folder:
        for name, step in steps.items():
            for line in (step, pack):
                subprocess.run(line.split(), cwd=folder, check=True, capture_output=True)
            Path(shutil.move(f"{folder}/all.tar", _KEPT / "partial.tar")).rename(_ARCHIVES[name])


@contextmanager
def private_daemon(*, stand_ins=True):
    """For the tests that stop an engine, or measure its disk."""
    need(shutil.which("dockerd") and os.geteuid() == 0, "dockerd and root")
    folder = Path(tempfile.mkdtemp(prefix="engine"))
    host = f"unix://{folder}/socket"
    words = [
        "dockerd",
        f"--data-root={folder}/data",
        f"--exec-root={folder}/exec",
        f"--host={host}",
    ]
    words += [f"--pidfile={folder}/pid", "--bridge=none", "--iptables=false"]
    words += ["--ip-forward=false", "--ip-masq=false"]
    with (folder / "log").open("w") as log:
        daemon = subprocess.Popen(words, stdout=log, stderr=log)
    try:
        client = wait_until(lambda: connect(host))
        if stand_ins:
            load_stand_ins(client)
        yield host, daemon, folder / "data"
    finally:
        daemon.terminate()
        daemon.wait(60)
        subprocess.run(["umount", folder / "exec/netns/default"], capture_output=True)
        shutil.rmtree(folder, ignore_errors=True)
