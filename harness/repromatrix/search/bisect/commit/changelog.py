"""Find the entries of a changelog, between two releases, that name what failed."""

import re
from collections.abc import Collection, Iterator

from packaging.version import Version

from repromatrix.results import Failure
from repromatrix.search.core.space import CommitSource
from repromatrix.study.axes import as_version
from repromatrix.text import one_line

_MOST_ENTRIES = 5
_FILE = re.compile(
    r"(?i)(?:^|/)(?:change(?:s|log)|history|news|what.?s.?new|release.?notes|releases?)"
    r"(?:/[^/]+)?(?:\.(?:md|rst|txt))?$"
)
_ENTRY_START = re.compile(r"\n\s*\n|\n(?=\s*[-*+] |#)")
_HEADING = re.compile(r"[#= ]*(?:[\w-]+ ){0,2}\[?v?(\d+\.\d[\w.]*) *(?:[-\u2013(/:\]]|$)", re.M)
_PATH = re.compile(r"\S*/\S*")
_CODE = re.compile(
    r"""(?<=['"`])[\w.]+(?=['"`])|\w*(?:[a-z][A-Z]|\w[_.][a-zA-Z])[\w.]*|\w+(?=\()"""
)


def names_in(error: Failure | None, switches: Collection[str]) -> set[str]:
    """Return the words of an error that look like code, and the options behind switches."""
    first_line = _PATH.sub("", error.message.partition("\n")[0]) if error else ""
    words = {each.strip(".").rpartition(".")[2] for each in _CODE.findall(first_line)}
    variables = {each.partition("=")[0] for each in switches}
    words |= {*variables, *map(str.lower, variables)}
    return {x for x in words if x.isidentifier() and len(x) > 2}


def entries_naming(
    names: Collection[str], releases: dict[Version, str], repository: CommitSource
) -> list[str]:
    """Return those that have the most of the names. `releases` gives the two ends' commits."""
    git, folder = repository.git, repository.checkout.folder
    (low, old), (high, new) = sorted(releases.items())
    changed = git.query(folder, "diff-tree", "-r", "-z", "--name-only", old, new).split("\0")
    found = {}
    for file in filter(_FILE.search, changed):
        before = {text for _, text in _entries(git.read(folder, old, file))}
        for version, text in _entries(git.read(folder, new, file)):
            if low < version <= high if version else text not in before:
                found[text] = len(set(re.findall(r"\w+", text)).intersection(names))
    best = sorted(filter(found.get, found), key=lambda text: -found[text])
    return [one_line(text, 600) for text in best[:_MOST_ENTRIES]]


def _entries(changelog: str) -> Iterator[tuple[Version | None, str]]:
    """Yield each item and paragraph, with the release under whose heading it stands."""
    version, lead, depth = None, "", 0
    for block in _ENTRY_START.split(changelog.lstrip("\ufeff")):
        if heading := _HEADING.match(block):
            version, lead = as_version(heading[1]), ""
            continue
        text = " ".join(re.sub(r"^\s*[-*+] ", "", block).split())
        indent = len(block) - len(block.lstrip())
        # An item of a list within an item makes sense only after the words that lead to it.
        if lead and indent > depth and not text.endswith(":"):
            yield version, f"{lead} {text}"
        else:
            lead, depth = text if text.endswith(":") else "", indent
            yield version, text
