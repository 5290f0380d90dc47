"""The `results.json` format: what a run hands to reports, and to other programs."""

import hashlib
import math
from collections.abc import Container
from contextlib import suppress
from datetime import datetime
from enum import StrEnum
from typing import TYPE_CHECKING, Literal

from pydantic import BaseModel, ConfigDict, Field

from repromatrix.frame import frame_of
from repromatrix.problems import Problem

if TYPE_CHECKING:
    from pandas import DataFrame

RESULTS_FORMAT = 1

TIME, MEMORY = "time", "memory"
"""The numbers that every attempt has: its seconds, and its peak in bytes."""


class Outcome(StrEnum):
    PASS = "pass"
    REPRODUCED = "reproduced"
    FAIL = "fail"
    TIMEOUT = "timeout"
    FLAKY = "flaky"
    INSTALL_FAILED = "install-failed"
    IMPOSSIBLE = "impossible"
    NOT_RUN = "not-run"
    ERROR = "error"

    @property
    def ran(self) -> bool:
        """Tell whether the program was executed and judged."""
        return self in (self.PASS, self.REPRODUCED, self.FAIL, self.TIMEOUT, self.FLAKY)


class Record(BaseModel):
    model_config = ConfigDict(frozen=True)


class Failure(Record):
    type: str
    """An exception's class, a signal (`SIGSEGV`), `ExitStatus`, `OutOfMemory` or `CpuFallback`."""
    message: str
    frame: str | None = None
    """The repro's innermost frame, as `file:line`, or `cell N` in a notebook."""
    test: str | None = None
    """The id of the test that failed with it."""
    temporary: tuple[str, ...] = Field(default=(), exclude=True)
    """The names in the message that differ from run to run, which a signature ignores."""


class FailedTests(Record):
    """One failure, with every test that had it."""

    type: str
    message: str
    """Its start, where it is long. The log has the rest."""
    frame: str | None = None
    """The repro's innermost frame, as `file:line`."""
    when: Literal["collection", "setup", "call", "teardown"] = "call"
    """A failure outside `call` is what pytest counts as an error."""
    tests: list[str]


class Finding(Record):
    id: str
    cause: str
    remedy: str
    source: str = ""
    harmless: bool = False


class Hardware(Record):
    platform: str
    cpu: str
    cores: int
    gpu: str | None = None
    """The GPU's model, set only where the attempt was given one."""
    driver: str | None = None


class Preflight(Record):
    """A check of a CUDA stack with no GPU. It is not a run, and says nothing of the program."""

    ok: bool
    reason: str = ""
    libraries: dict[str, str] = Field(default_factory=dict)
    """The version of each of NVIDIA's libraries that loaded, and of ptxas."""
    compiled_for: str | None = None
    """The architecture for which a small program was compiled, such as `sm_90`."""
    backend: str | None = None
    finished: datetime | None = None


