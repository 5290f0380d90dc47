"""conda's environment.yml."""

from pathlib import Path

import yaml

from repromatrix.package_lists.collector import Collector
from repromatrix.package_lists.conda_packages import add_conda_packages, parse_spec
from repromatrix.package_lists.model import Place, printable, quoted
from repromatrix.package_lists.requirements_files import RequirementsReader

_USUAL_CHANNELS = ("conda-forge", "defaults", "nodefaults")


def read_environment(text: str, name: str, folder: Path | None, collector: Collector) -> None:
    def place(node: yaml.Node) -> Place:
        return Place(name, node.start_mark.line + 1)

    def items(node: yaml.Node | None) -> list[yaml.Node]:
        if node is None or (isinstance(node, yaml.ScalarNode) and not node.value):
            return []
        if not isinstance(node, yaml.SequenceNode):
            raise place(node).error("a list belongs here. Begin each item with '- '.")
        return list(node.value)

    def words(node: yaml.Node) -> str:
        if not isinstance(node, yaml.ScalarNode) or not node.value.strip():
            raise place(node).error("this item is not a package. Write it as name=version.")
        return str(node.value).strip()

    sections = _mapping(_compose(text, name), name)
    if "dependencies" not in sections:
        raise Place(name, 1).error("has no `dependencies:` list. Give a conda environment.yml.")
    for channel in items(sections.get("channels")):
        if words(channel).lower() not in _USUAL_CHANNELS:
            collector.skip(words(channel), "is a conda channel", place(channel))
    packages, pip = [], RequirementsReader(collector)
    for item in items(sections["dependencies"]):
        if set(subsection := _mapping(item, name)) == {"pip"}:
            for line in items(subsection["pip"]):
                pip.read_line(words(line), place(line), folder)
        else:
            packages.append(parse_spec(words(item), place(item)))
    add_conda_packages(packages, collector)


def _compose(text: str, name: str) -> yaml.Node | None:
    """Nodes, not values: they keep their line, and keep 3.10 from becoming 3.1."""
    try:
        node: yaml.Node | None = yaml.compose(text.expandtabs(2), yaml.SafeLoader)
    except (yaml.YAMLError, RecursionError) as error:
        mark = getattr(error, "problem_mark", None)
        problem = printable(getattr(error, "problem", None) or "unreadable characters or nesting")
        raise Place(name, mark.line + 1 if mark else 1).error(
            f"is not valid YAML ({problem}). Check the indentation and the line breaks."
        ) from None
    return node


def _mapping(node: yaml.Node | None, name: str) -> dict[str, yaml.Node]:
    mapping = {}
    for key, value in node.value if isinstance(node, yaml.MappingNode) else ():
        word = key.value.lower() if isinstance(key, yaml.ScalarNode) else ""
        if word in mapping:
            place = Place(name, key.start_mark.line + 1)
            raise place.error(f"{quoted(word)} appears twice. Join the two into one.")
        mapping[word] = value
    return mapping
