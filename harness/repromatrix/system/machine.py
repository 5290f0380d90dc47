"""This machine's processor and memory."""

import os
import platform
import re
from functools import cache
from pathlib import Path

from repromatrix.results import Hardware


def usable_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def total_memory() -> int:
    return os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES")


@cache
def this_host() -> Hardware:
    cpuinfo = Path("/proc/cpuinfo")
    model = cpuinfo.exists() and re.search(r"^model name\s*: (.+)", cpuinfo.read_text(), re.M)
    return Hardware(
        platform=f"{platform.system()} {platform.machine()}",
        cpu=model[1] if model else platform.processor() or platform.machine(),
        cores=usable_cores(),
    )


def default_memory_limit() -> int:
    return total_memory() * 4 // 5
