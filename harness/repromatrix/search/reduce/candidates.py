"""The `Problem` that the passes get: it tests candidates in the workshops, and keeps the best."""

import ast
import threading
import warnings
from bisect import bisect_left
from collections import Counter, deque
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import ExitStack, contextmanager
from functools import lru_cache

from repromatrix.cuda.gpus import Gpu
from repromatrix.digest import digest
from repromatrix.runner.attempts import Attempts
from repromatrix.search.reduce.problem import MAIN, Files, Ran, SideName
from repromatrix.search.reduce.sameness import Sameness
from repromatrix.search.reduce.script import as_one_file, count_lines, imported_names
from repromatrix.search.reduce.workshop import TIMEOUT, Ending, Order, Workshop

Imports = tuple[str, ...] | None
_SLOWER, _SPARE_SECONDS = 4, 3


class Candidates:
    def __init__(
        self,
        first: Files,
        workshops: Mapping[SideName, Workshop],
        kept_packages: frozenset[str],
        threads: int,
        charge: Callable[[], None],
        show: Callable[[str], None],
    ) -> None:
        """`charge` is called before each run, and raises if there may be no more."""
        self.history = [first]
        self.kept_packages = kept_packages
        self.has_good_side = "good" in workshops
        self.credited: set[str] = set()
        self.sameness: Sameness | None = None
        self.forks = True
        """Whether candidates are forked after the imports, or each get a new interpreter."""
        self._pool: ThreadPoolExecutor
        self._workshops, self._threads, self._charge, self._show = workshops, threads, charge, show
        self._own = _top_modules(first)
        sides = [each.side for each in workshops.values()]
        self._importable = {each["name"] for side in sides for each in side.facts("import")}
        self._endings: dict[tuple[SideName, str], Ending] = {}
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
    def shortest(self) -> str:
        """The shortest program so far, as one file."""
        single = (files for files in self.history if len(files) == 1)
        return min(map(as_one_file, (self.best, *single)), key=lambda x: (count_lines(x), len(x)))

    def consider(self, candidates: Iterable[Files]) -> int | None:
        imports, steps = self._imports_of(self.best), len(self.history)
        for position, files in self._interesting(candidates, imports, steps):
            # It may have leaned on a module that only the best one imports.
            own = self._imports_of(files)
            if own == imports or self._wait(self._pool.submit(self.is_interesting, files, own)):
                self.history.append(files)
                self.say(self._stage)
                return position
        return None

    def run(self, files: Files, side: SideName) -> Ran:
        order = self._order(files, self._imports_of(self.best), patience=5, keeps_output=True)
        ending = self._run(order, side)
        failure = ending.failure
        error = failure and ": ".join(filter(None, (failure.type, failure.message)))
        frames = tuple((frame.file, frame.line) for frame in ending.frames)
        return Ran(not failure, ending.stdout, error, frames, ending.seconds)

    def credit(self, module: str) -> None:
        self.credited.add(module)

    def say(self, stage: str) -> None:
        self._stage = stage
        self._show(f"{sum(map(count_lines, self.best.values()))} lines; {stage}")

    def ending_of(self, files: Files, side: SideName) -> Ending:
        return self._run(self._order(files, self._imports_of(files)), side)

    def is_interesting(
        self, files: Files, imports: Imports, *, has_data: bool = True, steps: int | None = None
    ) -> bool:
        """`steps` is the length of the history, beyond which the answer is no longer wanted."""
        assert self.sameness
        order = self._order(files, imports, has_data=has_data)
        # The side that rejects the most for its time goes first.
        for side in sorted(self._spent, key=lambda x: self._spent[x] / (self._rejections[x] + 1)):
            if steps not in (None, len(self.history)):
                return False
            ending = self._run(order, side)
            fits = self.sameness.holds_for(ending) if side == "bad" else not ending.failure
            with self._lock:
                self._spent[side] += ending.seconds
                self._rejections[side] += not fits
            if not fits:
                return False
        return True

    def needs_data(self, script: str) -> bool:
        files = {MAIN: script}
        return not self.is_interesting(files, self._imports_of(files), has_data=False)

    def stop_forking(self) -> None:
        """Go back to the last program that is interesting in a new interpreter too."""
        self.forks = False
        lost = bisect_left(self.history, True, 1, key=lambda x: not self.is_interesting(x, None))
        self.history = [self.history[0], self.history[lost - 1]]

    def _interesting(
        self, candidates: Iterable[Files], imports: Imports, steps: int
    ) -> Iterator[tuple[int, Files]]:
        """Yield the interesting ones in their order, while those after them are being tried."""
        fit = ((n, dict(x)) for n, x in enumerate(candidates) if MAIN in x)
        fit = ((n, x) for n, x in fit if None not in map(_imports_in, x.values()))
        running: deque[tuple[int, Files, Future[bool]]] = deque()
        while True:
            # One slow candidate must not leave the other cores idle.
            while sum(not each.done() for *_, each in running) < self._threads:
                if any(each.done() and each.result() for *_, each in running):
                    break
                if (drawn := next(fit, None)) is None:
                    break
                future = self._pool.submit(self.is_interesting, drawn[1], imports, steps=steps)
                running.append((*drawn, future))
            if not running:
                return
            if not running[0][2].done():
                wait([x for *_, x in running if not x.done()], 0.2, "FIRST_COMPLETED")
                continue
            position, files, future = running.popleft()
            if future.result():
                yield position, files

    def _wait(self, future: Future[bool]) -> bool:
        while not future.done():
            wait([future], 0.2)  # a Ctrl-C just as an endless wait begins would never be seen
        return future.result()

    def _imports_of(self, files: Files) -> Imports:
        if not self.forks:
            return None
        named = {name for text in files.values() for name in _imports_in(text) or ()}
        own = self._own | _top_modules(files)
        return tuple(sorted(x for x in named & self._importable if x.partition(".")[0] not in own))

    def _order(self, files: Files, imports: Imports, patience: int = 1, **options: bool) -> Order:
        own = sorted(self._own | _top_modules(files))
        sides = [each.side for each in self._workshops.values()]
        finite = [side.seconds for side in sides if side.done.result.outcome != TIMEOUT]
        limit = sides[0].job.program().time_limit
        if finite:
            limit = min(limit, _SLOWER * max(finite) + _SPARE_SECONDS)
        imports = imports and tuple(x for x in imports if x.partition(".")[0] not in own)
        return Order(files, own, imports, limit * patience, **options)

    def _run(self, order: Order, side: SideName) -> Ending:
        key = (side, digest(vars(order) | {"files": dict(order.files)}))
        if key not in self._endings:
            self._charge()
            self._endings[key] = self._workshops[side].run(order)
        return self._endings[key]


def _top_modules(files: Files) -> frozenset[str]:
    return frozenset(name.partition("/")[0].removesuffix(".py") for name in files if name != MAIN)


@lru_cache(maxsize=2000)
def _imports_in(text: str) -> frozenset[str] | None:
    """Return the modules that a file may import, or None if it does not compile."""
    try:
        with warnings.catch_warnings(action="ignore"):
            tree = ast.parse(text)
            compile(tree, "", "exec", dont_inherit=True)
    except (SyntaxError, ValueError, RecursionError):
        return None
    return frozenset(imported_names(tree))
