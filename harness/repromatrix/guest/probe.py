"""Watch a repro from inside its interpreter. PYTEST_DONT_REWRITE

This is loaded into every Python process of an attempt. It imports as little as it can, and never
a framework, since the repro may set flags first. What it calls later is imported by name, so that
a test's `mock.patch("time.time")` neither reaches it nor sees its calls.
"""

from __future__ import annotations

import _thread
import atexit
import os
import posix
import sys
from _io import open
from os import fsdecode, getpid, replace
from os.path import abspath, basename
from time import sleep, time

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

ROOT = os.environ["REPROMATRIX_ATTEMPT"]
WANTS_GPU = os.environ.get("REPROMATRIX_DEVICE") == "gpu"
IS_FIRST = os.environ.setdefault("REPROMATRIX_FIRST_PID", str(getpid())) == str(getpid())
LIBRARIES = ("libcuda.so", "libcudart.so", "libcudnn.so", "libcublas.so")
WILL_STOP = bool(os.environ.get("REPROMATRIX_WILL_STOP"))
OWN_FOLDERS = os.environ["REPROMATRIX_OWN"].split("\n")
COMPLETE_FOLDERS = os.environ.get("REPROMATRIX_COMPLETE", "").splitlines()
MAX_EXCEPTIONS = 2000
# The kernel ignores the folder of an absolute path, and our filter lets this one pass unwatched.
UNWATCHED_FOLDER = 0x7FFF0001

record: dict[str, Any] = {
    "exceptions": [],
    "runs_tests": False,
    "is_in_a_test": not IS_FIRST and "PYTEST_CURRENT_TEST" in os.environ,
    "devices": {},
    "has_cuda_context": False,
    "libraries": [],
    "temporary": [],
    "is_nested": not IS_FIRST,
    "started": time(),
    "spawned": 0,
}
distinct: set[tuple[str, str]] = set()
journal = bytearray()
"""What has happened to tests, and is yet to be written. `runner/journal.py` reads it."""


def write_journal() -> None:
    # It is opened each time, since a test may close a descriptor, or take over its number.
    flags = posix.O_WRONLY | posix.O_CREAT | posix.O_APPEND
    try:
        file = posix.open(f"{ROOT}/record/{getpid()}.tests", flags, 0o666)
        try:
            del journal[: posix.write(file, bytes(journal))]
        finally:
            posix.close(file)
    except OSError:
        pass  # the next call writes it


def save() -> None:
    # As a Python literal, since importing json might find the repro's own module of that name.
    path = f"{ROOT}/record/{getpid()}.txt"
    partial = f"{path}.{_thread.get_ident()}"
    try:
        with open(partial, "w") as file:
            file.write(ascii(record))
        replace(partial, path)
    except OSError:
        pass  # watching must never break the repro


def own_frame(traceback: Any) -> str | None:
    """Return the innermost frame in the repro's own files."""
    found = None
    while traceback is not None:
        name = traceback.tb_frame.f_code.co_filename
        try:
            path = "" if name.startswith("<") else abspath(name)
        except OSError:  # the working folder has been removed
            path = ""
        for folder in OWN_FOLDERS:
            if path.startswith(f"{folder}/"):
                found = f"{path[len(folder) + 1 :]}:{traceback.tb_lineno}"
                break
        traceback = traceback.tb_next
    return found


def describe(error: BaseException, test: str | None) -> dict[str, Any]:
    attributes = vars(error)  # its class may have a `__getattr__` that answers to any name
    try:
        message = str(error)
        notes = "\n".join(attributes.get("__notes__", ()))
        shown = notes or (str(error.msg) if isinstance(error, SyntaxError) else message)
    except Exception:
        message = shown = "<unprintable>"
    if type(error).__name__.endswith("ExceptionGroup") and sys.version_info >= (3, 11):
        shown = "-" * 36  # the line under its members
    return {
        "types": [f"{kind.__module__}.{kind.__name__}" for kind in type(error).__mro__[:-1]],
        "message": message[:8000],
        "frame": attributes.get("repromatrix_cell") or own_frame(error.__traceback__),
        "test": test,
        "last_words": (shown or type(error).__name__).strip()[-40:],
    }


def note_exception(error: BaseException | None, test: str | None = None) -> None:
    """Record an exception with those it was raised `from`, and the members of a group."""
    chain: list[BaseException] = []
    pending = [error]
    while pending and len(chain) < 10:
        link = pending.pop(0)
        if isinstance(link, BaseException) and not any(link is seen for seen in chain):
            chain.append(link)
            is_group = type(link).__name__.endswith("ExceptionGroup")
            pending += [link.__cause__, *(getattr(link, "exceptions", ()) if is_group else ())]
    described = [describe(link, test) for link in chain]
    # Thousands of tests may fail in one way, and must not crowd out the one that fails in another.
    ways = {(link["types"][0], link["message"]) for link in described}
    if ways - distinct and len(record["exceptions"]) < MAX_EXCEPTIONS:
        distinct.update(ways)
        record["exceptions"].append(described)


