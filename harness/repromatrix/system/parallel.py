"""Do work on many jobs at once, and stop it all cleanly on Ctrl-C."""

import signal
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from contextlib import ExitStack, contextmanager
from typing import TypeVar

from repromatrix.system.process import Stop

_Item = TypeVar("_Item")
_Done = TypeVar("_Done")


def in_parallel(
    work: Callable[[_Item], _Done],
    queues: Sequence[tuple[Sequence[_Item], int]],
    stop: Stop,
    collect: Callable[[_Item, _Done], object],
) -> None:
    """Work through each queue on its own threads, and collect what finished even after Ctrl-C."""
    pending = {}
    with ExitStack() as stack:
        pools = [stack.enter_context(ThreadPoolExecutor(threads)) for _, threads in queues]
        try:
            for pool, (items, _) in zip(pools, queues, strict=True):
                for item in items:
                    pending[pool.submit(work, item)] = item
            for future in as_completed(list(pending)):
                done = future.result()
                collect(pending.pop(future), done)
        except BaseException:
            stop.set()
            with _ignoring_interrupts():
                for future in pending:
                    future.cancel()
                stack.close()
            for future, item in pending.items():
                if not future.cancelled() and future.exception() is None:
                    collect(item, future.result())
            raise


def map_in_parallel(
    work: Callable[[_Item], _Done], items: Sequence[_Item], threads: int, stop: Stop
) -> list[_Done]:
    done: dict[int, _Done] = {}
    in_parallel(lambda n: work(items[n]), [(range(len(items)), threads)], stop, done.__setitem__)
    return [done[number] for number in range(len(items))]


@contextmanager
def _ignoring_interrupts() -> Iterator[None]:
    """Ignore a second Ctrl-C, which would leave containers and cluster jobs half stopped."""
    if threading.current_thread() is not threading.main_thread():
        yield
        return
    before = signal.signal(signal.SIGINT, signal.SIG_IGN)
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, before)
