"""Models of the documents that commands print as plain dictionaries.

They serve only to make schemas. The tests hold each of them against its command's real output.
"""

from typing import Literal

from pydantic import Field

from repromatrix.results import Failure, Finding, Outcome, Record
from repromatrix.search.names.search import NameSpan


class _Job(Record):
    repro: str
    """The repro's name."""
    cell: dict[str, str]
    """The value of each axis."""


class Build(_Job):
    state: str
    """`built`, or the outcome that says why it was not, such as `install-failed`."""
    reason: str
    """Why it was not built."""
    environment: str | None
    """The name of the image or the environment."""


class Builds(Record):
    jobs: list[Build]
    """One entry for each job."""


class Rendering(_Job):
    dockerfile: str | None
    """The Dockerfile's path, if one was written."""
    definition: str | None
    """The Apptainer definition's path, if one was written."""
    reason: str
    """Why nothing was written, or why it is not locked."""


class Renderings(Record):
    jobs: list[Rendering]
    """One entry for each job."""


class Export(Record):
    folder: str
    """The folder that was written."""
    outcome: Outcome
    """The outcome of the exported job."""
    files: list[str]
    """The files in the folder."""
    left_out: dict[str, str]
    """Each file that was left out, with the reason."""
    redacted: list[str]
    """The files from which private values were removed."""
    departures: list[str]
    """How what ran differs from what was asked for."""


class OldAndNew(Record):
    old: str | None
    """The value in the earlier run, or null if it had none."""
    new: str | None
    """The value in the later run, or null if it has none."""


class Side(Record):
    outcome: Outcome
    """The job's outcome in that run."""
    reason: str
    """Why it had that outcome."""
    error: Failure | None
    """The failure, if there was one."""
    control: bool
    """Whether a repro whose known failure needs a GPU ran on the CPU."""
    departures: list[str] = Field(default_factory=list)
    """How what ran differs from what was asked for. It is absent if neither side has any."""


class Change(_Job):
    gpu: str | None
    """The GPU's model, if the job had one."""
    old: Side | None
    """The earlier result, or null if that run lacks the job."""
    new: Side | None
    """The later result, or null if that run lacks the job."""
    tests: dict[str, OldAndNew]
    """The tests whose outcome changed, by id."""
    numbers: dict[str, OldAndNew]
    """The numbers that moved, as text."""
    packages: dict[str, OldAndNew]
    """The packages whose version changed."""


class Diff(Record):
    regressions: list[Change]
    """The jobs that passed and now fail, or in which a test does."""
    fixes: list[Change]
    """The jobs that failed and now pass."""
    changed: list[Change]
    """The jobs that now fail in another way."""
    moved: list[Change]
    """The jobs with the same verdict, in which a number moved."""
    host_errors: list[Change]
    """The jobs whose new outcome is `error`."""
    lost: list[Change]
    """The jobs that had a verdict and now have none."""
    added: list[Change]
    """The jobs that had no verdict and now have one."""
    departures: list[Change] = Field(default_factory=list)
    """The jobs with a departure in either run. It is absent if there are none."""
    unchanged: int
    """The number of jobs whose verdict is the same, including those in `moved`."""


class LoggedError(Record):
    type: str
    """The exception's class, or a signal."""
    message: str
    """Its message."""


class LoggedFailure(Record):
    error: LoggedError | None
    """The failure, or null if the log has none."""
    findings: list[Finding]
    """Its possible causes, the likeliest first."""
    expect: str | None
    """An `expect` block for it, as text to paste into a repro."""
    name: NameSpan | None
    """With `--check`, the releases that have the missing name."""


class Explanation(LoggedFailure):
    """`error` and `expect` are those of the last failure. `findings` covers all the failures."""

    failures: list[LoggedFailure]
    """Each distinct failure in the log, up to the last ten."""


class Check(Record):
    subject: str
    """What was checked."""
    status: Literal["ok", "note", "problem"]
    """How it went."""
    finding: str
    """What was found."""
    fix: str
    """What to do about it."""


class Checkup(Record):
    findings: list[Check]
    """One entry for each finding."""


class NewFiles(Record):
    written: list[str]
    """The paths of the files that were written."""


class Cleanup(Record):
    removed: list[str]
    """What was removed, or would be without `--dry-run`."""
    before: int
    """The bytes in use before."""
    after: int
    """The bytes in use afterwards."""
