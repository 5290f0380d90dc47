"""Remove secrets, home folders and host names, and leave versions, hashes and words alone.

Free text, such as a log, loses every private value. Data, such as a lock, a cell or a program,
loses only what cannot be one of its ordinary words. Names and versions lose nothing.
"""

import codecs
import copy
import json
import os
import re
import socket
from collections.abc import Callable, Collection, Iterable
from functools import cache
from typing import Any, NamedTuple, TypeVar
from urllib.parse import quote, unquote

from repromatrix.errors import InputError, suggest
from repromatrix.results import Outcome, Record, Result, Run, text_key
from repromatrix.study.cells import Cell
from repromatrix.text import plain

HIDDEN = "***"
HIDDEN_HOST = "redacted-host"

_SECRET_NAME = re.compile(
    r"(?:TOKEN|SECRET|PASSWORD|PASSWD|PASSPHRASE|APIKEY|CREDENTIALS?)(?:_|$)"
    r"|(?:^|_)(?:KEY|PASS|PAT|AUTH|AUTHORIZATION|COOKIE|DSN|WEBHOOK)(?:_|$)|_PWD$",
    re.IGNORECASE,
)
_PATH_NAME = re.compile(r"_(?:FILE|PATH|DIR|SOCK)$", re.IGNORECASE)
_SECRET_LABEL = r"(?i:token|secret|pass(?:word|wd)?|key|auth)[\"']?(?:=|: ?)[\"']?"
_VERSION = re.compile(r"\d+(?:\.\d+)+\w*")
_URL_USER = re.compile(r"://(?!git@)([^/\s\"<>?#]+)@")
_URL_SECRET = re.compile(
    r"([?&][\w-]{0,30}(?:token|key|secret|password|signature|sig|credential|auth)=)[^&\s\"'<>#]+",
    re.IGNORECASE,
)
_CONDA_TOKEN = re.compile(r"/t/[a-z]{2}-[0-9a-f-]{36}(?=/)")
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
_WORD = re.compile(r"[A-Z]?[a-z]+\d{0,3}|[A-Z]+\d{0,3}|\d{0,3}")
_PIN_OR_HASH = re.compile(r"\s*(?:[\w.-]+(?:\[[\w,.-]*\])?===?[\w.+!*-]+|--hash=\w+:\w+)[\s\\]*")
_FREE_TEXT = frozenset(
    {"title", "description", "summary", "reason", "message", "notes", "departures", "metrics"}
    | {"cause", "remedy", "because", "left_to_do", "blockers"}
)
_BYTE_ORDER_MARKS = {
    codecs.BOM_UTF32_LE: "utf-32-le",
    codecs.BOM_UTF32_BE: "utf-32-be",
    codecs.BOM_UTF16_LE: "utf-16-le",
    codecs.BOM_UTF16_BE: "utf-16-be",
}
_Record = TypeVar("_Record", bound=Record)


class _Rule(NamedTuple):
    substring: str
    """Every match holds this lower-case text, so the regex is skipped where it is absent."""
    pattern: re.Pattern[str]
    replacement: str


