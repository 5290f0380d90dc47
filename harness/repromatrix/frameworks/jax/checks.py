"""Find known-bad combinations with jax in a package list, without installing anything."""

import re
from collections.abc import Iterator, Mapping

from packaging.version import Version

from repromatrix.frameworks.fact_table import BadMix
from repromatrix.frameworks.jax import facts

_DEPENDS_ON_JAXLIB = Version("0.4.30")


def check_packages(pins: Mapping[str, Version], local_tags: Mapping[str, str]) -> Iterator[BadMix]:
    jax = pins["jax"]
    yield from _jaxlib(jax, pins)
    yield from _gpu_build(jax, pins, local_tags.get("jaxlib"))
    yield from facts.TABLE.broken_bounds(jax, {x: pins[x] for x in pins if "cudnn" not in x})


def _jaxlib(jax: Version, pins: Mapping[str, Version]) -> Iterator[BadMix]:
    jaxlib, pinned = pins.get("jaxlib"), facts.pinned_jaxlib(jax)
    fix = (
        f"install jaxlib=={pinned}"
        if jax <= facts.newest()
        else f"reinstall jax=={jax} with its dependencies"
    )
    if jaxlib is None and jax < _DEPENDS_ON_JAXLIB:
        yield f"jax {jax} needs a jaxlib, and does not bring one", fix
    elif jaxlib and jaxlib > jax:
        yield f"jaxlib {jaxlib} is newer than jax {jax}, which refuses it", fix
    elif jaxlib and facts.oldest() <= jax <= facts.newest() and jaxlib < facts.minimum_jaxlib(jax):
        yield f"jax {jax} needs jaxlib ≥ {facts.minimum_jaxlib(jax)}, not {jaxlib}", fix
    elif jaxlib and jax > facts.newest() and jaxlib.release[:2] != jax.release[:2]:
        yield f"jaxlib {jaxlib} is from an older series than jax {jax}", fix
    for name in (name for name in pins if name != "jaxlib" and facts.is_companion(name)):
        if jaxlib and pins[name] != jaxlib:
            yield f"{name} {pins[name]} differs from jaxlib {jaxlib}", f"install {name}=={jaxlib}"


def _gpu_build(jax: Version, pins: Mapping[str, Version], tag: str | None) -> Iterator[BadMix]:
    plugins = (re.fullmatch(r"jax-cuda(\d+)-plugin", name) for name in pins)
    majors = {int(found[1]) for found in plugins if found}
    builds = [
        build
        for build in facts.builds(pins.get("jaxlib", jax))
        if (build.tag == tag if tag else build.cuda.major in majors)
    ]
    if build := next(iter(builds), None):
        wheel = f"nvidia-cudnn-cu{build.cuda.major}"
        cudnn = pins.get(wheel)
        if cudnn and (cudnn.major != build.cudnn.major or cudnn < build.cudnn):
            fix = f"install '{wheel}>={build.cudnn},<{build.cudnn.major + 1}'"
            needs = f"cuDNN {build.cudnn} to {build.cudnn.major}.x"
            yield f"this jaxlib needs {needs}, not {cudnn}", fix
