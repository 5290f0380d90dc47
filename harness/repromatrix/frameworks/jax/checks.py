"""Known-bad mixes in a package list, found without installing anything."""

import re
from collections.abc import Iterator

from packaging.requirements import Requirement
from packaging.version import Version

from repromatrix.diagnosis.check import Check
from repromatrix.frameworks.jax import facts as table
from repromatrix.package_lists import PackageList

_DEPENDS_ON_JAXLIB = Version("0.4.30")


def check_mixes(listed: PackageList) -> list[Check]:
    pins = {name: Version(version) for name, version in listed.pins.items()}
    problems = list(_cuda_majors(listed))
    if jax := pins.get("jax"):
        problems += [*_jaxlib(jax, pins), *_gpu_build(jax, pins, listed), *_bounds(jax, pins)]
    if problems:
        return problems
    if not jax:
        return [
            Check("packages", "note", "no exact jax is listed", "give the output of `pip freeze`")
        ]
    return [Check("packages", "ok", f"no known-bad mix among {len(pins)} pinned packages")]


def _problem(finding: str, fix: str) -> Check:
    return Check("packages", "problem", finding, fix)


def _cuda_majors(listed: PackageList) -> Iterator[Check]:
    examples = {major: name for name, major in sorted(listed.cuda_by_package.items(), reverse=True)}
    if len(examples) > 1:
        sides = " beside ".join(
            f"CUDA {major} ({name})" for major, name in sorted(examples.items())
        )
        yield _problem(sides, "their files overwrite each other; reinstall with one major version")


def _jaxlib(jax: Version, pins: dict[str, Version]) -> Iterator[Check]:
    jaxlib, pinned = pins.get("jaxlib"), table.pinned_jaxlib(jax)
    fix = (
        f"install jaxlib=={pinned}"
        if jax <= table.newest()
        else f"reinstall jax=={jax} with its dependencies"
    )
    if jaxlib is None and jax < _DEPENDS_ON_JAXLIB:
        yield _problem(f"jax {jax} needs a jaxlib, and does not bring one", fix)
    elif jaxlib and jaxlib > jax:
        yield _problem(f"jaxlib {jaxlib} is newer than jax {jax}, which refuses it", fix)
    elif jaxlib and table.oldest() <= jax <= table.newest() and jaxlib < table.minimum_jaxlib(jax):
        yield _problem(f"jax {jax} needs jaxlib ≥ {table.minimum_jaxlib(jax)}, not {jaxlib}", fix)
    elif jaxlib and jax > table.newest() and jaxlib.release[:2] != jax.release[:2]:
        yield _problem(f"jaxlib {jaxlib} is from an older series than jax {jax}", fix)
    for name in (name for name in pins if name != "jaxlib" and table.is_companion(name)):
        if jaxlib and pins[name] != jaxlib:
            yield _problem(
                f"{name} {pins[name]} differs from jaxlib {jaxlib}", f"install {name}=={jaxlib}"
            )


def _gpu_build(jax: Version, pins: dict[str, Version], listed: PackageList) -> Iterator[Check]:
    tag = listed.local_tags.get("jaxlib")
    plugins = (re.fullmatch(r"jax-cuda(\d+)-plugin", name) for name in pins)
    majors = {int(found[1]) for found in plugins if found}
    builds = [
        build
        for build in table.builds(pins.get("jaxlib", jax))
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


def _bounds(jax: Version, pins: dict[str, Version]) -> Iterator[Check]:
    for bound in map(Requirement, table.bounds(jax)):
        version = pins.get(bound.name)
        if version and "cudnn" not in bound.name and not bound.specifier.contains(version, True):
            yield _problem(
                f"jax {jax} does not work with {bound.name} {version}", f"install '{bound}'"
            )
