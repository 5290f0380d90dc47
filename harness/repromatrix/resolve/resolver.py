"""Resolve a request into a lock with uv."""

import tempfile
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from functools import partial
from pathlib import Path

from repromatrix.errors import InstallError, UnavailableError
from repromatrix.problems import BuildFailed
from repromatrix.resolve import lock_notes, uv_output
from repromatrix.resolve.addresses import without_folders
from repromatrix.resolve.build_tools import lock_build_tools
from repromatrix.resolve.compiler import Compiler
from repromatrix.resolve.conda import CondaPackage
from repromatrix.resolve.dated import DatedResolver, final_dates
from repromatrix.resolve.lock import CacheInputs, Dates, Lock, Locked, LockRequest
from repromatrix.resolve.pytest_floors import unmet_floors, with_floors
from repromatrix.resolve.sources import Sources
from repromatrix.settings import missing_source


@dataclass(frozen=True)
class LockAnswer:
    outcome: Lock | InstallError
    inputs: CacheInputs
    build_tools: dict[str, dict[str, str]] = field(default_factory=dict)
    """The tools of the build that ended the resolution, if one did."""


def resolve_lock(request: LockRequest, sources: Sources, project: Path | None) -> LockAnswer:
    """Return a lock or a conflict. Raise where the fault is the index's or this host's."""
    sources = sources.with_extra_indexes(request.extra_indexes)
    with tempfile.TemporaryDirectory(prefix="repromatrix-") as folder:
        compiler = Compiler(request, sources, project, Path(folder).resolve())
        try:
            lock = _resolve(request, sources, project, compiler)
        except InstallError as error:
            names = {*uv_output.absent_packages(error.log), *compiler.absent}
            absent = {name: compiler.fingerprint(name) for name in sorted(names)}
            failure = _explained(error, absent, sources)
            if request.reads_this_machine:
                failure = _without_folders(failure)
            built = dict(filter(None, [uv_output.release_that_broke(error.log)]))
            is_own = isinstance(error.problem, BuildFailed) and not error.problem.version
            own_build = project if is_own and not built else None
            dates = Dates(as_of=request.as_of)
            tools = lock_build_tools(built, own_build, request, dates, sources)
            return LockAnswer(failure, CacheInputs(absent=absent), tools.versions)
    inputs = CacheInputs(absent=dict.fromkeys(compiler.absent, ""), declared=compiler.declared)
    return LockAnswer(lock, inputs)


def _explained(error: InstallError, absent: Mapping[str, str], sources: Sources) -> InstallError:
    """Raise if a closed index may have what a conflict lacks, and name an open one that has it."""
    for name, listed in absent.items():
        for extra_index in sources.index.closed:
            if not (listed and extra_index.is_index):
                need = f"the index lacks what is needed of {name}, which {extra_index} may have"
                raise UnavailableError(missing_source(extra_index.source, need))
        other = sources.index.held_back(name)
        if other:
            key = "indexes" if other.is_index else "find_links"
            advice = f"{other} has other releases of {name}; to use them, write {name}=ADDRESS"
            return InstallError(replace(error.problem, remedy=f"{advice} under `{key}`"), error.log)
        for extra_index in sources.index.silent:
            if not (listed and extra_index.is_index):
                raise UnavailableError(
                    f"the index lacks what is needed of {name}, and {extra_index} does not answer"
                )
    return error


def _without_folders(error: InstallError) -> InstallError:
    problem = replace(error.problem, cause=without_folders(error.problem.cause))
    if isinstance(problem, BuildFailed):
        problem = replace(problem, message=without_folders(problem.message))
    return InstallError(problem, without_folders(error.log))


def _resolve(
    request: LockRequest, sources: Sources, project: Path | None, compiler: Compiler
) -> Lock:
    packages, dates, for_pytest = _from_the_indexes(request, sources, compiler)
    locked = {(x.name, x.version) for x in packages.values()}
    yanked = {x.name: x for x in compiler.yanked if (x.name, x.version) in locked}
    notes = [
        *lock_notes.moves(packages, dates, request, for_pytest),
        *lock_notes.old_pytest(packages, request, compiler.declared),
        *(lock_notes.yanked(x) for x in yanked.values() if request.takes_yanked),
        *lock_notes.origins(packages, dates, request, compiler.served),
        *(f"{x} did not answer, so it is not used" for x in sources.index.silent),
        *compiler.candidates.notes(packages),
        *lock_notes.missing_dates(packages, dates, request, compiler.partly_dated),
        *lock_notes.passed_over(compiler.absent, compiler.unreadable),
    ]
    conda, dates, conda_notes = _from_conda(request, sources, dates)
    built = {x.name: x.version for _, x in sorted(packages.items()) if x.from_source and not x.url}
    tools = lock_build_tools(built, project, request, dates, sources)
    tool_notes = (f"the build tool {lock_notes.yanked(x)}" for x in tools.yanked)
    return Lock(
        python=request.target.python,
        packages=tuple(packages[name] for name in sorted(packages)),
        dates=dates,
        resolved=datetime.now(UTC).replace(microsecond=0),
        links={page.package: page.url for page in request.pages if page.package in packages},
        conda=conda,
        notes=(*notes, *conda_notes, *tool_notes),
        yanked=tuple(sorted(yanked)),
        wheels_only=request.wheels_only,
        build_tools=tools.versions,
        build_constraints=request.build_constraints,
        only_dated_tools=request.only_dated_tools,
    )


def _from_the_indexes(
    request: LockRequest, sources: Sources, compiler: Compiler
) -> tuple[dict[str, Locked], Dates, set[str]]:
    """Return the packages by name, their dates, and those that moved so that pytest works."""
    dates = request.dates
    packages: dict[str, Locked] = {}
    for_pytest: set[str] = set()
    for listed, alone in ((compiler.requirements, False), (request.no_deps, True)):
        if not listed:
            continue
        once = partial(compiler.compile, listed, alone=alone)
        resolver = DatedResolver(once, compiler.builds, sources, request, dates)
        found, dates = resolver.resolve(), resolver.dates
        before = {package.name: package.version for package in found}
        floors = {} if alone else unmet_floors(request, compiler.declared, before)
        if floors and (raised := with_floors(floors, found, resolver, compiler.compile_with)):
            found, dates = raised
            for_pytest = {x.name for x in found if x.version != before.get(x.name)}
        packages |= {package.name: package for package in found}
    return packages, final_dates(dates, request, packages.values()), for_pytest


def _from_conda(
    request: LockRequest, sources: Sources, dates: Dates
) -> tuple[tuple[CondaPackage, ...], Dates, list[str]]:
    """Return conda-forge's part of a lock, the dates with any that it moves, and notes on it."""
    if not request.conda:
        return (), dates, []
    conda, notes = sources.conda.solve_pins(request.conda, request.target.python, request.as_of)
    last = max((datetime.fromisoformat(x.uploaded) for x in conda if x.uploaded), default=None)
    if not (last and dates.as_of and last > dates.as_of):
        return conda, dates, notes
    moves = []
    for pin in request.conda:
        dates = dates.moving(pin.name, last)
        moves.append(
            f"the date moved to {last:%Y-%m-%d} for {pin.name} and its libraries, "
            "since conda-forge has nothing earlier that suits this cell"
        )
    return conda, dates, [*moves, *notes]
