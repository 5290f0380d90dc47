"""The part of a lock that conda-forge supplies: an old jaxlib, its libraries and its Python."""

from datetime import datetime, timedelta

from repromatrix.errors import InstallError
from repromatrix.resolve.conda import Conda, CondaPackage
from repromatrix.runner.job import LockRequest


def solve_jaxlib(request: LockRequest, conda: Conda) -> tuple[tuple[CondaPackage, ...], list[str]]:
    build = f"cpu_py{request.target.minor.replace('.', '')}h"
    specs = [f"python {request.target.python}.*", f"jaxlib =={request.conda_jaxlib} {build}*"]
    if request.as_of is None:
        return _native_part(conda.solve(specs, None)), []
    uploads = [
        datetime.fromisoformat(each.uploaded) + timedelta(seconds=1)
        for each in conda.builds("jaxlib")
        if each.uploaded and each.version == request.conda_jaxlib and each.build.startswith(build)
    ]
    # Like any companion, the jaxlib itself is exempt from the date.
    as_of = max(request.as_of, min(uploads, default=request.as_of))
    try:
        return _native_part(conda.solve(specs, as_of)), []
    except InstallError:
        note = f"jaxlib's libraries are today's, since conda-forge lacks those of {as_of:%Y-%m-%d}"
        return _native_part(conda.solve(specs, None)), [note]


def _native_part(solved: tuple[CondaPackage, ...]) -> tuple[CondaPackage, ...]:
    """Leave numpy, scipy and every other Python package to the index."""
    by_name = {package.name: package for package in solved}
    kept: dict[str, CondaPackage] = {}
    pending = ["jaxlib", "python"]
    while pending:
        package = by_name.get(pending.pop())
        if package is None or package.name in kept:
            continue
        if package.name in ("jaxlib", "python_abi") or "python" not in package.dependency_names:
            kept[package.name] = package
            pending += package.dependency_names
    return tuple(package for package in solved if package.name in kept)