class Redactor:
    def __init__(self, secrets: Iterable[str] = (), passed: Iterable[str] = ()) -> None:
        """`passed` holds the values of the host's variables, which may be secrets or settings."""
        self._secrets = {*secrets, *_secrets_in_environment()}
        self._passed = set(passed)
        self._host = socket.gethostname()
        self._home_rules = _home_rules(os.path.expanduser("~"))
        self._keep(frozenset())

    def keeping(self, names: Iterable[str]) -> "Redactor":
        """Return a redactor that knows these names and versions, which are published anyway."""
        other = copy.copy(self)
        other._keep(self._names | set(filter(_NAME.fullmatch, names)))
        return other

    def _keep(self, names: frozenset[str]) -> None:
        self._names = names
        known = " ".join(names)

        def is_in_a_name(word: str) -> bool:
            return bool(re.search(rf"(?i)(?<![^\W_]){re.escape(word)}(?![^\W_])", known))

        settings = set(filter(_could_be_a_setting, self._passed))
        secrets = (self._secrets | (self._passed - settings)) - names
        in_urls = [
            _Rule("://", _URL_USER, "://"),
            _Rule("?", _URL_SECRET, rf"\g<1>{HIDDEN}"),
            _Rule("/t/", _CONDA_TOKEN, ""),
        ]
        self._secret_rules = _secret_rules(secrets)
        self._credential_rules = [*self._secret_rules, *in_urls]
        private = secrets | {value for value in settings if not is_in_a_name(value)}
        self._text_rules = [*_secret_rules(private), *in_urls, *self._home_rules]
        self._host_rules = _host_rules(self._host)
        self._host_rules_for_data = [r for r in self._host_rules if not is_in_a_name(r.substring)]

    def text(self, text: str) -> str:
        """Redact free text, first removing terminal codes, which could split a secret."""
        return _apply(self._host_rules, _apply(self._text_rules, plain(text)))

    def data(self, text: str) -> str:
        """Redact what a program or an installer reads, such as a Dockerfile or a cell's value."""
        return text if text in self._names else self._data(plain(text))

    def argument(self, word: str) -> str:
        """Remove credentials alone, since a program that is given another path does other work."""
        return _apply(self._credential_rules, word)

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
        marks = (name for mark, name in _BYTE_ORDER_MARKS.items() if content.startswith(mark))
        for encoding in (next(marks, None) or json.detect_encoding(content), "utf-8"):
            encoding = encoding.removesuffix("-sig")
            errors = "surrogateescape" if encoding == "utf-8" else "strict"
            try:
                text = content.decode(encoding, errors)
            except UnicodeDecodeError:
                continue
            if "\0" not in text and (redacted := self._data(text)) != text:
                return redacted.encode(encoding, errors)
        # Nothing can be cut from a binary file without breaking it.
        return content if _apply(self._secret_rules, text) == text else None

    def answer(self, answer: _Record) -> _Record:
        """Redact the answer of a search."""
        fields = answer.model_dump(mode="json")
        names = [fields.get("repro", ""), fields.get("package", "")]
        names += [name for key in ("changed", "packages", "cell") for name in fields.get(key, ())]
        names += [each["package"] for each in fields.get("culprits", ())]
        return answer.model_validate(self.keeping(names)._fields(fields))

    def run(self, run: Run) -> Run:
        names = {name for result in run.results for name in names_in(result)}
        names.update(run.repros, *((search.repro, search.package) for search in run.searches))
        names.update(each.package for cause in run.blamed for each in cause.culprits)
        return self.keeping(names)._run(run)

    def _run(self, run: Run) -> Run:
        data = cache(self.data)
        by_kind = {"lock": self.lock, "dockerfile": self.data}
        kinds = {key: kind for result in run.results for kind, key in result.files.items()}
        texts = {k: by_kind.get(kinds.get(k, ""), self.text)(x) for k, x in run.texts.items()}
        new_keys = {key: text_key(content) for key, content in texts.items()}
        settings = _redacted_settings(run, data)

        document = self._fields(run.model_dump(exclude={"results", "repros", "texts"}))
        document["repros"] = {data(k): self._fields(v.model_dump()) for k, v in run.repros.items()}
        document["texts"] = {new_keys[key]: content for key, content in texts.items()}
        document["results"] = [
            self._fields(result.model_dump(exclude={"files", "cell"}), data)
            | {"cell": {data(a): settings.get((a, x)) or data(x) for a, x in result.cell.items()}}
            | {"files": {plain(k): new_keys[v] for k, v in result.files.items() if v in new_keys}}
            for result in run.results
        ]
        return Run.model_validate(document)

    def _fields(self, value: Any, data: Callable[[str], str] | None = None) -> Any:
        """Redact a record, whose fields are data unless they are known to hold free text."""
        data = data or self.data
        if isinstance(value, dict):
            return {
                _key(key, data): map_strings(item, self._prose)
                if key in _FREE_TEXT
                else self._fields(item, data)
                for key, item in value.items()
            }
        if isinstance(value, list):
            return [self._fields(item, data) for item in value]
        return map_strings(value, data)

    def _prose(self, text: str) -> str:
        """Redact one of our own sentences, which name packages and may quote a program."""
        return _apply(self._host_rules_for_data, _apply(self._text_rules, plain(text)))

    def _data(self, text: str) -> str:
        text = _apply(self._home_rules, _apply(self._credential_rules, text))
        return _apply(self._host_rules_for_data, text)


