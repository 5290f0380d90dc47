"""The parts of an image, and the disk on which the engine keeps them."""

import os
import re
import socket
import tomllib
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from repromatrix.backends.footprint import MEGABYTE, Disk, Part, conda_size, unpacked
from repromatrix.backends.layers import locked_layers
from repromatrix.backends.protocol import BuildSpec
from repromatrix.digest import digest

_CONTAINERD_CONFIG = Path("/etc/containerd/config.toml")
_PYTHON_AND_UV = 200 * MEGABYTE


def layers_of(spec: BuildSpec) -> list[Part]:
    """Return what a build adds to its base. Images share a layer if they share all below it."""
    lock = spec.lock
    key = digest(spec.base.image, spec.base.cuda, lock.python, [x.sha256 for x in lock.conda])
    parts = [Part(key, _PYTHON_AND_UV + conda_size(lock))]
    shared, own = locked_layers(lock, private=False)
    for layer in (*shared, *own):
        key = digest(key, layer.files)
        names = re.findall(r"^[\w.-]+", "\n".join(layer.files.values()), re.MULTILINE)
        sizes = [unpacked(package) for package in lock.packages if package.name in names]
        parts.append(Part(key, sum(x for x, _ in sizes), sum(x for _, x in sizes)))
    return parts


def uses_containerd_store(info: Mapping[str, Any]) -> bool:
    return ["driver-type", "io.containerd.snapshotter.v1"] in (info.get("DriverStatus") or ())


def engine_disk(info: Mapping[str, Any]) -> Disk:
    """Find the engine's images from what `docker info` says."""
    root, setting = Path(info.get("DockerRootDir", "")), "the engine's data-root"
    # A containerd that Docker starts itself keeps its data under Docker's root.
    address = (info.get("Containerd") or {}).get("Address", "")
    if uses_containerd_store(info) and not address.endswith("docker/containerd/containerd.sock"):
        root, setting = _containerd_root(), f"`root` in {_CONTAINERD_CONFIG}"
    # Docker Desktop, Colima and a mounted socket all look local, but have another host's name.
    is_here = info.get("Name") == socket.gethostname() and os.path.exists(root)
    if not is_here:
        return Disk("the engine's store", None, f"move {setting} to a larger disk")
    return Disk(str(root), root, f"move {setting} to a larger disk")


def _containerd_root() -> Path:
    with suppress(OSError, ValueError, KeyError):
        return Path(tomllib.loads(_CONTAINERD_CONFIG.read_text("utf-8"))["root"])
    return Path("/var/lib/containerd")
