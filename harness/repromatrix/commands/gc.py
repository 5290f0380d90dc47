"""`repromatrix gc`: free disk in the host's cache."""

from dataclasses import asdict
from typing import Annotated

import typer

from repromatrix.backends.disk_budget import DiskBudget
from repromatrix.commands.shared.cache import settings_with_cache
from repromatrix.commands.shared.console import JsonFlag, print_json, say
from repromatrix.errors import InputError
from repromatrix.executors import EXECUTORS
from repromatrix.quantities import format_size, parse_size
from repromatrix.resolve.sources import open_sources
from repromatrix.system.process import Stop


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
    if not dry_run:
        for executor in EXECUTORS.values():
            executor.sweep(sources.settings.cache)
    done = DiskBudget(sources, Stop(), say).collect(0 if everything else limit, dry_run=dry_run)
    if as_json:
        print_json(asdict(done))
        return
    for name in done.removed:
        print(f"{'would remove' if dry_run else 'removed'} {name}")
    print(f"{format_size(done.before)} before, {format_size(done.after)} after")
    if not done.removed and not everything:
        print(f"That is within the budget of {format_size(limit)}; --budget or --all frees more.")
