"""Run `uv pip compile` for one request, and work round what uv cannot do by itself."""

import json
import os
import re
import shutil
import tempfile
import tomllib
from collections.abc import Collection, Sequence
from contextlib import suppress
from email.message import Message
from functools import cache, partial
from pathlib import Path
from typing import Any

from repromatrix.errors import HostError, InstallError, UnavailableError
from repromatrix.problems import BuildFailed
from repromatrix.resolve import uv_output
from repromatrix.resolve.addresses import local_path
from repromatrix.resolve.candidates import Candidates
from repromatrix.resolve.entries import Entries
from repromatrix.resolve.environment import exact_version, name_of, parse
from repromatrix.resolve.extra_indexes import CombinedIndex, ExtraIndex
from repromatrix.resolve.index import is_partly_dated
from repromatrix.resolve.lock import Dates, Locked, LockRequest, only_binary
from repromatrix.resolve.own_pages import hashed_page, write_index
from repromatrix.resolve.sources import Sources
from repromatrix.resolve.uv import Finished
from repromatrix.resolve.yanks import Yanks


class Compiler:
    """Runs uv's resolver for one request."""

    def __init__(
        self, request: LockRequest, sources: Sources, project: Path | None, scratch: Path
    ) -> None:
        self._request = request
        self._sources = sources
        self._scratch = scratch
        # Reading a folder's metadata may build in it, so uv is given copies.
        self._project_copy = scratch / "project"
        self._copies = _copy_folders(request, scratch)
        originals = {copy: local_path(url) or copy for url, copy in self._copies.items()}
        self.requirements = list(request.requirements)
        if project:
            extras = f"[{','.join(request.extras)}]" if request.extras else ""
            self.requirements.append(self._project_copy.as_uri() + extras)
            shutil.copytree(project, self._project_copy, symlinks=True)
            originals[self._project_copy] = project
        self.served = _served_from_the_start(request, sources.index)
        """The extra index of each package that comes from one."""
        self._entries = Entries(request, sources, project, originals, self.served)
        self._built_version = cache(self._build_for_version)
        self._build_flags = only_binary(request.wheels_only)
        if request.build_constraints:
            (scratch / "build.txt").write_text("\n".join(request.build_constraints), "utf-8")
            self._build_flags.append(f"--build-constraints={(scratch / 'build.txt').as_uri()}")
        self._uv = sources.uv
        self._links = hashed_page(request, sources)
        interpreter = sources.pythons.to_resolve_with(request.target.python)
        self._python, self._python_version = interpreter.path, interpreter.version
        # Each of these costs a failed resolution to find, and a search locks dozens of times.
        alike = (self._python, request.as_of, request.extra_indexes, request.build_constraints)
        self._known_undated = self._uv.built_undated.setdefault((alike, request.wheels_only), {})
        self._built_undated = dict(self._known_undated)
        self._undated_folders: dict[Path, Message] = {}
        self._yanks = Yanks(request, sources.index)
        self.yanked: set[uv_output.Yanked] = set()
        """The yanked releases that any of its resolutions took."""
        self.candidates = Candidates(request, self._uv, self._python)
        self._fingerprints: dict[str, str] = {}
        self._doubted: set[str] = set()
        self.partly_dated: dict[str, ExtraIndex] = {}
        """The main index's packages that uv reads from a page of ours, which dates every file."""
        self.unreadable: dict[str, str] = {}
        """For each package, the first release that uv passed over for its metadata."""
        self.declared: tuple[str, ...] = ()
        """The dependencies of the project, if there is one."""

    @property
    def absent(self) -> list[str]:
        """The packages that uv looked for, and that the index does not have."""
        return sorted(name for name, found in self._fingerprints.items() if not found)

    def fingerprint(self, name: str) -> str:
        if name not in self._fingerprints:
            self._fingerprints[name] = self._sources.index.fingerprint(name)
        return self._fingerprints[name]

    def compile(
        self, requirements: Sequence[str], dates: Dates, *, alone: bool = False
    ) -> list[Locked]:
        while True:
            try:
                return self._compile_once(requirements, dates, alone)
            except InstallError as error:
                if self._copies and uv_output.has_two_addresses(error.log):
                    self._copies = {}  # another package names the same folder
                    continue
                failed = uv_output.release_that_broke(error.log)
                if dates.as_of and not failed and self._build_folder_apart(error):
                    continue
                if not failed or not dates.as_of or failed in self._built_undated:
                    raise
                # uv dates a build's tools with all the rest, so build apart and tell it the result.
                metadata = self._uv.metadata_of("==".join(failed), self._python, *self._build_flags)
                self._built_undated[failed] = self._known_undated[failed] = _as_setting(metadata)

    def _build_folder_apart(self, error: InstallError) -> bool:
        """Get the metadata of a folder that failed to build, with today's tools, if they can."""
        # The log does not name a project whose name only its build can tell.
        named = (x for x in self._copies.values() if f"{x.as_uri()}`" in error.log)
        folder = next(named, self._project_copy)
        is_untried = folder.exists() and folder not in self._undated_folders
        if not (is_untried and isinstance(error.problem, BuildFailed)):
            return False
        try:
            flags = ("--no-sources", *self._build_flags)
            self._undated_folders[folder] = self._uv.metadata_of(str(folder), self._python, *flags)
        except InstallError:
            return False
        return True

    def compile_with(self, bounds: Sequence[str], dates: Dates) -> list[Locked]:
        return self.compile([*self.requirements, *bounds], dates)

    def builds(self, requirement: str) -> bool:
        """Tell whether a source archive builds as it would be installed: dated, or else undated."""
        dated = Dates(as_of=self._request.as_of).uv_flags()
        # Left to itself, uv would take a wheel of the same release that came later.
        flags = (f"--no-binary={name_of(requirement)}", *self._build_flags)

        python = self._python
        with suppress(UnavailableError):  # an archive may build on one Python and not on another
            python = self._sources.pythons.get(self._request.target.python).path

        def builds_with(tools: Sequence[str]) -> bool:
            try:
                self._uv.metadata_of(requirement, python, *flags, *tools)
            except (InstallError, UnavailableError):
                return False
            return True

        known = self._uv.tried_builds
        key = (python, *dated, *self._request.build_constraints, requirement)
        if key not in known:
            known[key] = builds_with(dated) or builds_with(())
        return known[key]

    def _compile_once(self, requirements: Sequence[str], dates: Dates, alone: bool) -> list[Locked]:
        done = self._call(requirements, dates, alone, ())
        # uv works round a page that is missing or garbled, and may keep it. So our own client
        # reads each page that gave uv nothing, and raises if it is unsound; then uv asks again.
        while doubts := _doubts(done) - self._doubted:
            self._doubted |= doubts
            for name in sorted(doubts):
                if self.fingerprint(name) and (other := self._sources.index.extra_index_of(name)):
                    self.served.setdefault(name, other)
            done = self._call(requirements, dates, alone, doubts)
        for name, version in uv_output.passed_over(done.trace):
            self.unreadable.setdefault(name, version)
        if done.failure:
            for name in uv_output.not_on_the_index(done.failure.log):
                if self.fingerprint(name):
                    raise HostError(f"the package index lists {name} only at times. Rerun.")
            raise done.failure
        self.yanked.update(uv_output.yanked_in(done.trace))
        packages = _packages_in(done.output, self._scratch / "call")
        own = [entry for entry in packages if _folder_of(entry) == self._project_copy]
        if own:
            self.declared = uv_output.dependencies_of([entry["name"] for entry in own], done.trace)
        locked = [self._entries.locked(self._with_version(x)) for x in packages if x not in own]
        if not alone and self.candidates.learn(locked, done.trace):
            return self._compile_once(requirements, dates, alone)
        return locked

    def _with_version(self, entry: dict[str, Any]) -> dict[str, Any]:
        """Add the version of a folder that works it out when it is built, which uv leaves out."""
        if "version" in entry or not (folder := _folder_of(entry)):
            return entry
        return entry | {"version": self._built_version(folder)}

    def _build_for_version(self, folder: Path) -> str:
        with self._request.files.copied(folder) as copy:
            flags = ("--no-sources", *self._build_flags)
            return self._uv.metadata_of(str(copy), self._python, *flags)["Version"]

    def _from_copy(self, requirement: str) -> str:
        for url, copy in self._copies.items():
            requirement = re.sub(rf"{re.escape(url)}(?!\S)", copy.as_uri(), requirement)
        project, built = self._project_copy.as_uri(), self._undated_folders.get(self._project_copy)
        if built and requirement.startswith(project):
            # Without its name, uv would build the project to learn that.
            return f"{built['Name']}{requirement.removeprefix(project)} @ {project}"
        return requirement

    def _call(
        self, requirements: Sequence[str], dates: Dates, alone: bool, refresh: Collection[str]
    ) -> Finished:
        request, index = self._request, self._sources.index
        for name, extra_index in self.served.items():
            if not any(link.file.uploaded for link in index.links_at(extra_index, name)):
                dates = dates.moving(name, None)
        listed = self.partly_dated | self.served
        lists = {"requirements": requirements, "overrides": self.candidates.overrides}
        if not alone:
            lists |= {"constraints": request.constraints, "excludes": request.excludes}
        known = (*self._built_undated.values(), *map(_as_setting, self._undated_folders.values()))
        with tempfile.TemporaryDirectory(dir=self._scratch) as folder:
            for name, lines in lists.items():
                text = "".join(f"{self._from_copy(line)}\n" for line in lines)
                Path(folder, f"{name}.txt").write_text(text, "utf-8")
            write_index(listed, request, dates, self._sources, Path(folder, "further"))
            Path(folder, "uv.toml").write_text("".join(known), "utf-8")
            Path(folder, "links.html").write_text(self._links, "utf-8")
            call = partial(
                self._uv.trace,
                *("pip", "compile", "requirements.txt", "--no-header", "--no-sources"),
                *("--format=pylock.toml", "--generate-hashes", "--config-file=uv.toml"),
                f"--python={self._python}",
                f"--python-version={self._python_version}",
                f"--python-platform={request.target.platform}",
                *(f"--{name}={name}.txt" for name in list(lists)[1:] if lists[name]),
                *(["--find-links=links.html"] if request.pages else []),
                *(["--index=./further"] if listed else []),
                *(["--no-deps"] if alone else []),
                *dates.uv_flags(),
                *self._build_flags,
                *(f"--refresh-package={name}" for name in sorted(refresh)),
                cwd=Path(folder),
            )
            done = self._yanks.compile(call, dates, Path(folder))
        undated = uv_output.with_undated_files(done.trace) - listed.keys()
        if found := [name for name in undated if is_partly_dated(index.releases(name))]:
            self.partly_dated |= dict.fromkeys(found, index.main_as_extra)
            return self._call(requirements, dates, alone, refresh)
        return done


