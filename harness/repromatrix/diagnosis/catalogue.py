"""Match a failure and its log against the known causes in entries/."""

from collections.abc import Callable, Sequence
from functools import cache
from importlib.resources import files
from typing import Annotated, Self

import yaml
from pydantic import BaseModel, BeforeValidator, ConfigDict, StringConstraints, model_validator

from repromatrix.diagnosis.logtext import plain_text, searchable
from repromatrix.diagnosis.tracebacks import exception_chain
from repromatrix.results import Failure, Finding

NOTHING_RAISED = Failure(type="NothingRaised", message="")
"""Stands for the error of a pasted log with no exception, where a warning may be the complaint."""

UNKNOWN = Finding(
    id="unknown",
    cause="This failure is not in the catalogue.",
    remedy="If it worked before, `repromatrix bisect` or `repromatrix blame` finds what changed.",
)

# In order of precedence.
_TOPICS = ("projects", "install", "versions", "removed", "containers", "cuda", "python", "noise")
# These say that a process failed and not why, so the exception is looked for in the log.
_NO_EXCEPTION = (None, "ExitStatus", NOTHING_RAISED.type)

Text = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1)]
OneOrMore = Annotated[
    tuple[Text, ...], BeforeValidator(lambda given: [given] if isinstance(given, str) else given)
]


class Entry(BaseModel):
    """One known cause. Fragments are literal; letter case and line breaks do not matter."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    id: Text
    type: OneOrMore = ()
    """The error is of one of these types."""
    message: OneOrMore = ()
    """One of these fragments is in the error's message."""
    log: OneOrMore = ()
    """Or one of these is anywhere in the log."""
    also: OneOrMore = ()
    """All of these are in the log as well."""
    explains: OneOrMore = ()
    """Beside an error of any other type, the entry is mentioned but is not the cause."""
    general: bool = False
    """Offered only where no more specific entry is a cause."""
    harmless: bool = False
    cause: Text
    remedy: Text
    source: str = ""

    @model_validator(mode="after")
    def _can_match(self) -> Self:
        if not (self.type or self.message or self.log):
            raise ValueError(f"'{self.id}' has nothing to match. Give it message, log or type")
        if self.id == UNKNOWN.id:
            raise ValueError("the id 'unknown' is kept for failures with no entry. Choose another")
        return self

    def finding(self, *, harmless: bool) -> Finding:
        return Finding(
            id=self.id, cause=self.cause, remedy=self.remedy, source=self.source, harmless=harmless
        )


@cache
def built_in_entries() -> tuple[Entry, ...]:
    loader = getattr(yaml, "CSafeLoader", yaml.SafeLoader)
    folder = files("repromatrix.diagnosis") / "entries"
    return tuple(
        Entry.model_validate(fields)
        for topic in _TOPICS
        for fields in yaml.load((folder / f"{topic}.yaml").read_bytes(), loader)
    )


def diagnose(error: Failure | None, log: str, extra: Sequence[Entry] = ()) -> list[Finding]:
    """The causes (or `unknown`), most likely first; then other problems; then noise.

    An entry in `extra` comes before the built-in ones, and replaces any with its id.
    """
    plain = plain_text(log)
    chain = [error] if error else []
    logged = exception_chain(plain) if error else []
    if error and logged and logged[0].type == error.type:
        chain += logged[1:]
    text = searchable(plain) + " " + searchable(error.message if error else "")

    @cache
    def in_log(fragment: str) -> bool:
        return searchable(fragment) in text

    replaced = {entry.id for entry in extra}
    entries = [*extra, *(entry for entry in built_in_entries() if entry.id not in replaced)]
    distances = {entry: _distance(entry, chain, in_log) for entry in entries}
    matches = sorted(
        (entry for entry in distances if distances[entry] is not None),
        key=lambda entry: (entry.id not in replaced, distances[entry]),
    )
    causes = [entry for entry in matches if _is_cause(entry, error)]
    asides = [entry for entry in matches if entry not in causes and not entry.general]
    causes = [entry for entry in causes if not entry.general] or causes[:1]
    return [
        *([entry.finding(harmless=False) for entry in causes] or [UNKNOWN]),
        *(entry.finding(harmless=False) for entry in asides if not entry.harmless),
        *(entry.finding(harmless=True) for entry in asides if entry.harmless),
    ]


def _distance(entry: Entry, chain: Sequence[Failure], in_log: Callable[[str], bool]) -> int | None:
    """How far from the error the entry matches: 0 in it, more in its causes, most in the log."""
    distance = _distance_by_main_fields(entry, chain, in_log)
    return distance if distance is not None and all(map(in_log, entry.also)) else None


def _distance_by_main_fields(
    entry: Entry, chain: Sequence[Failure], in_log: Callable[[str], bool]
) -> int | None:
    fragments = [searchable(fragment) for fragment in (*entry.message, *entry.log)]
    of_type = [error for error in chain if not entry.type or error.type in entry.type]
    for error in of_type:
        message = searchable(error.message)
        if not fragments or any(fragment in message for fragment in fragments):
            return chain.index(error)
    if (chain[0].type if chain else None) in _NO_EXCEPTION:
        return len(chain) if any(map(in_log, fragments)) else None
    return len(chain) if of_type and any(map(in_log, entry.log)) else None


def _is_cause(entry: Entry, error: Failure | None) -> bool:
    if not entry.explains:
        return not entry.harmless
    return error is not None and (error == NOTHING_RAISED or error.type in entry.explains)
