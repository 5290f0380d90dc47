"""Note what a run is made of, for `reduce`: its modules, its main file and its failing test.

This takes the recorder's place, so the probe starts it in every Python process. Each fact is
written at once, since the program may crash or hang. PYTEST_DONT_REWRITE
"""

from __future__ import annotations

import atexit
import csv
import glob
import json
import os
import re
import sys
from typing import Any

ROOT = os.environ["REPROMATRIX_ATTEMPT"]
decode_source = sys.modules["_frozen_importlib_external"].decode_source

built_here: dict[str, str] = {}
"""The distribution of each installed file that came from a folder or a URL, as a project does."""
noted_main: list[str] = []
noted_sites: set[str] = set()


def note(kind: str, **fields: Any) -> None:
    with open(f"{ROOT}/kept/record", "ab", buffering=0) as file:
        file.write(json.dumps({"kind": kind, **fields}).encode() + b"\n")


def read(path: str) -> str:
    with open(path, "rb") as file:
        return str(decode_source(file.read()))


def note_distributions(folders: list[str]) -> None:
    new = [each for each in folders if each not in noted_sites]
    noted_sites.update(new)
    for info in (x for site in new for x in glob.glob(f"{glob.escape(site)}/*.dist-info")):
        site, name = os.path.dirname(info), os.path.basename(info).partition("-")[0]
        try:
            with open(f"{info}/RECORD", encoding="utf-8") as file:
                files = [row[0] for row in csv.reader(file) if row]
            with open(f"{info}/METADATA", encoding="utf-8", errors="replace") as file:
                needs = re.findall(r"(?m)^Requires-Dist: *([\w.-]+)(?!.*extra *==)", file.read())
        except OSError:
            continue
        files = [x for x in files if not re.search(r"^\.\./|\.dist-info/|\.pyc$", x)]
        modules = {x.partition("/")[0].partition(".")[0] for x in files}
        data = []
        if os.path.exists(f"{info}/direct_url.json"):
            built_here.update((f"{site}/{x}", name) for x in files)
            data = [x for x in files if not x.endswith(".py")]
        note("distribution", name=name, needs=needs, modules=sorted(modules), data=data)


def note_module(name: str, path: str) -> None:
    path = os.path.abspath(path)
    is_own = path.startswith(f"{ROOT}/files/")
    if path.endswith(".py") and (is_own or path in built_here):
        place = path[len(f"{ROOT}/files") :] if is_own else f"/{os.path.relpath(path, sys.prefix)}"
        note("module", name=name, path=place, text=read(path), distribution=built_here.get(path))
    if "-packages/" in path:
        note("import", name=name)


def note_main() -> None:
    main = sys.modules.get("__main__")
    path = os.path.abspath(getattr(main, "__file__", None) or "/")
    if not noted_main and (path.startswith(f"{ROOT}/files/") or path in built_here):
        noted_main.append(path)
        place = path[len(f"{ROOT}/files") :] if path not in built_here else None
        package = getattr(main, "__package__", None)
        note("main", path=place, text=read(path), args=sys.argv[1:], package=package)


def pytest_runtest_setup(item: Any) -> None:
    """Note how to call a test without pytest."""
    import inspect  # pytest has, and other programs must not find it imported

    if not hasattr(item, "_fixtureinfo") or not getattr(item, "module", None):
        return
    given = getattr(getattr(item, "callspec", None), "params", {})
    fixtures = {
        name: {
            "module": each.func.__module__,
            "path": each.func.__qualname__,
            "args": each.argnames,
            "yields": inspect.isgeneratorfunction(each.func),
        }
        for name, (*_, each) in item._fixtureinfo.name2fixturedefs.items()
    }
    owner = f"{item.cls.__qualname__}." if item.cls else ""
    setup = getattr(item.cls, "setup_method", None)
    note(
        "test",
        id=item.nodeid,
        module=item.module.__name__,
        path=owner + (item.originalname or item.name),
        args=item._fixtureinfo.argnames,
        wanted=item._fixtureinfo.initialnames,
        fixtures=fixtures,
        setup_parameters=len(inspect.signature(setup).parameters) if setup else 0,
        values={name: repr(value) for name, value in given.items()},
        is_unittest=hasattr(item.cls, "debug") and hasattr(item.cls, "setUp"),
    )


def start() -> None:
    importing: Any = sys.modules["_frozen_importlib"]
    initialize = importing._init_module_attrs

    # This returns before the module runs, so it leaves no frame in a traceback.
    def noting(spec: Any, module: Any, **options: Any) -> Any:
        try:
            # The packages of a venv's base, such as conda-forge's, come on the path after we start.
            note_distributions([each for each in sys.path if each.endswith("-packages")])
            note_main()
            if spec.has_location:
                note_module(spec.name, spec.origin)
        except Exception:
            pass  # watching must never break the repro
        return initialize(spec, module, **options)

    note_distributions(sys.path)
    importing._init_module_attrs = noting
    atexit.register(note_main)
    if __name__ not in os.environ["PYTEST_PLUGINS"]:
        os.environ["PYTEST_PLUGINS"] += f",{__name__}"
