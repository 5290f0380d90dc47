"""Turn the packages that uv resolved into a lock's entries, which hold no path or credential."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from repromatrix.resolve.addresses import local_path
from repromatrix.resolve.environment import name_of, parse
from repromatrix.resolve.extra_indexes import ExtraIndex
from repromatrix.resolve.index import LONG_AGO, File
from repromatrix.resolve.local import FOLDER, IN_PROJECT
from repromatrix.resolve.lock import Locked, LockRequest
from repromatrix.resolve.own_pages import hash_on_index
from repromatrix.resolve.sources import Sources
from repromatrix.secrets.addresses import with_login_of, without_login
from repromatrix.settings import Source

PylockTable = Mapping[str, Any]
"""A package, or one of its files, as pylock.toml has it."""


@dataclass(frozen=True)
class Entries:
    request: LockRequest
    sources: Sources
    project: Path | None
    originals: Mapping[Path, Path]
    """The folder that each copy which uv read was made from."""
    served: Mapping[str, ExtraIndex]

    def locked(self, entry: PylockTable) -> Locked:
        if "vcs" in entry:
            return self._from_git(entry)
        direct = entry.get("archive") or entry.get("directory")
        files = entry.get("wheels") or [direct or entry["sdist"]]
        extra_index = self.served.get(entry["name"]) if not direct else None
        if extra_index or local_path(_address(files[0])):
            files = [max(files, key=self._preference)]
        address = _address(files[0])
        uploads = {file.get("upload-time") for file in files} - {None, LONG_AGO}
        url, origin, source = address if direct else None, None, None
        if path := local_path(address):
            url, origin = self._on_this_machine(entry["name"], path)
        elif extra_index:
            url, origin = without_login(address), with_login_of(extra_index.url, address)
            source = extra_index.source
        return Locked(
            name=entry["name"],
            version=entry.get("version", "0"),
            hashes=() if "directory" in entry else tuple(sorted(set(map(self._hash, files)))),
            from_source=not entry.get("wheels") and not address.endswith(".whl"),
            size=max(file.get("size", 0) for file in files),
            url=url,
            origin=origin,
            source=source,
            uploaded=max(uploads, default=None),
        )

    def _hash(self, file: PylockTable) -> str:
        found = file.get("hashes", {}).get("sha256")
        return f"sha256:{found or hash_on_index(_address(file), self.sources)}"

    def _preference(self, file: PylockTable) -> tuple[bool, bool, str]:
        name = _address(file).rpartition("/")[2].replace("%2B", "+")
        fits = self.request.target.takes(File(name, None, None, False, None))
        return fits, not name.endswith("-any.whl"), name

    def _from_git(self, entry: PylockTable) -> Locked:
        name, git = entry["name"], entry["vcs"]
        commit, inside = git["commit-id"], git.get("subdirectory")
        origin = f"git+{git['url']}@{commit}" + (f"#subdirectory={inside}" if inside else "")
        fields = {"name": name, "version": entry.get("version", "0"), "from_source": True}
        if local_path(origin):
            url = f"./{FOLDER}/{commit}/{name}" + (f"/{inside}" if inside else "")
            return Locked(**fields, hashes=(), url=url, origin=origin)
        for text in self.request.addressed:
            if name_of(text) == name:
                origin = with_login_of(parse(text).url or "", origin)
        url = without_login(origin)
        return Locked(**fields, hashes=(), url=url, origin=origin, source=Source.GIT)

    def _on_this_machine(self, name: str, path: Path) -> tuple[str, str]:
        """Return the `url` and the `origin` of a package that is a file or a folder here."""
        for copy, original in self.originals.items():
            if path.is_relative_to(copy):
                path = original / path.relative_to(copy)
        origin = path.as_uri()
        if self.project and path.is_relative_to(self.project):
            origin = f"{IN_PROJECT}{path.relative_to(self.project)}"
        name = path.name if path.is_file() else name
        return f"./{FOLDER}/{self.request.files.key(path)}/{name}", origin


def _address(file: PylockTable) -> str:
    return str(file.get("url") or Path(file["path"]).as_uri())
