"""What an attempt really depended on, and whether a stored one's dependencies still hold.

A dependency is written as `KIND NAME`, with the state that the attempt found. A name is in the
working copy, unless its kind starts with `outside-`.
"""

import os
import re
import resource
from collections.abc import Iterator, Mapping

from repromatrix.digest import digest
from repromatrix.guest.accesses import host_state, is_below
from repromatrix.inputs.program_files import ProgramFiles
from repromatrix.resolve.git_versions import GIT
from repromatrix.runner.observe import Fields
from repromatrix.store.migrations import format_2
from repromatrix.study.job import Program

_LIMITS = ("AS", "DATA", "FSIZE", "NOFILE", "NPROC", "STACK")
_MODULE_SUFFIX = re.compile(r"\.(?:py|pyc|(?:[\w-]+\.)?so)$")
_SYSTEM = re.compile(r"/(?:etc|run(?!/media)|var/(?:run|cache|lib)|s?bin|lib\w*|usr)(?:/|$)")


def still_hold(states: Mapping[str, str], files: ProgramFiles) -> bool:
    try:
        return all(_state(name, files) == state for name, state in states.items())
    except OSError:
        return False


def find_dependencies(files: ProgramFiles, ending: Fields, *, is_remote: bool) -> dict[str, str]:
    """Return the state of all that the watcher saw or, with no watcher, of the repro's folders."""
    states = {}
    for kind, path in ending["inside"] if ending.get("watched") else _all_of(files):
        # The folders above the program exist wherever it is moved to.
        if kind == "stat" and any(is_below(x, path) for x in files.folders.values()):
            continue
        state = files.files.state(kind, path)
        # An import looks for five files, and one dependency can stand for all of them.
        # The probe relies on this, and shows the watcher only one.
        if kind == "stat" and state == "absent" and _MODULE_SUFFIX.search(path):
            kind, path = "module", _MODULE_SUFFIX.sub("", path)
            state = files.files.state(kind, path)
        states[f"{kind} {files.name_of(path)}"] = state
    for name, state in ending.get("outside", {}).items():
        # A node's system cannot be checked from here, but what a failure lacked still counts.
        is_lacked = state == "absent" and ending.get("status")
        if is_lacked or not (is_remote and _SYSTEM.match(name.partition(" ")[2])):
            states[f"outside-{name}"] = state
    if ending.get("status"):
        states["limits "] = _limits()
    return states


def was_seen_whole(ending: Fields, program: Program, *, is_isolated: bool, passed: bool) -> bool:
    """Tell whether an attempt's dependencies are all that its result rests on."""
    is_online = program.network or not is_isolated
    if ending.get("watched"):
        return bool(ending["saw_all"]) and (passed or not (is_online and ending["used_network"]))
    # A container sees nothing but its image, its mounts and the copy, all of which count then.
    is_closed = is_isolated and not any(mount.writable for mount in program.mounts)
    return "watched" in ending and is_closed and (passed or not is_online)


def _all_of(files: ProgramFiles) -> Iterator[tuple[str, str]]:
    for path, node in files.files.walk([*files.folders.values(), *files.wanted], files.mounted):
        yield {"folder": "list", "file": "read", "link": "link"}[node.kind], path
    for folder in files.folders.values():
        yield "read", os.path.join(folder, GIT, "logs/HEAD")


def _state(dependency: str, files: ProgramFiles) -> str:
    kind, _, name = dependency.partition(" ")
    if kind == "limits":
        return _limits()
    if kind.startswith("outside-"):
        return host_state(kind.removeprefix("outside-"), name)
    if kind in format_2.KINDS:
        return format_2.state(kind, name)
    return files.files.state(kind, files.path_of(name))


def _limits() -> str:
    """Digest the limits that a program inherits, any of which may be why it failed."""
    return digest([resource.getrlimit(getattr(resource, f"RLIMIT_{name}"))[0] for name in _LIMITS])
