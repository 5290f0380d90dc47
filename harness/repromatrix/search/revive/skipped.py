"""Find the modules for want of which tests were skipped."""

import re
from collections.abc import Iterator

from packaging.utils import canonicalize_name

from repromatrix.diagnosis import distributions
from repromatrix.resolve.environment import name_of
from repromatrix.results import Result
from repromatrix.search.revive.evidence import Evidence

_NOT_IMPORTED = re.compile(r"(?:No module named|could not import) '([A-Za-z_][\w.]*)'")


def tests_run(result: Result) -> int:
    return sum(outcome != "skipped" for outcome in result.tests.values())


def wanted_modules(result: Result, evidence: Evidence) -> Iterator[tuple[str, ...]]:
    """Yield for each reason the modules that it names and that are not installed.

    A mere word counts only if the tests look for that module, or the repository lists it.
    """
    own = evidence.modules
    imported = own.imports(own.test_files(result.skips)).possible
    optional = {name_of(text) for text in evidence.repository.optional}
    for reason in dict.fromkeys(result.skips.values()):
        words = {canonicalize_name(x) for x in re.findall(r"\w[\w-]*", reason)}
        named = [
            *_NOT_IMPORTED.findall(reason),
            *(x for x in sorted(imported) if not words.isdisjoint(_names_for(x))),
            *(name.replace("-", "_") for name in sorted(optional & words)),
        ]
        absent = tuple(
            module
            for module in dict.fromkeys(named)
            if not distributions.holder_among(module, result.packages)
            and not own.homes(top_level := module.partition(".")[0])
            and top_level not in distributions.STANDARD_LIBRARY
        )
        if absent:
            yield absent


def _names_for(module: str) -> list[str]:
    return [*distributions.curated(module), *distributions.spellings(module)]
