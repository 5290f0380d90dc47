"""Divide an environment's packages into the steps of an image, so that images share the most."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass

from repromatrix.frameworks import FRAMEWORKS, leader_of
from repromatrix.resolve.lock import Lock, Locked, LockRequest, hash_flags, only_binary

_NUMERICS = ("numpy", "scipy", "ml-dtypes", "opt-einsum")


@dataclass(frozen=True)
class Layer:
    title: str
    files: Mapping[str, str]
    tries: list[list[str]]
    """Arguments of `uv pip install`, each a fallback for the one before."""
    has_local: bool = False
    """Whether it installs from the folder of packages that come from this machine."""
    built: tuple[str, ...] = ()
    """The packages whose tools are locked, to be noted in the image if a fallback builds them."""


def locked_layers(lock: Lock, *, private: bool) -> tuple[list[Layer], list[Layer]]:
    """Return the layers that a cell's repros have in common, and then the repro's own."""

    def layer(title: str, file: str, packages: Iterable[Locked]) -> list[Layer]:
        chosen = list(packages)
        base = ["--no-deps", *hash_flags(chosen), "-r", file]
        tries = [[*base, *flags] for flags in lock.install_flags(chosen)]
        files = {file: lock.requirements(chosen, private=private)}
        built = [each.name for each in chosen if each.from_source]
        files |= lock.build_files(built) if built else {}
        noted = tuple(name for name in built if name in lock.build_tools)
        has_local = any(each.is_local for each in chosen)
        return [Layer(title, files, tries, has_local, noted)] if chosen else []

    # These go last, since they need git or are often edited.
    direct = [each for each in lock.packages if each.is_git or each.is_local]
    indexed = [each for each in lock.packages if each not in direct]
    cuda = [each for each in indexed if each.name.startswith("nvidia-")]
    numerics = [each for each in indexed if each.name in _NUMERICS and not each.from_source]
    shared, placed = layer("NVIDIA's libraries", "nvidia.txt", cuda), [*cuda, *numerics]
    for name in FRAMEWORKS:
        own = [each for each in indexed if leader_of(each.name) == name]
        shared += layer(name, f"{name}.txt", own)
        placed += own
    shared += layer("The numerical stack", "numerics.txt", numerics)
    rest = (each for each in indexed if each not in placed)
    return shared, [
        *layer("The repro's own packages", "packages.txt", rest),
        *layer("Packages from git and from the author's machine", "direct.txt", direct),
    ]


def unlocked_layers(request: LockRequest) -> list[Layer]:
    """Return the layers of an image that resolves its packages when it is built."""

    def text(lines: Iterable[str]) -> str:
        return "".join(f"{line}\n" for line in lines)

    dates = [*request.dates.uv_flags(), *only_binary(request.wheels_only)]
    links = [f"--find-links {url}" for url in request.find_links]
    files = {"requirements.in": text([*links, *request.requirements])}
    flags = ["-r", "requirements.in"]
    lists = {
        "constraints": request.constraints,
        "overrides": request.overrides,
        "excludes": request.excludes,
        "build-constraints": request.build_constraints,
    }
    for kind, lines in lists.items():
        if lines:
            files[f"{kind}.in"] = text(lines)
            flags.append(f"--{kind}={kind}.in")
    layers = [Layer("Resolved at build time", files, [[*flags, *dates]])]
    if request.no_deps:
        alone = {"no-deps.in": text(request.no_deps)}
        tries = [["--no-deps", "-r", "no-deps.in", *dates]]
        layers.append(Layer("Without their dependencies", alone, tries))
    return layers
