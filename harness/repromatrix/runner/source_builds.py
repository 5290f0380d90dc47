"""Say, before a package is built from source, that another Python has a wheel of it."""

from collections.abc import Callable, Mapping
from functools import cache

from packaging.version import Version

from repromatrix.resolve.environment import exact_version, name_of
from repromatrix.resolve.lock import Lock, LockRequest
from repromatrix.runner.python_choice import PythonChooser
from repromatrix.text import listed


class SourceBuildWarnings:
    def __init__(self, chooser: PythonChooser, say: Callable[[str], None]) -> None:
        self._chooser = chooser
        self._say_once = cache(say)

    def before_locking(self, request: LockRequest) -> None:
        """Warn of the pins, since reading a source archive's metadata may already build it."""
        asked = (*request.requirements, *request.no_deps)
        pins = {name_of(text): version for text in asked if (version := exact_version(text))}
        self._warn(pins, request.target.minor)

    def before_installing(self, lock: Lock) -> None:
        built = (each for each in lock.packages if each.from_source and not each.url)
        self._warn({each.name: Version(each.version) for each in built}, lock.minor)

    def _warn(self, pins: Mapping[str, Version], python: str) -> None:
        for name, others in self._chooser.wheels_elsewhere(pins, python).items():
            self._say_once(
                f"{name} {pins[name]} has no wheel for Python {python}, so it is built from "
                f"source, which may take long. It has wheels for {listed(others)}: "
                f"try --python {others[0]}"
            )
