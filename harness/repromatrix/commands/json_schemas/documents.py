"""The JSON Schema of what each command prints with `--json`."""

from pydantic import BaseModel
from pydantic.json_schema import JsonSchemaValue
from pydantic_core import core_schema

from repromatrix.commands.json_schemas import outlines
from repromatrix.commands.json_schemas.described import Described
from repromatrix.commands.plan import PlanDocument
from repromatrix.results import Run
from repromatrix.search.bisect.answer import Bisection
from repromatrix.search.blame.answer import Blame
from repromatrix.search.floors.answer import Floors
from repromatrix.search.revive.answer import Revival

DOCUMENTS: dict[str, type[BaseModel]] = {
    "run": Run,
    "report": Run,
    "merge": Run,
    "bisect": Bisection,
    "blame": Blame,
    "revive": Revival,
    "floors": Floors,
    "plan": PlanDocument,
    "build": outlines.Builds,
    "render": outlines.Renderings,
    "export": outlines.Export,
    "diff": outlines.Diff,
    "explain": outlines.Explanation,
    "doctor": outlines.Checkup,
    "init": outlines.NewFiles,
    "gc": outlines.Cleanup,
}
"""The model of each command's document."""


class _AsPrinted(Described):
    def float_schema(self, schema: core_schema.FloatSchema) -> JsonSchemaValue:
        number = super().float_schema(schema)
        if self._config.ser_json_inf_nan != "strings":
            return number
        return {"anyOf": [number, {"enum": ["NaN", "Infinity", "-Infinity"]}]}


def document_schema(command: str) -> JsonSchemaValue:
    schema = DOCUMENTS[command].model_json_schema(mode="serialization", schema_generator=_AsPrinted)
    return {"$schema": _AsPrinted.schema_dialect, **schema}
