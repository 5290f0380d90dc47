"""Read from a failure which module, name or keyword was missing."""

import re
from dataclasses import dataclass, field

from repromatrix.diagnosis.distributions import STANDARD_LIBRARY, curated, distribution_of
from repromatrix.diagnosis.frames import end_of, frames_in
from repromatrix.diagnosis.logtext import TRACEBACK, plain_text
from repromatrix.diagnosis.stated_versions import stated_version
from repromatrix.diagnosis.tracebacks import exception_chain
from repromatrix.results import Failure

_DOTTED = r"[A-Za-z_]\w*(?:\.\w+)*"
_NO_MODULE = re.compile(rf"No module named '?({_DOTTED})")
_NO_NAME = (
    re.compile(rf"cannot import name '(?P<name>\w+)' from '(?P<module>{_DOTTED})'"),
    re.compile(rf"\bmodule '(?P<module>{_DOTTED})' has no attribute '(?P<name>\w+)'"),
)
# Before Python 3.7, the message does not name the module.
_NO_NAME_ALONE = re.compile(r"cannot import name '?(\w+)'?$")
_SAME_SENTENCE = r"(?:[^.\n]|\.(?=\w))"
_GONE = r"(?<!\bbe )(?:removed|deleted)\b"
_REMOVED = re.compile(
    rf"\W*(?:The (?:function |module |class )?)?\W?({_DOTTED})\W* (?:module |function |class )?"
    rf"(?:was|has been|is|were) (?:{_SAME_SENTENCE}{{0,80}}?|deprecated{_SAME_SENTENCE}*\. It was )"
    rf"{_GONE}"
)
_REMOVED_IN = re.compile(rf"{_GONE}(?:(?!deprecated)[^.;\n]){{0,60}}?\bv?(\d+(?:\.\d+)+)")
_NO_KEYWORD = re.compile(r"([\w.<>]{1,200})\(\) got an unexpected keyword argument '(\w+)'")
_FROM_FILE = re.compile(r"cannot import name '\w+' from '[\w.]+' \((\S+\.py)\)")
_ALIASES = {
    "np": "numpy", "jnp": "jax.numpy", "lax": "jax.lax", "tf": "tensorflow", "pd": "pandas",
    "plt": "matplotlib.pyplot", "hk": "haiku", "eqx": "equinox", "nnx": "flax.nnx",
}  # fmt: skip
_MOST_CALLS = 50
_CHAIN_CHARACTERS = 1_000_000

# Not pip: the lock decides what is installed, so a program's own `-m pip install` may fail.
NEVER_STARTED = re.compile(
    r"^\S{0,500}python[\d.]*: (?:"
    r"(?:Error while finding module .{0,300}?)?No module named '?(?!pip\b)(\w+(?:\.\w+)*)"
    r"|can't open file '([^'\n]+)')",
    re.MULTILINE,
)
"""What Python prints where it cannot find the module or the file that it is to run."""
NAME_ERRORS = ("AttributeError", "ImportError", "ModuleNotFoundError")
NOTHING_RAISED = Failure(type="NothingRaised", message="")
"""This is the error of a pasted log with no exception, where a warning may be the complaint."""


@dataclass(frozen=True)
class MissingName:
    module: str
    name: str | None = None
    """What the module lacks, or None where the module itself is missing."""
    removed_in: str | None = None
    """The release that the message blames, if it does."""
    keyword: str | None = None
    """The parameter that the name lacks, where the name itself is there."""
    is_removed: bool = field(default=False, compare=False)
    """Whether the message says that it was removed, with or without a release."""

    def __str__(self) -> str:
        return f"{self.dotted}({self.keyword}=)" if self.keyword else self.dotted

    @property
    def dotted(self) -> str:
        return f"{self.module}.{self.name}" if self.name else self.module

    @property
    def top_level(self) -> str:
        return self.module.partition(".")[0]

    @property
    def holder(self) -> str:
        """The distribution that should have it, or `python`."""
        return "python" if self.top_level in STANDARD_LIBRARY else distribution_of(self.module)


def missing_name(error: Failure, log: str) -> MissingName | None:
    """Return what is missing, whether the error says so itself or was raised from one that does."""
    if error == NOTHING_RAISED:  # the message may have been pasted without its class
        return _lacked_by_module(end_of(log))
    for failure in (error, *exception_chain(plain_text(log[-_CHAIN_CHARACTERS:]))):
        if found := _named_in(failure, log):
            return found
    return None


