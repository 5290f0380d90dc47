"""`repromatrix gc`: free disk in the host's cache."""

import time
from contextlib import suppress
from dataclasses import asdict
from typing import Annotated

import typer

from repromatrix.backends import BACKENDS
from repromatrix.backends.protocol import BackendContext
from repromatrix.commands.shared.cache import settings_with_cache
from repromatrix.commands.shared.console import JsonFlag, print_json
from repromatrix.errors import HostError, InputError
from repromatrix.executors import EXECUTORS
from repromatrix.listener import Listener
from repromatrix.quantities import format_size, parse_size
from repromatrix.resolve.sources import Sources, open_sources
from repromatrix.store.gc import Collected, collect
from repromatrix.system.process import Stop

_CHECK_EVERY = 3600


def gc(
    budget: Annotated[
        str | None, typer.Option(metavar="SIZE", help="Keep this much, as in 10G.")
    ] = None,
    everything: Annotated[bool, typer.Option("--all", help="Keep only what is in use.")] = False,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Only say what would go.")] = False,
    as_json: JsonFlag = False,
) -> None:
    """Free disk: remove the least recently used environments and images. Results are kept."""
    sources = open_sources(settings_with_cache())
    try:
        limit = parse_size(budget) if budget else sources.settings.disk_budget
    except ValueError as error:
        raise InputError(f"--budget: {error}.") from None
    done = _collect(sources, 0 if everything else limit, dry_run=dry_run)
    if as_json:
        print_json(asdict(done))
        return
    for name in done.removed:
        print(f"{'would remove' if dry_run else 'removed'} {name}")
    print(f"{format_size(done.before)} before, {format_size(done.after)} after")
    if not done.removed and not everything:
        print(f"That is within the budget of {format_size(limit)}; --budget or --all frees more.")


def keep_to_budget(sources: Sources, listener: Listener) -> None:
    """Collect after a run, at most once an hour, since measuring the cache takes seconds."""
    stamp = sources.settings.cache / "measured"
    with suppress(OSError, HostError):
        is_due = stamp.exists() and time.time() - stamp.stat().st_mtime > _CHECK_EVERY
        if is_due or not stamp.exists():
            stamp.touch()
        if is_due and (done := _collect(sources, sources.settings.disk_budget)).removed:
            freed = format_size(done.before - done.after)
            listener.say(f"freed {freed} of the cache, to keep to REPROMATRIX_DISK_BUDGET")


def _collect(sources: Sources, budget: int, *, dry_run: bool = False) -> Collected:
    cache = sources.settings.cache
    backends = [kind(BackendContext(sources, cache, Stop())) for kind in BACKENDS.values()]
    if not dry_run:
        for backend in backends:
            backend.sweep()
        for executor in EXECUTORS.values():
            executor.sweep(cache)
    items = (item for backend in backends for item in backend.cache_items())
    return collect(items, budget, dry_run=dry_run)
