"""Let uv take the releases that were on the index on a past day, and have been yanked since.

The index does not say when a release was yanked. Most are yanked for a fault that the next release
mends, so one counts as there until that next release, and for a year at most.
"""

import json
from collections.abc import Callable
from datetime import datetime, timedelta
from pathlib import Path

from packaging.version import Version

from repromatrix.resolve import uv_output
from repromatrix.resolve.index import Index, Release, Releases
from repromatrix.resolve.lock import Dates, LockRequest
from repromatrix.resolve.uv import Finished

_LONGEST_STAY = timedelta(days=365)


def not_yet_yanked(releases: Releases, moment: datetime) -> list[Version]:
    """Return the yanked releases that count as having been on the index at a moment."""
    out = [(release, release.date) for release in releases.values() if release.date]
    out = [(release, date) for release, date in out if date < moment]

    def is_replaced(release: Release, since: datetime) -> bool:
        later = (x.version for x, date in out if date > since and not x.version.is_prerelease)
        return any(version > release.version for version in later)

    return [
        release.version
        for release, date in out
        if release.yanked and not release.version.is_prerelease
        if moment - date < _LONGEST_STAY and not is_replaced(release, date)
    ]


class Yanks:
    """uv has no flag for this, but it keeps a yanked release that its output file already has."""

    def __init__(self, request: LockRequest, index: Index) -> None:
        self._moment = request.as_of if request.takes_yanked else None
        self._index = index
        self._allowed: dict[str, list[Version]] = {}

    def compile(self, call: Callable[..., Finished], dates: Dates, folder: Path) -> Finished:
        """Have `call` write a pylock.toml, and again if it skipped a release that was there."""
        while True:
            done = call(*self._flags(dates, folder))
            skipped = uv_output.with_skipped_releases(done.trace) - self._allowed.keys()
            self._allowed |= {name: self._versions_to_allow(name) for name in sorted(skipped)}
            if not any(self._allowed[name] for name in skipped):
                return done

    def _versions_to_allow(self, name: str) -> list[Version]:
        """uv prefers what the file has, so it also needs the higher releases of that day."""
        if self._moment is None:
            return []
        releases = self._index.releases(name)
        if not (yanked := not_yet_yanked(releases, self._moment)):
            return []
        higher = (x for x in releases.values() if x.ordinary and x.version > min(yanked))
        return [*yanked, *(x.version for x in higher if x.date and x.date < self._moment)]

    def _flags(self, dates: Dates, folder: Path) -> list[str]:
        entries = [
            f"[[packages]]\nname = {json.dumps(name)}\nversion = {json.dumps(str(version))}\n"
            for name, versions in self._allowed.items()
            if name not in dates.later
            for version in versions
        ]
        if not entries:
            return []
        header = 'lock-version = "1.0"\ncreated-by = "repromatrix"\n'
        (folder / "pylock.toml").write_text(header + "".join(entries), "utf-8")
        return ["--output-file=pylock.toml"]