def installed_modules_in(log: str) -> list[str]:
    """Return the installed modules that the last traceback passes through, innermost last."""
    return [frame.module for frame in frames_in(log) if frame.module]


def is_own_module(error: Failure) -> bool:
    """Tell whether a name is missing from a file that is not installed, and so has no version."""
    found = _FROM_FILE.search(error.message)
    path = found[1].replace("\\", "/") if found else ""
    return bool(found) and not re.search(r"(?i)(?:site|dist)-packages/|/lib/", path)


def unexpected_keyword(error: Failure) -> tuple[str, str] | None:
    """Return the function, or the class that was called, and the keyword that it refused."""
    found = _NO_KEYWORD.search(error.message) if error.type == "TypeError" else None
    return (found[1].removesuffix(".__init__"), found[2]) if found else None


def _called(function: str, keyword: str, log: str) -> MissingName | None:
    """Find in the source lines that the log shows the module whose function was called."""
    text, name = end_of(log), function.rpartition(".")[2]
    # Before Python 3.10, the message does not name the class.
    called = r"[A-Z]\w*" if name == "__init__" else re.escape(name)
    calls = rf"(?<![\w.])((?:[A-Za-z_]\w{{0,60}}\.){{0,7}}{called})\((?!\))(?=(.{{0,300}}))"
    in_traceback = text.rpartition(TRACEBACK)[2]
    shown = [x for x in re.findall(calls, text) if f"{keyword}=" in x[1]]
    python = stated_version("python", text)
    # A method would be named with its class, so what precedes any other name is a module.
    is_qualified = python is not None and python.release >= (3, 10)
    is_of_module = "." not in function and (
        name[:1].isupper() or name == "__init__" or is_qualified
    )
    for call, arguments in reversed([*shown, *re.findall(calls, in_traceback)][-_MOST_CALLS:]):
        # With no class in the message, another constructor in the traceback may be the one.
        is_that_call = name != "__init__" or f"{keyword}=" in arguments
        root, dot, rest = call.partition(".")
        origin = _origin_of(root, text) if dot or "." not in function else None
        # A short word may be an alias that the log does not explain.
        may_be_module = dot and root.islower() and len(root) > 3 and root != "self"
        if not origin and is_of_module and is_that_call and may_be_module:
            origin = root
        module, _, found = f"{origin or ''}{dot}{rest}".rpartition(".")
        if origin and module:
            return MissingName(module, found, keyword=keyword)
    return None


def _origin_of(word: str, text: str) -> str | None:
    """Return the dotted name that a word in the source stands for, if the text tells."""
    if found := re.search(rf"\bfrom ({_DOTTED}) import [\w, ]{{0,200}}?(?<!as )\b{word}\b", text):
        return f"{found[1]}.{word}"
    if found := re.search(rf"(?:\bfrom ({_DOTTED}) )?\bimport ({_DOTTED}) as {word}\b", text):
        return ".".join(filter(None, found.groups()))
    is_module = curated(word) or re.search(rf"-packages/{word}/|\bimport {word}\b", text)
    return _ALIASES.get(word, word if is_module else None)


def _lacked_by_module(message: str) -> MissingName | None:
    found = next(filter(None, (pattern.search(message) for pattern in _NO_NAME)), None)
    return MissingName(found["module"], found["name"]) if found else None


def _named_in(failure: Failure, log: str) -> MissingName | None:
    message = failure.message.strip()
    if found := _NO_MODULE.search(message):
        return MissingName(found[1])
    if call := unexpected_keyword(failure):
        return _called(*call, log)
    if found := _NO_NAME_ALONE.match(message):
        origin = _origin_of(found[1], end_of(log)) or ""
        return MissingName(origin.rpartition(".")[0], found[1]) if "." in origin else None
    blamed = _REMOVED_IN.search(message)
    release = blamed[1] if blamed else None
    if missing := _lacked_by_module(message):
        return MissingName(missing.module, missing.name, release, is_removed=bool(release))
    if not (found := _REMOVED.match(message)):
        return None
    module, _, name = found[1].rpartition(".")
    if not (failure.type in NAME_ERRORS or (module and release)):
        return None
    # A bare name is refused by its own module's `__getattr__`.
    root, dot, rest = module.partition(".")
    module = f"{_ALIASES.get(root, root)}{dot}{rest}" or "".join(installed_modules_in(log)[-1:])
    return MissingName(module, name, release, is_removed=True) if module else None
