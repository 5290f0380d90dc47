"""Install packages from conda-forge in a folder: `conda_install.py FOLDER SPEC...`."""

import asyncio
import os
import sys

import rattler


async def install(folder: str, specs: list[str]) -> None:
    records = await rattler.solve(
        ["conda-forge"], specs, virtual_packages=rattler.VirtualPackage.detect()
    )
    await rattler.install(records, folder, show_progress=False)


asyncio.run(install(sys.argv[1], sys.argv[2:]))
os._exit(0)  # rattler's threads can crash an interpreter that is shutting down
