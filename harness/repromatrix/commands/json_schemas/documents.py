"""The JSON Schema of what each command prints with `--json`."""

from pydantic import TypeAdapter
from pydantic.json_schema import JsonSchemaValue
from pydantic_core import core_schema

from repromatrix.commands.build import BuiltJobs
from repromatrix.commands.doctor import Checkup
from repromatrix.commands.exporting.readme import Export
from repromatrix.commands.init import NewFiles
from repromatrix.commands.json_schemas.described import DescribingGenerator
from repromatrix.commands.json_schemas.explanation import Explanation
from repromatrix.commands.plan import PlanDocument
from repromatrix.commands.render import Renderings
from repromatrix.report.compare import Diff
from repromatrix.results import Run
from repromatrix.search.bisect.answer import Bisection
from repromatrix.search.blame.answer import Blame
from repromatrix.search.diverge.answer import Divergence
from repromatrix.search.floors.answer import Floors
from repromatrix.search.port.answer import Port
from repromatrix.search.reduce.answer import Reduction
from repromatrix.search.revive.answer import Revival
from repromatrix.store.gc import Collected

DOCUMENTS: dict[str, type] = {
    "run": Run,
    "report": Run,
    "merge": Run,
    "bisect": Bisection,
    "blame": Blame,
    "diverge": Divergence,
    "reduce": Reduction,
    "revive": Revival,
    "port": Port,
    "floors": Floors,
    "plan": PlanDocument,
    "build": BuiltJobs,
    "render": Renderings,
    "export": Export,
    "diff": Diff,
    "explain": Explanation,
    "doctor": Checkup,
    "init": NewFiles,
    "gc": Collected,
}
"""The type of each command's document."""


class _AsPrinted(DescribingGenerator):
    def float_schema(self, schema: core_schema.FloatSchema) -> JsonSchemaValue:
        number = super().float_schema(schema)
        if self._config.ser_json_inf_nan != "strings":
            return number
        return {"anyOf": [number, {"enum": ["NaN", "Infinity", "-Infinity"]}]}


def document_schema(command: str) -> JsonSchemaValue:
    schema = TypeAdapter[object](DOCUMENTS[command]).json_schema(
        mode="serialization", schema_generator=_AsPrinted
    )
    return {"$schema": _AsPrinted.schema_dialect, **schema}