class Result(Record):
    repro: str
    cell: dict[str, str]
    outcome: Outcome
    reason: str = ""
    problem: Problem | None = None
    """What `reason` says, as data, where the job could not be planned, locked or installed."""
    error: Failure | None = None
    packages: dict[str, str] = Field(default_factory=dict)
    device: str | None = None
    """`cpu` or `gpu`; null where nothing ran."""
    backend: str | None = None
    cached: bool = False

    latest: list[str] = Field(default_factory=list)
    """The axes whose value was asked for as `latest`."""
    lowest: list[str] = Field(default_factory=list)
    """The axes whose value was asked for as `lowest`."""
    control: bool = False
    """The known failure needs a GPU and this ran on the CPU, so a pass says nothing of it."""
    diagnosis: list[Finding] = Field(default_factory=list)
    notes: list[str] = Field(default_factory=list)
    departures: list[str] = Field(default_factory=list)
    """The notes that say how what ran differs from what was asked for."""
    python: str | None = None
    as_of: datetime | None = None
    moved: list[str] = Field(default_factory=list)
    """The packages taken from after `as_of`, since nothing earlier suits the cell."""
    yanked: list[str] = Field(default_factory=list)
    """The packages whose locked release had been yanked when the lock was made."""
    finished: datetime | None = None
    seconds: float | None = None
    """The time of all its attempts together."""
    peak_memory: int | None = None
    """The most resident bytes that any one process had, in any attempt."""
    attempts: int = 0
    failed_attempts: int = 0
    hardware: Hardware | None = None
    platform: str | None = None
    """The hardware's platform, set only in a merge of several, which reports then keep apart."""
    cuda_libraries: str | None = None
    """`image` or `wheels`, on a CUDA cell."""
    loaded_libraries: dict[str, str] = Field(default_factory=dict)
    preflight: Preflight | None = None
    """Set by `run --preflight`, on a CUDA cell that was not run."""
    base_image: str | None = None
    base_digest: str | None = None
    conda_packages: dict[str, str] = Field(default_factory=dict)
    """What came from conda-forge. Where there is any, the `lock` text alone is not enough."""
    tests: dict[str, str] = Field(default_factory=dict)
    """Each test's outcome (`passed`, `failed`, `skipped`, `xfailed`) by its id."""
    skips: dict[str, str] = Field(default_factory=dict)
    """The reason that each skipped test gave, by its id."""
    test_failures: list[FailedTests] = Field(default_factory=list)
    """Why tests failed, in any attempt. Results of earlier releases have none."""
    xpassed_tests: list[str] = Field(default_factory=list)
    """The tests that passed though they were expected to fail."""
    flaky_tests: list[str] = Field(default_factory=list)
    """The tests that failed in one attempt and passed in another."""
    unfinished_tests: list[str] = Field(default_factory=list)
    """The tests that were collected and have no outcome, as after `-x` or a crash."""
    metrics: dict[str, str] = Field(default_factory=dict)
    """Numbers that the repro reported, as text so that NaN survives JSON."""
    ranges: dict[str, tuple[str, str]] = Field(default_factory=dict)
    """The lowest and the highest value of each metric on which repeated attempts differed."""
    build_tools: dict[str, dict[str, str]] = Field(default_factory=dict)
    """For each package that is built from source, the versions of its tools. `.` is the project."""
    built_undated: list[str] = Field(default_factory=list)
    """The packages that their locked tools could not build, and today's did."""
    files: dict[str, str] = Field(default_factory=dict)
    """`log`, `lock` (a hashed requirements file) and `dockerfile`: keys into `Run.texts`."""
    rerun: list[str] = Field(default_factory=list)
    """The command that runs this result again, as words."""

    @property
    def numbers(self) -> dict[str, float]:
        """Its metrics, the mean time of an attempt and its peak memory."""
        each = self.seconds and self.seconds / max(self.attempts, 1)
        return _numbers(self.metrics, each, self.peak_memory)


class Sample(Record):
    """What one attempt gave. A result sums up its samples, and a search judges them."""

    outcome: Outcome
    error: Failure | None = None
    seconds: float | None = None
    peak_memory: int | None = None
    metrics: dict[str, str] = Field(default_factory=dict)
    tests: dict[str, str] = Field(default_factory=dict, exclude=True)
    unreadable: dict[str, str] = Field(default_factory=dict, exclude=True)
    """The last value of each metric that is left out of `metrics`, since that is no number."""
    series: dict[str, list[str]] = Field(default_factory=dict, exclude=True)
    """Each metric's first 10,000 values, unreadable ones too. A stored attempt may have none."""

    @property
    def numbers(self) -> dict[str, float]:
        return _numbers(self.metrics, self.seconds, self.peak_memory)


def unit_of(name: str, metrics: Container[str]) -> str:
    """Return the unit of a number that is built in, and "" for one of these metrics."""
    return "" if name in metrics else {TIME: "seconds", MEMORY: "bytes"}.get(name, "")


def as_number(text: str) -> float:
    value = float(text)
    # A float would drop the last digits of a long integer. One beyond its range is infinite.
    return int(text) if text.lstrip("-").isdigit() and math.isfinite(value) else value


def _numbers(metrics: dict[str, str], seconds: float | None, peak: int | None) -> dict[str, float]:
    """Return the metrics, then the time and the memory unless a metric has their name."""
    found = {}
    for name, text in metrics.items():
        with suppress(ValueError):  # another program may have written the results
            found[name] = as_number(text)
    built_in = {TIME: seconds, MEMORY: peak}
    return found | {k: float(x) for k, x in built_in.items() if x is not None and k not in metrics}


class CheckoutInfo(Record):
    """Code that a repro used, and that its lock does not hold."""

    name: str
    role: str
    """`project` or `source`, as the study names it; `release` for a project from the index."""
    url: str | None = None
    """The repository's `origin` with no credentials, unless that is a folder."""
    commit: str | None = None
    """Null if the code is not in git, or was not supplied."""
    folder: str = ""
    """Where in the repository the code lies; empty for its root."""
    edited: bool = False
    """Some tracked files differed from the commit."""


class ReproInfo(Record):
    description: str = ""
    expect: str | None = None
    gpu_only: bool = False
    resolve_only: bool = False
    checkouts: list[CheckoutInfo] = Field(default_factory=list)


class SearchProbe(Record):
    version: str
    outcome: Outcome
    control: bool = False
    reason: str = ""
    samples: list[Sample] = Field(default_factory=list)


class Upgrade(Record):
    """The first later release of a package with which the failing environment was seen to pass."""

    package: str
    version: str


