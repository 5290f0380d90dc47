"""What the store holds."""

from datetime import datetime

from pydantic import AliasChoices, Field, model_validator

from repromatrix.observation import Observation
from repromatrix.problems import Problem
from repromatrix.resolve.lock import CacheInputs, Lock
from repromatrix.results import DivergenceSummary, Hardware, Record, SearchSummary
from repromatrix.store.migrations.problems import failure_with_problem


class InstallFailure(Record):
    reason: str
    log: str
    problem: Problem
    build_tools: dict[str, dict[str, str]] = Field(default_factory=dict)
    """The tools of the build that ended a resolution, if one did."""

    _upgraded = model_validator(mode="before")(failure_with_problem)


class StoredLock(Record):
    lock: Lock | None = None
    failure: InstallFailure | None = None
    resolved: datetime | None = None
    inputs: CacheInputs | None = Field(
        default=None,
        validation_alias=AliasChoices("grounds", "inputs"),
        serialization_alias="grounds",
    )
    date_rule: int = 0
    """The revision of the rules for dates that it is known to follow."""


class StoredAttempt(Record):
    finished: datetime
    hardware: Hardware
    observation: Observation | None = None
    failure: InstallFailure | None = None
    dependencies: dict[str, str] = Field(default_factory=dict)
    """The state of each file that the attempt read or looked for."""
    outputs: dict[str, str] = Field(default_factory=dict)
    """The store's name for each file that came back."""
    revision: int = 0
    """How many of `REVISIONS` the probe had when it watched this attempt."""
    only_for: str | None = None
    """The one invocation that may reuse it, where `dependencies` may not be all."""


class StoredSearch(Record):
    repro_key: str
    """A digest of the repro as it was, since an edit voids the answer."""
    summary: SearchSummary


class StoredDivergence(Record):
    repro_key: str
    summary: DivergenceSummary


class Timing(Record):
    seconds: float
