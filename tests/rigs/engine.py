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

BASE = "repromatrix-test/base:bookworm"
UV = "repromatrix-test/uv:local"
_KEPT = user_cache_path("repromatrix-tests")


def connect(host=None):
    try:
        return docker.DockerClient(host, timeout=600) if host else docker.from_env(timeout=600)
    except docker.errors.DockerException:
        return None


def load_stand_ins(client):
    _KEPT.mkdir(parents=True, exist_ok=True)
    with FileLock(_KEPT / "images.lock"):
        if not client.images.list(BASE):
            repository, tag = BASE.split(":")
            path = ["ENV PATH=/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"]
            client.api.import_image_from_file(str(_debian()), repository, tag, changes=path)
        if not client.images.list(UV):
            buffer = io.BytesIO()
            with tarfile.open(fileobj=buffer, mode="w") as archive:
                archive.add(os.path.realpath(find_uv_bin()), "uv")
            client.api.import_image_from_data(buffer.getvalue(), *UV.split(":"))


def _debian():
    archive = _KEPT / "bookworm-python.tar"
    if not archive.exists():
        can_make = shutil.which("debootstrap") and os.geteuid() == 0
        need(can_make, "debootstrap and root, to make the stand-in base image")
        with tempfile.TemporaryDirectory(dir=_KEPT) as folder:
            include = "--include=ca-certificates,python3"
            words = ["debootstrap", "--variant=minbase", include, "bookworm", f"{folder}/root"]
            subprocess.run(words, check=True, capture_output=True)
            skip = "--exclude=./var/cache/apt/archives/*.deb"
            subprocess.run(
                ["tar", "-cf", "all.tar", skip, "-C", "root", "."], cwd=folder, check=True
            )
            Path(folder, "all.tar").rename(archive)
    return archive


@contextmanager
def private_daemon():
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
        load_stand_ins(wait_until(lambda: connect(host)))
        yield host, daemon, folder / "data"
    finally:
        daemon.terminate()
        daemon.wait(60)
        subprocess.run(["umount", folder / "exec/netns/default"], capture_output=True)
        shutil.rmtree(folder, ignore_errors=True)
