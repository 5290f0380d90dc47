"""Remove secrets, home folders and host names, and leave versions, hashes and words alone.

Free text, such as a log, loses every private value. Data, such as a lock, a cell or a program,
loses only what cannot be one of its ordinary words. Names and versions lose nothing.
"""

import os
import re
import socket
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable
from contextlib import suppress
from functools import cache, partial
from typing import Any, NamedTuple, TypeVar

from repromatrix.errors import InputError, suggest
from repromatrix.results import Outcome, Record, Result, Run, text_key
from repromatrix.secrets.door import FIELD_NAME, door, note_arguments, note_public
from repromatrix.secrets.values import SecretValues
from repromatrix.study.cells import Cell
from repromatrix.system.textfile import decode_with_encoding
from repromatrix.text import plain

HIDDEN_HOST = "redacted-host"

_ANY_HOME = r"/(?:home|Users)/[\w@-]+(?:\.[\w-]+)*|/root|[A-Za-z]:\\{1,2}Users\\{1,2}[\w.@-]+"
# Host names that programs also print as words.
_COMMON_HOST_NAMES = re.compile(
    r"[a-z]{1,5}|localhost|ubuntu|debian|fedora|docker|python|runner|server|worker|master|builder"
    r"|default|desktop|laptop|compute|cluster|machine|sandbox|testing|training|workstation|nvidia"
    r"|(?:cuda|py|python|[ahvlt])\d+|[\d.]+",
    re.IGNORECASE,
)
_BEFORE_A_HOST = r"@|://|\b(?:host|node)(?:_?name)?[\"']?(?:[=:] ?| )[\"']?|^Linux "
_NAME = re.compile(r"[\w.+!-]+")
_PIN_OR_HASH = re.compile(r"\s*(?:[\w.-]+(?:\[[\w,.-]*\])?===?[\w.+!*-]+|--hash=\w+:\w+)[\s\\]*")
_FREE_TEXT = frozenset(
    {"title", "description", "summary", "reason", "message", "notes", "departures", "metrics"}
    | {"cause", "remedy", "because", "left_to_do", "blockers", "facts", "traceback", "text"}
)
_TEST_IDS = frozenset({"test", "tests", "xpassed_tests", "flaky_tests", "unfinished_tests"})
_Record = TypeVar("_Record", bound=Record)


class _Rule(NamedTuple):
    substring: str
    """Every match holds this lower-case text, so the regex is skipped where it is absent."""
    pattern: re.Pattern[str]
    replacement: str


