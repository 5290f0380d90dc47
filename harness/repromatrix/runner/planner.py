"""Decide, before any download, whether a job can run here and what to lock for it."""

import re
from dataclasses import replace
from datetime import UTC, datetime, timedelta

from packaging.utils import canonicalize_name
from packaging.version import Version

from repromatrix.errors import HostError
from repromatrix.frameworks.jax.cuda_builds import CudaRecipe, NoRecipe, choose_recipe
from repromatrix.frameworks.jax.facts import is_companion
from repromatrix.frameworks.jax.jaxlib import JaxlibFinder
from repromatrix.frameworks.jax.stack import JaxSources, add_jax_stack
from repromatrix.plan.host_needs import fit_gpus, why_host_cannot
from repromatrix.resolve.environment import combine, exact_version, name_of, parse
from repromatrix.resolve.sources import Toolbox
from repromatrix.resolve.target import Target, platform_for
from repromatrix.runner.job import Blocked, Job, LockRequest, Site, State
from repromatrix.settings import Source, missing_source
from repromatrix.study.cells import CUDA, PYTHON, Cell, package_axes, wants_gpu
from repromatrix.study.model import Repro
from repromatrix.study.values import end_of_day
from repromatrix.study.versions import check_release

SETTLING_TIME = timedelta(days=7)


def verify_requirements(repro: Repro, tools: Toolbox) -> None:
    """A misspelt requirement is a mistake in the study, not a red cell."""
    for typed in repro.to_verify:
        if not parse(typed.text).url:
            check_release(name_of(typed.text), exact_version(typed.text), typed, tools)


