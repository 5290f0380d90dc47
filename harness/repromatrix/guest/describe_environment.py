"""Print, as JSON, this environment's packages and what its jax makes of the machine."""

from __future__ import annotations

import glob
import json
import os
import sys
from importlib import import_module


def packages() -> dict[str, str]:
    found: dict[str, str] = {}
    for folder in filter(None, sys.path):
        for path in glob.glob(os.path.join(glob.escape(folder), "*.dist-info")):
            name, _, version = os.path.basename(path)[: -len(".dist-info")].partition("-")
            found.setdefault(name, version)
    return found


def main() -> None:
    # First, since importing a broken jax can crash the process.
    print("repromatrix:", json.dumps({"packages": packages()}), flush=True)
    jax = import_module("jax")
    device = jax.devices()[0]
    ones = jax.numpy.ones((1, 1, 4, 4))
    # A convolution loads cuDNN, and a product cuBLAS.
    (jax.lax.conv(ones, ones[:, :, :2, :2], (1, 1), "SAME") @ ones).block_until_ready()
    print("repromatrix:", json.dumps({"platform": device.platform, "kind": device.device_kind}))


if __name__ == "__main__":
    main()
