"""Tell a list's format by its content, since a pasted one has no telling name."""

import json
import re
import sys
from dataclasses import replace
from pathlib import Path

from repromatrix.errors import InputError
from repromatrix.package_lists import (
    lock_files,
    longer_texts,
    pasted,
    pipenv,
    pixi,
    programs,
    pyproject,
    shell,
    tables,
)
from repromatrix.package_lists.collector import Collector
from repromatrix.package_lists.conda import read_environment
from repromatrix.package_lists.dockerfile import read_dockerfile
from repromatrix.package_lists.layout import is_dockerfile_name
from repromatrix.package_lists.model import ListText, NoteKind, PackageList
from repromatrix.package_lists.requirements_files import RequirementsReader
from repromatrix.package_lists.setuptools_files import read_setup_cfg, read_setup_py
from repromatrix.package_lists.toml_document import Table, parse_toml
from repromatrix.system.textfile import decode, read_at_most, read_text

# A lock lists every wheel's address and hash.
MAX_LIST_BYTES = 16 << 20

_TOML = re.compile(r"^[ \t]*+(?:\[\[?[\w.-]++\]\]?[ \t]*+(?:#|$)|lock-version *=)", re.MULTILINE)
_YAML = re.compile(r"""^[ \t]*+["']?dependencies["']? *+:""", re.IGNORECASE | re.MULTILINE)
_JSON = re.compile(r'\s*+(?:\[\s*+[{\]]|\{\s*+")')
_SETUP_PY = re.compile(r"^(?:from|import) (?:setuptools|distutils)\b", re.MULTILINE)
_SETUP_CALL = re.compile(r"\bsetup ?\(")
_PINNED_ROW = re.compile(r"^[ \t]*+[\w.-]++ ?[=<>~]= ?\d", re.MULTILINE)
_SETUP_CFG = re.compile(r"^install[_-]requires *+[=:]", re.MULTILINE)
_DOCKERFILE = re.compile(r"^FROM (?:--\S++ )?\S++(?: [Aa][Ss] \S++)?[ \t]*+$", re.MULTILINE)
_PIXI_LOCK = re.compile(r"^version: \d++\s++(?:environments|platforms):", re.MULTILINE)


def read_package_list(path: Path) -> PackageList:
    """Read a list from a file, or from standard input if the path is `-`."""
    if path == Path("-"):
        name = "standard input"
        data = read_at_most(sys.stdin.buffer, MAX_LIST_BYTES, name) if sys.stdin else b""
        return parse_package_list(decode(data), name)
    collect(path, collector := Collector())
    return collector.finish()


def parse_package_list(text: str, name: str) -> PackageList:
    """Parse a pasted list, called `name` in messages. Its includes are reported as skipped."""
    _parse(ListText(text, name), collector := Collector())
    return collector.finish()


def collect(path: Path, collector: Collector) -> None:
    text = read_text(path, MAX_LIST_BYTES)
    _parse(ListText(text, collector.name_of(path), path.parent), collector)


def _parse(given: ListText, collector: Collector) -> None:
    raw = pasted.plain_characters(given.text)
    source = replace(given, text=pasted.without_surroundings(raw))
    is_pasted = not (collector.tolerant or _has_telling_name(source.name))
    # A list says what was installed, so commands count only where there is none.
    may_be_commands = is_pasted and not _PINNED_ROW.search(source.text)
    has_commands = may_be_commands and shell.has_commands(replace(given, text=raw))
    if not (source.text.strip() or has_commands):
        if collector.tolerant:
            return
        raise source.at(1).error("holds no list. Save the output of `pip freeze` in it.")
    collector.python = pasted.python_mentioned(raw)

    def parse(part: str, target: Collector) -> None:
        _parse_format(part, replace(source, text=part), target)

    is_longer = is_pasted and longer_texts.is_more_than_a_list(source.text)
    if (is_longer or has_commands) and not _reads_whole(raw, source):
        if longer_texts.read_longer_text(raw, source, parse, collector):
            return
        if has_commands:
            shell.read_commands_in_text(_small(replace(given, text=raw)), collector)
            return
    _parse_format(raw, source, collector)


def _has_telling_name(name: str) -> bool:
    """Tell whether a file is meant for a tool, so that a sentence in it is a mistake."""
    path = Path(name.lower())
    is_requirements = path.name.startswith(("requirements", "constraints"))
    suffixes = (".py", ".ipynb", ".cfg", ".toml", ".yml", ".yaml", ".lock", ".json", ".in")
    has_suffix = path.suffix in (*suffixes, *shell.SUFFIXES)
    return is_requirements or has_suffix or path.name == "pipfile" or is_dockerfile_name(path.name)


