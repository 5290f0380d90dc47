"""What differs from host to host. A variable beats the study's `settings`, which beat defaults."""

import os
import re
import shlex
from collections.abc import Mapping
from dataclasses import dataclass, field, fields
from enum import StrEnum
from pathlib import Path
from typing import Any

from platformdirs import user_cache_path

from repromatrix.errors import InputError, UnavailableError, suggest
from repromatrix.quantities import parse_seconds, parse_size


class Source(StrEnum):
    INDEX = "index"
    CONDA_FORGE = "conda-forge"
    JAX_ARCHIVE = "jax-archive"
    PYTHON_BUILDS = "python-builds"
    REGISTRY = "registry"
    GIT = "git"


@dataclass(frozen=True)
class Settings:
    cache: Path = field(default_factory=lambda: user_cache_path("repromatrix"))
    sources: frozenset[Source] = frozenset(Source)
    disk_budget: int = 50 << 30
    index: str | None = None
    jax_archive: str = "https://storage.googleapis.com/jax-releases"
    ca_bundle: Path | None = None
    base_image: str = "python:{python}-slim"
    cuda_base_image: str = "nvidia/cuda:{tag}"
    uv_image: str = "astral/uv:0.13.15"
    build_network: str | None = None
    gpu_request: str = "auto"
    templates: Path | None = None
    slurm_partition: str | None = None
    slurm_account: str | None = None
    slurm_gpus: str = "gpu"
    slurm_time: float | None = None
    slurm_setup: tuple[str, ...] = ()
    slurm_options: tuple[str, ...] = ()

    def allows(self, source: Source) -> bool:
        return source in self.sources

    def require(self, source: Source, need: str) -> None:
        if not self.allows(source):
            raise UnavailableError(missing_source(source, need))


def missing_source(source: Source, need: str) -> str:
    return f"{need}; add {source} to REPROMATRIX_SOURCES"


NAMES = tuple(setting.name for setting in fields(Settings))
# A study that someone else wrote has no say in where we write or what we may reach.
STUDY_NAMES = tuple(name for name in NAMES if name not in ("cache", "sources", "disk_budget"))

_BORROWED = {
    "index": ("UV_DEFAULT_INDEX", "UV_INDEX_URL", "PIP_INDEX_URL"),
    "ca_bundle": ("SSL_CERT_FILE",),
}
_IMAGE = r"[A-Za-z0-9](?:[\w.:/@-]|\{%s\})*"
_URL = r"https?://[\w.~:/@%+=\[\]-]+"
_FORMS = {
    "index": (_URL, "an http or https URL"),
    "jax_archive": (_URL, "an http or https URL"),
    "base_image": (_IMAGE % "python", "an image name, which may hold {python}"),
    "cuda_base_image": (_IMAGE % "tag", "an image name, which may hold {tag}"),
    "uv_image": (r"[A-Za-z0-9][\w.:/@-]*", "an image name"),
    "build_network": (r"[A-Za-z0-9][\w.-]*", "the name of a Docker network, such as host"),
    "slurm_partition": (r"\w[\w.,-]*", "the name of a partition"),
    "slurm_account": (r"\w[\w.@-]*", "the name of an account"),
    "slurm_gpus": (r"\w[\w.:-]*", "a generic resource with no count, such as gpu or gpu:a100"),
    "gpu_request": ("auto|classic|cdi|none", "auto, classic, cdi or none"),
}


def parse_setting(name: str, text: str, folder: Path) -> Any:
    if name == "sources":
        return frozenset(_source(word) for word in re.findall(r"[^\s,]+", text))
    if name == "disk_budget":
        return parse_size(text)
    if name == "slurm_time":
        return parse_seconds(text)
    if name == "slurm_setup":
        return tuple(text.splitlines())
    if name == "slurm_options":
        options = tuple(shlex.split(text))
        if not all(re.fullmatch(r"--[a-z][a-z-]*(=.+)?", option) for option in options):
            raise ValueError("must be long sbatch options, as in '--mem=16G --qos=short'")
        return options
    if name in _FORMS:
        pattern, form = _FORMS[name]
        if not re.fullmatch(pattern, text, re.ASCII):
            raise ValueError(f"must be {form}")
        return text
    path = (folder / Path(text).expanduser()).resolve()
    if name == "ca_bundle" and not path.is_file():
        raise ValueError(f"there is no file {path}")
    if name == "templates" and not path.is_dir():
        raise ValueError(f"there is no folder {path}")
    return path


def _source(word: str) -> Source:
    try:
        return Source(word.lower())
    except ValueError:
        raise ValueError(f"'{word}' is not a source. {suggest(word, Source)}") from None


def load_settings(from_study: Mapping[str, Any] | None = None) -> Settings:
    values = dict(from_study or {})
    for name in NAMES:
        variables = [f"REPROMATRIX_{name.upper()}"]
        if name not in values:
            variables += _BORROWED.get(name, ())
        variable = next((each for each in variables if os.environ.get(each)), None)
        if variable:
            try:
                values[name] = parse_setting(name, os.environ[variable], Path.cwd())
            except ValueError as error:
                raise InputError(f"the variable {variable}: {error}") from None
    return Settings(**values)
