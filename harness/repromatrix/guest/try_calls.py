"""Call functions on generated inputs, and describe what each call did. `questions.py` asks.

A question is JSON. `functions` are expressions, which need the modules of `imports`. Without
`inputs`, it looks for some that the first function takes, from the names and defaults of its
`parameters`, and the manual of what it calls, which is `name`.
"""

from __future__ import annotations

import importlib
import itertools
import json
import random
import re
import sys
import time
import warnings
from collections.abc import Iterator, Mapping
from typing import Any

SECONDS, MAX_GUESSES, MAX_INPUTS, MAX_DEPTH, MAX_WORDS = 12, 600, 30, 6, 8
PLAIN = {
    "number": ["1", "-1", "0", "2", "-3", "0.75", "-2.5", "7.5"],
    "flag": ["None", "True", "False"],
    "text": ["'b a'", "' Ab,c '"],
    "list": ["[3, -1, 2]", "[0.5, -4.0, 2.0, 0.5]", "[[1, -2], [5, 3]]", "(2, 3)", "[]"],
    "tree": ["{'b': 2, 'a': -1}", "{'b': [0.5, -3.0], 'a': 4}"],
    "function": ["lambda *x: x[0] * 2 + len(x)", "lambda *x: -x[-1]"],
}
ARRAYS = [
    "[1.5, -2.0, 4.0, 0.25, -7.0]",
    "[-0.5, 3.0, 0.0, 6.0, 3.0]",
    "[[1.5, -2.0, 4.0], [-0.5, 3.0, 0.0], [8.0, 5.0, -6.0]]",
    "[[2.5, -1.0, 4.0, 9.0], [7.0, -3.0, 0.5, 1.0]]",
    "[4, 0, 2, 1, 2]",
]
KEY_MAKERS = {"jax.random": "PRNGKey"}
ARRAY_MAKERS = {"jax.numpy": "asarray", "torch": "tensor", "pandas": "DataFrame", "numpy": "array"}
HINTS = {
    "key": "key|rng|seed",
    "function": "^f$|fn|fun|callback",
    "tree": "tree|dict|map|params",
    "number": "axis|dim|^[nk]$|num|size",
    "list": "shape|axes",
}
OUTSIDE = ("socket.", "subprocess.", "os.exec", "os.kill", "os.posix_spawn", "os.system", "webbr")


class Opaque(Exception):
    """A result shows too little of itself to be compared."""


def answer(question: str, earlier: dict[str, Any]) -> Any:
    asked = json.loads(question)
    scope: dict[str, Any] = {"load": importlib.import_module}
    warnings.simplefilter("ignore")
    for name in asked["imports"]:
        scope[name.partition(".")[0]] = __import__(name)
    functions = [eval(source, scope) for source in asked["functions"]]
    if hasattr(sys, "addaudithook"):
        sys.addaudithook(stay_inside)
    if asked["inputs"] is not None:
        return [[x, *(outcome(f, x, scope) for f in functions)] for x in asked["inputs"]]
    values = pool(asked["imports"], eval(asked["name"], scope).__doc__)
    taken = accepted(functions[0], asked["parameters"], values, scope)
    return [[x, first, *(outcome(f, x, scope) for f in functions[1:])] for x, first in taken]


def stay_inside(event: str, _: Any) -> None:
    if event.startswith(OUTSIDE):
        raise PermissionError(event)


def pool(imports: list[str], manual: str | None = None) -> dict[str, list[str]]:
    """Return the source of each value to try, by its kind."""
    quoted = dict.fromkeys(re.findall(r"""['"]([a-z][\w-]{0,15})['"]""", manual or ""))
    values = {**PLAIN, "word": [repr(x) for x in quoted][:MAX_WORDS]}
    tops = {name.partition(".")[0] for name in imports}
    loaded = [x for x in ARRAY_MAKERS if x in sys.modules]
    for maker in sorted(loaded, key=lambda x: x.partition(".")[0] not in tops)[:1]:
        values["array"] = [f"load({maker!r}).{ARRAY_MAKERS[maker]}({x})" for x in ARRAYS]
    for maker in (x for x in KEY_MAKERS if x in sys.modules):
        values["key"] = [f"load({maker!r}).{KEY_MAKERS[maker]}({seed})" for seed in (0, 7)]
    return values


