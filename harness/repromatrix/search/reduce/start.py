"""Turn the user's script, notebook or failing test into the first program of a reduction."""

import ast
import os
import re
from collections.abc import Sequence
from pathlib import Path

from repromatrix.guest.notebook import code_cells
from repromatrix.package_lists.programs import HEADER
from repromatrix.search.core.answer import NoAnswer
from repromatrix.search.port.code.magics import without_magics
from repromatrix.search.reduce.failing_test import calling_the_test
from repromatrix.search.reduce.problem import MAIN, Files
from repromatrix.search.reduce.sides import SurveyedSide
from repromatrix.search.reduce.source import prefixed
from repromatrix.system.textfile import read_text

_ENCODING = re.compile(r"\A((?:#.*\n|\n)??)#.*coding[:=].*")


def first_program(sides: Sequence[SurveyedSide]) -> Files:
    """Return the program, and give each side its folder, arguments and data. The bad is last."""
    bad = sides[-1]
    files: dict[str, str] = {}
    roots: set[str] = set()
    modules: set[str] = set()
    # The good side goes further, so it may import more.
    for module in (each for side in sides for each in side.own_modules()):
        stem = module["name"].replace(".", "/")
        for name in (f"{stem}.py", f"{stem}/__init__.py"):
            if module["path"].endswith(f"/{name}"):
                files[name] = _readable(name, module["text"])
                roots.add(module["path"].removesuffix(f"/{name}"))
                modules.add(module["path"])
    failure = bad.done.result.error
    if failure and failure.test:
        files, path = calling_the_test(failure.test, bad, files), None
    else:
        text, path = _main_file(bad)
        files[MAIN] = _readable("the main file", text)
        for side in sides:
            mains = side.facts("main")
            side.args = mains[-1]["args"] if mains else list(side.job.program().args)
        if bad.args and sides[0].args == bad.args:
            files[MAIN] = prefixed(files[MAIN], f"import sys\nsys.argv[1:] = {bad.args!r}")
            for side in sides:
                side.args = []
    used = sorted({each for side in sides for each in side.paths_used()} - modules - {path})
    for side in sides:
        side.home = os.path.dirname(path) if path else side.files.cwd
        side.data = _data(side, used, roots)
    return files


def _readable(name: str, text: str) -> str:
    """Return a file's text without the comments that would be wrong in the result."""
    try:
        ast.parse(text)
    except SyntaxError as error:
        raise NoAnswer(
            f"Line {error.lineno} of {name} is not Python that repromatrix's own can read: "
            f"{error.msg}. Mend it, or install repromatrix with a newer Python."
        ) from None
    return HEADER.sub("", _ENCODING.sub(r"\1", text), count=1)


def _main_file(side: SurveyedSide) -> tuple[str, str | None]:
    """Return the main file's text, and its path if its folder is where imports start."""
    script = side.files.script
    if script and script.endswith(".ipynb"):
        text = "\n\n".join(_without_magics(cell) for _, cell in code_cells(script))
        return prefixed(text, "display = print") if "display(" in text else text, script
    if script:
        mains = side.facts("main")
        return mains[0]["text"] if mains else read_text(Path(script)), os.path.realpath(script)
    if not side.facts("main"):
        raise NoAnswer(
            "The command ran no Python file of yours as its main program, and no test failed. "
            "Give a script, `-- python -m MODULE`, or `-- pytest FILE::TEST`."
        )
    main = side.facts("main")[-1]
    if main["package"]:
        package = f"import {main['package']}\n__package__ = {main['package']!r}"
        return prefixed(main["text"], package), None
    return main["text"], main["path"]


def _without_magics(cell: str) -> str:
    try:
        return without_magics(cell)
    except SyntaxError:
        return cell  # the whole file's error names the line


def _data(side: SurveyedSide, used: Sequence[str], roots: set[str]) -> dict[str, str]:
    """Put each file where it is for the user, and also where the modules beside it now are."""
    data = {path: f"files{path}" for path in used}
    for root in roots:
        beside = (path for path in used if path.startswith(f"{root}/"))
        data |= {side.home + path.removeprefix(root): f"files{path}" for path in beside}
    for module in side.own_modules():
        if name := module["distribution"]:
            site = module["path"].rpartition("/" + module["name"].replace(".", "/"))[0]
            listed = (x["data"] for x in side.distributions.values() if x["name"] == name)
            data |= {f"{side.home}/{x}": f"{site}/{x}" for x in next(listed, ())}
    return data
