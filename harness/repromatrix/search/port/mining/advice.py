"""Read from a deprecation's message the names that it may be recommending."""

import ast
import builtins
import keyword
import re
import sys
from collections.abc import Iterator

from repromatrix.search.names.dotted import prefixes
from repromatrix.search.names.source.library import Library, is_public
from repromatrix.search.names.source.signatures import signature_of
from repromatrix.search.port.mining.forwarding import class_of
from repromatrix.search.port.mining.spelling import is_exported, needed_for, public_names
from repromatrix.search.port.model import Rule

_CUE = re.compile(
    r"(?i)\b(?:use|using|prefer|favou?r of|replaced (?:by|with)|(?:renamed|moved) (?:to|as)?"
    r"|alias (?:for|of)|superseded by|import|instead of from|available (?:in|as|at|from)|call)\b"
)
_WORD = re.compile(r"(?<![\w/.=-])[A-Za-z_]\w*(?:\.[A-Za-z_]\w*)*(?![\w/=])")
_SETTING = re.compile(r"(\w+) ?= ?(True|False|None|-?\d+(?:\.\d+)?|'[^']*'|\"[^\"]*\")")
_NICKNAMES = {"np": "numpy", "jnp": "jax.numpy", "pd": "pandas", "nx": "networkx"}
_MOST_RULES = 4


def advised_rules(name: str, notice: str, library: Library, new: Library) -> list[Rule]:
    """Return a rule for each name in a message that `new` has, the likeliest first."""
    because = f"{library.label} advises the new spelling."
    rules = []
    for word, rest in recommended(notice):
        for target in _meanings(word, name, library, new):
            member = _as_member(target, name, library, new)
            if target == name or not is_public(target):
                continue
            requires = needed_for(target, library)
            if member or not class_of(name, library):
                added = _settings(rest, target, new)
                rules.append(Rule(name, because, member or target, added=added, requires=requires))
    return rules[:_MOST_RULES]


def recommended(notice: str) -> Iterator[tuple[str, str]]:
    """Yield the words that may be code, each with the rest of its sentence. Cued ones are first."""
    text = re.sub(r"https?://\S+", "", notice)
    cues = [x.end() for x in _CUE.finditer(text)]
    words = []
    for word in _WORD.finditer(text):
        before, after = text[: word.start()], text[word.end() :]
        gaps = [text[at : word.start()] for at in cues if at <= word.start()]
        gap = len(gaps[-1].split()) if gaps and ". " not in gaps[-1] else None
        is_marked = before.endswith(("`", "'", '"')) or after.startswith("(")
        is_code = is_marked or bool(re.search(r"[._]|[a-z][A-Z]", word[0]))
        if not keyword.iskeyword(word[0]) and (is_code or gap == 0):
            words.append((gap is None, word.start(), word[0], re.split(r"\. |; ", after)[0]))
    yield from ((word, rest) for *_, word, rest in sorted(words))


def _meanings(word: str, name: str, library: Library, new: Library) -> list[str]:
    """Return what a word may stand for in `new`, where it is said of `name`."""
    first, dot, rest = word.partition(".")
    word = _NICKNAMES.get(first, first) + dot + rest
    parts = name.split(".")
    if f".{name}".endswith(f".{word}") and word != parts[-1]:
        return []
    near = [] if word == parts[-1] else [f"{x}.{word}" for x in reversed(prefixes(name)[:-1])]
    is_module = library.has_module(name)
    for each in (word, *near) if dot else (*near, word):
        if not new.owns(each):
            continue
        if new.has_module(each) and not is_module and not _is_hidden(each, new):
            each = f"{each}.{parts[-1]}"
        if new.has(each) and is_exported(each, new):
            return [each]
        # The advice may have been overtaken in its turn.
        found = library.find(each) if each != name and library.has(each) else None
        if found and (later := public_names(found, library, new, each)):
            return later[:1]
    if new.owns(word):
        return [word] if dot and new.has(word) is None else []
    if not dot:
        return [f"builtins.{word}"] if isinstance(getattr(builtins, word, None), type) else []
    top = word.partition(".")[0]
    is_package = top.islower() and len(top) > 2 and top not in ("self", "obj", "arr")
    return [word] if top in sys.stdlib_module_names or (is_package and top not in parts) else []


def _is_hidden(module: str, library: Library) -> bool:
    """Tell whether something else, such as a function, has taken a module's name."""
    found = library.find(module)
    return bool(found and found.node and not isinstance(found.node, ast.Module))


def _as_member(target: str, name: str, library: Library, new: Library) -> str | None:
    """Return the last part of a target that is a member which the name's class has too."""
    leaf = target.rpartition(".")[2]
    is_member = class_of(name, library) and class_of(target, new)
    return leaf if is_member and new.has(f"{name.rpartition('.')[0]}.{leaf}") else None


def _settings(text: str, target: str, new: Library) -> dict[str, str]:
    """Return the keywords that a sentence sets, such as `independent=True`."""
    found = new.find(target)
    signature = found and signature_of(found)
    pairs = _SETTING.findall(re.split(r"\bor\b", text)[0])
    return {
        key: value
        for key, value in pairs
        if not signature or key in signature.keywords or signature.rest_keywords
    }
