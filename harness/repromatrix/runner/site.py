"""What the place where jobs run can give them: GPUs, checkouts, or an existing environment."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import UTC, datetime

from repromatrix.backends.protocol import Backend, BaseSystem
from repromatrix.cuda.gpus import Gpu
from repromatrix.cuda.runtime import CudaRuntime
from repromatrix.errors import UnavailableError
from repromatrix.inputs.checkouts import Checkout
from repromatrix.package_lists.installed import InstalledEnvironment
from repromatrix.problems import NeedsGpu, Obstacle, Problem
from repromatrix.resolve.addresses import shown
from repromatrix.resolve.environment import applying_to, name_of, parse
from repromatrix.resolve.lock import Dates, Lock, Locked
from repromatrix.resolve.target import Target
from repromatrix.runner.plan import Plan, Runnable
from repromatrix.settings import Source, missing_source
from repromatrix.study.job import Job


@dataclass(frozen=True)
class Site:
    """Where the jobs would run."""

    backend: Backend
    gpus: tuple[Gpu, ...] = ()
    skip_gpu_check: bool = False
    checkouts: Mapping[str, Checkout | None] = field(default_factory=dict)
    """Each checkout that was named, with None for one that this host may not fetch."""
    no_gpu_access: str | None = None
    """Why the backend cannot give attempts the GPUs, where it was found that it cannot."""

    def fit_gpus(
        self, job: Job, runtime: CudaRuntime | None
    ) -> tuple[tuple[Gpu, ...], NeedsGpu | None]:
        """Return the GPUs that a job may use, or else why there are none."""
        devices = job.repro.spec.devices
        if runtime is None or (self.skip_gpu_check and not self.gpus):
            return (), None
        if not self.gpus:
            return (), NeedsGpu("no NVIDIA GPU is visible", "run it on a host with one")
        fit = [gpu for gpu in self.gpus if self.skip_gpu_check or not runtime.why_unfit(gpu)]
        if not fit:
            return (), NeedsGpu(
                str(runtime.why_unfit(self.gpus[0])), "--skip-gpu-check tries it anyway"
            )
        # CUDA shows a process only one MIG instance.
        fit = [gpu for gpu in fit if devices == 1 or gpu.mig_index is None]
        if len(fit) < devices:
            return (), NeedsGpu(
                f"it needs {devices} GPUs, and this host has {len(fit)} that suit it"
            )
        return ((), NeedsGpu(self.no_gpu_access)) if self.no_gpu_access else (tuple(fit), None)

    def why_unavailable(self, job: Job) -> Problem | None:
        source = job.repro.spec.source
        if source and source not in self.checkouts:
            return Obstacle("it needs a checkout", f"give --source {source}=PATH_OR_GIT_URL")
        if source and not self.checkouts[source]:
            return missing_source(Source.GIT, f"the checkout {source} must be fetched")
        lack = None if job.repro.spec.resolve_only else self.backend.why_unavailable(job)
        return Obstacle(lack) if isinstance(lack, str) else lack


def plan_as_installed(job: Job, installed: InstalledEnvironment, site: Site) -> Plan:
    """Plan a job in an existing environment, noting where that is not what the repro asks for."""
    cell, spec, has = job.cell, job.environment, installed.packages
    if job.repro.spec.resolve_only:
        raise UnavailableError("it only resolves, and --in-env resolves nothing", "drop that flag")
    if cell.wants_gpu and installed.cuda not in (None, cell.cuda):
        raise UnavailableError(
            f"the installed packages are for CUDA {installed.cuda}", f"give --cuda {installed.cuda}"
        )
    notes = list(job.repro.notes)
    target = Target.on_host(installed.version)
    for text in applying_to(target, (*spec.requires, *spec.no_deps, *spec.declared)):
        name = name_of(text)
        if name not in has or not parse(text).specifier.contains(has[name], prereleases=True):
            found = f"{name} {has[name]}" if name in has else f"no {name}"
            notes.append(f"the repro asks for {shown(text)}, and the environment has {found}")
    notes += [f"{shown(text)} is not installed anew" for text in (*spec.unnamed, *spec.direct)]
    if not target.meets(spec.requires_python):
        notes.append(f"the repro asks for Python {spec.requires_python}")
    if job.repro.installs_project:
        notes.append("the project is not installed anew, so an import may find the installed one")
    if cell.wants_gpu and not installed.cuda:
        notes.append(f"no installed package shows that its CUDA is {cell.cuda}")
    gpus, no_gpu = site.fit_gpus(job, CudaRuntime(cell.cuda) if cell.wants_gpu else None)
    lock = Lock(
        python=installed.minor,
        packages=tuple(Locked(name=name, version=x, hashes=()) for name, x in has.items()),
        dates=Dates(),
        resolved=datetime.now(UTC),
    )
    base = BaseSystem(cell.python, cell.cuda)
    plan = Runnable(job=job, base=base, packages=lock, notes=tuple(notes), gpus=gpus)
    problem = no_gpu or site.why_unavailable(job)
    return plan.prevented(problem) if problem else plan
