"""What differs from host to host. A variable beats the study's `settings`, which beat defaults."""

import os
import re
import shlex
from collections.abc import Callable, Mapping
from enum import StrEnum
from pathlib import Path
from typing import Annotated, Any
from urllib.parse import quote, unquote, urlsplit

from packaging.utils import canonicalize_name
from platformdirs import user_cache_path
from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    Field,
    TypeAdapter,
    ValidationError,
    ValidationInfo,
)

from repromatrix.errors import InputError, UnavailableError, suggest
from repromatrix.problems import SourceClosed
from repromatrix.quantities import parse_seconds, parse_size

_PREFIX = "REPROMATRIX_"
_IMAGE = r"[A-Za-z0-9](?:[\w.:/@-]|\{%s\})*"
_NAMED_INDEX = re.compile(r"([\w.-]+)=(.+)")
_WEB_URL = re.compile(r"(https?)://(?:([^/]*)@)?([\w.:\[\]-]+)(/[^\s?#]*)?", re.IGNORECASE)
_BORROWED = {
    "index": ("UV_DEFAULT_INDEX", "UV_INDEX_URL", "PIP_INDEX_URL"),
    "extra_indexes": ("UV_EXTRA_INDEX_URL", "PIP_EXTRA_INDEX_URL", "UV_INDEX"),
    "ca_bundle": ("SSL_CERT_FILE",),
}


class Source(StrEnum):
    INDEX = "index"
    CONDA_FORGE = "conda-forge"
    JAX_ARCHIVE = "jax-archive"
    TORCH_INDEXES = "torch-indexes"
    PYTHON_BUILDS = "python-builds"
    REGISTRY = "registry"
    GIT = "git"
    URLS = "urls"


def from_text(parse: Callable[[str], object]) -> BeforeValidator:
    return BeforeValidator(lambda value: parse(value) if isinstance(value, str) else value)


OneOrMany = from_text(lambda value: [value])


def _form(pattern: str, what: str) -> AfterValidator:
    def check(text: str) -> str:
        if not re.fullmatch(pattern, text, re.ASCII):
            raise ValueError(f"must be {what}")
        return text

    return AfterValidator(check)


def _path(kind: str | None = None) -> AfterValidator:
    """Resolve a path from the study's folder, and check that it is a `file` or a `folder`."""

    def resolve(typed: Path, info: ValidationInfo) -> Path:
        path = ((info.context or Path.cwd()) / os.path.expanduser(typed)).resolve()
        if kind and not (path.is_file() if kind == "file" else path.is_dir()):
            raise ValueError(f"there is no {kind} {path}")
        return path

    return AfterValidator(resolve)


def is_image_file(image: str) -> bool:
    """Tell whether a base image's setting, once it is read, names a SIF file."""
    return image.startswith("/")


def _base_image(placeholder: str) -> AfterValidator:
    def check(text: str, info: ValidationInfo) -> str:
        if text.isprintable() and (
            text.endswith(".sif") or text.startswith(("/", "./", "../", "~"))
        ):
            return os.path.abspath((info.context or Path.cwd()) / os.path.expanduser(text))
        if not re.fullmatch(_IMAGE % placeholder, text, re.ASCII):
            raise ValueError(
                f"must be an image name or a SIF file, which may hold {{{placeholder}}}"
            )
        return text

    return AfterValidator(check)


def _sources(text: str) -> list[str]:
    words = re.findall(r"[^\s,]+", text.lower())
    if unknown := [word for word in words if word not in list(Source)]:
        raise ValueError(f"'{unknown[0]}' is not a source. {suggest(unknown[0], Source)}")
    return words


def split_extra_index(text: str) -> tuple[tuple[str, ...], str]:
    """Return the packages and the address of a further index, written `[NAME[,NAME]=]ADDRESS`."""
    assigned = re.fullmatch(r"([\w.-]+(?:, *[\w.-]+)*) *= *(.*)", text.strip(), re.DOTALL)
    if not assigned:
        return (), text.strip()
    return tuple(canonicalize_name(x.strip()) for x in assigned[1].split(",")), assigned[2]


def check_extra_index(text: str) -> str:
    address = split_extra_index(text)[1]
    is_url = re.fullmatch(r"(?:https?://[^/\s\[\]]+|https?://\[[\w:]+\]|file://)\S*", address)
    if not address.isprintable() or not address or ("://" in address and not is_url):
        raise ValueError("must be an http or https URL or a folder, or NAME[,NAME]= and then one")
    return text


def _web_url(text: str) -> str:
    """Return a URL with its punctuation quoted, so that it is one word in a shell or a recipe."""
    if not (found := _WEB_URL.fullmatch(text.strip())) or not found[0].isprintable():
        raise ValueError("must be an http or https URL, with no query")
    scheme, login, host, path = found.groups("")
    if not re.fullmatch(r"(?:[\w.-]+|\[[\w:.]+\])(?::\d*)?", host):
        raise ValueError("must be an http or https URL. In a password, write / as %2F")
    login = f"{quote(login, safe=':@%+=')}@" if login else ""
    return f"{scheme.lower()}://{login}{host}{quote(path, safe='/:@%+=[]')}"


def _without_name(text: str) -> str:
    """Read uv's `NAME=URL`, whose name serves to find a login among the variables."""
    if not (named := _NAMED_INDEX.fullmatch(text)):
        return text
    prefix, url = f"UV_INDEX_{re.sub('[.-]', '_', named[1]).upper()}_", named[2]
    user, password = (quote(os.getenv(prefix + x, ""), safe="") for x in ("USERNAME", "PASSWORD"))
    if not (user or password) or re.match(r"file:|\w+://[^/]*@", url):
        return url
    return url.replace("://", f"://{user}:{password}@", 1)


