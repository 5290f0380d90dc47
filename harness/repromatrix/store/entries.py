"""What the store holds."""

from datetime import datetime

from repromatrix.observation import Observation
from repromatrix.resolve.lock import Lock
from repromatrix.results import Hardware, Record, SearchSummary


class InstallFailure(Record):
    reason: str
    log: str


class StoredLock(Record):
    lock: Lock | None = None
    failure: InstallFailure | None = None
    resolved: datetime | None = None


class StoredAttempt(Record):
    finished: datetime
    hardware: Hardware
    observation: Observation | None = None
    failure: InstallFailure | None = None
    revision: int = 0
    """How many of `store.revisions.REVISIONS` the probe had when it watched this attempt."""


class StoredSearch(Record):
    repro_key: str
    """A digest of the repro as it was, since an edit voids the answer."""
    summary: SearchSummary


class Timing(Record):
    seconds: float
