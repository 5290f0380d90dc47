"""What the recorder must know of jax. It is placed in `guest/recorder/`, and runs on Python 3.7."""

from __future__ import annotations

import re
import sys
from collections.abc import Mapping
from importlib import import_module
from typing import Any

TRACING = ("/jax/_src/interpreters/", "/jax/interpreters/", "/linear_util.py")
"""A function that is called through these files gets tracers, and runs as often as jax likes."""
PLUMBING = (
    *TRACING,
    *(
        f"/{folder}/{name}"
        for folder in ("jax", "jax/_src")
        for name in (
            *("core.py", "api.py", "api_util.py", "pjit.py", "dispatch.py", "array.py", "util.py"),
            *("tree_util.py", "traceback_util.py", "source_info_util.py", "config.py", "dtypes.py"),
            *("profiler.py", "compiler.py", "stages.py", "literals.py", "abstract_arrays.py"),
            *("custom_derivatives.py", "ad_util.py", "xla_bridge.py", "mesh.py", "lib/"),
            *("sharding", "named_sharding.py", "lax/utils.py", "lax/control_flow/", "tree.py"),
            *("flattree.py", "numpy/util.py", "numpy/array_methods.py", "numpy/ufunc_api.py"),
        )
    ),
    "/jaxlib/",
    "/contextlib.py",
    "/functools.py",
)
"""The files whose calls only pass values on."""
OPERATIONS = ("/jax/_src/lax/",)
"""The files whose functions each stand for one compiled operation."""
EFFECTS: dict[str, Any] = {}
"""For each call that changes gradients which it does not name, what reads them."""
_RAW = (".raw_value", "._raw_value")


def reader(value: Any) -> Any:
    jax, leaves = sys.modules.get("jax"), import_module(f"{__package__}.leaves")
    if not hasattr(jax, "numpy"):
        return None
    kind = type(value)
    if kind.__module__.startswith(("jax.", "jaxlib.")) and hasattr(kind, "shape"):
        is_tracer = any(each.__name__ == "Tracer" for each in kind.__mro__)
        if is_tracer or hasattr(kind, "block_until_ready") or "KeyArray" in kind.__name__:
            return leaves.ARRAY, _array
    nnx = {each.__name__ for each in kind.__mro__ if ".nnx." in str(each.__module__)}
    if "Variable" in nnx:
        return leaves.TREE, lambda x: [(".value", v) for k, v in leaves.attributes(x) if k in _RAW]
    if nnx & {"Object", "Pytree", "Module"}:  # older releases do not make pytrees of them
        return leaves.TREE, lambda x: leaves.attributes(x, private=False)
    if isinstance(value, (dict, list, tuple)) or hasattr(kind, "__dataclass_fields__"):
        return None
    if sys.modules["jax"].tree_util.all_leaves([value]):
        return None
    return leaves.TREE, leaves.items if isinstance(value, Mapping) else leaves.attributes


def _array(value: Any) -> Any:
    # Under grad and vmap a tracer holds real numbers, and a key holds its integers.
    for name in ("primal", "val", "_base_array", "_keys"):
        try:
            return _array(object.__getattribute__(value, name))
        except AttributeError:
            continue
    is_abstract = any(each.__name__ == "Tracer" for each in type(value).__mro__)
    if is_abstract or not hasattr(value, "__array__"):
        return value if type(value) in (float, int, bool) else None
    if hasattr(value, "is_deleted") and value.is_deleted():
        return None
    try:
        return sys.modules["numpy"].asarray(value)
    except Exception:
        return sys.modules["jax"].device_get(value)  # which a transfer guard allows


def stop_compiling() -> bool:
    """Have what follows run one operation at a time, and return whether that changes anything."""
    jax = sys.modules.get("jax")
    if jax:
        jax.config.update("jax_disable_jit", True)
    return bool(jax)


def forget_programs() -> None:
    """Have what follows be compiled again, so that `program_of` sees it."""
    getattr(sys.modules.get("jax"), "clear_caches", tuple)()


def program_of(frame: Any) -> str | None:
    """Return the program that a call hands to the compiler, if it is such a call."""
    if frame.f_code.co_name != "compile_or_get_cached":
        return None
    text = frame.f_locals["computation"].operation.get_asm(enable_debug_info=False)
    # What is left out are labels and placements, which are spelt anew in most releases.
    return re.sub(r"(?: attributes)? \{(?:jax|mhlo|sdy)\.[^\n{}]*\}| public\b", "", text)


def random_state() -> Any:
    """Return the state of its global generator. jax has none."""
    return None
