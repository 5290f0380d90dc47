"""Answer an attempt's requests for more of the user's files, while it runs."""

import json
import os
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from repromatrix.errors import UnavailableError
from repromatrix.guest.lazy_copy import next_line, pause_after
from repromatrix.inputs.working_copy import SMALL_BYTES, WorkingCopy


@contextmanager
def serving(folder: Path, copy: WorkingCopy) -> Iterator[None]:
    done = threading.Event()
    server = threading.Thread(target=_serve, args=(folder, copy, done), daemon=True)
    server.start()
    try:
        yield
    finally:
        done.set()
        server.join()


def _serve(folder: Path, copy: WorkingCopy, done: threading.Event) -> None:
    # We write only in `guest`, where a container cannot plant a link for us to follow.
    answers = folder / "guest/answers"
    # A run that was lost may have answered some, for a job that went on.
    answered, offset = answers.read_bytes().count(b"\n"), 0
    since = time.monotonic() - 0.5  # most attempts never ask, so the first looks are leisurely
    while True:
        if not (line := next_line(f"{folder}/requests", offset)):
            if done.wait(pause_after(since)):
                return
            continue
        offset, answered = offset + len(line), answered - 1
        if answered < 0:
            answer = _answer(folder, copy, line)
            with answers.open("a") as file:
                file.write(json.dumps(answer) + "\n")
        since = time.monotonic()


def _answer(folder: Path, copy: WorkingCopy, request: bytes) -> dict[str, object]:
    try:
        entries = copy.grow(*json.loads(request))
        for entry in (each for each in entries if "content" in each):
            if entry["size"] <= SMALL_BYTES:
                entry["bytes"] = Path(entry.pop("content")).read_bytes().hex()
                continue
            name = f"guest/contents/{os.path.basename(entry['content'])}"
            if not (folder / name).exists():
                os.link(entry["content"], folder / name)
            entry["content"] = name
    except UnavailableError as error:
        return {"refused": str(error)}
    except OSError as error:
        return {"refused": f"its files could not be copied ({error}); check the disk, and rerun"}
    return {"entries": entries}
