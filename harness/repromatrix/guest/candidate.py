"""Run one candidate of `reduce` in this process, and write down what it raised."""

from __future__ import annotations

import json
import os
import sys
from importlib.machinery import PathFinder
from typing import Any


class OnlyFrom:
    """Finds the user's modules in the candidate alone, though they may also be installed."""

    def __init__(self, folder: str, names: list[str]) -> None:
        self._folder, self._names = folder, names

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> Any:
        if name not in self._names:
            return None
        spec = PathFinder.find_spec(name, [self._folder])
        if spec is None:
            raise ModuleNotFoundError(f"No module named {name!r}", name=name)
        return spec


def hide(modules: list[str]) -> None:
    """Make it as if these were not installed, to `importlib.util.find_spec` as to an import."""
    find = PathFinder.find_spec

    def find_others(name: str, *args: Any, **options: Any) -> Any:
        return None if name in modules else find(name, *args, **options)

    setattr(PathFinder, "find_spec", find_others)  # noqa: B010


def run(order: dict[str, Any]) -> int:
    """Return the exit code that the program would have had."""
    path, own = order["main"], order["own"]
    folder, dumps, pid = os.path.dirname(path), json.dumps, os.getpid()
    sys.path[:] = [folder, *(x for x in sys.path[1:] if not x.startswith(order["copy"]))]
    sys.meta_path.insert(0, OnlyFrom(folder, own))
    if order["hidden"]:
        hide(order["hidden"])
    for name in [name for name in sys.modules if name.partition(".")[0] in own]:
        del sys.modules[name]
    sys.argv[:] = [path, *order["args"]]
    main = sys.modules["__main__"] = type(sys)("__main__")
    main.__file__ = path
    try:
        with open(path, "rb") as file:
            code = compile(file.read(), path, "exec", dont_inherit=True)
        exec(code, vars(main))
    except BaseException as error:
        if isinstance(error, SystemExit) and not error.code:
            return 0
        if os.getpid() == pid:
            os.write(order["report"], dumps(describe(error, folder)).encode())
        return error.code if isinstance(error, SystemExit) and isinstance(error.code, int) else 1
    return 0


def describe(error: BaseException, folder: str) -> dict[str, Any]:
    frames = []
    step = error.__traceback__
    while step and step.tb_next:  # the first is ours
        step = step.tb_next
        code = step.tb_frame.f_code
        if code.co_filename != __file__:
            frames.append(
                [code.co_filename.replace(f"{folder}/", ""), step.tb_lineno, code.co_name]
            )
    cause = root_cause(error)
    return {**named(error), "frames": frames, "cause": None if cause is None else named(cause)}


def named(error: BaseException) -> dict[str, str]:
    return {"type": type(error).__name__, "message": str(error)[:8000]}


def root_cause(error: BaseException) -> BaseException | None:
    """Return the first exception of those that this one was raised `from`."""
    chain = [error]
    while chain[-1].__cause__ is not None and len(chain) < 10:
        chain.append(chain[-1].__cause__)
    # jax adds causes that only repeat the error, or advise on tracebacks. They come and go.
    said = str(error)[:80]
    real = [x for x in chain[1:] if x.__traceback__ and not (said and said in str(x))]
    return real[-1] if real else None


if __name__ == "__main__":
    ours = sys.modules[__name__]  # or it would be emptied once the candidate takes its name
    sys.exit(run(json.loads(sys.argv[1])))