def likely_for(name: str, default: str | None, values: dict[str, list[str]]) -> list[str]:
    if default and default.startswith("'"):
        return [default, *values["word"]]
    if default in ("True", "False"):
        return ["True", "False"]
    hinted = (kind for kind in HINTS if kind in values and re.search(HINTS[kind], name))
    return values[next(hinted, "array" if "array" in values else "number")]


def accepted(
    function: Any, parameters: list[Any], values: dict[str, list[str]], scope: dict[str, Any]
) -> list[tuple[tuple[str, ...], Any]]:
    """Guess inputs until some are taken, and then vary each of their arguments in turn."""
    dice, end = random.Random(0), time.process_time() + SECONDS
    everything = [x for kind in values.values() for x in kind]
    likely = [likely_for(name, default, values) for name, default in parameters]
    outcomes: dict[tuple[str, ...], Any] = {}
    taken: list[tuple[str, ...]] = []

    def is_taken(inputs: tuple[str, ...]) -> bool:
        if inputs in outcomes or time.process_time() > end:
            return False
        outcomes[inputs] = outcome(function, inputs, scope)
        if outcomes[inputs] is not None:
            taken.append(inputs)
        return outcomes[inputs] is not None

    for number in range(MAX_GUESSES):
        boldness = number % 40 / 40
        guess = tuple(dice.choice(everything if dice.random() < boldness else x) for x in likely)
        if len(taken) < MAX_INPUTS and is_taken(guess):
            # The likeliest values come first, in case time runs out.
            for choices in (likely, [everything] * len(guess)):
                for at, value in ((at, x) for at, each in enumerate(choices) for x in each):
                    is_taken((*guess[:at], value, *guess[at + 1 :]))
    for at in range(len(parameters)):
        # What rearranges arrays and hands back every lone number is not meant for numbers.
        lone = [x for x in taken if x[at] in (*PLAIN["number"], "True", "False")]
        takes_arrays = any(x[at] in values.get("array", ()) for x in taken)
        if takes_arrays and all(number_in(outcomes[x][0]) == eval(x[at]) for x in lone):
            taken = [x for x in taken if x not in lone]
    return [(x, outcomes[x]) for x in taken]


def number_in(result: Any) -> Any:
    """Return the number that a described array of no dimensions holds, or else the result."""
    return result[3] if isinstance(result, list) and result[2:3] == [[]] else result


def outcome(function: Any, inputs: Any, scope: dict[str, Any]) -> Any:
    """Return a call's result and its arguments afterwards, or None if it fails."""
    try:
        arguments = [eval(source, scope) for source in inputs]
        for module in filter(None, map(sys.modules.get, ("random", "numpy.random"))):
            module.seed(0)
        result = described(function(*arguments))
        return [result, [described(x) for x in arguments if not callable(x)]]
    except (Exception, SystemExit):
        return None


def described(value: Any, depth: int = 0) -> Any:
    """Return a value as JSON that is equal only for values that behave alike."""
    kind = type(value).__name__
    if depth > MAX_DEPTH or callable(value):
        raise Opaque
    if value is None or type(value) in (bool, int, float, str):
        return value
    if hasattr(value, "dtype") and hasattr(value, "tolist") and not hasattr(value, "iloc"):
        # The class of a library's arrays changes its name and its module between releases.
        is_numpy = type(value).__module__.startswith("numpy")
        items = described(value.tolist(), depth + 1)
        return [kind if is_numpy else "array", str(value.dtype), list(value.shape), items]
    if isinstance(value, Mapping):
        return [kind, [described(x, depth + 1) for x in value.items()]]
    if isinstance(value, (list, tuple, Iterator)):
        return [kind, [described(x, depth + 1) for x in itertools.islice(value, 1000)]]
    if " at 0x" in repr(value):
        raise Opaque
    return [kind, repr(value)]
