"""Test the candidates of the passes on each side, and keep the best."""

import threading
from bisect import bisect_left
from collections import Counter, deque
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import ExitStack, contextmanager
from dataclasses import replace

from repromatrix.cuda.gpus import Gpu
from repromatrix.digest import digest
from repromatrix.runner.attempts import Attempts
from repromatrix.search.core.answer import NoAnswer
from repromatrix.search.reduce.matching import FailureMatcher, kept_modules, with_named_assert
from repromatrix.search.reduce.problem import MAIN, Files, Ran, SideName
from repromatrix.search.reduce.source import (
    as_one_file,
    count_lines,
    imports_in,
    modules_of,
    size_of,
)
from repromatrix.search.reduce.workshop import Ending, RunRequest, Workshop

Imports = tuple[str, ...] | None
_SLOWER, _SPARE_SECONDS = 4, 3
_PATIENCE = 10
"""How much longer a program may take that a pass has filled with its own probes."""
_DEPENDENCY_SIZE = 2000
"""How many characters a program may grow by to do without a package. That is about 60 lines."""


class CandidateTester:
    def __init__(
        self,
        first: Files,
        workshops: Mapping[SideName, Workshop],
        threads: int,
        charge: Callable[[], None],
        show: Callable[[str], None],
    ) -> None:
        """`charge` is called before each run, and raises if there may be no more."""
        self.history = [first]
        self.kept_packages: frozenset[str] = frozenset()
        self.has_good_side = "good" in workshops
        self._credits: dict[str, int] = {}
        """For each copied module, the place in the history of the first program that has it."""
        self.matcher: FailureMatcher | None = None
        self.needless_data: list[str] = []
        self.knows_its_data = False
        """Whether all the data that is not in `needless_data` was seen to be needed."""
        self._needless_modules: list[str] = []
        self._has_begun = False
        self.forks = True
        """Whether candidates are forked after the imports, or each get a new interpreter."""
        self._pool: ThreadPoolExecutor
        self._workshops, self._threads, self._charge, self._show = workshops, threads, charge, show
        self._own = _top_modules(first)
        self._sides = {name: each.side for name, each in workshops.items()}
        self._importable = {
            x["name"] for side in self._sides.values() for x in side.facts("import")
        }
        self._endings: dict[str, Ending] = {}
        self._lock = threading.Lock()
        self._rejections: Counter[SideName] = Counter()
        self._spent = dict.fromkeys(workshops, 1.0)
        self._stage = ""

    @contextmanager
    def opened(self, attempts: Attempts, gpus: Sequence[Gpu], seconds: float) -> Iterator[None]:
        # The workshops close first, which ends any run that is no longer wanted.
        with ThreadPoolExecutor(self._threads) as self._pool, ExitStack() as stack:
            for workshop in self._workshops.values():
                stack.enter_context(workshop.opened(attempts, gpus, seconds))
            yield

    @property
    def best(self) -> Files:
        return self.history[-1]

    @property
    def shortest(self) -> Files:
        single = (files for files in reversed(self.history) if len(files) == 1)
        return min((self.best, *single), key=lambda x: self._cost(x, as_one_file(x)))

    @property
    def has_gained(self) -> bool:
        first, last = self.history[0], self.shortest
        return self._cost(last, as_one_file(last)) < self._cost(first, "".join(first.values()))

    def _cost(self, files: Files, text: str) -> int:
        return size_of(text) + _DEPENDENCY_SIZE * len(self.dependencies_of(files))

    def dependencies_of(self, files: Files) -> set[str]:
        """Return the installed packages that a program imports, but for the kept ones."""
        return {x.partition(".")[0] for x in self._installed_imports(files)} - self.kept_packages

    @property
    def credited(self) -> list[str]:
        """The modules that had been copied by the time of the shortest program."""
        place = self.history.index(self.shortest)
        return [module for module, since in self._credits.items() if since <= place]

    @property
    def undeclared(self) -> list[str]:
        """The modules that it may need, though neither it nor a requirement names them."""
        named = modules_of(self.shortest)
        others = {x for side in self._sides.values() for x in side.modules_beyond(named)}
        return sorted(others.difference(self._needless_modules))

    def begin(self) -> None:
        """Check that the program ends on its own as it did in the ordinary attempts."""
        original = self.best
        for self.forks in (True, False):
            imports = self._imports_of(original)
            side, ending = self._sides["bad"], self._run(self._order(original, imports), "bad")
            if not (
                ending.failure and FailureMatcher.like(ending, frozenset()).agrees_with(side.done)
            ):
                continue
            self.history = [with_named_assert(original, ending)]
            ending = self._run(order := self._order(self.best, imports), "bad")
            if not ending.failure:
                continue
            self.kept_packages = kept_modules(side, self._sides.get("good"), ending)
            self.matcher = FailureMatcher.like(ending, self.kept_packages)
            if self.has_good_side:
                side, ending = self._sides["good"], self._run(order, "good")
            if not (self.has_good_side and ending.failure):
                self._has_begun = True
                return
        seen = ending.failure
        how = f"fails with {seen.type}: {seen.message.strip()[:300]}" if seen else "passes"
        why = "no test runner, no network, and no way to write outside its folder"
        if missing := self._sides["bad"].missing_fixtures:
            why = f"{why}, and it lacks the fixture {' and '.join(missing)}"
        raise NoAnswer(
            f"The program does not end as it did once it is confined: on {side.label}, it "
            f"{how.rstrip('.: ')}. A trial program has {why}. Make it fail without those."
        )

    def consider(self, candidates: Iterable[Files]) -> int | None:
        imports, steps = self._imports_of(self.best), len(self.history)
        for position, files in self._interesting(candidates, imports, steps):
            # It may have leaned on a module that only the best one imports.
            own = self._imports_of(files)
            if own == imports or self._is_interesting(self._order(files, own)):
                self.history.append(files)
                self.say(self._stage)
                return position
        return None

    def run(self, files: Files, side: SideName) -> Ran:
        order = replace(self._order(files, self._imports_of(self.best)), keeps_output=True)
        # Never from the cache, since a pass may want to see whether two runs agree.
        self._charge()
        ending = self._workshops[side].run(order, _PATIENCE * self._time_limit())
        failure = ending.failure
        error = ": ".join(filter(None, (failure.type, failure.message))) if failure else None
        frames = tuple((frame.file, frame.line) for frame in ending.frames)
        return Ran(ending.stdout, error, frames)

    def credit(self, module: str) -> None:
        self._credits.setdefault(module, len(self.history) - 1)

    def say(self, stage: str) -> None:
        self._stage = stage
        self._show(f"{sum(map(count_lines, self.best.values()))} lines; {stage}")

    def _is_interesting(self, order: RunRequest, steps: int | None = None) -> bool:
        """`steps` is the length of the history, beyond which the answer is no longer wanted."""
        assert self.matcher
        # The side that rejects the most for its time goes first.
        for side in sorted(self._spent, key=lambda x: self._spent[x] / (self._rejections[x] + 1)):
            if steps not in (None, len(self.history)):
                return False
            ending = self._run(order, side)
            fits = self.matcher.holds_for(ending) if side == "bad" else not ending.failure
            with self._lock:
                self._spent[side] += ending.seconds
                self._rejections[side] += not fits
            if not fits:
                return False
        return True

    def find_needs(self) -> None:
        """Find the data that the shortest program does without, and any undeclared package."""
        files = self.shortest
        order = self._order(files, self._imports_of(files))
        data = [*self._sides["bad"].data, *self._sides["bad"].mounts]
        self._leave_out(data, self.needless_data, lambda part: replace(order, without=part))
        self.knows_its_data = True
        # The header lists what the imports declare, and a library may use more than that.
        self._leave_out(
            self.undeclared,
            self._needless_modules,
            lambda x: replace(order, imports=None, hidden=x),
        )

    def _leave_out(
        self, items: list[str], found: list[str], without: Callable[[list[str]], RunRequest]
    ) -> None:
        """Try without all the items, or else halves of them, and add the needless to `found`."""
        pending = [items]
        while pending:
            part = pending.pop()
            if part and self._is_interesting(without([*found, *part])):
                found += part
            elif len(part) > 1:
                pending += [part[: len(part) // 2], part[len(part) // 2 :]]

    def stop_forking(self) -> None:
        """Go back to the last program that is interesting in a new interpreter too."""
        self.forks = self.knows_its_data = False
        self.needless_data, self._needless_modules = [], []
        lost = bisect_left(
            self.history, True, 1, key=lambda x: not self._is_interesting(self._order(x, None))
        )
        self.history = [self.history[0], self.history[lost - 1]]
        self._credits = {module: 1 for module, since in self._credits.items() if since < lost}

    def _interesting(
        self, candidates: Iterable[Files], imports: Imports, steps: int
    ) -> Iterator[tuple[int, Files]]:
        """Yield the interesting ones in their order, while those after them are being tried."""
        fit = ((n, dict(x)) for n, x in enumerate(candidates) if MAIN in x)
        fit = ((n, x) for n, x in fit if None not in map(imports_in, x.values()))
        running: deque[tuple[int, Files, Future[bool]]] = deque()
        while True:
            # One slow candidate must not leave the other cores idle.
            while sum(not each.done() for *_, each in running) < self._threads:
                if any(each.done() and each.result() for *_, each in running):
                    break
                if (drawn := next(fit, None)) is None:
                    break
                future = self._pool.submit(
                    self._is_interesting, self._order(drawn[1], imports), steps
                )
                running.append((*drawn, future))
            if not running:
                return
            if not running[0][2].done():
                wait([x for *_, x in running if not x.done()], 0.2, "FIRST_COMPLETED")
                continue
            position, files, future = running.popleft()
            if future.result():
                yield position, files

    def _imports_of(self, files: Files) -> Imports:
        return self._installed_imports(files) if self.forks else None

    def _installed_imports(self, files: Files) -> tuple[str, ...]:
        named = self._importable.intersection(modules_of(files))
        own = self._own | _top_modules(files)
        return tuple(sorted(x for x in named if x.partition(".")[0] not in own))

    def _order(self, files: Files, imports: Imports) -> RunRequest:
        own = sorted(self._own | _top_modules(files))
        imports = imports and tuple(x for x in imports if x.partition(".")[0] not in own)
        return RunRequest(files, own, imports)

    def _time_limit(self) -> float:
        """Leave room for a busy machine, and for imports that the best program did not wait for."""
        bad = self._sides["bad"]
        most = bad.job.program().time_limit
        if not (self._has_begun or bad.hangs):
            return most
        order, usual = self._order(self.best, self._imports_of(self.best)), []
        for name, side in self._sides.items():
            if not side.hangs:
                ending = self._endings.get(_key(order, name))
                seconds = ending.seconds if ending else side.seconds
                usual.append(max(seconds, min(side.seconds, seconds + _SPARE_SECONDS)))
        return min(most, _SLOWER * max(usual, default=most) + _SPARE_SECONDS)

    def _run(self, order: RunRequest, side: SideName) -> Ending:
        key = _key(order, side)
        if key not in self._endings:
            self._charge()
            self._endings[key] = self._workshops[side].run(order, self._time_limit())
        return self._endings[key]


def _key(order: RunRequest, side: SideName) -> str:
    return digest(side, vars(order) | {"files": dict(order.files)})


def _top_modules(files: Files) -> frozenset[str]:
    return frozenset(name.partition("/")[0].removesuffix(".py") for name in files if name != MAIN)
