"""Fill in the templates of new files."""

import json
from pathlib import Path
from typing import Any

from jinja2 import Environment, FileSystemLoader, StrictUndefined


def render(name: str, values: dict[str, Any]) -> str:
    # Other brackets than Jinja's own, since YAML and GitHub's expressions use those.
    templates = Environment(
        loader=FileSystemLoader(Path(__file__).with_name("templates")),
        variable_start_string="<<",
        variable_end_string=">>",
        block_start_string="<%",
        block_end_string="%>",
        undefined=StrictUndefined,
        trim_blocks=True,
        keep_trailing_newline=True,
    )
    templates.filters["tojson"] = lambda text: json.dumps(text, ensure_ascii=False)
    return templates.get_template(f"{name}.j2").render(values)
