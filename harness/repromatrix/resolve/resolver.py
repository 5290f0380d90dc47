"""From a request to a lock."""

import shutil
import tempfile
from collections.abc import Sequence
from datetime import UTC, datetime
from functools import partial
from pathlib import Path

from repromatrix.lock.conda_part import solve_jaxlib
from repromatrix.resolve.compiler import Compiler
from repromatrix.resolve.dates import DatedResolver
from repromatrix.resolve.lock import Dates, Lock, Locked
from repromatrix.resolve.sources import Toolbox
from repromatrix.runner.job import LockRequest


def resolve_lock(
    request: LockRequest, tools: Toolbox, project: Path | None = None, extras: Sequence[str] = ()
) -> Lock:
    if project is None:
        return _resolve(request, tools, request.requirements)
    with tempfile.TemporaryDirectory(prefix="repromatrix-") as folder:
        # Reading a project's metadata may build in it.
        copy = Path(shutil.copytree(project, Path(folder, "project"), symlinks=True))
        own = copy.as_uri() + (f"[{','.join(extras)}]" if extras else "")
        return _resolve(request, tools, (*request.requirements, own))


def _resolve(request: LockRequest, tools: Toolbox, requirements: Sequence[str]) -> Lock:
    compiler = Compiler(request, tools)
    dates = Dates(as_of=request.as_of, moved=dict.fromkeys(request.exempt))
    packages: dict[str, Locked] = {}
    for listed, alone in ((requirements, False), (request.no_deps, True)):
        if listed:
            once = partial(compiler.compile, listed, alone=alone)
            found, dates = DatedResolver(once, tools.index, request.target)(dates)
            packages |= {package.name: package for package in found}
    notes = [
        f"the date moved to {day:%Y-%m-%d} for {name} {packages[name].version}, "
        "since nothing earlier suits this cell"
        for name, day in dates.later.items()
        if name in packages
    ]
    conda, conda_notes = solve_jaxlib(request, tools.conda) if request.conda_jaxlib else ((), [])
    return Lock(
        python=request.target.python,
        packages=tuple(packages[name] for name in sorted(packages)),
        dates=dates,
        resolved=datetime.now(UTC).replace(microsecond=0),
        find_links=request.find_links,
        conda=conda,
        notes=(*notes, *conda_notes),
    )
