"""`facts.yaml`, typed, and the questions that it answers alone."""

import re
from dataclasses import dataclass, fields
from functools import cache
from pathlib import Path
from typing import Any, TypeVar

import yaml
from packaging.specifiers import SpecifierSet
from packaging.version import Version

_COMPANION = re.compile(r"jaxlib|jax-cuda\d+-(plugin|pjrt)")
_Row = TypeVar("_Row")


@dataclass(frozen=True)
class Build:
    cuda: Version
    cudnn: Version
    tag: str | None = None
    extra: str | None = None


@dataclass(frozen=True)
class Image:
    tag: str
    cudnn: Version
    driver: Version
    glibc: int = 35

    @property
    def cuda(self) -> Version:
        return Version(".".join(self.tag.split(".")[:2]))

    def suits(self, build: Build) -> bool:
        pairs = ((self.cuda, build.cuda), (self.cudnn, build.cudnn))
        return all(has.major == needs.major and has >= needs for has, needs in pairs)


@dataclass(frozen=True)
class Major:
    cuda: Version
    driver: Version
    capability: Version
    bare_tag: str


@dataclass(frozen=True)
class Generation:
    capability: Version
    cuda: Version
    driver: Version
    jax: str = "0"


@cache
def _facts() -> dict[str, Any]:
    text = Path(__file__).with_name("facts.yaml").read_text("utf-8")
    return dict(yaml.load(text, getattr(yaml, "CSafeLoader", yaml.SafeLoader)))


def _typed(kind: type[_Row], rows: list[dict[str, Any]]) -> tuple[_Row, ...]:
    types = {each.name: each.type for each in fields(kind)}  # type: ignore[arg-type]
    return tuple(
        kind(**{k: Version(x) if types[k] is Version else x for k, x in row.items() if k in types})
        for row in rows
    )


@cache
def _rows_for(section: str, jax: Version) -> list[dict[str, Any]]:
    rows = _facts()[section]
    return [row for row in rows if SpecifierSet(row["jax"]).contains(jax, prereleases=True)]


def oldest() -> Version:
    return Version(_facts()["oldest"])


def newest() -> Version:
    return Version(_facts()["newest"])


def compare_page(old: str, new: str) -> str:
    return str(_facts()["compare_page"]).format(old=old, new=new)


def is_companion(package: str) -> bool:
    """Whether a package is released in step with jax."""
    return bool(_COMPANION.fullmatch(package))


def newest_python(jax: Version) -> Version:
    return Version(_rows_for("newest_python", jax)[0]["python"])


def pinned_jaxlib(jax: Version) -> Version:
    rows = _rows_for("pinned_jaxlib", jax)
    return Version(rows[0]["jaxlib"]) if rows else jax


def minimum_jaxlib(jax: Version) -> Version:
    rows = _rows_for("minimum_jaxlib", jax)
    return Version(rows[-1]["jaxlib"]) if rows else pinned_jaxlib(jax)


def bounds(jax: Version) -> list[str]:
    return [row["requirement"] for row in _rows_for("bounds", jax)]


@cache
def builds(jax: Version) -> tuple[Build, ...]:
    return _typed(Build, _rows_for("builds", jax))


def support(major: int) -> tuple[Version, Version] | None:
    """The first and last jax in the table with a build for a major version of CUDA."""
    rows = [row for row in _facts()["builds"] if Version(row["cuda"]).major == major]
    ends = [Version(each.version) for row in rows for each in SpecifierSet(row["jax"])]
    return (min(ends), max(ends)) if ends else None


@cache
def images() -> tuple[Image, ...]:
    return _typed(Image, _facts()["images"])


@cache
def majors() -> dict[int, Major]:
    return {major.cuda.major: major for major in _typed(Major, _facts()["majors"])}


@cache
def generations() -> tuple[Generation, ...]:
    return _typed(Generation, _facts()["generations"])
