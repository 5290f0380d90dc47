"""Watch a repro from inside its interpreter. PYTEST_DONT_REWRITE

This is loaded into every Python process of an attempt. It imports as little as it can, and never
a framework, since the repro may set flags first.
"""

from __future__ import annotations

import _thread
import atexit
import os
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

ROOT = os.environ["REPROMATRIX_ATTEMPT"]
WANTS_GPU = os.environ.get("REPROMATRIX_DEVICE") == "gpu"
IS_FIRST = os.environ.setdefault("REPROMATRIX_FIRST_PID", str(os.getpid())) == str(os.getpid())
LIBRARIES = ("libcuda.so", "libcudart.so", "libcudnn.so", "libcublas.so")
MAX_EXCEPTIONS = 50

record: dict[str, Any] = {
    "exceptions": [],
    "tests": None,
    "devices": {},
    "has_cuda_context": False,
    "libraries": [],
}


def save() -> None:
    import json

    path = os.path.join(ROOT, "record", f"{os.getpid()}.json")
    partial = f"{path}.{_thread.get_ident()}"
    try:
        with open(partial, "w") as file:
            file.write(json.dumps(record))
        os.replace(partial, path)
    except OSError:
        pass  # watching must never break the repro


def own_frame(traceback: Any) -> str | None:
    """Return the innermost frame in the repro's own files."""
    found = None
    while traceback is not None:
        code = traceback.tb_frame.f_code
        path = os.path.realpath(code.co_filename)
        for part in ("repro", "work"):
            folder = os.path.join(os.path.realpath(ROOT), part, "")
            if path.startswith(folder) and not code.co_filename.startswith("<"):
                found = f"{path[len(folder) :]}:{traceback.tb_lineno}"
        traceback = traceback.tb_next
    return found


def describe(error: BaseException) -> dict[str, Any]:
    try:
        message = str(error)
    except Exception:
        message = "<unprintable>"
    return {
        "types": [f"{kind.__module__}.{kind.__name__}" for kind in type(error).__mro__[:-1]],
        "message": message[:8000].encode("utf-8", "replace").decode(),
        "frame": getattr(error, "repromatrix_cell", None) or own_frame(error.__traceback__),
    }


def note_exception(error: BaseException | None) -> None:
    """Record an exception with those it was raised `from`, and the members of a group."""
    chain: list[BaseException] = []
    pending = [error]
    while pending and len(chain) < 10:
        link = pending.pop(0)
        if isinstance(link, BaseException) and not any(link is seen for seen in chain):
            chain.append(link)
            is_group = type(link).__name__.endswith("ExceptionGroup")
            pending += [link.__cause__, *(getattr(link, "exceptions", ()) if is_group else ())]
    if chain and len(record["exceptions"]) < MAX_EXCEPTIONS:
        record["exceptions"].append([describe(link) for link in chain])


def load_frameworks() -> dict[str, dict[str, Any]]:
    """Load the file in which each framework says how to tell its device."""
    folder = os.path.join(ROOT, "guest", "frameworks")
    loaded = {}
    for name in sorted(os.listdir(folder)):
        with open(os.path.join(folder, name), "rb") as file:
            namespace: dict[str, Any] = {"__name__": "_repromatrix_framework"}
            exec(compile(file.read(), file.name, "exec"), namespace)
            loaded[name[: -len(".py")]] = namespace
    return loaded


def look_at_device(initialize: bool = False) -> None:
    for name, framework in frameworks.items():
        device = framework["device"](initialize)
        # A framework may drop its devices on the way out, so its last answer stands.
        if device:
            record["devices"] = {**record["devices"], name: device}
    try:
        with open("/proc/self/maps") as maps:
            mapped = {line.split(None, 5)[-1].strip() for line in maps}
    except OSError:
        return
    names = {path: os.path.basename(path) for path in mapped}
    record["libraries"] = sorted(path for path in mapped if names[path].startswith(LIBRARIES))
    record["has_cuda_context"] |= "/dev/nvidia-uvm" in mapped


def look_for_exception() -> None:
    # rich and others replace the hook, but the interpreter always leaves the exception here.
    if not record["exceptions"] and record["tests"] is None:
        note_exception(getattr(sys, "last_value", None))


def watch() -> None:
    """Look while the program lives, since one that crashes or is stopped runs no exit handler."""
    import time

    def state() -> object:
        seen = (record[name] for name in ("devices", "has_cuda_context", "libraries"))
        return (len(record["exceptions"]), *seen)

    ticks, saved = 0, state()
    while True:
        time.sleep(0.02)
        ticks += 1
        look_for_exception()
        waiting = (each for name, each in frameworks.items() if name not in record["devices"])
        if WANTS_GPU and (any(each["has_started"]() for each in waiting) or ticks % 50 == 0):
            look_at_device()
        if state() != saved:
            saved = state()
            save()


def on_uncaught(kind: Any, error: BaseException, traceback: Any) -> None:
    if not record["exceptions"] or record["tests"] is not None:
        note_exception(error)
    if WANTS_GPU:
        look_at_device()
    save()
    previous_hook(kind, error, traceback)


def on_exit() -> None:
    look_for_exception()
    if WANTS_GPU:
        # A repro that only imports its framework must still show that it would use the GPU.
        look_at_device(IS_FIRST and not record["exceptions"] and not record["devices"])
    if WANTS_GPU or record["exceptions"] or record["tests"] is not None:
        save()


def pytest_sessionstart() -> None:
    record["tests"] = {}


def pytest_runtest_logreport(report: Any) -> None:
    if report.when == "call" or not report.passed:
        earlier = record["tests"].get(report.nodeid)
        record["tests"][report.nodeid] = "failed" if earlier == "failed" else report.outcome


def pytest_exception_interact(call: Any) -> None:
    if call.excinfo is not None:
        error = call.excinfo.value
        note_exception((type(error).__name__ == "CollectError" and error.__cause__) or error)


frameworks = load_frameworks() if WANTS_GPU else {}
previous_hook = sys.excepthook
sys.excepthook = on_uncaught
atexit.register(on_exit)
if WANTS_GPU or os.environ.get("REPROMATRIX_WILL_STOP"):
    _thread.start_new_thread(watch, ())
