"""Look up `facts.yaml`: what the index cannot tell about torch."""

import re
from dataclasses import dataclass

from packaging.requirements import Requirement
from packaging.specifiers import SpecifierSet
from packaging.version import Version

from repromatrix.frameworks.fact_table import FactTable

COMPANIONS = ("torchvision", "torchaudio")
CPU_TAG = "cpu"
_GPU_LIBRARY = re.compile(
    r"nvidia-(cu[a-z-]+|nccl|nvjitlink|nvshmem|nvtx)(-cu\d+)?|cuda-(toolkit|bindings)|triton"
)


@dataclass(frozen=True)
class Builds:
    """The CUDA versions that one release of torch is built for."""

    on_index: Version | None
    elsewhere: tuple[Version, ...]

    @property
    def all(self) -> list[Version]:
        return sorted(filter(None, {self.on_index, *self.elsewhere}))


TABLE = FactTable(__file__, "torch")
oldest, newest = TABLE.oldest, TABLE.newest


def tag_of(cuda: Version) -> str:
    return f"cu{cuda.major}{cuda.minor}"


def cuda_of(tag: str | None) -> Version | None:
    found = re.fullmatch(r"cu(\d+)(\d)", tag or "")
    return Version(f"{found[1]}.{found[2]}") if found else None


def is_gpu_library(package: str) -> bool:
    """Tell whether a package is one that torch's CUDA builds pin."""
    return bool(_GPU_LIBRARY.fullmatch(package))


def builds(torch: Version) -> Builds | None:
    rows = TABLE.rows_for("builds", torch)
    return Builds(Version(rows[0]["index"]), tuple(map(Version, rows[0]["cuda"]))) if rows else None


def latest_builds() -> tuple[Version, ...]:
    return tuple(map(Version, TABLE["builds"][-1]["cuda"]))


def series_with(major: int) -> str | None:
    """Return the range of the table's releases that have a build for a major version of CUDA."""
    rows = [x for x in TABLE["builds"] if any(Version(y).major == major for y in x["cuda"])]
    if not rows:
        return None
    first, last = (SpecifierSet(row["torch"]) for row in (rows[0], rows[-1]))
    start = min(Version(each.version.removesuffix(".*")) for each in first)
    if rows[-1] is TABLE["builds"][-1]:
        return f"from {start}"
    return f"from {start} to {max(Version(each.version.removesuffix('.*')) for each in last)}"


def oldest_gpu(torch: Version, cuda: Version) -> Version | None:
    rows = [row for row in TABLE.rows_for("capabilities", torch) if cuda >= Version(row["cuda"])]
    return Version(rows[-1]["capability"]) if rows else None


def paired(companion: str, torch: Version) -> Version | None:
    """Return the companion's release that goes with a torch, or None outside the table."""
    torch = Version(torch.public)
    if torch.is_prerelease or not oldest() <= torch <= newest():
        return None
    row = TABLE.rows_for(companion, torch)[0]
    return Version(
        row.get("version") or f"{row['major']}.{torch.minor + row['minor']}.{torch.micro}"
    )


def stable_from(companion: str, version: Version) -> Version | None:
    """Return the oldest torch of a companion's release that is not tied to one."""
    row = TABLE["stable_abi"][companion]
    return Version(row["torch"]) if version >= Version(row["version"]) else None


def is_tagged(package: str, version: Version) -> bool:
    untagged = map(Requirement, TABLE["untagged"])
    return not any(each.name == package and version in each.specifier for each in untagged)
