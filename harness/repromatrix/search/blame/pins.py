"""The pin that keeps a culprit out, and the link to what it changed."""

import re
import sys

from packaging.version import Version

from repromatrix.errors import RepromatrixError
from repromatrix.frameworks import FRAMEWORKS
from repromatrix.resolve.sources import Sources
from repromatrix.results import Culprit
from repromatrix.search.blame.environment_diff import TOOL
from repromatrix.settings import Source
from repromatrix.study.axes import PYTHON

_GITHUB = re.compile(r"github\.com[/:](?!sponsors/|orgs/)([\w.-]+/[\w.-]+?)(?:\.git)?(?:[/#]|$)")
_CHANGELOG = re.compile(r"change|release.?notes|history|what.?s.?new|news", re.IGNORECASE)


def release_culprit(
    change: str, ends: tuple[str, str], exact: bool, python: str, sources: Sources
) -> Culprit:
    """Return the culprit for the last good and the first bad release of a package or a tool."""
    name = change.removeprefix(TOOL)
    return Culprit(
        package=name,
        last_good=ends[0],
        first_bad=ends[1],
        exact=exact,
        pin=_pin(name, *ends, exact),
        link=_changes_link(name, ends, python, sources),
        build_tool=name != change,
    )


def _pin(package: str, last_good: str, first_bad: str, exact: bool) -> str:
    if Version(last_good) > Version(first_bad):
        return f"{package}>={last_good}"
    return f"{package}<{first_bad}" if exact else f"{package}<={last_good}"


def github_page(address: str) -> str | None:
    """Return the page of the repository on GitHub that an address lies in."""
    repository = _GITHUB.search(address)
    return repository and f"https://github.com/{repository[1]}"


def commit_link(origin: str, old: str, new: str) -> str | None:
    page = github_page(origin)
    return page and f"{page}/compare/{old}...{new}"


def _changes_link(package: str, ends: tuple[str, str], python: str, sources: Sources) -> str | None:
    old, new = sorted(ends, key=Version)
    if package in FRAMEWORKS and (link := FRAMEWORKS[package].changes_link(old, new)):
        return link
    if package == PYTHON:
        return "https://docs.python.org/3/whatsnew/{}.{}.html".format(*Version(new).release)
    links = project_links(package, new, python, sources)
    changelogs = (url for label, url in links if _CHANGELOG.search(label))
    releases = (f"{page}/releases" for _, url in links if (page := github_page(url)))
    return next(changelogs, None) or next(releases, None) or next((url for _, url in links), None)


def project_links(
    package: str, version: str, python: str, sources: Sources
) -> list[tuple[str, str]]:
    """Return the links in a release's metadata, which uv most likely has in its cache."""
    if not sources.settings.allows(Source.INDEX):
        return []
    interpreter = sources.pythons.find(python)
    try:
        metadata = sources.uv.metadata_of(
            f"{package}=={version}", interpreter.path if interpreter else sys.executable
        )
    except RepromatrixError:
        return []
    lines = [*metadata.get_all("Project-URL", []), f"Home, {metadata['Home-page']}"]
    pairs = ((label, url.strip()) for label, _, url in (line.partition(",") for line in lines))
    return [(label, url) for label, url in pairs if re.fullmatch(r"https?://[^\s<>]+", url)]