def load_frameworks() -> dict[str, dict[str, Any]]:
    """Run the files in which frameworks say how to tell their device, with no trace of imports."""
    folder, namespaces = os.path.join(ROOT, "guest", "frameworks"), {}
    for name in sorted(os.listdir(folder)):
        namespace = namespaces[name[: -len(".py")]] = {"__name__": "_repromatrix_probe"}
        with open(os.path.join(folder, name), "rb") as file:
            exec(compile(file.read(), file.name, "exec"), namespace)
    return namespaces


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
    names = {path: basename(path) for path in mapped}
    record["libraries"] = sorted(path for path in mapped if names[path].startswith(LIBRARIES))
    record["has_cuda_context"] |= "/dev/nvidia-uvm" in mapped


def look_for_exception() -> None:
    # rich and others replace the hook, but the interpreter always leaves the exception here.
    if not record["exceptions"] and not record["runs_tests"]:
        note_exception(getattr(sys, "last_value", None))


def watch() -> None:
    """Look while the program lives, since one that crashes or is stopped runs no exit handler."""

    def state() -> object:
        seen = (record[name] for name in ("devices", "has_cuda_context", "libraries"))
        return (len(record["exceptions"]), *seen)

    ticks, saved = 0, state()
    while True:
        sleep(0.02)
        ticks += 1
        look_for_exception()
        waiting = (each for name, each in frameworks.items() if name not in record["devices"])
        if WANTS_GPU and (any(each["has_started"]() for each in waiting) or ticks % 50 == 0):
            look_at_device()
        if state() != saved:
            saved = state()
            save()


def on_uncaught(hook: Any, kind: Any, error: BaseException, traceback: Any) -> None:
    if not record["exceptions"] or record["runs_tests"]:
        note_exception(error)
    if WANTS_GPU:
        look_at_device()
    save()


def on_exit() -> None:
    look_for_exception()
    if journal:
        write_journal()
    if WANTS_GPU:
        # A repro that only imports its framework must still show that it would use the GPU.
        look_at_device(IS_FIRST and not record["exceptions"] and not record["devices"])
    if WANTS_GPU or record["exceptions"] or record["runs_tests"]:
        save()


def on_spawn(*args: Any) -> None:
    record["spawned"] = time()


def on_temporary(path: Any) -> None:
    record["temporary"] = [*record["temporary"][-99:], basename(fsdecode(path))]


def note(*event: Any) -> None:
    journal.extend(f"{event!a}\n".encode())


def start_suite(runner: str) -> None:
    runners.append(runner)
    if not record["runs_tests"]:
        record["runs_tests"] = True
        save()


def finish_suite() -> None:
    del runners[-1:]
    if not runners:
        note("finished")
        write_journal()


def start_test(test: str) -> None:
    # This test may end the process, so all that came before it is written now.
    note("started", test)
    write_journal()


def note_raised(test: str, when: str, error: BaseException) -> None:
    note("raised", test, when, describe(error, None))
    write_journal()
    note_exception(error, test)
    if WILL_STOP:
        save()


def pytest_sessionstart() -> None:
    start_suite("pytest")


def pytest_sessionfinish() -> None:
    finish_suite()


def pytest_collection_finish(session: Any) -> None:
    # A session inside another is a test's own business.
    if len(runners) == 1:
        note("collected", [item.nodeid for item in session.items])


def pytest_runtest_logstart(nodeid: str) -> None:
    if len(runners) == 1:
        start_test(nodeid)


def pytest_runtest_logreport(report: Any) -> None:
    if len(runners) != 1:
        return
    test, when, why = report.nodeid or ".", getattr(report, "when", "collect"), report.longrepr
    is_expected = hasattr(report, "wasxfail")
    if report.failed:
        # Some failures raise nothing in this process: a strict xpass, or a worker's crash.
        said = getattr(getattr(why, "reprcrash", None), "message", why)
        note("failed", test, when, str(said)[:8000])
        write_journal()
    elif type(report).__name__.lower() == "subtestreport":
        pass  # the test's own report follows
    elif report.skipped and is_expected:
        note("xfailed", test)
    elif report.skipped:
        # pytest gives a file and a line before the reason.
        note("skipped", test, str(why[-1] if isinstance(why, (tuple, list)) else why)[:300])
    elif report.passed and when == "call":
        note("xpassed" if is_expected else "passed", test)


def pytest_collectreport(report: Any) -> None:
    # A whole file fails while it is collected, or is skipped, as by `importorskip`.
    pytest_runtest_logreport(report)


def pytest_exception_interact(node: Any, call: Any) -> None:
    if len(runners) == 1 and call.excinfo is not None:
        error = call.excinfo.value
        cause = type(error).__name__ == "CollectError" and error.__cause__
        note_raised(node.nodeid or ".", call.when, cause or error)


