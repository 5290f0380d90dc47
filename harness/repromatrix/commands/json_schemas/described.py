"""Generate a JSON Schema in which each key says what it means."""

import ast
import inspect
from functools import cache
from itertools import pairwise
from textwrap import dedent

from pydantic.json_schema import GenerateJsonSchema, JsonSchemaValue
from pydantic_core import core_schema

from repromatrix.data_files import read_beside


def listed_descriptions() -> dict[str, dict[str, str]]:
    """Return the sentences in descriptions.yaml, by model and then by key."""
    listed: dict[str, dict[str, str]] = read_beside(__file__, "descriptions.yaml")
    return listed


@cache
def _docstrings(model: type) -> dict[str, str]:
    # pydantic can read these itself, but does so on import, which would slow every command.
    (definition,) = ast.parse(dedent(inspect.getsource(model))).body
    assert isinstance(definition, ast.ClassDef)
    found = {}
    for pair in pairwise(definition.body):
        match pair:
            case ast.AnnAssign(ast.Name(key)), ast.Expr(ast.Constant(str(text))):
                found[key] = " ".join(text.split())
    return found


def _describing(generated: JsonSchemaValue, model: type) -> JsonSchemaValue:
    for each in reversed(model.__mro__):
        if each.__module__.startswith("repromatrix."):
            texts = _docstrings(each) | listed_descriptions().get(each.__name__, {})
            for key in texts.keys() & generated["properties"].keys():
                generated["properties"][key]["description"] = texts[key]
    return generated


class DescribingGenerator(GenerateJsonSchema):
    def model_schema(self, schema: core_schema.ModelSchema) -> JsonSchemaValue:
        return _describing(super().model_schema(schema), schema["cls"])

    def dataclass_schema(self, schema: core_schema.DataclassSchema) -> JsonSchemaValue:
        return _describing(super().dataclass_schema(schema), schema["cls"])

    def field_title_should_be_set(self, schema: object) -> bool:
        return False

    def sort(self, value: JsonSchemaValue, parent_key: str | None = None) -> JsonSchemaValue:
        """Keep the order in which the models declare their keys."""
        return value
