"""Put questions to a real environment, many in each run."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any

from packaging.utils import canonicalize_name

from repromatrix.diagnosis import distributions
from repromatrix.guest import GUEST
from repromatrix.search.core.experiment import Experiment
from repromatrix.search.core.questions import ask
from repromatrix.search.core.space import SearchSpace
from repromatrix.search.names.dotted import prefixes
from repromatrix.search.port.review.signatures import Parameter, Parameters
from repromatrix.study.axes import PYTHON
from repromatrix.study.job import Job

NAMES, CALLS = "describe_names.py", "try_calls.py"


class Pending(Exception):
    """An answer needs a run. Whoever asked starts again after `Inspector.catch_up`."""


@dataclass(frozen=True)
class Facts:
    """What a dotted name is in one environment."""

    state: str = "unknown"
    """`found`, `gone`, or `unknown` if its module is there and does not load."""
    is_class: bool = False
    is_module: bool = False
    needs_import: bool = False
    """Whether it is a module that importing its package does not bring."""
    is_deprecated: bool = False
    package: str | None = None
    origin: str | None = None
    aliases: list[str] = field(default_factory=list)
    """The other public names of the very same object."""
    parameters: list[dict[str, Any]] | None = None
    tolerated: list[str] = field(default_factory=list)
    """Keywords that a decorator may take, though the signature lacks them."""
    takes_self: bool = False
    forwards_to: list[str] = field(default_factory=list)
    """Of a method, the names of the function that does all its work."""

    def __bool__(self) -> bool:
        return self.state == "found"

    def signature(self, *, is_member: bool = False) -> Parameters | None:
        if self.parameters is None:
            return None
        parameters = [Parameter(**each) for each in self.parameters]
        is_bound = is_member and self.takes_self and parameters and parameters[0].is_positional
        return Parameters(tuple(parameters[1:] if is_bound else parameters), tuple(self.tolerated))


class Inspector:
    def __init__(
        self, job: Job, versions: Mapping[str, str], space: SearchSpace, experiment: Experiment
    ) -> None:
        self.versions = {**versions, PYTHON: job.cell.python}
        self._job = job
        self._plan = space.plan_job
        self._experiment = experiment
        self._answers: dict[str, Any] = {}
        self._wanted: dict[str, set[str]] = defaultdict(set)

    def __getitem__(self, name: str) -> Facts:
        self.want([name])
        return Facts(**self.ask(NAMES, name) or {})

    def want(self, names: Iterable[str]) -> None:
        """Have the next run answer for these too."""
        for name in names:
            if name not in self._answers:
                self._wanted[NAMES].update(prefixes(name))

    def ask(self, program: str, question: str) -> Any:
        """Return a guest program's answer, which is None if the question killed it."""
        if question not in self._answers:
            self._wanted[program].add(question)
            raise Pending
        return self._answers[question]

    def package_of(self, name: str) -> str | None:
        """Return the distribution that holds a name's module, or `python`."""
        top = name.partition(".")[0]
        holders = (self[each].package for each in reversed(prefixes(name)))
        holder = next((canonicalize_name(x) for x in holders if x), None)
        if top in distributions.STANDARD_LIBRARY and (not holder or top == "distutils"):
            return PYTHON
        return holder or distributions.holder_among(name, self.versions)

    def modules_in(self, names: Iterable[str]) -> dict[str, bool]:
        """Return the submodules in some names, each with whether it needs an import of its own."""
        starts = sorted({each for name in names for each in prefixes(name)[1:]})
        return {each: self[each].needs_import for each in starts if self[each].is_module}

    def catch_up(self) -> None:
        """Answer all that has been asked."""
        while self._wanted:
            program, questions = self._wanted.popitem()
            # One library must not seem to bring the submodules that another has imported.
            groups = defaultdict(list)
            for each in sorted(questions):
                groups[each.partition(".")[0] if program == NAMES else ""].append(each)
            asked = list(groups.values())
            answers = ask(GUEST / program, asked, self._job, self._plan, self._experiment)
            self._answers = {x: answers.get(x) for x in questions} | self._answers
