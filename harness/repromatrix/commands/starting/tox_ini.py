"""Read the settings of the first environment in a tox.ini that runs the tests."""

import configparser
import re

_CONDITION = re.compile(r"((?:[\w!,.-]|\{[\w!,. -]*\})+):\s+(.*)")
_OTHER_JOBS = {"docs", "lint", "mypy", "pyright", "typing", "bench"}
_MAX_NAMES = 1000


class ToxEnvironment:
    def __init__(self, text: str) -> None:
        self._parser = parser = configparser.ConfigParser(interpolation=None, strict=False)
        parser.read_string(text)
        listed = ",".join(parser.get("tox", key, fallback="") for key in ("envlist", "env_list"))
        name = next(filter(_runs_tests, _names(listed)), "py-tests")
        self._factors = set(name.split("-"))
        own = (x for x in parser if name in _names(x.partition("testenv:")[2]))
        self._sections = [*own, "testenv"]

    def lines(self, key: str) -> list[tuple[str, bool]]:
        """Return the lines of a setting that hold, each with whether it has a condition."""
        section = next((x for x in self._sections if self._parser.has_option(x, key)), None)
        found = []
        for line in logical_lines(self._parser[section][key] if section else ""):
            if not (conditional := _CONDITION.fullmatch(line)):
                found.append((line, False))
            elif any(map(self._meets, _names(conditional[1]))):
                found.append((conditional[2], True))
        return found

    def _meets(self, condition: str) -> bool:
        factors = condition.split("-")
        return all((x.lstrip("!") in self._factors) != x.startswith("!") for x in factors)


def logical_lines(text: str) -> list[str]:
    """Join continued lines, and drop comments and empty lines."""
    lines = re.sub(r"\\\r?\n", " ", text).splitlines()
    return [bare for line in lines if (bare := re.sub(r"(^|\s)#.*", "", line).strip())]


def _runs_tests(name: str) -> bool:
    factors = name.split("-")
    has_python = any(re.fullmatch(r"py[\d.]*|3\.\d+", factor) for factor in factors)
    return has_python and _OTHER_JOBS.isdisjoint(factors)


def _names(text: str) -> list[str]:
    """Expand a list such as `lint, py{39,310}-{a,b}`."""
    pending, names = re.findall(r"(?:[^\s,{}]|\{[^{}]*\})+", text)[::-1], list[str]()
    while pending and len(names) < _MAX_NAMES:
        if braces := re.search(r"\{(.*?)\}", name := pending.pop()):
            choices = reversed(braces[1].split(","))
            pending += (name.replace(braces[0], choice.strip(), 1) for choice in choices)
        else:
            names.append(name)
    return names
