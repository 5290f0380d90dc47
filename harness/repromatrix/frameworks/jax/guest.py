"""Tell which device jax computes on. This runs inside a cell, on Python 3.7 or later."""

from __future__ import annotations

import os
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any


def xla_bridge() -> Any:
    return sys.modules.get("jax._src.xla_bridge") or sys.modules.get("jax._src.lib.xla_bridge")


def has_started() -> bool:
    """Tell whether the program has made jax choose a backend."""
    return bool(getattr(xla_bridge(), "_default_backend", None))


def device(initialize: bool) -> str | None:
    """Return `gpu`, `cpu`, or `chosen cpu` where the process asked for it, as data loaders do."""
    bridge = xla_bridge()
    if bridge is None or not (initialize or has_started()):
        return None
    try:
        jax = sys.modules["jax"]
        chosen = getattr(jax.config, "jax_default_device", None)
        platform = getattr(chosen, "platform", chosen) or jax.devices()[0].platform
    except Exception:
        # The repro asked for a platform that did not come up.
        started = list(getattr(bridge, "_backends", ()))
        return "cpu" if started and set(started) <= {"cpu", "interpreter"} else None
    if platform in ("gpu", "cuda"):
        return "gpu"
    values = getattr(jax.config, "values", {})
    asked = (values.get("jax_platforms"), values.get("jax_platform_name"), chosen and "cpu")
    is_hidden = os.environ.get("CUDA_VISIBLE_DEVICES") in ("", "-1")
    return "chosen cpu" if "cpu" in asked or is_hidden else "cpu"


def self_test() -> tuple[str, str]:
    """Compute something small, and return the device's platform and model."""
    os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")
    jax = __import__("jax")
    first = jax.devices()[0]
    ones = jax.numpy.ones((1, 1, 4, 4))
    # A convolution loads cuDNN, and a product cuBLAS.
    (jax.lax.conv(ones, ones[:, :, :2, :2], (1, 1), "SAME") @ ones).block_until_ready()
    return first.platform, first.device_kind
