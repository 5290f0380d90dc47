"""Decide, before any download, whether a job can run here and what to lock for it."""

import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, fields, replace
from datetime import UTC, datetime, timedelta
from functools import cache, partial
from typing import TypeAlias

from packaging.utils import canonicalize_name
from packaging.version import Version

from repromatrix.backends.protocol import Backend, BaseSystem
from repromatrix.cuda.gpus import Gpu
from repromatrix.cuda.runtime import CudaRequest, CudaRuntime
from repromatrix.errors import HostError, ImpossibleError, UnavailableError
from repromatrix.frameworks import FRAMEWORKS, framework_of
from repromatrix.frameworks.cuda_extras import without_cuda_extras
from repromatrix.frameworks.protocol import Stack, StackRequest
from repromatrix.inputs.checkouts import Checkout
from repromatrix.package_lists.installed import InstalledEnvironment
from repromatrix.problems import NeedsGpu, Obstacle, Problem
from repromatrix.resolve.addresses import shown
from repromatrix.resolve.candidates import with_candidates
from repromatrix.resolve.conda import CondaPin
from repromatrix.resolve.direct import require_reachable, why_dead, with_addresses_named
from repromatrix.resolve.environment import (
    Requirements,
    applying_to,
    exact_version,
    name_of,
    parse,
    requirements_in_cell,
)
from repromatrix.resolve.extra_indexes import CombinedIndex
from repromatrix.resolve.local import LocalFiles
from repromatrix.resolve.lock import Dates, Lock, Locked, LockRequest
from repromatrix.resolve.sources import Sources
from repromatrix.resolve.target import Target, platform_for
from repromatrix.results import Outcome
from repromatrix.settings import Source, missing_source
from repromatrix.study.axes import PYTHON
from repromatrix.study.job import Job
from repromatrix.system.days import end_of_day

SETTLING_TIME = timedelta(days=7)
_FOR_ANOTHER_HOST = (
    "this is locked for an x86-64 GPU host; here, build it with --platform linux/amd64"
)


@dataclass(frozen=True)
class Blocked:
    """A job for which no environment can be described."""

    job: Job
    outcome: Outcome
    """`impossible`, `not-run`, or `error` where the index did not answer."""
    problem: Problem

    @property
    def reason(self) -> str:
        return str(self.problem)


@dataclass(frozen=True, kw_only=True)
class Described:
    """A job whose environment is known, whether or not it can run here."""

    job: Job
    base: BaseSystem
    packages: LockRequest | Lock
    """What to resolve, or what an existing environment already has."""
    notes: tuple[str, ...] = ()
    departures: tuple[str, ...] = ()
    """How the environment differs from what was asked for."""
    unpinned: tuple[str, ...] = ()
    """The frameworks that the job must be planned for again, if its lock turns out to hold one."""
    if_locked: tuple[str, ...] = ()
    """The pins to plan again with, if its lock has another version of one of these packages."""

    def missing_pins(self, lock: Lock) -> list[str]:
        """Return what the lock shows that the job must be planned again with."""
        has = lock.versions
        # One framework at a time, since its stack may change which release the next one gets.
        frameworks = [f"{name}=={has[name]}" for name in self.unpinned if name in has]
        return frameworks[:1] or [
            pin
            for pin in self.if_locked
            if name_of(pin) in has and Version(has[name_of(pin)]) != exact_version(pin)
        ]


@dataclass(frozen=True, kw_only=True)
class Runnable(Described):
    gpus: tuple[Gpu, ...] = ()
    """The GPUs that can run it."""
    closed_source: Problem | None = None
    """Why only the store can answer for it, where it needs a source that is closed."""

    def prevented(self, problem: Problem, *, lockable: bool = True) -> "NotRunnable":
        described = {each.name: getattr(self, each.name) for each in fields(Described)}
        return NotRunnable(**described, problem=problem, lockable=lockable)


@dataclass(frozen=True, kw_only=True)
class NotRunnable(Described):
    """A job that this host cannot run, though it can write its Dockerfile."""

    problem: Problem
    lockable: bool = True
    outcome: Outcome = Outcome.NOT_RUN

    @property
    def reason(self) -> str:
        return str(self.problem)


