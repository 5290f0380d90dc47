"""From a request to a lock."""

import shutil
import tempfile
from collections.abc import Sequence
from datetime import UTC, datetime
from functools import partial
from pathlib import Path

from repromatrix.resolve.compiler import Compiler
from repromatrix.resolve.dates import DatedResolver
from repromatrix.resolve.lock import Lock, Locked, LockRequest
from repromatrix.resolve.sources import Sources


def resolve_lock(request: LockRequest, sources: Sources, project: Path | None = None) -> Lock:
    if project is None:
        return _resolve(request, sources, request.requirements)
    with tempfile.TemporaryDirectory(prefix="repromatrix-") as folder:
        # Reading a project's metadata may build in it.
        copy = Path(shutil.copytree(project, Path(folder, "project"), symlinks=True))
        own = copy.as_uri() + (f"[{','.join(request.extras)}]" if request.extras else "")
        return _resolve(request, sources, (*request.requirements, own))


def _resolve(request: LockRequest, sources: Sources, requirements: Sequence[str]) -> Lock:
    compiler = Compiler(request, sources)
    dates = request.dates
    packages: dict[str, Locked] = {}
    for listed, alone in ((requirements, False), (request.no_deps, True)):
        if listed:
            once = partial(compiler.compile, listed, alone=alone)
            found, dates = DatedResolver(once, sources.index, request.target)(dates)
            packages |= {package.name: package for package in found}
    notes = [
        f"the date moved to {day:%Y-%m-%d} for {name} {packages[name].version}, "
        "since nothing earlier suits this cell"
        for name, day in dates.later.items()
        if name in packages
    ]
    conda, conda_notes = (
        sources.conda.solve_pin(request.conda, request.target.python, request.as_of)
        if request.conda
        else ((), [])
    )
    return Lock(
        python=request.target.python,
        packages=tuple(packages[name] for name in sorted(packages)),
        dates=dates,
        resolved=datetime.now(UTC).replace(microsecond=0),
        find_links=request.find_links,
        linked=request.linked,
        conda=conda,
        notes=(*notes, *conda_notes),
    )
