"""Read from a failure which module, name or keyword was missing, and whose code wanted it."""

import re
from dataclasses import dataclass

from repromatrix.diagnosis.distributions import curated
from repromatrix.diagnosis.logtext import plain_text
from repromatrix.diagnosis.tracebacks import exception_chain
from repromatrix.results import Failure, Record

_DOTTED = r"[A-Za-z_]\w*(?:\.\w+)*"
_NO_MODULE = re.compile(rf"No module named '?({_DOTTED})")
_NO_NAME = (
    re.compile(rf"cannot import name '(?P<name>\w+)' from '(?P<module>{_DOTTED})'"),
    re.compile(rf"^module '(?P<module>{_DOTTED})' has no attribute '(?P<name>\w+)'"),
)
_REMOVED = re.compile(
    rf"^\W*({_DOTTED})\W* (?:was|has been|is|were) (?:\w+ ){{0,8}}?(?:removed|deleted)"
)
_REMOVED_IN = re.compile(r"(?:removed|deleted)[^.\n]{0,60}?\bv?(\d+(?:\.\d+)+)")
_NO_KEYWORD = re.compile(r"([\w.<>]{1,200})\(\) got an unexpected keyword argument '(\w+)'")
_FROM_FILE = re.compile(r"cannot import name '\w+' from '[\w.]+' \((\S+\.py)\)")
_ALIASES = {
    "np": "numpy", "jnp": "jax.numpy", "lax": "jax.lax", "tf": "tensorflow", "pd": "pandas",
    "plt": "matplotlib.pyplot", "hk": "haiku", "eqx": "equinox", "nnx": "flax.nnx",
}  # fmt: skip
# Python's own frames, and then pytest's.
_FRAME = re.compile(r'File "([^"\n]{1,500})", line \d+|^(\S{1,500}\.py):\d+: ', re.MULTILINE)
_INSTALLED = re.compile(r"(?:site|dist)-packages/(.+?)(?:/__init__)?\.py$")
_TAIL = 50_000


@dataclass(frozen=True)
class MissingName:
    module: str
    name: str | None = None
    """What the module lacks, or None where the module itself is missing."""
    removed_in: str | None = None
    """The release that the message blames, if it does."""
    keyword: str | None = None
    """The parameter that the name lacks, where the name itself is there."""

    def __str__(self) -> str:
        return f"{self.dotted}({self.keyword}=)" if self.keyword else self.dotted

    @property
    def dotted(self) -> str:
        return f"{self.module}.{self.name}" if self.name else self.module

    @property
    def top_level(self) -> str:
        return self.module.partition(".")[0]


def missing_name(error: Failure, log: str) -> MissingName | None:
    """Return what is missing, whether the error says so itself or was raised from one that does."""
    for failure in (error, *exception_chain(plain_text(log[-20 * _TAIL :]))):
        if found := _named_in(failure, log):
            return found
    return None


def installed_modules_in(log: str) -> list[str]:
    """Return the installed modules that the last traceback passes through, innermost last."""
    return [found[1].replace("/", ".") for x in _paths(log) if (found := _INSTALLED.search(x))]


def wanted_by(log: str, missing: MissingName | None) -> str | None:
    """Return the installed package, or else the user's file, that asked for what is missing."""
    for path in reversed(_paths(log)):
        if found := _INSTALLED.search(path):
            top_level = found[1].partition("/")[0]
            # A module's own `__getattr__` only passes the question on.
            if not (missing and top_level == missing.top_level):
                return top_level
        elif path.endswith(".py") and not re.search(r"/lib/python[\d.]*/", path, re.IGNORECASE):
            return path.rpartition("/")[2]
    return None


def is_own_module(error: Failure) -> bool:
    """Tell whether a name is missing from a file that is not installed, and so has no version."""
    found = _FROM_FILE.search(error.message)
    path = found[1].replace("\\", "/") if found else ""
    return bool(found) and not re.search(r"(?i)(?:site|dist)-packages/|/lib/", path)


def unexpected_keyword(error: Failure) -> tuple[str, str] | None:
    """Return the function, or the class that was called, and the keyword that it refused."""
    found = _NO_KEYWORD.search(error.message) if error.type == "TypeError" else None
    return (found[1].removesuffix(".__init__"), found[2]) if found else None


def _last_traceback(log: str) -> str:
    return plain_text(log[-_TAIL:]).rpartition("Traceback (most recent call last)")[2]


def _paths(log: str) -> list[str]:
    return [(a or b).replace("\\", "/") for a, b in _FRAME.findall(_last_traceback(log))]


def _called(function: str, keyword: str, log: str) -> MissingName | None:
    """Find in the traceback's source lines the module whose function was called."""
    name = function.rpartition(".")[2]
    # Before Python 3.10, the message does not name the class.
    called = r"[A-Z]\w*" if name == "__init__" else re.escape(name)
    pattern = rf"(?<![\w.])([A-Za-z_]\w{{0,60}})((?:\.\w{{1,60}}){{0,6}})\.({called})\((?!\))"
    for root, rest, name in reversed(re.findall(pattern, _last_traceback(log))):
        # Any other first word may be a variable, or an alias that the log does not explain.
        if root in _ALIASES or curated(root) or f"-packages/{root}/" in log[-_TAIL:]:
            return MissingName(_ALIASES.get(root, root) + rest, name, keyword=keyword)
    return None


def _named_in(failure: Failure, log: str) -> MissingName | None:
    message = failure.message.strip()
    if found := _NO_MODULE.search(message):
        return MissingName(found[1])
    if call := unexpected_keyword(failure):
        return _called(*call, log)
    blamed = _REMOVED_IN.search(message)
    release = blamed[1] if blamed else None
    for pattern in _NO_NAME:
        if found := pattern.search(message):
            return MissingName(found["module"], found["name"], release)
    if failure.type not in ("AttributeError", "ImportError") or not (
        found := _REMOVED.match(message)
    ):
        return None
    module, _, name = found[1].rpartition(".")
    # A bare name is refused by its own module's `__getattr__`.
    module = _ALIASES.get(module, module) or "".join(installed_modules_in(log)[-1:])
    return MissingName(module, name, release) if module else None


class NameSpan(Record):
    """The releases of a package that were found to have a name."""

    package: str
    name: str
    first: str | None = None
    """Null, like `last`, where none was found."""
    last: str | None = None
    """Null where the newest release that could be asked has it."""
    exact: bool = False
    """False if a release just beyond `first` or `last` could not be asked."""

    def in_words(self) -> str:
        if self.first is None:
            return f"No release of {self.package} was found to have {self.name}."
        if self.last:
            found = f"{self.first} to {self.last}, which is the last"
            pin = f">={self.first},<={self.last}"
        else:
            found, pin = f"from {self.first} on", f">={self.first}"
        doubt = "" if self.exact else " Some releases beyond these could not be asked here."
        return f"{self.name} is in {self.package} {found}. Use '{self.package}{pin}'.{doubt}"
