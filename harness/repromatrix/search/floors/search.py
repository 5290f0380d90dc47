"""Find where the project passes, then each dependency's floor, then whether they hold together."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace

from packaging.version import Version

from repromatrix.errors import InputError
from repromatrix.frameworks import leader_of
from repromatrix.resolve.environment import name_of, parse
from repromatrix.resolve.target import Target
from repromatrix.search.blame.answer import RootCause, further, numbered_culprits
from repromatrix.search.blame.causes import find_causes
from repromatrix.search.blame.environment_diff import EnvironmentDiff
from repromatrix.search.blame.mixes import Mixes
from repromatrix.search.core.algorithms import Status
from repromatrix.search.core.answer import NoAnswer
from repromatrix.search.core.criteria import SameFailure
from repromatrix.search.core.experiment import Experiment
from repromatrix.search.core.space import SearchSpace
from repromatrix.search.floors.answer import Floor, Floors, FloorVerdict
from repromatrix.search.floors.declared import Dependency
from repromatrix.search.floors.descent import Descent, how_it_went
from repromatrix.search.floors.environments import Environments, Pins, Probe
from repromatrix.search.floors.start import find_start
from repromatrix.search.floors.together import Clash, at_once, find_clash, raised_out_of
from repromatrix.text import counted, listed, sentence

_UNFINISHED = "Its search did not come to an end."


def find_floors(
    space: SearchSpace,
    experiment: Experiment,
    dependencies: Sequence[Dependency],
    packages: Collection[str],
    max_releases: int,
) -> Floors:
    """Search the named packages, or else all but those that an extra lists with no lower bound."""
    needed = space.repro.environment.requires_python
    pythons = list(dict.fromkeys(cell.python for cell in space.cells))
    if space.python_is_free:
        pythons = [x for x in space.chooser.pythons if Target.on_host(x).meets(needed)]
    if not pythons:
        raise InputError(
            f"this host can get no Python that meets the project's {needed}. "
            "Install one, or add conda-forge to REPROMATRIX_SOURCES."
        )
    chosen = [
        x for x in dependencies if (x.name in packages if packages else x.floor or not x.extra)
    ]
    search = _Search(experiment, chosen, max_releases)
    with experiment.running():
        search.run(Environments(space, experiment, {x: x for x in dependencies}, pythons))
    return search.answer()


class _Search:
    """Keeps all that it learns as it goes, so that there is an answer wherever it is cut short."""

    def __init__(self, experiment: Experiment, chosen: Sequence[Dependency], limit: int) -> None:
        self._experiment, self._chosen, self._limit = experiment, chosen, limit
        self._floors: dict[Dependency, Floor] = {}
        self._descents: dict[Dependency, Descent] = {}
        self._failed_at_once: list[Pins] = []
        self._broken: tuple[Environments, Probe] | None = None
        """A start, and a later day or another Python on which the declared project fails."""
        self._causes: list[RootCause] = []
        self._clashes: list[Clash] = []
        self._declared_clash: Clash | None = None
        self._raised: dict[str, Version] = {}
        self._all_pass = False
        self._notes: list[str] = []

    def run(self, environments: Environments) -> None:
        main = self._start(environments)
        for line in main.lines:
            why = f"It was not searched; `--package {line.name}` does that."
            self._floors[line] = _untested(line, _UNFINISHED if line in self._chosen else why)
        for pythons in dict.fromkeys(map(main.pythons_of, self._chosen)):
            lines = [x for x in self._chosen if main.pythons_of(x) == pythons]
            if not pythons:
                why = "Its marker holds on none of the Pythons tried here."
                self._floors |= {x: _untested(x, why) for x in lines}
            elif pythons[0] == main.pythons[0]:
                self._descend(replace(main, pythons=pythons), lines)
            else:
                self._descend(self._start(replace(main, pythons=pythons, start=None)), lines)
        self._check_together(main)
        if self._broken:
            self._blame(*self._broken)

    def _start(self, environments: Environments) -> Environments:
        started, failures = find_start(environments)
        assert started.start
        # An older Python counts only if the project says that it works there.
        is_promised = environments.space.repro.environment.requires_python
        failed = [x for x in failures if x.status is Status.BAD]
        later = [x for x in failed if x.setting.python in started.pythons]
        if broken := later or (failed if is_promised else []):
            self._broken = self._broken or (started, broken[0])
        if failures:
            note = f"the search starts from {started.start.setting}"
            if not (self._broken and self._broken[1] is failures[0]):  # the summary has that one
                first = failures[0]
                note += f", since as declared ({first.setting}) it {how_it_went(first)}"
            self._notes.append(note)
        return started

    def _descents_of(
        self, environments: Environments, lines: Sequence[Dependency]
    ) -> Iterator[tuple[Dependency, Descent]]:
        """Yield the descent that judges each line. Lines with one bound share one."""
        assert environments.start
        python, made = environments.pythons[0], dict[str, Descent]()
        holding = [x for x in self._floors if python in environments.pythons_of(x)]
        for line in lines:
            others = [x for x in holding if x.name == line.name and x != line]
            higher = [x for x in others if x.floor and not (line.floor and line.floor >= x.floor)]
            if parse(line.requirement).url:
                why = "It comes from an address, which has no releases."
            elif line.name not in environments.start.result.packages:
                why = "It is left out of the environment."
            elif higher:
                where = f" of the extra {higher[0].extra}" if higher[0].extra else ""
                why = f"The line {higher[0].requirement}{where} rules out its oldest releases."
            else:
                descent = Descent(line, others, environments, self._limit)
                yield line, made.setdefault(line.name, descent)
                continue
            self._floors[line] = _untested(line, why)

    def _descend(self, environments: Environments, lines: Sequence[Dependency]) -> None:
        """Take all the packages down in step, since one pass then speaks for a release of each."""
        self._descents |= dict(self._descents_of(environments, lines))
        walks = {x: x.walk() for line, x in self._descents.items() if line in lines}
        wanted: dict[Descent, Version] = {}
        passes: list[Probe] = []

        def advance(descent: Descent) -> None:
            if version := next(walks[descent], None):
                wanted[descent] = version
                return
            wanted.pop(descent, None)
            descent.settle()
            for line in (x for x in lines if self._descents.get(x) is descent):
                floor = self._floors[line] = descent.floor(line)
                self._experiment.say(f"{line.name}: {floor.summary}")
                if floor.verdict is FloorVerdict.FALSE:  # keep its failure out of the other trials
                    environments.lines[line] = line.with_floor(descent.passing[-1])

        for descent in walks:
            advance(descent)
        while wanted:
            # A framework brings the companions that suit it. So these wait for its walk to end,
            # and only a release that came with none of its passes needs a run.
            walking = {x.name for x in wanted}
            batch = {x: version for x, version in wanted.items() if x.name == leader_of(x.name)}
            companions = {x: v for x, v in wanted.items() if leader_of(x.name) not in walking}
            step = batch | companions
            pins = {x.name: version for x, version in batch.items()}
            whole = at_once(environments, pins) if len(pins) > 1 else None
            known = dict.fromkeys(batch, whole) if whole and whole.passed else {}
            for descent, version in companions.items():
                if brought := [x for x in passes if x.version_of(descent.name) == version]:
                    known[descent] = brought[-1]
            alone = environments.attempt([x.trying(step[x]) for x in step if x not in known])
            for descent, version in step.items():
                probe = descent.seen[version] = known.get(descent) or next(alone)
                if probe.passed:
                    passes.append(probe)
                advance(descent)
            is_allowed = all(v in x.line.allowed and x.seen[v].passed for x, v in batch.items())
            if whole and whole.status is Status.BAD and is_allowed:
                self._failed_at_once.append(pins)

    def _check_together(self, environments: Environments) -> None:
        # A dependency of later Pythons only is not installed beside the others.
        python = environments.pythons[0]
        found = {k: x for k, x in self._descents.items() if python in environments.pythons_of(k)}
        # The oldest jaxlib on the index is no floor, and an older jax must bring its own.
        found = {k: x for k, x in found.items() if not x.goes_on_unlisted}
        passing = {x.name: x.passing for x in found.values()}
        allowed = {
            x.name: min(x.line.allowed.filter(x.passing), default=x.passing[0])
            for x in found.values()
        }
        if len(allowed) > 1:
            for pins in (allowed, *self._failed_at_once):
                if not self._declared_clash and at_once(environments, pins).status is Status.BAD:
                    self._declared_clash = find_clash(environments, pins)
        floors = {name: versions[-1] for name, versions in passing.items()}
        # A declared floor may have passed only beside a release below another's bound.
        are_lowered = len(allowed) > 1 and allowed != floors
        if are_lowered and (declared := at_once(environments, allowed)).status is Status.SKIP:
            self._notes.append(f"the set of the declared floors {how_it_went(declared)}")
        while clash := find_clash(environments, floors | self._raised):
            self._clashes.append(clash)
            if not (raised := raised_out_of(clash, environments, passing)):
                return
            self._raised |= raised
        self._all_pass = True
        for line in (x for x in found if x.name in self._raised):
            text = line.with_floor(self._raised[line.name]).requirement
            self._floors[line] = self._floors[line].model_copy(update={"requirement": text})

    def _blame(self, environments: Environments, failed: Probe) -> None:
        assert environments.start
        space, bad = environments.space, failed.result
        diff = EnvironmentDiff(failed.trial.plan.job.environment, environments.start.result, bad)
        self._experiment.confirm([failed.trial], SameFailure(), times=1)
        try:
            criterion = SameFailure.like(bad, space.repro.spec)
            for cause in find_causes(Mixes(diff, space, self._experiment), criterion):
                self._causes.append(cause)
                self._notes += cause.notes
                self._keep_out(cause)
        except NoAnswer as why:
            self._notes.append(f"the cause of that failure was not found. {why}")

    def _keep_out(self, cause: RootCause) -> None:
        """Add the pin of a culprit that the project declares to its lines."""
        declared = {line.name for line in self._floors}
        pin = next((x.pin for x in cause.culprits if x.pin and x.package in declared), None)
        for line, floor in self._floors.items():
            if pin and line.name == name_of(pin):
                text = Dependency(floor.requirement).within(parse(pin).specifier).requirement
                self._floors[line] = floor.model_copy(update={"requirement": text})

    def answer(self) -> Floors:
        for line, descent in self._descents.items():
            if self._floors[line].floor is None:
                passed = listed(list(map(str, descent.passing)))
                self._floors[line] = _untested(
                    line, f"{_UNFINISHED} So far, it passes on {passed}."
                )
        experiment, floors = self._experiment, list(self._floors.values())
        false = dict.fromkeys(x.package for x in floors if x.verdict is FloorVerdict.FALSE)
        found = sum(bool(each.floor) for each in floors)
        sentences = [f"Found {counted(found, 'floor')}."] if self._descents else []
        if false:
            sentences.append(f"What is declared is false for {', '.join(false)}.")
        elif not experiment.why_ended:
            sentences.append("No declared floor fails on its own.")
        sentences += dict.fromkeys(map(str, filter(None, (self._declared_clash, *self._clashes))))
        if self._all_pass and self._raised:
            raised = ", ".join(f"{name} {version}" for name, version in self._raised.items())
            sentences.append(f"With {raised}, all hold together.")
        elif self._all_pass and found > 1:
            sentences.append("The floors that were found hold together.")
        if self._broken:
            failed = self._broken[1]
            sentences.append(sentence(f"As declared ({failed.setting}) it {how_it_went(failed)}"))
            sentences += [*(each.verdict for each in self._causes[:1]), *further(self._causes)]
        has_failed = false or self._declared_clash or self._broken
        return Floors(
            answered=not experiment.why_ended,
            summary=" ".join([*sentences, experiment.why_ended]).strip(),
            stopped_by=experiment.stopped_by,
            floors=floors,
            hold_together=self._all_pass and not self._clashes,
            fail_together=[list(clash.pins) for clash in self._clashes],
            declared_hold=not (has_failed or experiment.why_ended),
            culprits=numbered_culprits(self._causes),
            probes=experiment.probes,
            notes=experiment.with_departures(self._notes),
        )


def _untested(dependency: Dependency, why: str) -> Floor:
    return Floor(
        package=dependency.name,
        declared=str(dependency.floor) if dependency.floor else None,
        summary=why,
        extra=dependency.extra,
        requirement=dependency.requirement,
    )
