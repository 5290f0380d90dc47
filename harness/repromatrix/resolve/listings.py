"""Answers from the network, kept so that a rerun is quick and works offline."""

import json
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

from repromatrix.digest import digest
from repromatrix.errors import HostError
from repromatrix.system.textfile import write_atomically


def remembered(folder: Path, key: object, max_age: float, fetch: Callable[[bool], Any]) -> Any:
    """`fetch(patient)` retries only when there is no older answer to fall back on."""
    path = folder / f"{digest(key)}.json"
    try:
        age = time.time() - path.stat().st_mtime
        kept = json.loads(path.read_bytes())
    except (OSError, ValueError):
        age, kept = max_age, None
    if kept is not None and age < max_age:
        return kept
    try:
        answer = fetch(kept is None)
    except HostError:
        if kept is None:
            raise
        return kept
    if answer is not None:
        write_atomically(path, json.dumps(answer))
    return answer
