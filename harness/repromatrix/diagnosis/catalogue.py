"""Match a failure and its log against the known causes in entries/."""

from collections.abc import Sequence
from functools import cache, partial
from typing import Annotated, Self

from packaging.requirements import Requirement
from packaging.specifiers import SpecifierSet
from packaging.version import Version
from pydantic import AfterValidator, BaseModel, ConfigDict, StringConstraints, model_validator

from repromatrix.data_files import read_beside
from repromatrix.diagnosis.direction import Published, VersionOf
from repromatrix.diagnosis.general import general_finding
from repromatrix.diagnosis.histories import known_range
from repromatrix.diagnosis.logtext import plain_text, searchable
from repromatrix.diagnosis.missing_names import NOTHING_RAISED, missing_name
from repromatrix.diagnosis.stated_versions import stated_version
from repromatrix.diagnosis.tracebacks import exception_chain
from repromatrix.diagnosis.unmet_requirements import unmet_requirement
from repromatrix.results import Failure, Finding
from repromatrix.settings import OneOrMany

UNKNOWN = Finding(
    id="unknown",
    cause="This failure is not in the catalogue.",
    remedy="If it worked before, `repromatrix bisect` or `repromatrix blame` finds what changed.",
)

# In order of precedence.
_TOPICS = (
    "projects",
    "install",
    "versions",
    "removed",
    "libraries",
    "containers",
    "torch",
    "cuda",
    "python",
    "noise",
)


_Phrase = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1)]
_Phrases = Annotated[tuple[_Phrase, ...], OneOrMany]
_Range = Annotated[_Phrase, AfterValidator(lambda text: str(SpecifierSet(text)))]
_Requirement = Annotated[_Phrase, AfterValidator(lambda text: str(Requirement(text)))]
_Requirements = Annotated[tuple[_Requirement, ...], OneOrMany]


class Fix(BaseModel):
    """A remedy as a change to the environment, which `revive` can try."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    bounds: _Requirements = ()
    """The ranges to keep packages in, where they are installed."""
    add: _Requirements = ()
    drop: _Phrases = ()
    python: _Range | None = None
    env: tuple[Annotated[str, StringConstraints(pattern=r"^\w+=")], ...] = ()
    """Variables, each as NAME=VALUE."""


class Entry(BaseModel):
    """An entry is one known cause. Its fragments are literal, ignoring case and line breaks."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    id: _Phrase
    type: _Phrases = ()
    """The error is of one of these types."""
    message: _Phrases = ()
    """One of these fragments is in the error's message."""
    log: _Phrases = ()
    """One of these fragments is anywhere in the log, which suffices in place of `message`."""
    also: _Phrases = ()
    """All of these fragments must be in the log too."""
    explains: _Phrases = ()
    """An entry that is found only in the log is a cause of these types of error alone."""
    only_on: _Requirements = ()
    """The releases that have this cause. Where the version is known to be another, it is none."""
    general: bool = False
    """A general entry is offered only where no more specific entry is a cause."""
    harmless: bool = False
    leads_to: _Phrases = ()
    """A harmless entry is not harmless where one of these entries is the cause."""
    cause: _Phrase
    remedy: _Phrase
    if_mentioned: tuple[tuple[_Phrase, _Phrase], ...] = ()
    """Pairs of a fragment, and a sentence to add to the remedy where the log has that fragment."""
    fixes: tuple[Fix, ...] = ()
    """Each is one way to apply the remedy, the best first."""
    source: str = ""

    @model_validator(mode="after")
    def _can_match(self) -> Self:
        if not (self.type or self.message or self.log):
            raise ValueError(f"'{self.id}' has nothing to match. Give it message, log or type")
        if self.id == UNKNOWN.id:
            raise ValueError("the id 'unknown' is kept for failures with no entry. Choose another")
        return self

    def applies(self, version_of: VersionOf) -> bool:
        return all(
            wanted.specifier.contains(version, prereleases=True)
            for wanted in map(Requirement, self.only_on)
            if (version := version_of(wanted.name))
        )

    def removed_in(self, package: str) -> Version | None:
        """Return the release of a package from which on it has this cause."""
        ranges = (x.specifier for x in map(Requirement, self.only_on) if x.name == package)
        return next(
            (Version(x.version) for each in ranges for x in each if x.operator == ">="), None
        )


@cache
def built_in_entries() -> tuple[Entry, ...]:
    return tuple(
        Entry.model_validate(fields)
        for topic in _TOPICS
        for fields in read_beside(__file__, f"entries/{topic}.yaml")
    )


