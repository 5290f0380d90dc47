"""The study file's schema."""

from typing import Annotated, Any, Literal, Self

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, model_validator

from repromatrix.diagnosis.catalogue import Entry
from repromatrix.study import values as v

STUDY_FORMAT = 1

Axes = dict[v.AxisName, Annotated[tuple[str, ...], v.OneOrMany, Field(min_length=1)]]
Combinations = tuple[Annotated[dict[v.AxisName, str], Field(min_length=1)], ...]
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
    signal: v.SignalName | None = None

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


class WithCells(Section):
    matrix: Axes = Field(default_factory=dict)
    include: Combinations = ()
    exclude: Combinations = ()


class ReproSpec(WithCells):
    description: str = ""
    script: v.Text | None = None
    command: v.Words = ()
    resolve_only: bool = False
    args: v.Words = ()
    files: Annotated[tuple[v.Text, ...], v.OneOrMany] = ()
    project: v.Text | None = None
    extras: Annotated[tuple[v.Name, ...], v.OneOrMany] = ()
    source: v.Name | None = None

    requires: v.Requirements = ()
    requirements: v.Text | None = None
    overrides: v.Requirements = ()
    excludes: Annotated[tuple[v.Name, ...], v.OneOrMany] = ()
    no_deps: v.Requirements = ()
    try_unsupported: bool = False
    apt: Annotated[tuple[v.AptPackage, ...], v.OneOrMany] = ()
    as_of: v.AsOf | None = None
    cuda_libraries: CudaLibraries | None = None

    env: dict[v.Variable, v.Text] = Field(default_factory=dict)
    pass_env: Annotated[tuple[v.Variable, ...], v.OneOrMany] = ()
    mounts: Annotated[tuple[v.Text, ...], v.OneOrMany] = ()
    network: bool = False
    memory: Annotated[v.Size, Field(ge=16 << 20)] | None = None
    timeout: v.Seconds | None = None
    pass_after: v.TimeOrLine | None = None
    repeat: int = Field(1, ge=1, le=1000)
    devices: int = Field(1, ge=1, le=256)

    expect: Expect | None = None
    bounds: dict[
        v.Name, Annotated[Bound, BeforeValidator(lambda x: {} if x == "finite" else x)]
    ] = Field(default_factory=dict)
    gpu_only: bool = False

    @model_validator(mode="after")
    def _is_one_program(self) -> Self:
        if sum(map(bool, (self.script, self.command, self.resolve_only))) != 1:
            raise ValueError("give exactly one of script, command and resolve_only")
        if self.extras and not self.project:
            raise ValueError("extras are those of a project, so add `project: .`")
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
    as_of: v.AsOf = "release"
    cuda_libraries: CudaLibraries = "image"
    repros: dict[v.Name, ReproSpec] = Field(min_length=1)
    quick: Axes = Field(default_factory=dict)
    settings: dict[str, str] = Field(default_factory=dict)
    diagnoses: tuple[Entry, ...] = ()
