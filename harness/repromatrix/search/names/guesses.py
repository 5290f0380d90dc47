"""Guess the distribution of a module, but never on the strength of its name alone."""

import tempfile
from collections.abc import Iterator
from datetime import date
from pathlib import Path

from packaging.version import Version

from repromatrix.diagnosis.distributions import spellings
from repromatrix.errors import InstallError
from repromatrix.resolve.sources import Sources
from repromatrix.resolve.target import Target


def guess(
    module: str, day: date, target: Target, sources: Sources
) -> Iterator[tuple[str, Version]]:
    """Yield each likely name whose last release by that day has a wheel with the module in it."""
    for name in spellings(module):
        of_the_time = [
            release.version
            for release in sources.index.releases(name).values()
            if release.ordinary
            and any(
                x.uploaded and x.uploaded.date() <= day and target.takes(x) for x in release.files
            )
        ]
        if of_the_time and _wheel_holds(module, f"{name}=={of_the_time[-1]}", target, sources):
            yield name, of_the_time[-1]


def _wheel_holds(module: str, pin: str, target: Target, sources: Sources) -> bool:
    """Unpack a wheel, which runs none of its code, and look for the module."""
    with tempfile.TemporaryDirectory(prefix="repromatrix-") as folder:
        try:
            sources.uv.run(
                *("pip", "install", "--no-deps", "--only-binary=:all:", f"--target={folder}", pin),
                f"--python={sources.pythons.get(target.python).path}",
            )
        except InstallError:
            return False
        top_level = module.partition(".")[0]
        return any(
            path.name.partition(".")[0] == top_level and path.suffix in ("", ".py", ".so")
            for path in Path(folder).iterdir()
        )
