"""Remove secrets, home folders and host names, and leave versions, hashes and words alone."""

import json
import os
import re
import socket
from collections.abc import Callable, Collection, Iterable
from functools import cache
from typing import Any, NamedTuple
from urllib.parse import quote, unquote

from repromatrix.errors import InputError, suggest
from repromatrix.results import Outcome, Run, text_key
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
# A host that shares a name with a repro, a package or a GPU must not rename it.
_NAME_FIELDS = frozenset({"repro", "packages", "conda_packages", "hardware", "package"})


class _Rule(NamedTuple):
    substring: str
    """Every match holds this lower-case text, so the regex is skipped where it is absent."""
    pattern: re.Pattern[str]
    replacement: str


class Redactor:
    def __init__(self, secrets: Iterable[str] = ()) -> None:
        self._rules = [
            *_secret_rules({*secrets, *_secrets_in_environment()}),
            _Rule("://", _URL_USER, "://"),
            _Rule("?", _URL_SECRET, rf"\g<1>{HIDDEN}"),
            _Rule("/t/", _CONDA_TOKEN, ""),
            *_home_rules(os.path.expanduser("~")),
        ]
        self._host_rules = _host_rules(socket.gethostname())

    def text(self, text: str) -> str:
        """Redact a text, first removing terminal codes, which could split a secret and hide it."""
        return _apply(self._host_rules, self._text_keeping_host(text))

    def run(self, run: Run) -> Run:
        text, name = cache(self.text), cache(self._text_keeping_host)
        texts = {key: text(content) for key, content in run.texts.items()}
        new_keys = {key: text_key(content) for key, content in texts.items()}

        settings = _redacted_settings(run, text)

        def record(fields: dict[str, Any]) -> dict[str, Any]:
            return {
                field: map_strings(value, name if field in _NAME_FIELDS else text)
                for field, value in fields.items()
            }

        document = record(run.model_dump(exclude={"results", "searches", "repros", "texts"}))
        document["repros"] = {name(k): record(v.model_dump()) for k, v in run.repros.items()}
        document["searches"] = [record(search.model_dump()) for search in run.searches]
        document["texts"] = {new_keys[key]: content for key, content in texts.items()}
        document["results"] = [
            record(result.model_dump(exclude={"files", "cell"}))
            | {"cell": {name(a): settings.get((a, x)) or name(x) for a, x in result.cell.items()}}
            | {"files": {name(k): new_keys[v] for k, v in result.files.items() if v in new_keys}}
            for result in run.results
        ]
        return Run.model_validate(document)

    def _text_keeping_host(self, text: str) -> str:
        return _apply(self._rules, plain(text))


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
