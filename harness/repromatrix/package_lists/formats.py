"""Tell a list's format by its content, since a pasted one has no telling name."""

import json
import re
import sys
from pathlib import Path

from repromatrix.errors import InputError
from repromatrix.package_lists import lock_files, pasted, pipenv, pixi, pyproject, reports, tables
from repromatrix.package_lists.collector import Collector
from repromatrix.package_lists.conda import read_environment
from repromatrix.package_lists.dockerfile import read_dockerfile
from repromatrix.package_lists.layout import is_dockerfile_name
from repromatrix.package_lists.model import NoteKind, PackageList, SourceLine
from repromatrix.package_lists.requirements_files import RequirementsReader
from repromatrix.package_lists.setuptools_files import read_setup_cfg, read_setup_py
from repromatrix.package_lists.toml_document import TomlFile
from repromatrix.system.textfile import decode, read_text

# A lock lists every wheel's address and hash.
MAX_LIST_BYTES = 16 << 20

_TOML = re.compile(r"^[ \t]*+(?:\[\[?[\w.-]++\]\]?[ \t]*+(?:#|$)|lock-version *=)", re.MULTILINE)
_YAML = re.compile(r"""^[ \t]*+["']?dependencies["']? *+:""", re.IGNORECASE | re.MULTILINE)
_JSON = re.compile(r'\s*+(?:\[\s*+[{\]]|\{\s*+")')
_SETUP_PY = re.compile(r"^(?:from|import) (?:setuptools|distutils)\b", re.MULTILINE)
_SETUP_CFG = re.compile(r"^install[_-]requires *+[=:]", re.MULTILINE)
_DOCKERFILE = re.compile(r"^FROM (?:--\S++ )?\S++(?: [Aa][Ss] \S++)?[ \t]*+$", re.MULTILINE)
_PIXI_LOCK = re.compile(r"^version: \d++\s++(?:environments|platforms):", re.MULTILINE)


def read_package_list(path: Path) -> PackageList:
    """Read a list from a file, or from standard input if the path is `-`."""
    if path == Path("-"):
        return parse_package_list(_standard_input(), "standard input")
    collect(path, collector := Collector())
    return collector.finish()


def _standard_input() -> str:
    data = sys.stdin.buffer.read(MAX_LIST_BYTES + 1) if sys.stdin else b""
    if len(data) > MAX_LIST_BYTES:
        raise InputError(f"standard input: is larger than the limit of {MAX_LIST_BYTES >> 20} MB.")
    return decode(data)


def parse_package_list(text: str, name: str) -> PackageList:
    """Parse a pasted list, called `name` in messages. Its includes are reported as skipped."""
    _parse(text, name, None, collector := Collector())
    return collector.finish()


def collect(path: Path, collector: Collector) -> None:
    _parse(read_text(path, MAX_LIST_BYTES), collector.name_of(path), path.parent, collector)


def _parse(raw: str, name: str, folder: Path | None, collector: Collector) -> None:
    raw = pasted.plain_characters(raw)
    text = pasted.without_surroundings(raw)
    if not text.strip():
        if collector.tolerant:
            return
        raise SourceLine(name, 1).error("holds no list. Save the output of `pip freeze` in it.")
    collector.python = pasted.python_mentioned(raw)

    def parse(part: str, target: Collector) -> None:
        _parse_format(part, part, name, folder, target)

    if not (collector.tolerant or _has_telling_name(name)) and reports.is_more_than_a_list(text):
        is_whole = _reads_whole(raw, text, name, folder)
        if not is_whole and reports.read_longer_text(raw, text, name, parse, collector):
            return
    _parse_format(raw, text, name, folder, collector)


def _has_telling_name(name: str) -> bool:
    """Tell whether a file is meant for a tool, so that a sentence in it is a mistake."""
    path = Path(name.lower())
    is_requirements = path.name.startswith(("requirements", "constraints"))
    has_suffix = path.suffix in (".py", ".cfg", ".toml", ".yml", ".yaml", ".lock", ".json", ".in")
    return is_requirements or has_suffix or path.name == "pipfile" or is_dockerfile_name(path.name)


