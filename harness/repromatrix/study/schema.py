"""The study file's schema. Whatever passes it is safe in a path or a command."""

import re
import shlex
import signal
from datetime import UTC, date, datetime
from typing import Annotated, Any, Literal, Self

from packaging.requirements import InvalidRequirement, Requirement
from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field, model_validator

from repromatrix.diagnosis.catalogue import Entry
from repromatrix.package_lists.markers import LOCK_MARKER
from repromatrix.quantities import parse_seconds, parse_size
from repromatrix.resolve.addresses import UNSAFE, WEB, read_address, shown
from repromatrix.settings import OneOrMany, check_extra_index, from_text
from repromatrix.study.axes import AXIS_NAME, NAME, VARIABLE_NAME

STUDY_FORMAT = 1


def is_name(text: str) -> bool:
    return bool(re.fullmatch(NAME, text))


def _shaped(pattern: str, what: str) -> AfterValidator:
    def check(text: str) -> str:
        if not re.fullmatch(pattern, text):
            raise ValueError(f"{text!r} is not {what}")
        return text

    return AfterValidator(check)


def check_requirement(text: str) -> str:
    """Return a requirement in its normal form. An address may be bare, or a relative path."""
    address = read_address(text)
    if address and not (address.name and address.location.startswith(WEB)):
        return str(address)
    try:
        requirement = Requirement(text.strip())
    except InvalidRequirement:
        raise ValueError(f"{text!r} is not a requirement. {_requirement_fix(text)}") from None
    if LOCK_MARKER.search(str(requirement.marker)):
        raise ValueError(f"{text!r} has a marker that only pylock.toml may have. Remove it")
    if re.search(r"(?i)requirements.*\.(txt|in)$", requirement.name):
        raise ValueError(f"{text!r} is a file's name. In a study, give it as `requirements`")
    normal = str(requirement)
    # Python escapes aside, a newline or a spaced dash would start an installer option.
    if not normal.isprintable() or UNSAFE.search(normal):
        raise ValueError(f"{text!r} holds more than a requirement. Give one per entry")
    return normal


def check_range(text: str) -> str:
    """Return a constraint in its normal form."""
    # uv would take a file's name for a package that nothing needs, and silently ignore it.
    if text.strip().lower().endswith((".txt", ".in")):
        raise ValueError(f"{text!r} is a file's name. List its ranges, as in 'cython<3'")
    if read_address(text):
        raise ValueError(f"{shown(text)!r} is an address. Give a range, as in 'cython<3'")
    return check_requirement(text)


def _requirement_fix(text: str) -> str:
    if text.strip().startswith(("<", ">", "!=")):
        return "If YAML split it at a comma, put quotes around it, as in ['numpy>=1.20,<2']"
    if re.search(r", *[A-Za-z]", text):
        return "Give one in each entry, or in each --with"
    return "Write it as flax, flax==0.8.2 or 'flax>=0.8'"


def parse_as_of(text: str) -> str:
    word = text.strip().lower()
    if word in ("release", "today"):
        return word
    try:
        if ":" in word and (moment := datetime.fromisoformat(word.upper())).tzinfo:
            return moment.astimezone(UTC).strftime("%Y-%m-%dT%H:%M:%SZ")
        return date.fromisoformat(word).isoformat()
    except (ValueError, OverflowError):
        raise ValueError(f"{text!r} is not release, today or a date such as 2024-03-01") from None


def _signal_name(text: str) -> str:
    name = "SIG" + text.upper().removeprefix("SIG")
    try:
        return (signal.Signals(int(text)) if text.isdigit() else signal.Signals[name]).name
    except (KeyError, ValueError):
        raise ValueError(f"{text!r} is not a signal. Write SIGSEGV, SIGABRT or the like") from None


def _time_or_line(value: Any) -> Any:
    if isinstance(value, float):
        return value
    if isinstance(value, str) and re.fullmatch(r"[\d.]+ ?(s|m|min|h|)", value):
        return parse_seconds(value)
    if isinstance(value, str) and value.strip():
        return value
    raise ValueError("must be a number of seconds, or a line of the program's output")


def _as_extra_indexes(value: Any) -> Any:
    """Take one place or a list, and `NAME: URL` for `NAME=URL`."""
    places = []
    for entry in value if isinstance(value, list | tuple) else [value]:
        is_assigned = isinstance(entry, dict) and all(isinstance(x, str) for x in entry.values())
        places += [f"{names}={url}" for names, url in entry.items()] if is_assigned else [entry]
    return places


Name = Annotated[str, _shaped(NAME, "a name. Use letters, digits, dots, dashes and underscores")]
AxisName = Annotated[
    str, _shaped(AXIS_NAME, "a name for an axis. Write a package, env:NAME or arg:--flag")
]
Variable = Annotated[str, _shaped(VARIABLE_NAME, "the name of a variable")]
AptPackage = Annotated[str, _shaped(r"[a-z0-9][a-z0-9+.-]*[a-z0-9+]", "a Debian package's name")]
CondaPinText = Annotated[
    str, _shaped(r"[a-z0-9][a-z0-9._-]*[a-z0-9]==\d+(?:\.\d+)*", "a pin. Write it as name==1.2.3")
]
Text = Annotated[str, _shaped(r"[^\0]*", "text: it holds a NUL character")]
RequirementText = Annotated[str, AfterValidator(check_requirement)]
RequirementList = Annotated[tuple[RequirementText, ...], OneOrMany]
RangeList = Annotated[tuple[Annotated[str, AfterValidator(check_range)], ...], OneOrMany]
ExtraIndexes = Annotated[
    tuple[Annotated[str, AfterValidator(check_extra_index)], ...],
    BeforeValidator(_as_extra_indexes),
]
Words = Annotated[tuple[Text, ...], from_text(shlex.split)]
AsOf = Annotated[str, AfterValidator(parse_as_of)]
SignalName = Annotated[str, AfterValidator(_signal_name)]
Seconds = Annotated[float, from_text(parse_seconds)]
Size = Annotated[int, from_text(parse_size)]
TimeOrLine = Annotated[float | str, BeforeValidator(_time_or_line)]


