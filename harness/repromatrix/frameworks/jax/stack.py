"""Add what a jax needs beside it in a cell: its jaxlib, its GPU build and its undeclared bounds."""

import re
from collections.abc import Iterator
from dataclasses import replace

from packaging.specifiers import SpecifierSet
from packaging.version import Version

from repromatrix.errors import HostError, ImpossibleError, UnavailableError
from repromatrix.frameworks.jax import facts
from repromatrix.frameworks.jax.cuda_builds import (
    PLUGIN_LISTS_WHEELS,
    CudaRecipe,
    choose_recipe,
    why_unsupported,
)
from repromatrix.frameworks.jax.jaxlibs import JaxlibFinder, archive_page
from repromatrix.frameworks.protocol import Stack, StackRequest
from repromatrix.problems import Obstacle, Problem
from repromatrix.resolve.environment import Requirements, name_of, parse
from repromatrix.resolve.index import LinksPage
from repromatrix.resolve.sources import Sources
from repromatrix.resolve.target import Target
from repromatrix.settings import Source, missing_source


class JaxStackPlanner:
    def __init__(self, sources: Sources, *, can_use_conda: bool) -> None:
        self._index = sources.index
        self._settings = sources.settings
        self._finder = JaxlibFinder(sources, conda=can_use_conda)

    def __call__(self, request: StackRequest) -> Stack:
        jax, typed = request.version, request.requirements
        has_archive = self._settings.allows(Source.JAX_ARCHIVE)
        recipe = choose_recipe(jax, request.cuda, archive=has_archive) if request.cuda else None
        if "jaxlib" in request.excludes:
            return Stack(typed, recipe)
        stack = self._complete(request, recipe)
        wanted = stack.requirements
        overrides = (*wanted.overrides, *self._forced(request, wanted))
        departures = (*wanted.departures, *_other_builds(typed, wanted))
        wanted = replace(wanted, overrides=overrides, departures=departures)
        return replace(stack, requirements=wanted)

    def _forced(self, request: StackRequest, wanted: Requirements) -> list[str]:
        """Return the overrides that install companions which jax or the project would refuse.

        pip lets such a pair exist, so it must lock, and then fail as it does for its owner.
        """
        jax, typed = request.version, request.requirements
        pinned = {name: Version(x.public) for name, x in typed.pins.items()}
        names = sorted({*filter(facts.is_companion, pinned), *typed.freed})
        if not names:
            return []
        paired = self._finder.pinned(jax)
        extras = {
            x for text in wanted.requires if name_of(text) == "jax" for x in parse(text).extras
        }
        forced = []
        for name in (name for name in names if name not in map(name_of, wanted.overrides)):
            version = pinned.get(name, paired)
            # jax accepts a range of jaxlibs, but each of its extras names one.
            in_range = name == "jaxlib" and facts.minimum_jaxlib(jax) <= version <= jax
            if name not in typed.freed and (version == paired or (in_range and not extras)):
                continue
            listed = [text for text in wanted.requires if name_of(text) == name]
            # An override replaces a requirement's extras too.
            own = {extra for text in listed for extra in parse(text).extras}
            has_wheels = any(re.fullmatch(r"cuda\d*([_-]pip)?", extra) for extra in extras)
            if has_wheels and name.endswith("-plugin") and version >= PLUGIN_LISTS_WHEELS:
                own.add("with-cuda")
            chosen = next((parse(x).specifier for x in listed if parse(x).specifier), None)
            with_extras = f"{name}[{','.join(sorted(own))}]" if own else name
            forced.append(f"{with_extras}{chosen or f'=={version}'}")
        return forced

    def _complete(self, request: StackRequest, recipe: CudaRecipe | None) -> Stack:
        jax, typed, target = request.version, request.requirements, request.target
        bounded, users_jaxlib = typed.bounded, typed.pins.get("jaxlib")
        bounds = [
            text
            for text in (*facts.TABLE.bounds(jax), *(recipe.floors if recipe else ()))
            # On the CPU, jax has no say in the NVIDIA wheels that torch may bring.
            if name_of(text) not in bounded and (recipe or not text.startswith("nvidia-"))
        ]
        wanted = replace(typed, constraints=(*typed.constraints, *bounds))
        if "jaxlib" in bounded and not users_jaxlib and not recipe:
            capped = replace(wanted, constraints=(*wanted.constraints, f"jaxlib<={jax}"))
            return Stack(capped, exempt=("jaxlib",))
        jaxlib = Version(users_jaxlib.public) if users_jaxlib else self._finder.pinned(jax)
        self._check_jaxlib_exists(jax, jaxlib, target)
        if recipe:
            return self._for_gpu(wanted, jaxlib, recipe, target)
        oldest = jaxlib if users_jaxlib else min(jaxlib, facts.minimum_jaxlib(jax))
        return self._for_cpu(wanted, jaxlib, oldest, target)

    def _check_jaxlib_exists(self, jax: Version, jaxlib: Version, target: Target) -> None:
        release = self._index.releases("jaxlib").get(jaxlib)
        if release and any(target.takes(file, on_any_platform=True) for file in release.files):
            return
        if jax <= facts.newest() and Version(target.minor) > facts.newest_python(jax):
            raise ImpossibleError(f"jax {jax} needs Python ≤ {facts.newest_python(jax)}")
        if jax > facts.newest() and release:
            raise ImpossibleError(f"jaxlib {jaxlib} has no build for Python {target.minor}")

    def _for_cpu(
        self, wanted: Requirements, jaxlib: Version, oldest: Version, target: Target
    ) -> Stack:
        found, origin = self._finder.find(jaxlib, oldest, target)
        if found != jaxlib:
            substitute = (
                f"no reachable source has jaxlib {jaxlib}, so this uses {found}, "
                "the newest reachable one that this jax accepts"
            )
            wanted = replace(wanted, departures=(*wanted.departures, substitute))
        if origin.source is Source.INDEX:
            return Stack(_with_jaxlib(wanted, [f"jaxlib=={found}"]))
        wanted = replace(wanted, notes=(*wanted.notes, f"jaxlib {found} comes from {origin.name}"))
        if origin.page:
            # A plain == would also take a +cuda build, and prefer it.
            return Stack(_with_jaxlib(wanted, [f"jaxlib==={found}"]), pages=(origin.page,))
        pin = self._finder.conda_pin(found, target)
        return Stack(_with_jaxlib(wanted, facts.jaxlib_needs(found)), conda=pin)

    def _for_gpu(
        self, wanted: Requirements, jaxlib: Version, recipe: CudaRecipe, target: Target
    ) -> Stack:
        if recipe.build is None and not self._index.release(recipe.plugin, jaxlib):
            # A mirror, or the index on the day of a release, may have jaxlib before the plugin.
            newest = max(self._index.releases(recipe.plugin), default=None)
            if newest and newest < jaxlib and newest.release[:2] == jaxlib.release[:2]:
                raise UnavailableError(
                    f"the index has no {recipe.plugin} {jaxlib} yet", f"try jax {newest}"
                )
            raise ImpossibleError(why_unsupported(recipe.jax, recipe.major))
        pin, has_own_plugin = recipe.jaxlib_pin(jaxlib), recipe.plugin in wanted.bounded
        needs = recipe.requirements(jaxlib)
        added = [pin, *(text for text in needs if name_of(text) == "jax" or not has_own_plugin)]
        if own_plugin := wanted.pins.get(recipe.plugin):
            # NVIDIA's wheels are an extra of the plugin, whichever version of it is pinned.
            added += [
                x for x in recipe.requirements(own_plugin) if x.startswith(f"{recipe.plugin}[")
            ]
        if recipe.build:
            # Several releases' extras name the wrong jaxlib, or one that does not exist.
            others = (text for text in wanted.overrides if name_of(text) != "jaxlib")
            wanted = replace(wanted, overrides=(*others, pin))
        exempt: tuple[str, ...] = ()
        if recipe.toolkit:
            series = SpecifierSet(f"=={recipe.cuda}.*", prereleases=True)
            if not any(version in series for version in self._index.releases("cuda-toolkit")):
                raise ImpossibleError(f"NVIDIA released no wheels of CUDA {recipe.cuda}")
            added.append(recipe.toolkit)
            exempt = ("cuda-toolkit",)
        wanted = _with_jaxlib(wanted, added)
        if not recipe.in_archive:
            return Stack(wanted, recipe, (*exempt, recipe.plugin, f"jax-cuda{recipe.major}-pjrt"))
        page = archive_page(self._settings, cuda=True)
        missing = self._why_not_in_archive(Version(pin.partition("==")[2]), page, target)
        return Stack(wanted, recipe, exempt, (page,), missing=missing)

    def _why_not_in_archive(
        self, build: Version, page: LinksPage, target: Target
    ) -> Problem | None:
        need = f"only jax's archive has jaxlib {build}"
        if not self._settings.allows(Source.JAX_ARCHIVE):
            return missing_source(Source.JAX_ARCHIVE, need)
        try:
            release = self._index.linked_releases(page).get(build)
        except HostError:
            remedy = "check the network, or the setting jax_archive"
            return Obstacle(f"{need}, and it did not answer", remedy)
        if release and any(map(target.takes, release.files)):
            return None
        lack = f"jax's archive lists no jaxlib {build} for Python {target.minor}"
        return Obstacle(lack, "try another Python")


def _other_builds(typed: Requirements, wanted: Requirements) -> Iterator[str]:
    """Say which requirements on jaxlib the cell's own build of it does not meet."""
    chosen = wanted.pins.get("jaxlib")
    for text in (text for text in typed.requires if name_of(text) == "jaxlib"):
        if chosen and not parse(text).specifier.contains(chosen, prereleases=True):
            yield f"this cell's build is jaxlib {chosen}, in place of {text}"
        elif parse(text).url and text not in wanted.requires:
            yield f"this cell's build of jaxlib takes the place of {text}"


def _with_jaxlib(wanted: Requirements, added: list[str]) -> Requirements:
    """Put these requirements right after jax's own, in place of any on jaxlib."""
    others = [text for text in wanted.requires if name_of(text) != "jaxlib"]
    after = 1 + max((n for n, text in enumerate(others) if name_of(text) == "jax"), default=-1)
    return replace(wanted, requires=(*others[:after], *added, *others[after:]))