Plan: TypeAlias = Runnable | NotRunnable | Blocked


def outcome_of(error: Exception) -> Outcome:
    """Return the outcome of a job that an error kept from being planned, locked or attempted."""
    if isinstance(error, ImpossibleError):
        return Outcome.IMPOSSIBLE
    return Outcome.NOT_RUN if isinstance(error, UnavailableError) else Outcome.ERROR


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


class Planner:
    def __init__(self, sources: Sources, site: Site) -> None:
        self._sources = sources
        self._settings = sources.settings
        self._files = LocalFiles(site.backend.context.list_project)
        self._serving = cache(lambda *places: Planner(sources.serving(*places), site))
        self._why_dead = cache(lambda url: why_dead(url, sources))
        self._index = sources.index
        self._site = site
        self._capabilities = site.backend.capabilities
        self._stack_planners = {
            name: framework.stack_planner(sources, can_use_conda=self._capabilities.conda_packages)
            for name, framework in FRAMEWORKS.items()
        }
        self._platform = cache(platform_for)
        self._lacks_image = cache(site.backend.lacks_image)
        self._check_python = cache(partial(_check_python, sources.index))

    def plan(self, job: Job) -> Plan:
        try:
            if installed := self._site.backend.context.installed:
                return _plan_as_installed(job, installed, self._site)
            spec = job.environment
            places = (spec.indexes, spec.find_links, spec.optional_indexes)
            return (self._serving(*places) if any(places) else self)._plan(job)
        except (ImpossibleError, UnavailableError, HostError) as error:
            return Blocked(job, outcome_of(error), error.problem)

    def _plan(self, job: Job) -> Plan:
        cell, spec, site, settings = job.cell, job.environment, self._site, self._settings
        settings.require(Source.INDEX, "locks need the index")
        # With no GPU, all that a CUDA cell yields is its Dockerfile.
        runs_here = bool(site.gpus) or site.skip_gpu_check or not cell.wants_gpu
        in_container = self._capabilities.containers or not runs_here
        target = Target(cell.python, self._platform(container=in_container, gpu=cell.wants_gpu))
        for name, value in cell.packages.items():
            self._check_python(name, Version(value), target)
        excludes = {canonicalize_name(name) for name in spec.excludes}
        libraries = spec.cuda_libraries if in_container else "wheels"
        cuda = (
            CudaRequest(cell.cuda, libraries, site.gpus, self._is_gone) if cell.wants_gpu else None
        )

        for place in (place for place in self._index.extra_indexes if place.packages):
            settings.require(place.source, f"{place.packages[0]} comes from {place}")
        named, left_out = with_addresses_named(
            spec, target, self._sources, self._files, self._why_dead
        )
        asked_of_candidates: tuple[str, ...] = ()
        if urls := job.candidates:
            for url in urls.values():
                require_reachable(url, self._sources)
            named, asked_of_candidates = with_candidates(named, urls, target, job.repro.environment)
        typed = _typed_requirements(replace(job, environment=named), target)
        pinned = [name for name in FRAMEWORKS if name in typed.installed and name in typed.pins]
        stack = self._stack(job, pinned, typed, excludes, target, cuda)
        runtime = stack.cuda or (_uncontrolled_runtime(cuda, typed) if cuda else None)
        if runtime and runtime.image:
            machine = _machine(target.platform)
            target = replace(target, platform=f"{machine}-manylinux_2_{runtime.image.glibc}")

        wanted, conda = stack.requirements, self._conda_pins(job, stack)
        from_conda = {canonicalize_name(pin.name) for pin in conda}
        requires = (text for text in wanted.requires if name_of(text) not in from_conda)
        listed = (*wanted.requires, *wanted.no_deps, *wanted.overrides, *spec.declared)
        as_of, date_notes = self._date(job)
        image = self._base_image(cell.python, runtime)
        gpus, no_gpu = site.fit_gpus(job, runtime)
        is_for_another_host = _machine(target.platform) != _machine(self._platform(container=True))
        plan = Runnable(
            job=job,
            base=BaseSystem(
                cell.python, cell.cuda, runtime.libraries if runtime else None, image, spec.apt
            ),
            packages=LockRequest(
                target=target,
                requirements=tuple(dict.fromkeys(requires)),
                constraints=wanted.constraints,
                overrides=wanted.overrides,
                excludes=tuple(sorted({*excludes, *from_conda})),
                no_deps=wanted.no_deps,
                extras=spec.extras,
                as_of=as_of,
                exempt=tuple(sorted({*wanted.pins, *stack.exempt})),
                pages=stack.pages,
                conda=conda,
                pure=tuple(name for name, x in FRAMEWORKS.items() if x.builds_without_compiler),
                wheels_only=tuple(sorted(set(map(canonicalize_name, spec.wheels_only)))),
                build_constraints=spec.build_constraints,
                only_dated_tools=spec.only_dated_tools,
                skips_yanked=spec.skips_yanked,
                extra_indexes=self._index.extra_indexes,
                addressed=tuple(text for text in listed if parse(text).url),
                files=self._files,
                candidates=asked_of_candidates,
            ),
            notes=(
                *job.repro.notes,
                *job.notes,
                *wanted.notes,
                *date_notes,
                *(str(missing_source(x.source, f"{x} is not used")) for x in self._index.closed),
                *(runtime.notes if runtime else ()),
                *([_FOR_ANOTHER_HOST] if is_for_another_host else []),
                *filter(None, map(self._index.why_outdated, cell.packages)),
            ),
            departures=(*wanted.departures, *left_out),
            unpinned=tuple(
                name
                for name, x in FRAMEWORKS.items()
                if name not in pinned and x.needs_companions(excludes)
            ),
            if_locked=stack.if_locked,
            gpus=gpus,
        )
        problem = no_gpu or stack.missing or site.why_unavailable(job)
        return plan.prevented(problem, lockable=not stack.missing) if problem else plan

    def _stack(
        self,
        job: Job,
        frameworks: Sequence[str],
        typed: Requirements,
        excludes: Collection[str],
        target: Target,
        cuda: CudaRequest | None,
    ) -> Stack:
        """Have each pinned framework complete the requirements in turn."""
        resolve_only = job.repro.spec.resolve_only
        if not (cuda or resolve_only):
            typed = without_cuda_extras(typed, applying_to(target, job.environment.declared))
        stack = Stack(typed)
        for name in frameworks:
            version, follows = typed.pins[name], stack.cuda is not None
            self._check_python(name, version, target)
            request = StackRequest(
                version, stack.requirements, excludes, target, cuda, follows, resolve_only
            )
            try:
                more = self._stack_planners[name](request)
            except (ImpossibleError, UnavailableError) as error:
                raise type(error)(replace(error.problem, packages=(name, PYTHON))) from None
            missing = more.missing and replace(more.missing, packages=(name, PYTHON))
            stack = stack.followed_by(replace(more, missing=missing))
        if resolve_only and not cuda and not typed.freed:
            # Forcing a mismatched pair to lock would hide the very conflict that is asked about.
            unforced = replace(stack.requirements, overrides=typed.overrides)
            return replace(stack, requirements=unforced)
        return stack

    def _conda_pins(self, job: Job, stack: Stack) -> tuple[CondaPin, ...]:
        """Return what the stack and the study take from conda-forge. An axis replaces a pin."""
        pins = {stack.conda.name: stack.conda} if stack.conda else {}
        for name, _, version in (text.partition("==") for text in job.environment.conda):
            self._settings.require(Source.CONDA_FORGE, f"{name} comes from conda-forge")
            pins.setdefault(name, CondaPin(name, job.cell.packages.get(name, version)))
        return tuple(pins.values())

    def _base_image(self, python: str, runtime: CudaRuntime | None) -> str:
        """Wheels need no NVIDIA base, so they get one only where the user named their own."""
        is_named = "cuda_base_image" in self._settings.model_fields_set
        if runtime and (runtime.image or (is_named and not self._is_gone(runtime.base_tag))):
            return self._cuda_image(runtime.base_tag)
        return self._settings.base_image.replace("{python}", python)

    def _cuda_image(self, tag: str) -> str:
        return self._settings.cuda_base_image.replace("{tag}", tag)

    def _is_gone(self, tag: str) -> bool:
        return self._lacks_image(self._cuda_image(tag))

    def _date(self, job: Job) -> tuple[datetime | None, list[str]]:
        """Return the date cut-off, or None for today, with notes on it."""
        rule, dates, notes = job.environment.as_of, [], []
        # A candidate has no date. Its releases set none either, so that all get the same packages.
        compared = {name for name, _ in job.repro.candidates}
        latest = {canonicalize_name(axis) for axis in job.latest} - compared
        for axis, value in job.cell.packages.items():
            releases, version = self._index.releases(axis), Version(value)
            # Only the index has dates, and it may lack a build such as 2.1.0+cu118.
            owner, name = framework_of(axis), canonicalize_name(axis)
            release = releases.get(version) or releases.get(Version(version.public))
            if release and release.yanked:
                notes.append(f"{axis} {value} was yanked")
            follows = owner and owner.brings_companions and owner.name != name
            if release and not follows and name not in compared:
                dates.append(release.date)
        if rule == "today" or (rule == "release" and (latest or not dates)):
            return None, notes
        if rule != "release":
            return end_of_day(rule), notes
        if None in dates:
            return None, [*notes, "the index gives no upload dates, so this resolves as of today"]
        date = max(filter(None, dates)) + SETTLING_TIME
        return date.replace(microsecond=0) if date < datetime.now(UTC) else None, notes