class WithWayForward(Record):
    raised_in: str | None = None
    """The package whose code raised. Null for your own code, or where nothing was raised."""
    forward: list[Upgrade] = Field(default_factory=list)
    """Each upgrade that alone cures the failure."""
    port: str | None = None
    """The command that ports your code, where that uses what the culprit has removed."""


class SearchSummary(WithWayForward):
    """A stored bisection, shown with its repro."""

    repro: str
    package: str
    summary: str
    """The answer, as a sentence."""
    metric: str | None = None
    """The number that was searched, where it was no failure."""
    last_good: str | None = None
    first_bad: str | None = None
    exact: bool = False
    probes: list[SearchProbe] = Field(default_factory=list)
    """Each step that was tried."""
    kind: str | None = None
    """`releases`, `dates` or `commits`."""
    cell: dict[str, str] | None = None
    """The axes that were held still."""
    signature_from: str | None = None
    """The step nearest to `last_good` that fails with `error`."""
    error: Failure | None = None
    """The failure that was sought."""
    confidence: float | None = None
    """How sure the boundary is, from 0 to 1, in a search for a rate or a number."""
    yanked: list[str] = Field(default_factory=list)
    """The yanked releases on the boundary, or passed over within it."""


class Curve(Record):
    title: str
    """What the points are: the visits of one line, or lines in the order in which they ran."""
    labels: list[str]
    """The visit or the line of each point."""
    values: list[float]
    """The relative difference at each."""


class DivergenceSummary(Record):
    """A stored answer of `diverge`, shown with its repro."""

    repro: str
    """The repro's name."""
    sides: list[str]
    """The good side and the bad, or the one side of `--nan`."""
    summary: str
    """The answer, in sentences."""
    facts: list[tuple[str, str]]
    """The names and values that the terminal shows below it."""
    traceback: list[str]
    """The lines of its traceback."""
    curve: Curve | None = None
    """The relative difference along the run."""

    @property
    def title(self) -> str:
        what = "Where the numbers part" if len(self.sides) == 2 else "Where a NaN is made"
        return f"{what} in {self.repro}"


class Culprit(Record):
    package: str
    """A package, `python`, or a variable or argument as its axis is named."""
    last_good: str | None
    """The last good version, or null where the good environment lacks the package."""
    first_bad: str | None
    """The first bad version, or null where the bad environment lacks the package."""
    exact: bool = False
    pin: str | None = None
    link: str | None = None
    build_tool: bool = False
    """Whether it only builds another package, so that its pin is a build constraint."""
    cause: int = 0
    """Which failure it brings, counted from 0. One pin is needed for each number."""


class ReproCell(Record):
    """One repro in one cell."""

    repro: str
    cell: dict[str, str]


class Blamed(WithWayForward, ReproCell):
    """One cause of regressions, with the first place where it was found."""

    culprits: list[Culprit] = Field(default_factory=list)
    """The changes that together bring the failure. If there are none, `summary` says why."""
    summary: str = ""
    also: list[ReproCell] = Field(default_factory=list)
    """The other places where this cause was seen."""
    error: Failure | None = None
    notes: list[str] = Field(default_factory=list)

    @property
    def places(self) -> list[ReproCell]:
        return [ReproCell(repro=self.repro, cell=self.cell), *self.also]


class Run(Record):
    format: int = RESULTS_FORMAT
    title: str = ""
    created: datetime | None = None
    as_of: str = "release"
    """The study's date rule: `release`, `today` or a date; `installed` with `--in-env`."""
    interrupted: bool = False
    shard: str | None = None
    """`I/N`, where this is one part of a study."""
    repros: dict[str, ReproInfo] = Field(default_factory=dict)
    results: list[Result]
    searches: list[SearchSummary] = Field(default_factory=list)
    divergences: list[DivergenceSummary] = Field(default_factory=list)
    """The stored answers of `diverge`."""
    blamed: list[Blamed] = Field(default_factory=list)
    """The causes of the regressions, from `run --baseline FILE --blame`."""
    texts: dict[str, str] = Field(default_factory=dict)
    ignored_tests: tuple[str, ...] = Field(default=(), exclude=True)
    """In a baseline, the patterns of the tests that may get worse."""

    def info(self, repro: str) -> ReproInfo:
        return self.repros.get(repro) or ReproInfo()

    def text(self, result: Result, name: str) -> str | None:
        return self.texts.get(result.files.get(name, ""))

    def to_frame(self) -> "DataFrame":
        """Return a row for each result, with a column for each axis and each metric."""
        return frame_of(self)


def text_key(text: str) -> str:
    return hashlib.sha256(text.encode(errors="replace")).hexdigest()[:16]