def _index_url(text: str, info: ValidationInfo) -> str:
    """Return the URL of an index that is written as uv or pip takes it."""
    address = _without_name(text.strip())
    if address.lower().startswith("file:"):
        address = unquote(urlsplit(address).path)
    elif "://" in address:
        return _web_url(address)
    folder = os.path.abspath((info.context or Path.cwd()) / os.path.expanduser(address))
    if not (address and os.path.isdir(folder)):
        # The text is not shown, since it may be a URL with a password and no scheme.
        raise ValueError("must be an http or https URL, or a folder that exists")
    return Path(folder).as_uri()


def _sbatch_options(text: str) -> list[str]:
    options = shlex.split(text)
    if not all(re.fullmatch(r"--[a-z][a-z-]*(=.+)?", option) for option in options):
        raise ValueError("must be long sbatch options, as in '--mem=16G --qos=short'")
    return options


_Url = Annotated[str, AfterValidator(_web_url)]
_CpuImage = Annotated[str, _base_image("python")]
_CudaImage = Annotated[str, _base_image("tag")]
_Image = Annotated[str, _form(r"[A-Za-z0-9][\w.:/@-]*", "an image name")]
_Network = Annotated[
    str, _form(r"[A-Za-z0-9][\w.-]*", "the name of a Docker network, such as host")
]
_GpuRequest = Annotated[str, _form("auto|classic|cdi|none", "auto, classic, cdi or none")]
_Partition = Annotated[str, _form(r"\w[\w.,-]*", "the name of a partition")]
_Resource = Annotated[
    str, _form(r"\w[\w.:-]*", "a generic resource with no count, such as gpu or gpu:a100")
]


class Settings(BaseModel, frozen=True, validate_default=True):
    cache: Annotated[Path, _path()] = Field(default_factory=lambda: user_cache_path("repromatrix"))
    sources: Annotated[frozenset[Source], from_text(_sources)] = frozenset(Source)
    disk_budget: Annotated[int, from_text(parse_size)] = 50 << 30
    index: Annotated[str, AfterValidator(_index_url)] | None = None
    extra_indexes: Annotated[
        tuple[Annotated[str, AfterValidator(check_extra_index)], ...], from_text(str.split)
    ] = ()
    jax_archive: _Url = "https://storage.googleapis.com/jax-releases"
    jaxlib_index: _Url | None = None
    torch_indexes: _Url | None = None
    ca_bundle: Annotated[Path, _path("file")] | None = None
    # The plain `-slim` is Debian 13, which refuses libraries that need an executable stack.
    base_image: _CpuImage = "python:{python}-slim-bookworm"
    cuda_base_image: _CudaImage = "nvidia/cuda:{tag}"
    uv_image: _Image = "astral/uv:0.13.15"
    build_network: _Network | None = None
    gpu_request: _GpuRequest = "auto"
    templates: Annotated[Path, _path("folder")] | None = None
    slurm_partition: _Partition | None = None
    slurm_cpu_partition: _Partition | None = None
    slurm_account: Annotated[str, _form(r"\w[\w.@-]*", "the name of an account")] | None = None
    slurm_gpus: _Resource = "gpu"
    slurm_time: Annotated[float, from_text(parse_seconds)] | None = None
    slurm_setup: Annotated[tuple[str, ...], from_text(str.splitlines)] = ()
    slurm_options: Annotated[tuple[str, ...], from_text(_sbatch_options)] = ()

    def allows(self, source: Source) -> bool:
        return source in self.sources

    def require(self, source: Source, need: str) -> None:
        if not self.allows(source):
            raise UnavailableError(missing_source(source, need))


def missing_source(source: Source, need: str) -> SourceClosed:
    return SourceClosed(need, f"add {source} to REPROMATRIX_SOURCES", source=source.value)


# A study that someone else wrote has no say in where we write or what we may reach.
STUDY_NAMES = tuple(
    x for x in Settings.model_fields if x not in ("cache", "sources", "disk_budget")
)


def parse_setting(name: str, text: str, folder: Path) -> Any:
    """Check one setting of a study, whose paths start from `folder`. Raises ValueError."""
    annotation = Settings.model_fields[name].rebuild_annotation()
    try:
        return TypeAdapter(annotation).validate_python(text, context=folder)
    except ValidationError as error:
        raise ValueError(_problem(error)) from None


def load_settings(from_study: Mapping[str, Any] | None = None) -> Settings:
    values = dict(from_study or {})
    variables = {}
    for name in Settings.model_fields:
        borrowed = () if name in values else _BORROWED.get(name, ())
        if variable := next(filter(os.environ.get, (_PREFIX + name.upper(), *borrowed)), None):
            values[name], variables[name] = os.environ[variable], variable
    if variables.get("extra_indexes") == "UV_INDEX":
        # There a name is the index's own, and not a package that is assigned to it.
        values["extra_indexes"] = tuple(map(_without_name, os.environ["UV_INDEX"].split()))
    try:
        return Settings(**values)
    except ValidationError as error:
        name = str(error.errors()[0]["loc"][0])
        variable = variables.get(name, _PREFIX + name.upper())
        raise InputError(f"the variable {variable}: {_problem(error)}") from None


def _problem(error: ValidationError) -> str:
    return error.errors()[0]["msg"].removeprefix("Value error, ")
