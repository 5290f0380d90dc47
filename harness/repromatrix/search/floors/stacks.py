"""Keep a framework and its companions in step, in releases that this host can get."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import replace
from functools import cache

from packaging.requirements import Requirement
from packaging.version import Version

from repromatrix.frameworks import FRAMEWORKS, framework_of, frameworks_among
from repromatrix.frameworks.protocol import Framework
from repromatrix.results import Outcome
from repromatrix.runner.plan import Runnable
from repromatrix.search.core.space import SearchSpace
from repromatrix.search.floors.declared import Dependency
from repromatrix.study.axes import as_version


class Stacks:
    """The frameworks of an environment that cannot run without a companion, as jax cannot."""

    def __init__(self, space: SearchSpace, installed: Iterable[str] = ()) -> None:
        self.frameworks = [x for x in frameworks_among(installed) if x.runtime]
        self._plan = cache(
            lambda name, version, python: space.on_python(
                space.jobs[0].at(space.cells[0] | {name: str(version)}), python
            )
        )

    def leader_of(self, package: str) -> Framework | None:
        """Return the one of these frameworks that a package is a companion of."""
        framework = framework_of(package)
        return framework if framework in self.frameworks and package not in FRAMEWORKS else None

    def why_unavailable(self, name: str, version: Version, pythons: Sequence[str]) -> str | None:
        """Say what this host lacks for a framework's release, if it runs on none of the Pythons."""
        if FRAMEWORKS.get(name) not in self.frameworks:
            return None
        reasons = []
        for python in pythons:
            plan = self._plan(name, version, python)
            if isinstance(plan, Runnable):
                return None
            if plan.outcome is Outcome.NOT_RUN:
                reasons.append(plan.reason)
        return next(iter(reasons), None)

    def as_bound_on_leader(self, line: Dependency) -> Dependency:
        """Move a runtime's floor to its framework, which then brings the runtime that suits it.

        The resolver alone would seek the runtime on the index, which may have deleted it.
        """
        leader, parsed = self.leader_of(line.name), Requirement(line.requirement)
        if not leader or line.name != leader.runtime or parsed.url or line.with_floor(None).allowed:
            return line
        parsed.name, parsed.extras = leader.name, set()
        return replace(line, requirement=str(parsed))

    def is_mispaired(self, packages: Mapping[str, str], pinned: Collection[str]) -> bool:
        """Tell whether an installed framework refuses the runtime that is installed with it."""
        for framework in self.frameworks:
            runtime, table = framework.runtime, framework.table
            assert runtime and table
            release = as_version(packages.get(framework.name, ""))
            version = as_version(packages.get(runtime, "").partition("+")[0])
            # A release after the table's declares its range, which only a pin overrides.
            if not (release and version) or (release > table.newest() and runtime not in pinned):
                continue
            if not framework.accepts(release, runtime, version):
                return True
        return False