class Planner:
    def __init__(self, tools: Toolbox, site: Site) -> None:
        self._tools = tools
        self.site = site
        self._finder = JaxlibFinder(tools, conda=site.backend == "venv")
        self._platforms = {each: platform_for(container=each) for each in (True, False)}
        self._checked: set[tuple[str, Version, Target]] = set()

    def job(self, repro: Repro, cell: Cell, latest: frozenset[str] = frozenset()) -> Job:
        try:
            return self._plan(Job(repro, cell, latest=latest))
        except Blocked as blocked:
            return Job(repro, cell, blocked.state, str(blocked), latest=latest)
        except HostError as error:
            return Job(repro, cell, State.ERROR, str(error), latest=latest)

    def with_jax(self, job: Job, version: str) -> Job:
        """Plan again, for a job whose lock turned out to hold a jax that nothing pinned."""
        repro = replace(job.repro, requires=(*job.repro.requires, f"jax=={version}"))
        return self.job(repro, job.cell, latest=job.latest)

    def _plan(self, job: Job) -> Job:
        repro, cell, settings = job.repro, job.cell, self._tools.settings
        if not settings.allows(Source.INDEX):
            raise Blocked(State.NOT_RUN, missing_source(Source.INDEX, "locks need the index"))
        # With no GPU, all that a CUDA cell yields is its Dockerfile.
        runs_here = bool(self.site.gpus) or self.site.skip_gpu_check or not wants_gpu(cell)
        in_container = self.site.backend == "docker" or not runs_here
        target = Target(cell[PYTHON], self._platforms[in_container])
        for name, value in package_axes(cell).items():
            self._check_python(name, Version(value), target)
        wanted = combine(repro, cell, target)
        left_out = {canonicalize_name(name) for name in repro.spec.excludes}
        jax = wanted.pins.get("jax") if "jax" in wanted.installed else None
        if jax:
            self._check_python("jax", jax, target)
        recipe = self._recipe(job, jax, in_container) if wants_gpu(cell) else None
        sources = JaxSources()
        if jax and "jaxlib" not in left_out:
            sources = add_jax_stack(wanted, jax, recipe, target, self._finder, self._tools)
        if recipe and recipe.image:
            machine = target.platform.partition("-")[0]
            target = replace(target, platform=f"{machine}-manylinux_2_{recipe.image.glibc}")
        if sources.conda_jaxlib:
            left_out.add(canonicalize_name("jaxlib"))
        request = LockRequest(
            target=target,
            requirements=tuple(dict.fromkeys(wanted.requirements)),
            constraints=tuple(wanted.constraints),
            overrides=tuple(wanted.overrides),
            excludes=tuple(sorted(left_out)),
            no_deps=tuple(wanted.no_deps),
            as_of=self._date(job, wanted.notes),
            exempt=tuple(sorted({*wanted.pins, *sources.companions})),
            find_links=sources.find_links,
            conda_jaxlib=sources.conda_jaxlib,
        )
        gpus, no_gpu = fit_gpus(repro, recipe, jax, self.site) if recipe else ((), None)
        reason = no_gpu or sources.missing or why_host_cannot(job, self.site, self._tools)
        return replace(
            job,
            state=State.NOT_RUN if reason else State.RUNNABLE,
            reason=reason or "",
            request=request,
            lockable=not sources.missing,
            pairs_jax=jax is not None or "jaxlib" in left_out,
            base_image=(
                settings.cuda_base_image.replace("{tag}", recipe.base_tag)
                if recipe
                else settings.base_image.replace("{python}", cell[PYTHON])
            ),
            cuda_libraries=recipe.libraries if recipe else None,
            gpus=gpus,
            notes=(*wanted.notes, *(recipe.notes if recipe else ())),
        )

    def _recipe(self, job: Job, jax: Version | None, in_container: bool) -> CudaRecipe:
        recipe = choose_recipe(
            jax,
            job.cell[CUDA],
            job.repro.cuda_libraries if in_container else "wheels",
            self.site.gpus,
            archive=self._tools.settings.allows(Source.JAX_ARCHIVE),
        )
        if isinstance(recipe, NoRecipe):
            raise Blocked(State.NOT_RUN if recipe.exists else State.IMPOSSIBLE, recipe.reason)
        return recipe

    def _check_python(self, name: str, version: Version, target: Target) -> None:
        if name == "jaxlib" or (name, version, target) in self._checked:
            return
        release = self._tools.index.releases(name).get(version)
        files = [f for f in release.files if target.meets(f.requires_python)] if release else []
        if release and not files:
            needs = _in_words(release.files[0].requires_python or "")
            raise Blocked(State.IMPOSSIBLE, f"{name} {version} needs Python {needs}")
        if files and all(file.is_wheel and not target.takes(file) for file in files):
            if any(target.takes(file, on_any_platform=True) for file in files):
                reason = f"{name} {version} has no build for {target.platform}; use another host"
                raise Blocked(State.NOT_RUN, reason)
            reason = f"{name} {version} has no build for Python {target.minor}"
            raise Blocked(State.IMPOSSIBLE, reason)
        self._checked.add((name, version, target))

    def _date(self, job: Job, notes: list[str]) -> datetime | None:
        rule = job.repro.as_of
        dates = []
        for axis, value in package_axes(job.cell).items():
            release = self._tools.index.releases(axis).get(Version(value))
            if release and release.yanked:
                notes.append(f"{axis} {value} was yanked")
            if release and not is_companion(canonicalize_name(axis)):
                dates.append(release.date)
        if rule == "today" or (rule == "release" and (job.latest or not dates)):
            return None
        if None in dates:
            notes.append("the index gives no upload dates, so this resolves as of today")
            return None
        if rule != "release":
            return end_of_day(rule)
        date = max(filter(None, dates)) + SETTLING_TIME
        return date.replace(microsecond=0) if date < datetime.now(UTC) else None


def _in_words(specifiers: str) -> str:
    text = re.sub(
        r"(>=|<=|!=|==|~=|<|>)\s*", r"\1 ", specifiers.replace(" ", "").replace(",", ", ")
    )
    return text.replace(">=", "≥").replace("<=", "≤")
