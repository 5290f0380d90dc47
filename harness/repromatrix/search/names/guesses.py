"""Guess the distribution of a module, but never on the strength of its name alone."""

from collections.abc import Iterator
from contextlib import suppress
from datetime import date

from packaging.version import Version

from repromatrix.diagnosis.distributions import spellings
from repromatrix.resolve.sources import Sources
from repromatrix.resolve.target import Target
from repromatrix.search.names.wheel_source import Unclear, has_module, unpacked


def guess(
    module: str, day: date, target: Target, sources: Sources
) -> Iterator[tuple[str, Version]]:
    """Yield each likely name whose last release by that day has a wheel with the module in it."""
    for name in spellings(module):
        of_the_time = [
            release
            for release in sources.index.releases(name).values()
            if release.ordinary
            and any(
                x.uploaded and x.uploaded.date() <= day and target.takes(x) for x in release.files
            )
        ]
        for release in of_the_time[-1:]:
            is_there = False
            with suppress(Unclear), unpacked(name, release, sources) as root:
                is_there = has_module(root, module.partition(".")[0])
            if is_there:
                yield name, release.version
