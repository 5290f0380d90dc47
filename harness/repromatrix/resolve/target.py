"""The Python and platform that a lock is made for, and the files that suit them."""

import os
import platform
import sys
from dataclasses import dataclass
from functools import cache
from typing import Self

from packaging import tags
from packaging.specifiers import InvalidSpecifier, SpecifierSet
from packaging.utils import InvalidWheelFilename, parse_wheel_filename

from repromatrix.resolve.index import File

# Ubuntu 22.04's glibc, under the CUDA images. All backends lock for it, and so share locks.
_GLIBC = 35


@dataclass(frozen=True)
class Target:
    python: str
    platform: str
    """The platform as uv's --python-platform names it."""

    @classmethod
    def on_host(cls, python: str) -> Self:
        """Return the target of an environment on this machine, outside any container."""
        return cls(python, platform_for(container=False))

    @property
    def minor(self) -> str:
        return minor_of(self.python)

    @property
    def full(self) -> str:
        """The Python's three numbers. A bare minor stands for its late patch releases."""
        return self.python if self.python != self.minor else f"{self.minor}.99"

    def meets(self, requires_python: str | None) -> bool:
        try:
            return SpecifierSet(requires_python or "").contains(self.full)
        except InvalidSpecifier:
            return True

    def takes(self, file: File, *, on_any_platform: bool = False) -> bool:
        """Tell whether a file is a wheel that installs on this target."""
        try:
            offered = parse_wheel_filename(file.name)[3]
        except InvalidWheelFilename:
            return False
        interfaces = _interfaces(self.minor)
        return self.meets(file.requires_python) and any(
            (tag.interpreter, tag.abi) in interfaces
            and (on_any_platform or tag.platform in _platforms(self.platform))
            for tag in offered
        )


def minor_of(version: str) -> str:
    """Return a version's first two numbers, such as 3.11."""
    return ".".join(version.split(".")[:2])


def platform_for(*, container: bool, gpu: bool = False) -> str:
    if container and gpu and sys.platform != "linux":
        # Such a host only writes the Dockerfile, for another to build.
        return f"x86_64-manylinux_2_{_GLIBC}"
    machine = {"arm64": "aarch64", "AMD64": "x86_64"}.get(platform.machine(), platform.machine())
    if container:
        return f"{machine}-manylinux_2_{_GLIBC}"
    if sys.platform == "darwin":
        return f"{machine}-apple-darwin"
    library, version = platform.libc_ver()
    if library != "glibc":
        return f"{machine}-unknown-linux-musl"
    here = int(version.split(".")[1])
    level = next(level for level in (_GLIBC, 31, 28, 17) if level <= max(here, 17))
    return f"{machine}-manylinux_2_{level}"


def macos_version() -> str | None:
    """Return the macOS that wheels are chosen for, or None on another system."""
    if sys.platform != "darwin":
        return None
    newest = next(iter(tags.mac_platforms()))
    return os.environ.get("MACOSX_DEPLOYMENT_TARGET") or ".".join(newest.split("_")[1:3])


@cache
def _interfaces(minor: str) -> frozenset[tuple[str, str]]:
    version = tuple(map(int, minor.split(".")))
    name = "cp" + minor.replace(".", "")
    abi = name + ("m" if version < (3, 8) else "")
    found = [
        *tags.cpython_tags(version, [abi], ["any"]),
        *tags.compatible_tags(version, name, ["any"]),
    ]
    return frozenset((tag.interpreter, tag.abi) for tag in found)


@cache
def _platforms(name: str) -> frozenset[str]:
    machine, _, system = name.partition("-")
    if not system.startswith("manylinux"):
        return frozenset({"any", *tags.platform_tags()})
    levels = [f"manylinux_2_{level}" for level in range(5, int(system.split("_")[2]) + 1)]
    systems = ["linux", "manylinux1", "manylinux2010", "manylinux2014", *levels]
    return frozenset({"any", *(f"{each}_{machine}" for each in systems)})
