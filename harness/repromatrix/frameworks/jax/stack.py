"""What a jax needs beside it in a cell: its jaxlib, its GPU build and its undeclared bounds."""

from dataclasses import dataclass, field

from packaging.version import Version

from repromatrix.errors import HostError
from repromatrix.frameworks.jax import facts as table
from repromatrix.frameworks.jax.cuda_builds import CudaRecipe, why_unsupported
from repromatrix.frameworks.jax.jaxlib import JaxlibFinder, archive_page
from repromatrix.resolve.environment import Wanted, name_of
from repromatrix.resolve.sources import Toolbox
from repromatrix.resolve.target import Target
from repromatrix.runner.job import Blocked, State
from repromatrix.settings import Source, missing_source
from repromatrix.study.versions import selects


@dataclass
class JaxSources:
    """Where the jaxlib comes from, if not from the index."""

    find_links: str | None = None
    conda_jaxlib: str | None = None
    missing: str | None = None
    companions: list[str] = field(default_factory=list)


def add_jax_stack(
    wanted: Wanted,
    jax: Version,
    recipe: CudaRecipe | None,
    target: Target,
    finder: JaxlibFinder,
    tools: Toolbox,
) -> JaxSources:
    users_say = wanted.bounded
    # On the CPU, jax has no say in the NVIDIA wheels that torch may bring.
    bounds = (text for text in table.bounds(jax) if recipe or not text.startswith("nvidia-"))
    wanted.constraints += [text for text in bounds if name_of(text) not in users_say]
    users_jaxlib = wanted.pins.get("jaxlib")
    if "jaxlib" in users_say and not users_jaxlib and not recipe:
        wanted.constraints.append(f"jaxlib<={jax}")
        return JaxSources(companions=["jaxlib"])
    jaxlib = Version(users_jaxlib.public) if users_jaxlib else finder.pinned(jax)
    check_jaxlib_exists(jax, jaxlib, target, tools)
    others = [text for text in wanted.requirements if name_of(text) != "jaxlib"]
    after_jax = 1 + max((n for n, text in enumerate(others) if name_of(text) == "jax"), default=-1)
    if recipe:
        added, sources = _for_gpu(wanted, jax, jaxlib, recipe, target, tools)
    else:
        oldest = jaxlib if users_jaxlib else min(jaxlib, table.minimum_jaxlib(jax))
        added, sources = _for_cpu(wanted, jaxlib, oldest, target, finder, tools)
    wanted.requirements = [*others[:after_jax], *added, *others[after_jax:]]
    return sources


def check_jaxlib_exists(jax: Version, jaxlib: Version, target: Target, tools: Toolbox) -> None:
    release = tools.index.releases("jaxlib").get(jaxlib)
    if release and any(target.takes(file, on_any_platform=True) for file in release.files):
        return
    if jax <= table.newest() and Version(target.minor) > table.newest_python(jax):
        raise Blocked(State.IMPOSSIBLE, f"jax {jax} needs Python ≤ {table.newest_python(jax)}")
    if jax > table.newest() and release:
        raise Blocked(State.IMPOSSIBLE, f"jaxlib {jaxlib} has no build for Python {target.minor}")


def _for_cpu(
    wanted: Wanted,
    jaxlib: Version,
    oldest: Version,
    target: Target,
    finder: JaxlibFinder,
    tools: Toolbox,
) -> tuple[list[str], JaxSources]:
    found = finder.find(jaxlib, oldest, target)
    if found.version != jaxlib:
        wanted.notes.append(
            f"no reachable source has jaxlib {jaxlib}, so this uses {found.version}, "
            "the newest reachable one that this jax accepts"
        )
    if found.source is Source.INDEX:
        return [f"jaxlib=={found.version}"], JaxSources()
    wanted.notes.append(f"jaxlib {found.version} comes from {found.source}")
    if found.source is Source.CONDA_FORGE:
        return [], JaxSources(conda_jaxlib=str(found.version))
    # A plain == would also take a +cuda build, and prefer it.
    page = archive_page(tools.settings, cuda=False)
    return [f"jaxlib==={found.version}"], JaxSources(find_links=page)


def _for_gpu(
    wanted: Wanted,
    jax: Version,
    jaxlib: Version,
    recipe: CudaRecipe,
    target: Target,
    tools: Toolbox,
) -> tuple[list[str], JaxSources]:
    plugin = f"jax-cuda{recipe.major}-plugin"
    if recipe.build is None and not tools.index.release(plugin, jaxlib):
        raise Blocked(State.IMPOSSIBLE, why_unsupported(jax, recipe.major))
    pin = recipe.jaxlib_pin(jaxlib)
    users_say = wanted.bounded
    if recipe.build:
        # Several releases' extras name the wrong jaxlib, or one that does not exist.
        wanted.overrides = [text for text in wanted.overrides if name_of(text) != "jaxlib"] + [pin]
    needs = recipe.requirements(jax, jaxlib)
    added = [pin, *(text for text in needs if name_of(text) == "jax" or plugin not in users_say)]
    companions = []
    if recipe.toolkit:
        if not any(
            selects(f"{recipe.cuda}.*", str(v)) for v in tools.index.releases("cuda-toolkit")
        ):
            raise Blocked(State.IMPOSSIBLE, f"NVIDIA released no wheels of CUDA {recipe.cuda}")
        added.append(recipe.toolkit)
        companions.append("cuda-toolkit")
    if not recipe.in_archive:
        return added, JaxSources(companions=[*companions, plugin, f"jax-cuda{recipe.major}-pjrt"])
    page = archive_page(tools.settings, cuda=True)
    missing = _why_not_in_archive(Version(pin.partition("==")[2]), page, target, tools)
    return added, JaxSources(find_links=page, missing=missing, companions=companions)


def _why_not_in_archive(build: Version, page: str, target: Target, tools: Toolbox) -> str | None:
    need = f"only jax's archive has jaxlib {build}"
    if not tools.settings.allows(Source.JAX_ARCHIVE):
        return missing_source(Source.JAX_ARCHIVE, need)
    try:
        release = tools.index.archived_jaxlibs(page).get(build)
    except HostError:
        return f"{need}, and it did not answer; check the network, or the setting jax_archive"
    if not release or not any(map(target.takes, release.files)):
        return (
            f"jax's archive lists no jaxlib {build} for Python {target.minor}; try another Python"
        )
    return None
