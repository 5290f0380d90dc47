"""A real Podman that serves Docker's API, with storage and CDI specifications of its own."""

import os
import shutil
import subprocess
import tempfile
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path

from rigs.engine import connect
from rigs.needs import need, wait_until

_CONFIGURATION = """
[containers]
default_ulimits = ["nofile=1024:1024", "nproc=1024:1024"]
[engine]
runtime = "runc"
cgroup_manager = "cgroupfs"
events_logger = "file"
"""
_REGISTRIES = '[[registry]]\nlocation = "127.0.0.1"\ninsecure = true\n'
# Old releases read specifications only from fixed folders, so the service gets its own /run.
# It is shown no Debian packages, since it would search all their files at each `info`.
_START = """
mount -t tmpfs none /run && mkdir /run/cdi && mount --bind cdi /run/cdi &&
{ [ ! -d /var/lib/dpkg ] || mount -t tmpfs none /var/lib/dpkg; } &&
exec podman --root "$PWD/root" --runroot "$PWD/run" --tmpdir "$PWD/tmp" \
  system service --time=0 "unix://$PWD/socket"
"""


@dataclass(frozen=True)
class Podman:
    host: str
    cdi_folder: Path


@contextmanager
def podman_service():
    need(shutil.which("podman") and os.geteuid() == 0, "podman and root")
    folder = Path(tempfile.mkdtemp(prefix="podman"))
    (folder / "cdi").mkdir()
    (folder / "containers.conf").write_text(_CONFIGURATION)
    (folder / "registries.conf").write_text(_REGISTRIES)
    variables = os.environ | {
        "CONTAINERS_CONF": str(folder / "containers.conf"),
        "CONTAINERS_REGISTRIES_CONF": str(folder / "registries.conf"),
    }
    with (folder / "log").open("w") as log:
        words = ["unshare", "--mount", "sh", "-c", _START]
        service = subprocess.Popen(words, cwd=folder, env=variables, stdout=log, stderr=log)
    host = f"unix://{folder}/socket"
    try:
        wait_until(lambda: connect(host)).close()
        yield Podman(host, folder / "cdi")
    finally:
        service.terminate()
        service.wait(60)
        shutil.rmtree(folder, ignore_errors=True)


def copy_images(source, host, names):
    """Copy images from Docker, since Podman drops the tag of one that is imported."""
    with closing(connect(host)) as target:
        held = {tag for image in target.api.images() for tag in image["RepoTags"] or ()}
        for name in names:
            if f"localhost/{name}" not in held:
                target.images.load(source.api.get_image(name))