def diagnose(
    error: Failure | None,
    log: str,
    extra: Sequence[Entry] = (),
    version_of: VersionOf | None = None,
    published: Published | None = None,
) -> list[Finding]:
    """Return the causes (or `unknown`), likeliest first, then other problems, then noise.

    An entry in `extra` comes before the built-in ones, and replaces any with its id. Versions are
    read from the log, unless `version_of` knows them.
    """
    failure = _SearchableFailure(error, log)
    version_of = version_of or partial(stated_version, text=log)
    own = {entry.id: entry for entry in extra}
    entries = [*own.values(), *(entry for entry in built_in_entries() if entry.id not in own)]
    depths = {entry: depth for entry in entries if (depth := failure.depth(entry)) is not None}
    ruled_out = [entry for entry in depths if not entry.applies(version_of)]
    matches = sorted(
        depths.keys() - ruled_out, key=lambda x: (x.id not in own, depths[x], entries.index(x))
    )
    causes = [entry for entry in matches if failure.is_explained_by(entry, depths[entry])]
    others = [entry for entry in matches if entry not in causes]
    causes = [entry for entry in causes if not entry.general] or causes[:1]
    missing = missing_name(error, "") if error else None

    def finding(entry: Entry, *, harmless: bool = False) -> Finding:
        more = [sentence for fragment, sentence in entry.if_mentioned if failure.has(fragment)]
        if missing and entry.removed_in(missing.holder) and not version_of(missing.holder):
            firsts = (x.version for x in known_range(missing) or () if x.operator == ">=")
            more += [f"Releases before {x} lack it too." for x in firsts if not missing.is_removed]
        remedy = " ".join([entry.remedy, *more])
        return Finding(
            id=entry.id, cause=entry.cause, remedy=remedy, source=entry.source, harmless=harmless
        )

    found = list(map(finding, causes))
    if error and all(entry.general and entry.id not in own for entry in causes):
        removals = (each.removed_in(missing.holder) for each in ruled_out if missing)
        removed_in = next(filter(None, removals), None)
        general = general_finding(error, log, version_of, removed_in, published or Published())
        general = general or unmet_requirement(error, version_of)
        found = [general] if general else found
    # A warning that is harmless alone may be why the error came.
    harmless = {x: x.harmless and not set(x.leads_to) & {c.id for c in causes} for x in others}
    return [
        *(found or [UNKNOWN]),
        *(finding(entry) for entry in others if not harmless[entry]),
        *(finding(entry, harmless=True) for entry in others if harmless[entry]),
    ]


class _SearchableFailure:
    """Holds an error, the exceptions behind it and its log, made ready for searching."""

    def __init__(self, error: Failure | None, log: str) -> None:
        plain = plain_text(log)
        chain = [error] if error else []
        if error and (logged := exception_chain(plain)):
            if error.type == "ExitStatus":
                chain += logged
            elif error.type == logged[0].type:
                chain += logged[1:]
        self._types = [link.type for link in chain]
        self._messages = [searchable(link.message) for link in chain]
        self._log = searchable(plain)
        self._pasted = error == NOTHING_RAISED
        self._has_exception = not {"ExitStatus", NOTHING_RAISED.type}.issuperset(self._types)

    def has(self, fragment: str) -> bool:
        return _contains_any([*self._messages, self._log], [fragment])

    def depth(self, entry: Entry) -> int | None:
        """Return how deep the entry matches, or None if it does not match.

        The depth is 0 in the error itself, more in its causes, and most in the log.
        """
        depth = self._depth_in_chain(entry)
        if depth is None and self._matches_log(entry):
            depth = len(self._types)
        elif depth is not None and entry.harmless and entry.log and not entry.explains:
            # What was raised is not noise, even where the same words are often only logged.
            return None
        if depth is None:
            return None
        return depth if all(map(self.has, entry.also)) else None

    def is_explained_by(self, entry: Entry, depth: int) -> bool:
        if not entry.explains:
            return not entry.harmless
        was_raised = depth < len(self._types)
        return was_raised or self._pasted or not set(entry.explains).isdisjoint(self._types)

    def _depth_in_chain(self, entry: Entry) -> int | None:
        fragments = (*entry.message, *entry.log)
        for depth, (kind, message) in enumerate(zip(self._types, self._messages, strict=True)):
            of_type = not entry.type or kind in entry.type
            if of_type and (not fragments or _contains_any([message], fragments)):
                return depth
        return None

    def _matches_log(self, entry: Entry) -> bool:
        if self._has_exception:
            of_type = not entry.type or not set(entry.type).isdisjoint(self._types)
            return of_type and _contains_any([self._log], entry.log)
        # A general message, such as "No module named", is often logged and survived.
        messages = entry.message if self._pasted or not entry.general else ()
        return _contains_any([self._log], (*entry.log, *messages))


def _contains_any(texts: Sequence[str], fragments: Sequence[str]) -> bool:
    return any(fragment in text for fragment in map(searchable, fragments) for text in texts)
