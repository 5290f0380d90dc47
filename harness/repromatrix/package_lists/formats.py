"""Tell a list's format by its content, since a pasted one has no telling name."""

import re
from pathlib import Path

from repromatrix.package_lists import pasted, tables
from repromatrix.package_lists.collector import Collector
from repromatrix.package_lists.conda import read_environment
from repromatrix.package_lists.model import PackageList, Place
from repromatrix.package_lists.requirements_files import RequirementsReader
from repromatrix.package_lists.toml_files import read_toml
from repromatrix.system.textfile import read_text

# A lock lists every wheel's address and hash.
MAX_LIST_BYTES = 16 << 20

_TOML = re.compile(r"^[ \t]*+(?:\[\[?[\w.-]++\]\]?[ \t]*+(?:#|$)|lock-version *=)", re.MULTILINE)
_YAML = re.compile(r"""^[ \t]*+["']?dependencies["']? *+:""", re.IGNORECASE | re.MULTILINE)
_JSON = re.compile(r'\s*+(?:\[\s*+[{\]]|\{\s*+")')


def read_package_list(path: Path) -> PackageList:
    return _parse(read_text(path, MAX_LIST_BYTES), str(path), path.parent)


def parse_package_list(text: str, name: str) -> PackageList:
    """Parse a pasted list, called `name` in messages. Its includes are reported as skipped."""
    return _parse(text, name, None)


def _parse(raw: str, name: str, folder: Path | None) -> PackageList:
    raw = pasted.plain_characters(raw)
    text = pasted.without_surroundings(raw)
    if not text.strip():
        raise Place(name, 1).error("holds no list. Save the output of `pip freeze` in it.")
    suffix = Path(name).suffix.lower()
    collector = Collector()
    collector.python = pasted.python_mentioned(raw)
    if suffix == ".toml" or _TOML.search(text):
        read_toml(_cleaned_at_ends(raw, text), name, folder, collector)
    elif suffix in (".yml", ".yaml") or _YAML.search(text):
        read_environment(text, name, folder, collector)
    elif _JSON.match(text):
        tables.read_json_list(text, name, collector)
    elif _is_pip_table(text):
        tables.read_pip_table(text, name, collector)
    elif tables.CONDA_HEADING.search(text) or tables.CONDA_ROW.search(text):
        tables.read_conda_table(text, name, collector)
    elif tables.PIP_ROW.match(_first_entry(text)):
        tables.read_pip_table(text, name, collector)
    else:
        RequirementsReader(collector).read(text, name, folder)
    return collector.finish()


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