class Redactor:
    """Removes what the door does, and also what is private without being secret."""

    def __init__(self, *, settings: Iterable[str] = (), names: Iterable[str] = ()) -> None:
        """`settings` holds the values of the host's variables that go from free text alone."""
        self._settings, self._names = set(settings), set(filter(_NAME.fullmatch, names))
        note_public(self._names)
        self._door = door()
        known = " ".join(self._names)

        def is_in_a_name(word: str) -> bool:
            return bool(re.search(rf"(?i)(?<![^\W_]){re.escape(word)}(?![^\W_])", known))

        self._private = SecretValues(x for x in self._settings if not is_in_a_name(x))
        self._home_rules = _home_rules(os.path.expanduser("~"), _ANY_HOME)
        self._own_home_rules = _home_rules(os.path.expanduser("~"))
        self._host_rules = _host_rules(socket.gethostname())
        self._host_rules_for_data = [r for r in self._host_rules if not is_in_a_name(r.substring)]
        self._value = cache(self.data)  # a run has the same few values thousands of times
        self._sentence = cache(self._prose)
        self._test_ids: dict[str, str] = {}

    def keeping(self, names: Iterable[str]) -> "Redactor":
        """Return a redactor that knows these names and versions, which are published anyway."""
        return Redactor(settings=self._settings, names=[*self._names, *names])

    def text(self, text: str) -> str:
        """Redact free text, first removing terminal codes, which could split a secret."""
        return _apply(self._host_rules, self._text(text))

    def data(self, text: str) -> str:
        """Redact what a program or an installer reads, such as a Dockerfile or a cell's value."""
        return text if text in self._names else self._data(plain(text))

    def lock(self, text: str) -> str:
        """Redact the addresses in a requirements file, and never a name, a pin or a hash."""

        def redact(line: str) -> str:
            name, at, address = line.partition(" @ ")
            if at and _NAME.fullmatch(name):
                return name + at + self._data(address)
            return line if _PIN_OR_HASH.fullmatch(line) else self._data(line)

        return "\n".join(map(redact, plain(text).split("\n")))

    def file(self, content: bytes) -> bytes | None:
        """Redact a file in its own encoding. Return None for a binary file that holds a secret."""
        with suppress(UnicodeError):  # a binary file may begin as UTF-16 does
            text, encoding = decode_with_encoding(content)
            if "\0" not in text and (redacted := self._data(text)) != text:
                return redacted.encode(encoding, "surrogateescape")
        # Nothing can be cut from a binary file without breaking it.
        text = content.decode("utf-8", "surrogateescape")
        return content if self._door.values.replace(text) == text else None

    def answer(self, answer: _Record) -> _Record:
        """Redact the answer of a search."""
        fields = answer.model_dump(mode="json")
        names = [fields.get("repro", ""), fields.get("package", "")]
        names += [name for key in ("changed", "packages", "cell") for name in fields.get(key, ())]
        names += [x["package"] for key in ("culprits", "forward") for x in fields.get(key, ())]
        redactor = self.keeping(names)
        return answer.model_validate(redactor._fields(redactor._door.document(fields)))

    def run(self, run: Run) -> Run:
        names = {name for result in run.results for name in names_in(result)}
        names.update(run.repros, *((search.repro, search.package) for search in run.searches))
        names.update(each.package for cause in run.blamed for each in cause.culprits)
        for result in run.results:
            note_arguments(result.rerun)  # for results that were made with them in
        return self.keeping(names)._run(run)

    def _run(self, run: Run) -> Run:
        data = self._value
        by_kind = {"lock": self.lock, "dockerfile": self.data}
        kinds = {key: kind for result in run.results for kind, key in result.files.items()}
        texts = {k: by_kind.get(kinds.get(k, ""), self.text)(x) for k, x in run.texts.items()}
        new_keys = {key: text_key(content) for key, content in texts.items()}
        settings = _redacted_settings(run, lambda *pair: data(self._door.document(list(pair))[1]))
        tests = {
            test for result in run.results for test in (*result.tests, *result.unfinished_tests)
        }
        self._test_ids = _kept_apart(sorted(tests), self._test_id)

        document = self._fields(run.model_dump(exclude={"results", "repros", "texts"}))
        document["repros"] = {data(k): self._fields(v.model_dump()) for k, v in run.repros.items()}
        document["texts"] = {new_keys[key]: content for key, content in texts.items()}
        document["results"] = [
            self._fields(result.model_dump(exclude={"files", "cell", "rerun"}))
            | {"rerun": list(map(data, self._door.document(result.rerun)))}
            | {"cell": {data(a): settings.get((a, x)) or data(x) for a, x in result.cell.items()}}
            | {"files": {plain(k): new_keys[v] for k, v in result.files.items() if v in new_keys}}
            for result in run.results
        ]
        return Run.model_validate(document)

    def _fields(self, value: Any) -> Any:
        """Redact a record, whose fields are data unless they are known to hold free text."""
        if isinstance(value, list):
            return list(map(self._fields, value))
        if not isinstance(value, dict):
            return map_strings(value, self._value)
        fields = {}
        for key, item in value.items():
            if key == "skips" and isinstance(item, dict):
                item = {self._test(test): self._sentence(why) for test, why in item.items()}
            elif key in _TEST_IDS:
                item = map_strings(item, self._test)
            elif key in _FREE_TEXT:
                item = map_strings(item, self._sentence)
            else:
                item = self._fields(item)
            fields[key if FIELD_NAME.fullmatch(key) else self._value(key)] = item
        return fields

    def _test(self, text: str) -> str:
        return self._test_ids.get(text) or self._test_id(text)

    def _test_id(self, text: str) -> str:
        """Keep other homes, which here are a suite's own examples and tell its tests apart."""
        text = _apply(self._own_home_rules, self._door.text(plain(text)))
        return _apply(self._host_rules_for_data, text)

    def _prose(self, text: str) -> str:
        """Redact one of our own sentences, which name packages and may quote a program."""
        return _apply(self._host_rules_for_data, self._text(text))

    def _text(self, text: str) -> str:
        return _apply(self._home_rules, self._private.replace(self._door.text(plain(text))))

    def _data(self, text: str) -> str:
        text = _apply(self._home_rules, self._door.text(text))
        return _apply(self._host_rules_for_data, text)


