"""Decide what an image takes from conda-forge: a lock's packages, a spare Python, or nothing."""

import platform
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from repromatrix.backends.protocol import BaseSystem
from repromatrix.errors import HostError, InstallError, UnavailableError
from repromatrix.resolve.conda import CondaPackage
from repromatrix.resolve.lock import Lock, LockRequest
from repromatrix.resolve.sources import Sources
from repromatrix.settings import Source

_SUBDIRS = {"x86_64": "linux-64", "arm64": "linux-aarch64"}


@dataclass(frozen=True)
class CondaLayer:
    supplies: Literal["packages", "python"]
    """A lock's packages are always installed; a Python only if the build finds no other."""
    packages: Sequence[CondaPackage]
    installer: CondaPackage | None


def conda_layer(
    base: BaseSystem, packages: Lock | LockRequest, sources: Sources, *, for_key: bool
) -> CondaLayer | None:
    """Return the layer, if there is one. With `for_key`, no source is asked."""
    if isinstance(packages, LockRequest) and packages.conda:
        raise UnavailableError(
            f"its {packages.conda[0].name} is conda-forge's, and could not be locked; "
            "rerun where conda-forge answers"
        )
    if isinstance(packages, Lock) and packages.conda:
        (subdir,) = {each.subdir for each in packages.conda} - {"noarch"}
        if not subdir.startswith("linux-"):
            raise UnavailableError(f"its packages from conda-forge are for {subdir}, not Linux")
        installer = None if for_key else sources.conda.installer_for_image(subdir)
        return CondaLayer("packages", packages.conda, installer)
    if for_key or not sources.settings.allows(Source.CONDA_FORGE):
        return None
    if sources.pythons.uv_can_get(base.python):
        return None
    try:
        return spare_python(base, sources)
    except (HostError, InstallError):
        return None  # the base may well have this Python, and its build says so if not


def spare_python(base: BaseSystem, sources: Sources) -> CondaLayer:
    # A Mac has no NVIDIA GPU, so its CUDA images are for some x86 host.
    machine = "x86_64" if base.wants_gpu and sys.platform != "linux" else platform.machine()
    subdir = _SUBDIRS.get(machine, f"linux-{machine}")
    python = sources.conda.python_for_image(base.python, subdir)
    return CondaLayer("python", python, sources.conda.installer_for_image(subdir))
