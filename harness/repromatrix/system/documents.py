"""Parse a user's TOML or YAML, and refuse a small file that would take gigabytes to read."""

import re
import tomllib
from typing import Any

import yaml

_MAX_KEY_PARTS = 20
_MAX_EXPANDED = 8 << 20
_KEY_PART = r"""[ \t]*+(?:[\w-]++|"(?:[^"\\\n]|\\.)*+"|'[^'\n]*+')[ \t]*+\."""
_DEEP_KEY = re.compile(rf"(?:^|[\[{{,])(?:{_KEY_PART}){{{_MAX_KEY_PARTS}}}", re.MULTILINE)


class YamlError(ValueError):
    def __init__(self, problem: str, text: str, position: int, fix: str | None = None) -> None:
        super().__init__(problem)
        # YAML's own count of lines also takes U+2028 and the like for breaks, as no editor does.
        self.line = text.count("\n", 0, position) + 1
        self.fix = fix
        """What to do about it, unless it is an error of syntax."""


def load_toml(text: str) -> dict[str, Any]:
    """Parse TOML. Whatever is wrong with it is a ValueError."""
    # tomllib's time and memory grow with the square of a key's parts.
    if deep := _DEEP_KEY.search(text):
        line = text.count("\n", 0, deep.start()) + 1
        raise ValueError(f"a key has more than {_MAX_KEY_PARTS} parts, at line {line}")
    try:
        return tomllib.loads(text)
    except RecursionError:
        raise ValueError("it is nested too deeply") from None


def compose_yaml(text: str) -> yaml.Node | None:
    """Parse YAML into nodes, which keep their line numbers and do not turn 3.10 into 3.1."""
    try:
        root: yaml.Node | None = yaml.compose(text, yaml.SafeLoader)
    except yaml.MarkedYAMLError as error:
        unclosed = error.context and any(word in error.context for word in ("flow", "quoted"))
        mark = (error.context_mark if unclosed else None) or error.problem_mark
        raise YamlError(
            f"is not valid YAML ({error.problem})", text, mark.index if mark else 0
        ) from None
    except yaml.reader.ReaderError as error:
        raise YamlError("holds a control character", text, error.position, "Delete it.") from None
    except RecursionError:
        raise YamlError("is nested too deeply", text, 0, "Flatten it.") from None
    except (ValueError, OverflowError):
        fix = "Correct its \\U escapes and its %YAML line."
        raise YamlError("holds a number that is out of range", text, 0, fix) from None
    if root:
        _check_expansion(root, text)
    return root


def _check_expansion(root: yaml.Node, text: str) -> None:
    """Walk the nodes as a reader would, following each alias, for as long as that stays small."""
    size, waiting = 0, [root]
    while waiting:
        node = waiting.pop()
        if isinstance(node, yaml.ScalarNode):
            size += len(node.value)
        else:
            is_mapping = isinstance(node, yaml.MappingNode)
            inside = [x for pair in node.value for x in pair] if is_mapping else node.value
            size += 8 * len(inside)  # a reference's bytes
            waiting += inside
        if size > _MAX_EXPANDED:
            problem = f"expands past {_MAX_EXPANDED >> 20} MB"
            raise YamlError(problem, text, node.start_mark.index, "Use fewer aliases.")
