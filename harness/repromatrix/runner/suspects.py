"""Tell whether an attempt's outcome may be our doing, or may rest on something that we missed."""

import os
import re

from repromatrix.errors import UnavailableError
from repromatrix.runner.attempt_folder import AttemptFolder
from repromatrix.runner.observe import Fields
from repromatrix.store.entries import StoredAttempt
from repromatrix.study.job import Program

_PATH = re.compile(r"[\w./@+-]+")
_TAIL = 4000


def was_seen_whole(ending: Fields, program: Program, *, is_isolated: bool, passed: bool) -> bool:
    """Tell whether an attempt's dependencies are all that its result rests on."""
    is_online = program.network or not is_isolated
    if ending.get("watched"):
        return bool(ending["saw_all"]) and (passed or not (is_online and ending["used_network"]))
    # A container sees nothing but its image, its mounts and the copy, all of which count then.
    is_closed = is_isolated and not any(mount.writable for mount in program.mounts)
    return "watched" in ending and is_closed and (passed or not is_online)


def check_copy_sufficed(attempt: AttemptFolder, ending: Fields, log: str) -> None:
    """Raise if an attempt could not be given a file that it needed."""
    if ending["how"] == "refused":
        raise UnavailableError(ending["reason"])
    if ending.get("watched", True) or not ending.get("status"):
        return
    files, tail, why = attempt.files, log[-_TAIL:], "this host does not let us watch a program"
    if ending["shows_all"] and (denial := re.search(r".*Read-only file system.*", tail)):
        raise UnavailableError(
            f"{why}, so it may write only in its own folder ({denial[0].strip()[-200:]}); "
            "name what it changes under `files`, or under `mounts` with `:rw`"
        )
    for word in () if ending["shows_all"] else _PATH.findall(tail):
        is_in_copy = not word.startswith("/") or word.startswith(f"{attempt.root}/files/")
        path = os.path.join(files.cwd, word.removeprefix(f"{attempt.root}/files"))
        lacks = is_in_copy and not os.path.exists(f"{attempt.folder}/files{path}")
        if lacks and "/" in word and files.files.route(path).end:
            raise UnavailableError(
                f"{why}, so its copy lacked {os.path.relpath(path, files.cwd)}; "
                "name that under `files`"
            )


def was_disturbed(ending: Fields, entry: StoredAttempt) -> bool:
    """Tell whether a signal broke off a call that, unwatched, is too quick to be interrupted."""
    log = entry.observation.log if entry.observation else ""
    return bool(ending.get("watched")) and "Interrupted system call" in log[-_TAIL:]