Axes = dict[AxisName, Annotated[tuple[str, ...], OneOrMany, Field(min_length=1)]]
Combinations = tuple[Annotated[dict[AxisName, str], Field(min_length=1)], ...]
CudaLibraries = Literal["image", "wheels"]


class Section(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", defer_build=True)

    @model_validator(mode="before")
    @classmethod
    def _empty_keys_mean_the_default(cls, data: Any) -> Any:
        if not isinstance(data, dict):
            return data
        return {k: x for k, x in data.items() if x is not None or k not in cls.model_fields}


class Expect(Section):
    type: str | None = None
    message: str | None = None
    signal: SignalName | None = None

    @model_validator(mode="after")
    def _names_one_failure(self) -> Self:
        if not (self.type or self.message or self.signal):
            raise ValueError("give a type, a message or a signal")
        if self.type and self.signal:
            raise ValueError("give a type or a signal, not both")
        return self

    def __str__(self) -> str:
        return ": ".join(filter(None, (self.type or self.signal, self.message)))


class Bound(Section):
    """The limits for a reported number, which must also be finite."""

    min: float | None = None
    max: float | None = None

    @model_validator(mode="after")
    def _can_be_met(self) -> Self:
        if self.min is not None and self.max is not None and self.min > self.max:
            raise ValueError("min is above max, so no number could pass. Swap them")
        return self


class WithCells(Section):
    matrix: Axes = Field(default_factory=dict)
    include: Combinations = ()
    exclude: Combinations = ()


class ReproSpec(WithCells):
    description: str = ""
    script: Text | None = None
    command: Words = ()
    resolve_only: bool = False
    args: Words = ()
    files: Annotated[tuple[Text, ...], OneOrMany] = ()
    project: Text | None = None
    install: Literal["all", "alone", "none"] = "all"
    extras: Annotated[tuple[Name, ...], OneOrMany] = ()
    groups: Annotated[tuple[Name, ...], OneOrMany] = ()
    source: Name | None = None

    requires: RequirementList = ()
    requirements: Text | None = None
    constraints: RangeList = ()
    build_constraints: RangeList = ()
    overrides: RequirementList = ()
    excludes: Annotated[tuple[Name, ...], OneOrMany] = ()
    no_deps: RequirementList = ()
    wheels_only: Annotated[tuple[Name, ...], OneOrMany] = ()
    conda: Annotated[tuple[CondaPinText, ...], OneOrMany] = ()
    indexes: ExtraIndexes = ()
    find_links: ExtraIndexes = ()
    try_unsupported: bool = False
    apt: Annotated[tuple[AptPackage, ...], OneOrMany] = ()
    as_of: AsOf | None = None
    cuda_libraries: CudaLibraries | None = None

    env: dict[Variable, Text] = Field(default_factory=dict)
    pass_env: Annotated[tuple[Variable, ...], OneOrMany] = ()
    mounts: Annotated[tuple[Text, ...], OneOrMany] = ()
    network: bool = False
    memory: Annotated[Size, Field(ge=16 << 20)] | None = None
    timeout: Seconds | None = None
    pass_after: TimeOrLine | None = None
    repeat: int = Field(1, ge=1, le=1000)
    devices: int = Field(1, ge=1, le=256)

    expect: Expect | None = None
    bounds: dict[Name, Annotated[Bound, BeforeValidator(lambda x: {} if x == "finite" else x)]] = (
        Field(default_factory=dict)
    )
    gpu_only: bool = False

    @model_validator(mode="after")
    def _is_one_program(self) -> Self:
        if sum(map(bool, (self.script, self.command, self.resolve_only))) != 1:
            raise ValueError("give exactly one of script, command and resolve_only")
        if self.extras and not self.project:
            raise ValueError("extras are those of a project, so add `project: .`")
        if self.groups and not self.project:
            raise ValueError("groups are those of a project, so add `project: .`")
        if self.install != "all" and not self.project:
            raise ValueError("`install` says how much of a project to install, so add `project: .`")
        if self.install != "all" and self.extras:
            raise ValueError("extras need `install: all`. List their packages under `requires`")
        if isinstance(self.pass_after, float) and self.pass_after >= self.time_limit:
            raise ValueError("pass_after would never be reached. Raise the timeout above it")
        return self

    @property
    def time_limit(self) -> float:
        survival = self.pass_after if isinstance(self.pass_after, float) else 0
        return self.timeout or 600 + survival


class StudySpec(WithCells):
    format: int = STUDY_FORMAT
    title: str = ""
    as_of: AsOf = "release"
    cuda_libraries: CudaLibraries = "image"
    indexes: ExtraIndexes = ()
    find_links: ExtraIndexes = ()
    repros: dict[Name, ReproSpec] = Field(min_length=1)
    quick: Axes = Field(default_factory=dict)
    quick_on_gpu: Axes = Field(default_factory=dict)
    """What `--quick` also keeps on a host with a GPU, written as `quick` is."""
    settings: dict[str, str] = Field(default_factory=dict)
    diagnoses: tuple[Entry, ...] = ()
