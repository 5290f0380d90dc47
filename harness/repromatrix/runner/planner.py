"""Decide, before any download, whether a job can run here and what to lock for it."""

import re
from collections.abc import Collection, Sequence
from dataclasses import replace
from datetime import UTC, datetime
from functools import cache, partial

from packaging.utils import canonicalize_name
from packaging.version import Version

from repromatrix.backends.protocol import BaseSystem, cpu_image
from repromatrix.cuda.runtime import CudaRequest, CudaRuntime
from repromatrix.errors import HostError, ImpossibleError, UnavailableError
from repromatrix.frameworks import FRAMEWORKS, framework_of
from repromatrix.frameworks.cuda_extras import without_cuda_extras
from repromatrix.frameworks.protocol import Stack, StackRequest
from repromatrix.problems import Obstacle
from repromatrix.resolve.candidates import with_candidates
from repromatrix.resolve.conda import CondaPin
from repromatrix.resolve.direct import require_reachable, why_dead, with_addresses_named
from repromatrix.resolve.environment import (
    EnvironmentSpec,
    Requirements,
    applying_to,
    name_of,
    parse,
    requirements_in_cell,
)
from repromatrix.resolve.extra_indexes import CombinedIndex
from repromatrix.resolve.local import LocalFiles
from repromatrix.resolve.lock import LockRequest
from repromatrix.resolve.sources import Sources
from repromatrix.resolve.target import Target, platform_for
from repromatrix.runner.plan import SETTLING_TIME, Blocked, Plan, Runnable, outcome_of
from repromatrix.runner.site import Site, plan_as_installed
from repromatrix.settings import Source, missing_source
from repromatrix.study.axes import PYTHON
from repromatrix.study.job import Job
from repromatrix.system.days import end_of_day

_FOR_ANOTHER_HOST = (
    "this is locked for an x86-64 GPU host; here, build it with --platform linux/amd64"
)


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
                return plan_as_installed(job, installed, self._site)
            spec = job.environment
            places = (spec.indexes, spec.find_links, spec.optional_indexes)
            return (self._serving(*places) if any(places) else self)._plan(job)
        except (ImpossibleError, UnavailableError, HostError) as error:
            return Blocked(job, outcome_of(error), error.problem)

    def _plan(self, job: Job) -> Plan:
        cell, spec, site = job.cell, job.environment, self._site
        self._settings.require(Source.INDEX, "locks need the index")
        target, cuda = self._target(job)
        for name, value in cell.packages.items():
            self._check_python(name, Version(value), target)
        named, left_out, asked_of_candidates = self._with_addresses(job, target)
        typed = _typed_requirements(replace(job, environment=named), target)
        excludes = {canonicalize_name(name) for name in spec.excludes}
        pinned = [name for name in FRAMEWORKS if name in typed.installed and name in typed.pins]
        stack = self._stack(job, pinned, typed, excludes, target, cuda)
        runtime = stack.cuda or (_uncontrolled_runtime(cuda, typed) if cuda else None)
        if runtime and runtime.image:
            machine = _machine(target.platform)
            target = replace(target, platform=f"{machine}-manylinux_2_{runtime.image.glibc}")
        request = self._lock_request(job, target, stack, excludes, asked_of_candidates)
        as_of, date_notes = self._date(job)
        image = self._base_image(cell.python, runtime)
        libraries = runtime.libraries if runtime else None
        gpus, no_gpu = site.fit_gpus(job, runtime)
        is_for_another_host = _machine(target.platform) != _machine(self._platform(container=True))
        plan = Runnable(
            job=job,
            base=BaseSystem(cell.python, cell.cuda, libraries, image, spec.apt),
            packages=replace(request, as_of=as_of),
            notes=(
                *job.repro.notes,
                *job.notes,
                *stack.requirements.notes,
                *date_notes,
                *(str(missing_source(x.source, f"{x} is not used")) for x in self._index.closed),
                *(runtime.notes if runtime else ()),
                *([_FOR_ANOTHER_HOST] if is_for_another_host else []),
                *filter(None, map(self._index.why_outdated, cell.packages)),
            ),
            departures=(*stack.requirements.departures, *left_out),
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

    def _target(self, job: Job) -> tuple[Target, CudaRequest | None]:
        """Return the Python and the platform to lock for, and what the cell asks of CUDA."""
        cell, site = job.cell, self._site
        # With no GPU, all that a CUDA cell yields is its Dockerfile.
        runs_here = bool(site.gpus) or site.skip_gpu_check or not cell.wants_gpu
        in_container = self._capabilities.containers or not runs_here
        target = Target(cell.python, self._platform(container=in_container, gpu=cell.wants_gpu))
        if not cell.wants_gpu:
            return target, None
        libraries = job.environment.cuda_libraries if in_container else "wheels"
        return target, CudaRequest(cell.cuda, libraries, site.gpus, self._is_gone)

    def _with_addresses(
        self, job: Job, target: Target
    ) -> tuple[EnvironmentSpec, Sequence[str], tuple[str, ...]]:
        """Name the packages that come from an address, and put in the cell's candidates.

        Also return what had to be left out, and what the repro asks of the candidates.
        """
        for place in self._index.extra_indexes:
            if place.packages:
                self._settings.require(place.source, f"{place.packages[0]} comes from {place}")
        named, left_out = with_addresses_named(
            job.environment, target, self._sources, self._files, self._why_dead
        )
        if not job.candidates:
            return named, left_out, ()
        for url in job.candidates.values():
            require_reachable(url, self._sources)
        named, asked = with_candidates(named, job.candidates, target, job.repro.environment)
        return named, left_out, asked

    def _lock_request(
        self,
        job: Job,
        target: Target,
        stack: Stack,
        excludes: Collection[str],
        asked_of_candidates: tuple[str, ...],
    ) -> LockRequest:
        spec, wanted, conda = job.environment, stack.requirements, self._conda_pins(job, stack)
        from_conda = {canonicalize_name(pin.name) for pin in conda}
        requires = (text for text in wanted.requires if name_of(text) not in from_conda)
        listed = (*wanted.requires, *wanted.no_deps, *wanted.overrides, *spec.declared)
        return LockRequest(
            target=target,
            requirements=tuple(dict.fromkeys(requires)),
            constraints=wanted.constraints,
            overrides=wanted.overrides,
            excludes=tuple(sorted({*excludes, *from_conda})),
            no_deps=wanted.no_deps,
            extras=spec.extras,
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
        )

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
        return cpu_image(self._settings, python)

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


def _in_words(specifiers: str) -> str:
    text = re.sub(
        r"(>=|<=|!=|==|~=|<|>)\s*", r"\1 ", specifiers.replace(" ", "").replace(",", ", ")
    )
    return text.replace(">=", "≥").replace("<=", "≤")
