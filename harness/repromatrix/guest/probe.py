"""Watch a repro from inside its interpreter. PYTEST_DONT_REWRITE

A .pth file loads this into every Python process of an attempt. It imports as little as it can,
and never jax, since the repro may set flags first.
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
    "jax_device": None,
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
    """The innermost frame in the repro's own files."""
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


def jax_bridge() -> Any:
    return sys.modules.get("jax._src.xla_bridge") or sys.modules.get("jax._src.lib.xla_bridge")


def jax_device(initialize: bool) -> str | None:
    """`chosen cpu` where the process asked for the CPU, as a data loader's workers do."""
    bridge = jax_bridge()
    if bridge is None or not (initialize or getattr(bridge, "_default_backend", None)):
        return None
    try:
        jax = sys.modules["jax"]
        chosen = getattr(jax.config, "jax_default_device", None)
        platform = getattr(chosen, "platform", chosen) or jax.devices()[0].platform
    except Exception:
        # The repro asked for a platform that did not come up.
        started = list(getattr(bridge, "_backends", ()))
        return "cpu" if started and set(started) <= {"cpu", "interpreter"} else None
    if platform in ("gpu", "cuda"):
        return "gpu"
    values = getattr(jax.config, "values", {})
    asked = (values.get("jax_platforms"), values.get("jax_platform_name"), chosen and "cpu")
    is_hidden = os.environ.get("CUDA_VISIBLE_DEVICES") in ("", "-1")
    return "chosen cpu" if "cpu" in asked or is_hidden else "cpu"


def look_at_device(initialize: bool = False) -> None:
    # jax drops its backends on the way out, so its last answer stands.
    record["jax_device"] = jax_device(initialize) or record["jax_device"]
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
    """A program that crashes or is stopped runs no exit handler, so look while it lives."""
    import time

    def state() -> object:
        seen = (record[name] for name in ("jax_device", "has_cuda_context", "libraries"))
        return (len(record["exceptions"]), *seen)

    ticks, saved = 0, state()
    while True:
        time.sleep(0.02)
        ticks += 1
        look_for_exception()
        jax_is_new = not record["jax_device"] and getattr(jax_bridge(), "_default_backend", None)
        if WANTS_GPU and (jax_is_new or ticks % 50 == 0):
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
        # A repro that only imports jax must still show that jax would use the GPU.
        look_at_device(IS_FIRST and not record["exceptions"] and not record["jax_device"])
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


previous_hook = sys.excepthook
sys.excepthook = on_uncaught
atexit.register(on_exit)
if WANTS_GPU or os.environ.get("REPROMATRIX_WILL_STOP"):
    _thread.start_new_thread(watch, ())
