"""Name the requirements that are given by address, and tell whether this host may fetch them."""

import re
import sys
import tempfile
import tomllib
from collections.abc import Callable
from contextlib import nullcontext, suppress
from dataclasses import replace
from pathlib import Path
from urllib.parse import unquote

from packaging.utils import canonicalize_name

from repromatrix.digest import digest
from repromatrix.errors import HostError, InstallError, UnavailableError
from repromatrix.problems import GitFailed
from repromatrix.resolve.addresses import (
    Address,
    local_path,
    read_address,
    shown,
    split_address,
    why_no_package,
)
from repromatrix.resolve.environment import EnvironmentSpec, applying_to, name_of, parse
from repromatrix.resolve.local import LocalFiles, all_files
from repromatrix.resolve.sources import Sources
from repromatrix.resolve.target import Target
from repromatrix.settings import Source


def named_requirement(entry: str, sources: Sources, files: LocalFiles | None = None) -> str:
    """Return an entry of `PackageList.direct` as `name @ URL`.

    Raises UnavailableError, which says why, if it cannot be used here: its source is closed, its
    path is gone, or it does not build. Raises HostError if its host does not answer.
    """
    if not (address := _reachable(entry, sources)):
        return entry
    name = address.name
    # A list may have its name from `#egg=`, which pip never held a repository to.
    if not name or address.is_git:
        with suppress(UnavailableError) if name else nullcontext():
            name = _name_at(address, sources, files or LocalFiles(all_files))
    return str(parse(str(replace(address, name=name))))


def _reachable(entry: str, sources: Sources) -> Address | None:
    try:
        address = read_address(entry)
    except ValueError as error:
        raise UnavailableError(str(error)) from None
    if address:
        address = address.starting_from(Path.cwd())
        require_reachable(address.location, sources)
    return address


def require_reachable(url: str, sources: Sources) -> None:
    """Raise UnavailableError unless this host has a URL's path, or may fetch from its source."""
    if why := why_no_package(url):
        raise UnavailableError(f"{shown(url)} {why}")
    if not local_path(url):
        sources.settings.require(sources.source_of(url), f"{shown(url)} must be fetched")


def why_dead(url: str, sources: Sources) -> str | None:
    """Say why a repository or an archive cannot be fetched now. A closed source is not asked."""
    path, is_git = local_path(url), url.startswith("git+")
    if path and not is_git:
        return None

    def ask(retrying: bool) -> dict[str, str | None]:
        if is_git:
            why = _why_git_fails(url, sources)
        else:
            fault = sources.index.why_not_served(url, retrying)
            why = fault and f"{shown(url)} cannot be fetched, as {fault}"
        if why and not path:
            # With no network this raises, so the last answer stands and stored results are found.
            sources.index.require_answer("pip")
        return {"why": why}

    kept = sources.settings.cache / "index" / f"{digest(url)}.alive.json"
    source = Source.INDEX if path else sources.source_of(url)
    try:
        why: str | None = sources.listings.get(source, shown(url), kept, 0, ask)["why"]
    except HostError:
        return f"{shown(url)} cannot be fetched, as its host does not answer"
    return why


def _why_git_fails(url: str, sources: Sources) -> str | None:
    try:
        _lock_alone(url, sources)
    except (HostError, InstallError, UnavailableError) as error:
        # Whether it builds is for the lock to find.
        return error.problem.cause if isinstance(error.problem, GitFailed) else None
    return None


def with_addresses_named(
    spec: EnvironmentSpec,
    target: Target,
    sources: Sources,
    files: LocalFiles,
    dead: Callable[[str], str | None],
) -> tuple[EnvironmentSpec, list[str]]:
    """Return the spec with all of its addresses among the named requirements, and the departures.

    An address from a package list is left out if it cannot be used here. Any other must be usable.
    `dead` is `why_dead`, which the caller may cache.
    """
    named = [
        named_requirement(entry, sources, files)
        for entry in spec.unnamed
        if _applies(entry, target)
    ]
    for text in applying_to(target, (*spec.requires, *spec.no_deps, *spec.overrides)):
        if url := parse(text).url:
            require_reachable(url, sources)
    # What the user says of a package comes before what a list says.
    typed = (*named, *(text for text in spec.requires if parse(text).url))
    decided = {*map(name_of, (*typed, *spec.overrides)), *map(canonicalize_name, spec.excludes)}
    departures = []
    for entry in (entry for entry in spec.direct if _applies(entry, target)):
        try:
            if (address := _reachable(entry, sources)) and (why := dead(address.location)):
                raise UnavailableError(why)
            text = named_requirement(entry, sources, files)
        except UnavailableError as error:
            departures.append(f"a listed requirement is left out: {error}")
        else:
            if name_of(text) not in decided:
                named.append(text)
    by_name, alone = {name_of(text): text for text in named}, set(map(name_of, spec.no_deps))
    return replace(
        spec,
        requires=(*spec.requires, *(text for text in named if name_of(text) not in alone)),
        no_deps=tuple(by_name.get(name_of(text), text) for text in spec.no_deps),
        unnamed=(),
        direct=(),
    ), departures


def given_name(entry: str) -> str | None:
    """Return the name that an address shows before it is fetched, if it shows one."""
    address = split_address(entry)
    return canonicalize_name(address.name) if address.name else _name_of_wheel(address.location)


def _name_of_wheel(url: str) -> str | None:
    file = unquote(re.split("[?#]", url)[0].rpartition("/")[2])
    return canonicalize_name(file.partition("-")[0]) if file.endswith(".whl") else None


def _lock_alone(url: str, sources: Sources, files: LocalFiles | None = None) -> str:
    """Return uv's lock of just this address. `files` is for a folder, which is read as a copy."""
    with tempfile.TemporaryDirectory(prefix="repromatrix-") as folder:
        path = local_path(url)
        if files and path and path.is_dir():
            # Reading a folder's metadata may build in it.
            files.copy(path, Path(folder, "package"))
            url = "./package"
        Path(folder, "wanted.txt").write_text(url, "utf-8")
        return sources.uv.run(
            *("pip", "compile", "wanted.txt", "--no-deps", "--no-sources"),
            *("--format=pylock.toml", f"--python={sys.executable}"),
            cwd=Path(folder),
        )


def _applies(entry: str, target: Target) -> bool:
    marker = split_address(entry).marker
    return not marker or bool(applying_to(target, [f"any ; {marker}"]))


def _name_at(address: Address, sources: Sources, files: LocalFiles) -> str:
    url, path = address.location, local_path(address.location)
    if name := _name_of_wheel(url):
        return name

    def ask_uv(_: bool) -> str:
        try:
            locked = _lock_alone(url, sources, None if address.is_git else files)
        except InstallError as error:
            raise UnavailableError(
                f"the name of {shown(url)} cannot be read ({error}); write it as NAME @ URL"
            ) from None
        return str(tomllib.loads(locked)["packages"][0]["name"])

    content = files.key(path) if path and not address.is_git else None
    listing = f"the name of {shown(url)}"
    kept = sources.settings.cache / "index" / f"{digest(url, content)}.name.json"
    source = Source.INDEX if path else sources.source_of(url)
    return str(sources.listings.get(source, listing, kept, float("inf"), ask_uv))