def _check_python(index: CombinedIndex, name: str, version: Version, target: Target) -> None:
    """Raise where the index shows that a release does not suit this Python or platform."""
    version = Version(version.public)
    if (framework := framework_of(name)) and framework.is_released_elsewhere(name):
        return
    release = index.releases(name).get(version)
    files = [f for f in release.files if target.meets(f.requires_python)] if release else []
    about = (canonicalize_name(name), PYTHON)
    if release and not files:
        needs = _in_words(release.files[0].requires_python or "")
        raise ImpossibleError(Obstacle(f"{name} {version} needs Python {needs}", "", about))
    if files and all(file.is_wheel and not target.takes(file) for file in files):
        if any(target.takes(file, on_any_platform=True) for file in files):
            lack = f"{name} {version} has no build for {target.platform}"
            raise UnavailableError(Obstacle(lack, "use another host", about[:1]))
        lack = f"{name} {version} has no build for Python {target.minor}"
        raise ImpossibleError(Obstacle(lack, "", about))


def _machine(platform: str) -> str:
    return platform.partition("-")[0]


def _uncontrolled_runtime(cuda: CudaRequest, typed: Requirements) -> CudaRuntime:
    """Return the libraries of a cell in which no framework chose any, saying what that means."""
    runtime = cuda.default_runtime()
    if typed.installed & FRAMEWORKS.keys():
        return runtime
    image = runtime.image
    gives = f"and the image's CUDA {image.cuda} libraries" if image else "but no CUDA libraries"
    note = (
        f"with neither {' nor '.join(FRAMEWORKS)}, a CUDA cell gives the program a GPU {gives}, "
        "and chooses no package's build; name the GPU builds in `requires`"
    )
    return replace(runtime, notes=(*runtime.notes, note))


def _typed_requirements(job: Job, target: Target) -> Requirements:
    """Return what the user asks for in a cell, or raise if that is outside their own bounds."""
    spec = job.environment
    versions: dict[str, str] = {canonicalize_name(k): x for k, x in job.cell.packages.items()}
    broken = [] if target.meets(spec.requires_python) else [f"Python {spec.requires_python}"]
    broken += spec.broken_bounds(versions, target)
    if broken and not spec.try_unsupported:
        cause = f"unsupported: {job.repro.name} declares {' and '.join(broken)}"
        names = tuple(map(name_of, broken))
        raise UnavailableError(Obstacle(cause, "--try-unsupported runs it anyway", names))
    return requirements_in_cell(spec, versions, target, framework_of)


def _plan_as_installed(job: Job, installed: InstalledEnvironment, site: Site) -> Plan:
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


def _in_words(specifiers: str) -> str:
    text = re.sub(
        r"(>=|<=|!=|==|~=|<|>)\s*", r"\1 ", specifiers.replace(" ", "").replace(",", ", ")
    )
    return text.replace(">=", "≥").replace("<=", "≤")
