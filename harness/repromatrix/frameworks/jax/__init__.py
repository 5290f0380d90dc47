"""jax: its releases, its companions and its devices."""

from collections.abc import Collection
from pathlib import Path

from packaging.version import Version

from repromatrix.frameworks.jax import checks, commits, facts
from repromatrix.frameworks.jax.jaxlibs import archive_page
from repromatrix.frameworks.jax.stack import JaxStackPlanner
from repromatrix.frameworks.protocol import Example, Framework, StackPlanner
from repromatrix.resolve.index import Index, LinksPage
from repromatrix.resolve.sources import Sources

_EXAMPLE = """\
import jax

# jax 0.6.0 removed this alias of jax.tree_util.tree_map.
assert jax.tree_map(lambda leaf: leaf + 1, {"a": 1}) == {"a": 2}"""


class Jax(Framework):
    name = "jax"
    gpu_requirement = "jax[cuda12]"
    guest = Path(__file__).with_name("guest.py")
    recording = Path(__file__).with_name("recording.py")
    carving = Path(__file__).with_name("carving.py")
    preflight = Path(__file__).with_name("preflight.py")
    options = Path(__file__).with_name("options.py")
    startup_error = r"Unable to initialize backend '(cuda|gpu)'|Unknown backend:? '?(cuda|gpu)"
    variable_prefixes = ("JAX_", "XLA_")
    example = Example(_EXAMPLE, ("0.5.0", "0.6.0"), "{type: AttributeError, message: tree_map}")
    runtime = "jaxlib"
    builds_without_compiler = True
    table = facts.TABLE
    check_packages = staticmethod(checks.check_packages)

    def is_companion(self, package: str) -> bool:
        return facts.is_companion(package)

    def accepts(self, release: Version, package: str, version: Version) -> bool:
        if package == self.runtime:
            return facts.minimum_jaxlib(release) <= version <= release
        return version == facts.pinned_jaxlib(release)

    def stand_in_runtime(self, release: Version) -> Version | None:
        rows = facts.TABLE.rows_for("stand_in_jaxlib", release)
        return Version(rows[0]["jaxlib"]) if rows else None

    def is_cuda_extra(self, extra: str) -> bool:
        return "cuda" in extra

    def needs_companions(self, excludes: Collection[str]) -> bool:
        return "jaxlib" not in excludes

    def stack_planner(self, sources: Sources, *, can_use_conda: bool) -> StackPlanner:
        return JaxStackPlanner(sources, can_use_conda=can_use_conda)

    def is_released_elsewhere(self, package: str) -> bool:
        return package == "jaxlib"

    def was_released(self, package: str, version: Version, index: Index) -> bool:
        # The index has deleted old jaxlibs, and never had the local builds.
        return package == "jaxlib" and Version(version.public) in index.releases("jax")

    def links_pages(self, sources: Sources) -> list[LinksPage]:
        return [archive_page(sources.settings, cuda=True)]

    def simulate_devices(self, count: int) -> dict[str, str]:
        return {"XLA_FLAGS": f"--xla_force_host_platform_device_count={count}"}

    runtimes_for_commit = staticmethod(commits.jaxlibs_accepted)
    compiled_changes = staticmethod(commits.xla_changes)