def _reads_whole(raw: str, source: ListText) -> bool:
    if not source.text.strip():
        return False
    try:
        _parse_format(raw, source, trial := Collector())
    except InputError:
        return False
    # The parsers of Dockerfiles, of scripts and of pip's table pass over sentences.
    is_code = _DOCKERFILE.search(source.text) or programs.HEADER.search(source.text)
    if is_code and "```" in raw.strip().strip("`"):
        return False
    return not any(note.kind is NoteKind.PREFACE for note in trial.notes)


def _parse_format(raw: str, source: ListText, collector: Collector) -> None:
    text, suffix = source.text, Path(source.name).suffix.lower()
    entries = [x for x in map(str.strip, text.split("\n")) if x and not x.startswith("#")]
    is_setup = _SETUP_PY.search(text) or (suffix == ".py" and _SETUP_CALL.search(text))
    if suffix == ".ipynb":
        _read_json(replace(source, text=raw), collector)
    elif suffix in shell.SUFFIXES or shell.SHEBANG.match(text):
        shell.read_shell_script(_small(replace(source, text=raw)), collector)
    elif Path(source.name).name == "setup.py" or (is_setup and not programs.HEADER.search(text)):
        read_setup_py(_small(_cleaned_at_ends(raw, source)), collector)
    elif suffix == ".py" or programs.HEADER.search(text):
        programs.read_script(_small(replace(source, text=raw)), collector)
    elif suffix == ".cfg" or ("[options]" in text and _SETUP_CFG.search(text)):
        read_setup_cfg(_small(source), collector)
    elif is_dockerfile_name(Path(source.name).name) or _DOCKERFILE.search(text):
        read_dockerfile(_small(_cleaned_at_ends(raw, source)), collector)
    elif suffix == ".toml" or _TOML.search(text):
        _read_toml(parse_toml(_cleaned_at_ends(raw, source)), collector)
    elif _PIXI_LOCK.search(text):
        pixi.read_lock(source, collector)
    elif suffix in (".yml", ".yaml") or _YAML.search(text):
        read_environment(source, collector)
    elif _JSON.match(text):
        _read_json(source, collector)
    elif any(map(tables.PIP_HEADING.search, entries)):
        tables.read_pip_table(source, collector)
    elif tables.CONDA_HEADING.search(text) or tables.CONDA_ROW.search(text):
        tables.read_conda_table(source, collector)
    elif entries and tables.PIP_ROW.match(entries[0]):
        tables.read_pip_table(source, collector)
    else:
        RequirementsReader(collector).read(source)


def _read_toml(root: Table, collector: Collector) -> None:
    if lock_files.is_lock(root):
        lock_files.read_lock(root, collector)
    elif pipenv.is_pipfile(root):
        pipenv.read_pipfile(root, collector)
    elif pixi.is_manifest(root):
        pixi.read_manifest(root, collector)
    else:
        pyproject.read_pyproject(root, collector)


def _read_json(source: ListText, collector: Collector) -> None:
    try:
        document = json.loads(source.text)
    except (ValueError, RecursionError) as error:
        place = source.at(getattr(error, "lineno", 1))
        fix = "Save it again from Jupyter." if source.name.endswith(".ipynb") else tables.JSON_FIX
        raise place.error(f"is not valid JSON. {fix}") from None
    if isinstance(document, dict) and "_meta" in document:
        pipenv.read_pipfile_lock(Table(document, source), collector)
    elif isinstance(document, dict) and "cells" in document:
        programs.read_notebook(document, source, collector)
    else:
        tables.read_json_list(document, source, collector)


def _small(source: ListText) -> ListText:
    """Refuse a large file of a format that is slow to read."""
    if len(source.text) > 1 << 20:
        raise source.at(1).error(f"is larger than the limit of 1 MB. {pyproject.FREEZE_INSTEAD}")
    return source


def _cleaned_at_ends(raw: str, cleaned: ListText) -> ListText:
    """Return the text cleaned only at its ends, since a TOML string may look like a prompt."""
    lines, kept = raw.split("\n"), cleaned.text.split("\n")
    filled = [index for index, line in enumerate(kept) if line.strip()]
    if filled:
        kept[filled[0] + 1 : filled[-1]] = lines[filled[0] + 1 : filled[-1]]
    return replace(cleaned, text="\n".join(kept))