def names_in(result: Result) -> set[str]:
    """Return the names and versions that say what a result is about."""
    settings = Cell(result.cell).settings
    versions = {axis: value for axis, value in result.cell.items() if axis not in settings}
    pins = (*versions.items(), *result.packages.items(), *result.conda_packages.items())
    return {result.repro, *(word for pin in pins for word in pin)}


def _redacted_settings(run: Run, redact: Callable[[str, str], str]) -> dict[tuple[str, str], str]:
    values: dict[str, dict[str, None]] = defaultdict(dict)
    for axis, value in (pair for r in run.results for pair in Cell(r.cell).settings.items()):
        values[axis][value] = None
    return {
        (axis, value): shown
        for axis, found in values.items()
        for value, shown in _kept_apart(found, partial(redact, axis)).items()
    }


def _kept_apart(texts: Iterable[str], redact: Callable[[str], str]) -> dict[str, str]:
    """Redact distinct texts, numbering any that would otherwise become one."""
    redacted = {text: redact(text) for text in texts}
    taken = {text for text, shown in redacted.items() if shown == text}
    for text, bare in [*redacted.items()]:
        number = 1
        while bare != text and (not redacted[text] or redacted[text] in taken):
            number += 1
            redacted[text] = f"{bare}#{number}"
        taken.add(redacted[text])
    return redacted


def drop_logs(run: Run, repros: Collection[str]) -> Run:
    """Remove these repros' logs, whose tracebacks may quote source that cannot be published."""
    known = dict.fromkeys(result.repro for result in run.results)
    for name in repros:
        if name not in known:
            raise InputError(f"--without-logs: there is no repro '{name}'. {suggest(name, known)}")
    results = [
        result.model_copy(update={"files": {k: v for k, v in result.files.items() if k != "log"}})
        if result.repro in repros
        else result
        for result in run.results
    ]
    used = {key for result in results for key in result.files.values()}
    texts = {key: text for key, text in run.texts.items() if key in used}
    return run.model_copy(update={"results": results, "texts": texts})


def _apply(rules: list[_Rule], text: str) -> str:
    lowered = text.lower()
    for rule in rules:
        if rule.substring in lowered:
            text = rule.pattern.sub(rule.replacement, text)
    return text


def map_strings(value: object, change: Callable[[str], str]) -> object:
    if isinstance(value, str):
        return value if isinstance(value, Outcome) else change(value)
    if isinstance(value, list):
        return [map_strings(item, change) for item in value]
    if isinstance(value, dict):
        return {change(key): map_strings(item, change) for key, item in value.items()}
    return value


def _home_rules(home: str, *others: str) -> list[_Rule]:
    own = {path.rstrip("/") for path in (home, os.path.realpath(home))} - {""}
    ordered = sorted(own, key=len, reverse=True)
    if not (patterns := [*map(re.escape, ordered), *others]):
        return []
    any_home = rf"(?:{'|'.join(patterns)})(?![\w-]|\.\w)"
    as_path = re.compile(rf"(?:(?<![\w.~}}-])|(?<=-[IL])){any_home}")
    substrings = dict.fromkeys(["/home/", "users", "/root", *(path.lower() for path in ordered)])
    nested = [path for path in ordered if path.count("/") > 1]
    return [
        # pip and uv expand this spelling, so a lock that names a local wheel still installs.
        _Rule("file://", re.compile(rf"file://{any_home}"), "file://${HOME}"),
        *(_Rule(substring, as_path, "~") for substring in substrings),
        # A mount point in front of it does not make this user's home anyone else's.
        *(_Rule(p.lower(), re.compile(rf"{re.escape(p)}(?![\w-])"), "/~") for p in nested),
    ]


def _host_rules(host: str) -> list[_Rule]:
    flags = re.IGNORECASE | re.MULTILINE
    rules = []
    for name in dict.fromkeys((host, host.partition(".")[0])):
        if name in ("", "localhost"):
            continue
        literal = re.escape(name)
        if _COMMON_HOST_NAMES.fullmatch(name):
            pattern = rf"({_BEFORE_A_HOST}){literal}(?![\w-]|\.\w)|^{literal}(?=:\d)"
        else:
            pattern = rf"()(?<![^\W_])(?<!==){literal}(?![^\W_]|[\w.-]{{0,60}}==)"
        rules.append(_Rule(name.lower(), re.compile(pattern, flags), rf"\g<1>{HIDDEN_HOST}"))
    return rules
