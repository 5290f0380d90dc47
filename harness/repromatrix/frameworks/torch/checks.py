"""Find known-bad combinations with torch in a package list, without installing anything."""

from collections.abc import Iterator, Mapping

from packaging.version import Version

from repromatrix.frameworks.fact_table import BadMix
from repromatrix.frameworks.torch import facts


def check_packages(pins: Mapping[str, Version], local_tags: Mapping[str, str]) -> Iterator[BadMix]:
    torch = pins["torch"]
    yield from _releases(torch, pins)
    yield from _builds(torch, pins, local_tags)
    yield from facts.TABLE.broken_bounds(torch, pins)


def _releases(torch: Version, pins: Mapping[str, Version]) -> Iterator[BadMix]:
    for name in (name for name in facts.COMPANIONS if name in pins):
        version, paired = pins[name], facts.paired(name, torch)
        oldest = facts.stable_from(name, version)
        if oldest:
            is_wrong = torch < oldest
        else:
            is_wrong = version != paired if paired else torch > facts.newest()
        if is_wrong and not (torch.is_prerelease or version.is_prerelease):
            fix = f"install {name}=={paired}" if paired else f"install the {name} of that torch"
            yield f"{name} {version} is not built for torch {torch}", fix


def _builds(
    torch: Version, pins: Mapping[str, Version], tags: Mapping[str, str]
) -> Iterator[BadMix]:
    """Compare only the tags that are given, since conda and some listings leave them out."""
    own = tags.get("torch")
    for name in (name for name in facts.COMPANIONS if name in pins):
        if own and tags.get(name, own) != own and facts.cuda_of(tags[name]):
            yield (
                f"{name} is the {tags[name]} build, and torch is the {own} build",
                f"install {name}=={pins[name]}+{own}, from the same index as torch",
            )
    builds = facts.builds(torch)
    cuda = facts.cuda_of(own) if own else builds and builds.on_index
    wheel = f"nvidia-nvjitlink-cu{cuda.major}" if cuda else ""
    if cuda and (linker := pins.get(wheel)) and linker < cuda:
        yield (
            f"torch is built for CUDA {cuda}, and {wheel} {linker} is older",
            f"install '{wheel}>={cuda}'",
        )