def _key(key: str, redact: Callable[[str], str]) -> str:
    # A field's name must survive a secret or a host that is spelt like it.
    return key if re.fullmatch(r"[a-z_]{1,16}", key) else redact(key)


def names_in(result: Result) -> set[str]:
    """Return the names and versions that say what a result is about."""
    settings = Cell(result.cell).settings
    versions = {axis: value for axis, value in result.cell.items() if axis not in settings}
    pins = (*versions.items(), *result.packages.items(), *result.conda_packages.items())
    return {result.repro, *(word for pin in pins for word in pin)}


def _could_be_a_setting(value: str) -> bool:
    """Tell a word, a flag or a path, such as `float32`, from what may be a credential."""
    if value.startswith("--") or (value.startswith("/") and os.path.exists(value)):
        return True
    return len(value) <= 20 and all(map(_WORD.fullmatch, re.split(r"[-_.,]", value)))


def _redacted_settings(run: Run, redact: Callable[[str], str]) -> dict[tuple[str, str], str]:
    """Redact each setting's values, numbering any that would otherwise become one value."""
    found = dict.fromkeys(pair for r in run.results for pair in Cell(r.cell).settings.items())
    redacted = {(axis, value): value for axis, value in found if redact(value) == value}
    taken = set(redacted)
    for axis, value in found:
        if (axis, value) not in redacted:
            shown, number = redact(value), 1
            while not shown or (axis, shown) in taken:
                number += 1
                shown = f"{redact(value)}#{number}"
            taken.add((axis, shown))
            redacted[axis, value] = shown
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


def is_secret_name(variable: str) -> bool:
    return bool(_SECRET_NAME.search(variable)) and not _PATH_NAME.search(variable)


def _secrets_in_environment() -> Iterable[str]:
    for name, value in os.environ.items():
        if is_secret_name(name):
            yield value
        for user in _URL_USER.findall(value):
            yield unquote(user.partition(":")[2])


def _secret_rules(secrets: set[str]) -> list[_Rule]:
    spellings = set()
    for secret in secrets:
        whole = plain(secret).strip()
        spellings |= {whole, quote(whole, safe=""), json.dumps(whole)[1:-1]}
        spellings |= {line.strip() for line in whole.splitlines() if len(line.strip()) >= 16}
    rules = []
    for secret in sorted(spellings - {""}, key=lambda secret: (-len(secret), secret)):
        literal = re.escape(secret)
        if len(secret) < 6 or _VERSION.fullmatch(secret):
            # Too like ordinary text to remove, except where it is labelled as a secret.
            pattern = rf"({_SECRET_LABEL}){literal}(?![\w.])"
        elif len(secret) < 16 and re.fullmatch(r"[a-z]+|[0-9a-f]+", secret):
            # Could be part of a longer word or of a hash.
            pattern = rf"()(?<![^\W_]){literal}(?![^\W_])"
        else:
            pattern = rf"{literal}()"
        rules.append(_Rule(secret.lower(), re.compile(pattern), rf"\g<1>{HIDDEN}"))
    return rules


def _home_rules(home: str) -> list[_Rule]:
    own = {path.rstrip("/") for path in (home, os.path.realpath(home))} - {""}
    ordered = sorted(own, key=len, reverse=True)
    any_home = rf"(?:{'|'.join([*map(re.escape, ordered), _ANY_HOME])})(?![\w-]|\.\w)"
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
