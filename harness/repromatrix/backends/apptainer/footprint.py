"""The parts of an Apptainer image. It is compressed, and has its own copy of its base."""

from pathlib import Path

from repromatrix.backends.apptainer.bases import base_file
from repromatrix.backends.footprint import Part, base_image_size, conda_size, unpacked
from repromatrix.backends.protocol import BuildSpec
from repromatrix.digest import digest
from repromatrix.settings import is_image_file


def parts_of(spec: BuildSpec, folder: Path, stem: str | None) -> list[Part]:
    """`stem` is that of the image's file, which is known once the base is here."""
    name = spec.base.image
    base = base_file(name, folder)
    size = base.stat().st_size if base.is_file() else base_image_size(name)[0] // 2
    sizes = list(map(unpacked, spec.lock.packages))
    packages = (sum(likely for likely, _ in sizes) + conda_size(spec.lock)) * 2 // 3
    least = sum(least for _, least in sizes) // 2
    image = Part(digest(name, spec.lock.key), size + packages, least, (stem,) if stem else ())
    return [image] if is_image_file(name) else [Part(base.stem, size), image]


def held_in(folder: Path) -> set[str]:
    return {x.stem for x in folder.glob("*") if x.suffix in (".sif", ".squashfs", ".mounted")}