def watch_unittest(result_class: Any) -> None:
    """Record what the outermost text runner is told. absltest's runners derive from it."""

    def watch_method(name: str, react: Any) -> None:
        original = getattr(result_class, name)

        def method(self: Any, *args: Any, **options: Any) -> Any:
            if hasattr(self, "printErrorList"):
                react(*args, *options.values())
            return original(self, *args, **options)

        setattr(result_class, name, method)

    def watch_test(name: str, react: Any) -> None:
        watch_method(name, lambda test, *rest: runners == ["unittest"] and react(test.id(), *rest))

    def on_failure(test: str, raised: Any) -> None:
        if raised:  # a subtest that passes has none
            note("failed", test, "call", "")
            note_raised(test, "call", raised[1])

    watch_method("startTestRun", lambda: start_suite("unittest"))
    watch_method("stopTestRun", finish_suite)
    watch_test("startTest", start_test)
    watch_test("addSuccess", lambda test: note("passed", test))
    watch_test("addSkip", lambda test, reason="": note("skipped", test, str(reason)[:300]))
    watch_test("addExpectedFailure", lambda test, *_: note("xfailed", test))
    watch_test("addUnexpectedSuccess", lambda x: note("failed", x, "call", "unexpected success"))
    watch_test("addError", on_failure)
    watch_test("addFailure", on_failure)
    watch_test("addSubTest", lambda test, _, raised: on_failure(test, raised))


def before_import(name: str) -> None:
    # unittest imports its `result` first, and its `case` next.
    result = sys.modules.get("unittest.result") if name == "unittest.case" else None
    if result and not hasattr(result, "_repromatrix"):
        result._repromatrix = True  # type: ignore[attr-defined]
        watch_unittest(result.TestResult)


class NamesIn:
    """Stands for a folder's listing, and looks for each name that it is asked about."""

    def __init__(self, folder: str) -> None:
        self.folder = folder
        self.module = ""

    def __contains__(self, name: str) -> bool:
        if self.folder not in COMPLETE_FOLDERS:
            return posix.access(f"{self.folder}/{name}", posix.F_OK)
        # An import asks about six names, and each watched call is slow. In the copy, one file that
        # a module lacks counts as a dependency on all of them; see `runner/dependencies.py`.
        module = name.partition(".")[0]
        if module != self.module:
            posix.access(f"{self.folder}/{module}.repromatrix.so", posix.F_OK)
            self.module = module
        try:
            posix.lstat(f"{self.folder}/{name}", dir_fd=UNWATCHED_FOLDER)
        except OSError:
            return False
        return True


def watch_imports() -> None:
    """Have imports look for names, since a result would depend on all of a folder's listing."""
    importing: Any = sys.modules["_frozen_importlib_external"]
    finder = importing.FileFinder
    installed = (f"{sys.prefix}/lib/python", f"{sys.base_prefix}/lib/python")
    fill_cache, find_spec = finder._fill_cache, finder.find_spec

    def fill(self: Any) -> None:
        if self.path.startswith(installed):
            fill_cache(self)
        else:
            self._path_cache = NamesIn(self.path)

    def stat(path: str) -> Any:
        is_known = isinstance(path, str) and path.startswith(installed) and ".." not in path
        is_known = is_known or path in COMPLETE_FOLDERS
        return posix.stat(path, dir_fd=UNWATCHED_FOLDER if is_known else None)

    def find(self: Any, fullname: str, target: Any = None) -> Any:
        before_import(fullname)
        return find_spec(self, fullname, target)

    finder.find_spec = find
    if sys.platform == "linux":
        finder._fill_cache, importing._path_stat = fill, stat


def note_use(number: int, value: Any) -> Any:
    """Note that a place in a watched file is executed. Only such a file calls this."""
    if "note" not in uses:
        with open(f"{ROOT}/guest/uses.py", "rb") as file:
            exec(compile(file.read(), file.name, "exec"), uses)
    return uses["note"](number, value)


def start_recorder() -> None:
    package = sys.modules["_repromatrix_recorder"] = type(sys)("_repromatrix_recorder")
    package.__path__ = [os.path.join(ROOT, "guest", "recorder")]
    __import__("_repromatrix_recorder.start").start.start()


def start() -> None:
    handlers: dict[str, Any] = {
        "sys.excepthook": on_uncaught,
        "subprocess.Popen": on_spawn,
        "tempfile.mkstemp": on_temporary,
        "tempfile.mkdtemp": on_temporary,
    }

    def audit(event: str, args: Any) -> None:
        if event in handlers:
            try:  # noqa: SIM105
                handlers[event](*args)
            except Exception:
                pass  # watching must never break the repro

    watch_imports()
    atexit.register(on_exit)
    if hasattr(sys, "addaudithook"):
        sys.addaudithook(audit)
        if IS_FIRST:
            posix.close(posix.open(f"{ROOT}/record/{getpid()}.python", posix.O_CREAT))
    # A thread is seen by `fork`, so there is one only where nothing else would do.
    if WANTS_GPU or not hasattr(sys, "addaudithook"):
        _thread.start_new_thread(watch, ())


runners: list[str] = []
"""The test runners that are under way, the outermost first."""
uses: dict[str, Any] = {"__name__": "_repromatrix_probe"}
frameworks = load_frameworks() if WANTS_GPU else {}
start()
if "REPROMATRIX_RECORD" in os.environ:
    start_recorder()