def _reads_whole(raw: str, text: str, name: str, folder: Path | None) -> bool:
    try:
        _parse_format(raw, text, name, folder, trial := Collector())
    except InputError:
        return False
    # The parsers of Dockerfiles and of pip's table pass over sentences.
    has_preface = any(note.kind is NoteKind.PREFACE for note in trial.notes)
    return not (has_preface or (_DOCKERFILE.search(text) and "```" in raw.strip().strip("`")))


def _parse_format(
    raw: str, text: str, name: str, folder: Path | None, collector: Collector
) -> None:
    suffix = Path(name).suffix.lower()
    if suffix == ".py" or _SETUP_PY.search(text):
        read_setup_py(_cleaned_at_ends(raw, text), name, folder, collector)
    elif suffix == ".cfg" or ("[options]" in text and _SETUP_CFG.search(text)):
        read_setup_cfg(text, name, folder, collector)
    elif is_dockerfile_name(Path(name).name) or _DOCKERFILE.search(text):
        read_dockerfile(_cleaned_at_ends(raw, text), name, folder, collector)
    elif suffix == ".toml" or _TOML.search(text):
        _read_toml(TomlFile(_cleaned_at_ends(raw, text), name), folder, collector)
    elif _PIXI_LOCK.search(text):
        pixi.read_lock(text, name, folder, collector)
    elif suffix in (".yml", ".yaml") or _YAML.search(text):
        read_environment(text, name, folder, collector)
    elif _JSON.match(text):
        _read_json(text, name, folder, collector)
    elif _is_pip_table(text):
        tables.read_pip_table(text, name, collector)
    elif tables.CONDA_HEADING.search(text) or tables.CONDA_ROW.search(text):
        tables.read_conda_table(text, name, collector)
    elif tables.PIP_ROW.match(_first_entry(text)):
        tables.read_pip_table(text, name, collector)
    else:
        RequirementsReader(collector).read(text, name, folder)


def _read_toml(file: TomlFile, folder: Path | None, collector: Collector) -> None:
    if lock_files.is_lock(file):
        lock_files.read_lock(file, folder, collector)
    elif pipenv.is_pipfile(file):
        pipenv.read_pipfile(file, folder, collector)
    elif pixi.is_manifest(file):
        pixi.read_manifest(file, file.root, folder, collector)
    elif not pyproject.has_metadata(file):
        raise file.place().error(
            f"has no [project] table, and is not a lock file. {pyproject.FREEZE_INSTEAD}"
        )
    elif pyproject.leaves_dependencies_to_the_build(file) and not collector.tolerant:
        raise file.place("dynamic").error(
            f"leaves its dependencies to the build. {pyproject.FREEZE_INSTEAD}"
        )
    else:
        pyproject.read_pyproject(file, folder, collector)


def _read_json(text: str, name: str, folder: Path | None, collector: Collector) -> None:
    try:
        document = json.loads(text)
    except (ValueError, RecursionError) as error:
        raise SourceLine(name, getattr(error, "lineno", 1)).error(
            f"is not valid JSON. {tables.JSON_FIX}"
        ) from None
    if isinstance(document, dict) and "_meta" in document:
        pipenv.read_pipfile_lock(document, text, name, folder, collector)
    else:
        tables.read_json_list(document, text, name, collector)


def _is_pip_table(text: str) -> bool:
    lines = (line for line in text.split("\n") if not line.lstrip().startswith("#"))
    return any(map(tables.PIP_HEADING.search, lines))


def _first_entry(text: str) -> str:
    lines = (line.strip() for line in text.split("\n"))
    return next((line for line in lines if line and not line.startswith("#")), "")


def _cleaned_at_ends(raw: str, cleaned: str) -> str:
    """Return the text cleaned only at its ends, since a TOML string may look like a prompt."""
    lines, kept = raw.split("\n"), cleaned.split("\n")
    filled = [index for index, line in enumerate(kept) if line.strip()]
    if filled:
        kept[filled[0] + 1 : filled[-1]] = lines[filled[0] + 1 : filled[-1]]
    return "\n".join(kept)
