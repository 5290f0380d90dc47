"""Find known-bad combinations with jax in a package list, without installing anything."""

import re
from collections.abc import Iterator, Mapping

from packaging.requirements import Requirement
from packaging.version import Version

from repromatrix.diagnosis.check import Check
from repromatrix.frameworks.jax import facts

_DEPENDS_ON_JAXLIB = Version("0.4.30")


def check_packages(pins: Mapping[str, Version], local_tags: Mapping[str, str]) -> list[Check]:
    jax = pins["jax"]
    return [
        *_jaxlib(jax, pins),
        *_gpu_build(jax, pins, local_tags.get("jaxlib")),
        *_bounds(jax, pins),
    ]


def _problem(finding: str, fix: str) -> Check:
    return Check("packages", "problem", finding, fix)


def _jaxlib(jax: Version, pins: Mapping[str, Version]) -> Iterator[Check]:
    jaxlib, pinned = pins.get("jaxlib"), facts.pinned_jaxlib(jax)
    fix = (
        f"install jaxlib=={pinned}"
        if jax <= facts.newest()
        else f"reinstall jax=={jax} with its dependencies"
    )
    if jaxlib is None and jax < _DEPENDS_ON_JAXLIB:
        yield _problem(f"jax {jax} needs a jaxlib, and does not bring one", fix)
    elif jaxlib and jaxlib > jax:
        yield _problem(f"jaxlib {jaxlib} is newer than jax {jax}, which refuses it", fix)
    elif jaxlib and facts.oldest() <= jax <= facts.newest() and jaxlib < facts.minimum_jaxlib(jax):
        yield _problem(f"jax {jax} needs jaxlib ≥ {facts.minimum_jaxlib(jax)}, not {jaxlib}", fix)
    elif jaxlib and jax > facts.newest() and jaxlib.release[:2] != jax.release[:2]:
        yield _problem(f"jaxlib {jaxlib} is from an older series than jax {jax}", fix)
    for name in (name for name in pins if name != "jaxlib" and facts.is_companion(name)):
        if jaxlib and pins[name] != jaxlib:
            yield _problem(
                f"{name} {pins[name]} differs from jaxlib {jaxlib}", f"install {name}=={jaxlib}"
            )


def _gpu_build(jax: Version, pins: Mapping[str, Version], tag: str | None) -> Iterator[Check]:
    plugins = (re.fullmatch(r"jax-cuda(\d+)-plugin", name) for name in pins)
    majors = {int(found[1]) for found in plugins if found}
    builds = [
        build
        for build in facts.builds(pins.get("jaxlib", jax))
        if (build.tag == tag if tag else build.cuda.major in majors)
    ]
    for build in builds[:1]:
        wheel = f"nvidia-cudnn-cu{build.cuda.major}"
        cudnn = pins.get(wheel)
        if cudnn and (cudnn.major != build.cudnn.major or cudnn < build.cudnn):
            fix = f"install '{wheel}>={build.cudnn},<{build.cudnn.major + 1}'"
            yield _problem(
                f"this jaxlib needs cuDNN {build.cudnn} to {build.cudnn.major}.x, not {cudnn}",
                fix,
            )


def _bounds(jax: Version, pins: Mapping[str, Version]) -> Iterator[Check]:
    for bound in map(Requirement, facts.bounds(jax)):
        version = pins.get(bound.name)
        if version and "cudnn" not in bound.name and not bound.specifier.contains(version, True):
            yield _problem(
                f"jax {jax} does not work with {bound.name} {version}", f"install '{bound}'"
            )
