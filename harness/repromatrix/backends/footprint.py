"""Estimate the disk that an environment takes, before anything of it is fetched."""

import re
import shutil
from collections.abc import Collection, Iterable
from dataclasses import dataclass
from pathlib import Path

from repromatrix.diagnosis.check import Check
from repromatrix.quantities import format_size
from repromatrix.resolve.lock import Lock, Locked

MEGABYTE, GIGABYTE = 1 << 20, 1 << 30


@dataclass(frozen=True)
class Part:
    """A wheel, a layer or an image, which environments that have its key share."""

    key: str
    size: int
    """The bytes that it is likely to take."""
    least: int = 0
    """The bytes that it is sure to take. Only these may stop a run."""
    other_names: tuple[str, ...] = ()

    @property
    def names(self) -> tuple[str, ...]:
        """What the cache's item that holds it may call it."""
        return (self.key, *self.other_names)

    def is_among(self, held: Collection[str]) -> bool:
        return any(name in held for name in self.names)


@dataclass(frozen=True)
class Disk:
    """Where a backend's environments land."""

    name: str
    folder: Path | None
    """A folder on that disk, or None if it cannot be measured from here."""
    how_to_move: str

    def check(self, what: str, room: int) -> Check:
        """Return `doctor`'s finding on whether the disk has the room that one cell needs."""
        one_cell = f"one cell may take {format_size(room)}"
        if self.folder is None:
            finding = f"{self.name}, which holds {what}, cannot be measured from here"
            return Check("disk", "note", finding, f"check its free space yourself; {one_cell}")
        folder = next(path for path in (self.folder, *self.folder.parents) if path.exists())
        free = shutil.disk_usage(folder).free
        finding = f"{format_size(free)} free for {what} in {self.name}"
        if free >= room:
            return Check("disk", "ok", finding)
        fix = f"run `repromatrix gc --all`, or {self.how_to_move}; {one_cell}"
        return Check("disk", "problem", finding, fix)


def cache_disk(cache: Path) -> Disk:
    return Disk(str(cache), cache, "set REPROMATRIX_CACHE to a folder on a larger disk")


def distinct(parts: Iterable[Part]) -> list[Part]:
    """Return the largest part that has each key."""
    return list({part.key: part for part in sorted(parts, key=lambda x: x.size)}.values())


def missing_size(parts: Iterable[Part], held: Collection[str]) -> int:
    return sum(part.size for part in distinct(parts) if not part.is_among(held))


def unpacked(package: Locked) -> tuple[int, int]:
    """Return the likely and the least size of a package, once it is installed."""
    is_nvidias, size = package.name.startswith("nvidia-"), package.size
    if not size:  # find-links pages and some mirrors give none
        if "+cu" in package.version:
            return GIGABYTE, 0
        return (200 * MEGABYTE if is_nvidias else MEGABYTE), 0
    # GPU code is compressed already, so it grows less than the rest.
    if is_nvidias:
        return int(1.55 * size), int(1.25 * size)
    ratio = 2.2 if size > 300 * MEGABYTE else 3.6
    return int(ratio * size), 0 if package.from_source else size


def conda_size(lock: Lock) -> int:
    """A lock does not know how large conda-forge's packages are."""
    return 10 * MEGABYTE * len(lock.conda)


def base_image_size(name: str) -> tuple[int, int]:
    """Return the likely and the least size of an unpacked base image, as its tag suggests."""
    if re.search(r":.*-devel-", name):
        # Those of NVIDIA's that have cuDNN take 7.7 to 11.9 GB. Anyone else's may be small.
        return 10 * GIGABYTE, 6 * GIGABYTE if re.search(r"nvidia/cuda:.*cudnn", name) else 0
    return (3 * GIGABYTE if re.search(r":.*-runtime-", name) else 250 * MEGABYTE), 0