def _copy_folders(request: LockRequest, scratch: Path) -> dict[str, Path]:
    """Copy each folder that is required, and return the copies by the folder's URL."""
    copies = {}
    for number, text in enumerate(request.addressed):
        url = parse(text).url or ""
        if url.startswith("file:") and (path := local_path(url)) and path.is_dir():
            copies[url] = scratch / str(number) / name_of(text)
            request.files.copy(path, copies[url])
    return copies


def _packages_in(pylock: str, folder: Path) -> list[dict[str, Any]]:
    """Read uv's output, whose paths may start from a folder as deep as the one that it ran in."""
    packages: list[dict[str, Any]] = tomllib.loads(pylock).get("packages", [])
    for entry in packages:
        files = (entry.get(key, {}) for key in ("archive", "directory", "sdist"))
        for file in (file for file in (*files, *entry.get("wheels", ())) if "path" in file):
            file["path"] = os.path.normpath(folder / file["path"])
    return packages


def _folder_of(entry: dict[str, Any]) -> Path | None:
    return Path(entry["directory"]["path"]) if "directory" in entry else None


def _served_from_the_start(request: LockRequest, index: CombinedIndex) -> dict[str, ExtraIndex]:
    """Return the assigned packages, and the pins that only a find-links page can meet."""
    served = {name: x for x in reversed(request.extra_indexes) for name in x.packages}
    for name, extra_index in served.items():
        # With no page of ours for it, uv would go on to the main index.
        if not index.links_at(extra_index, name):
            raise UnavailableError(f"{name} is assigned to {extra_index}, which does not list it")
    for text in (*request.requirements, *request.no_deps, *request.overrides):
        name, version = name_of(text), exact_version(text)
        if version and name not in request.linked and (page := index.page_with_pin(name, version)):
            served[name] = page
    return served


def _doubts(done: Finished) -> set[str]:
    """Return the packages that uv may have given up on because of a bad answer from the index."""
    unmatched = uv_output.unmatched_in(done.trace)
    if unmatched and not done.failure:
        unmatched -= {entry["name"] for entry in tomllib.loads(done.output).get("packages", [])}
    return unmatched | {name for name, _ in uv_output.passed_over(done.trace)}


def _as_setting(metadata: Message) -> str:
    """Return the lines of uv.toml that tell uv a package's metadata, to spare it the build."""
    values = {
        "name": metadata["Name"],
        "version": metadata["Version"],
        "requires-dist": metadata.get_all("Requires-Dist", []),
        "provides-extra": metadata.get_all("Provides-Extra", []),
    }
    lines = (f"{key} = {json.dumps(value)}\n" for key, value in values.items())
    return "[[dependency-metadata]]\n" + "".join(lines)
