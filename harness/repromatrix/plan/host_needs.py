"""What a job needs of this host beyond packages, and the remedy where it is missing."""

import shutil
import subprocess
from functools import cache
from pathlib import Path

from packaging.version import Version

from repromatrix.cuda.gpus import Gpu
from repromatrix.frameworks.jax.cuda_builds import CudaRecipe, why_unfit
from repromatrix.resolve.sources import Toolbox
from repromatrix.runner.job import Job, Site
from repromatrix.settings import Source, missing_source
from repromatrix.study.cells import PYTHON
from repromatrix.study.model import Repro


def fit_gpus(
    repro: Repro, recipe: CudaRecipe, jax: Version | None, site: Site
) -> tuple[tuple[Gpu, ...], str | None]:
    """The GPUs that a job may use, or why there are none."""
    if not site.gpus:
        return (
            (),
            None if site.skip_gpu_check else "no NVIDIA GPU is visible; run it on a host with one",
        )
    fit = [gpu for gpu in site.gpus if site.skip_gpu_check or not why_unfit(recipe, jax, gpu)]
    if not fit:
        return (), f"{why_unfit(recipe, jax, site.gpus[0])}; --skip-gpu-check tries it anyway"
    if len(fit) < repro.spec.devices:
        return (), f"it needs {repro.spec.devices} GPUs, and this host has {len(fit)} that suit it"
    return tuple(fit), None


def why_host_cannot(job: Job, site: Site, tools: Toolbox) -> str | None:
    spec = job.repro.spec
    if spec.source and spec.source not in site.checkouts:
        return f"it needs a checkout; give --source {spec.source}=PATH_OR_GIT_URL"
    if spec.source and not site.checkouts[spec.source]:
        return missing_source(Source.GIT, f"the checkout {spec.source} must be fetched")
    if spec.resolve_only:
        return None
    if site.backend == "docker":
        return None if site.has_engine else "no container engine answers; start it, or use venv"
    for mount in job.repro.mounts:
        if Path(mount.target).is_absolute() and Path(mount.target) != mount.host:
            return f"only Docker can mount at {mount.target}; use it, or a relative target"
    if missing := [name for name in spec.apt if _lacks_apt_package(name)]:
        return f"this host lacks {', '.join(missing)}; install it with apt, or use Docker"
    return tools.pythons.why_unavailable(job.cell[PYTHON])


@cache
def _lacks_apt_package(name: str) -> bool:
    if not shutil.which("dpkg-query"):
        return False  # another family of system, which may well have its equivalent
    query = ["dpkg-query", "--show", "--showformat=${db:Status-Status}\n", name]
    return "installed" not in subprocess.run(query, capture_output=True, text=True).stdout.split()
