"""What `reduce` must know of jax. It is placed in `guest/carver/`, and runs on Python 3.7."""

from __future__ import annotations

import sys
from typing import Any

_JIT = "jax.jit({})"
_GRAD = (
    "jax.grad(lambda *x: sum((y.sum() for y in jax.tree_util.tree_leaves({}(*x))"
    " if 'float' in str(y.dtype)), 0.0), allow_int=True)"
)
_VJP = "lambda *x: jax.vjp({}, *x)[0]"
_VMAP = "lambda *x: jax.vmap({})(*jax.tree_util.tree_map(lambda y: y[None], x))"
_SCAN = "lambda *x: jax.lax.scan(lambda x, _: (x, {}(*x)), x, None, 1)[1]"
_BY_FUNCTION = {
    "cache_miss": ("jit", _JIT),
    "cond": ("jit", _JIT),
    "while_loop": ("jit", _JIT),
    "_vjp": ("grad", _GRAD, _VJP),
    "_jvp": ("grad", _GRAD, _VJP),
    "vmap_f": ("vmap", _VMAP),
    "scan": ("scan", _SCAN),
}
_SETTINGS = {
    "jax_enable_x64": False,
    "jax_debug_nans": False,
    "jax_debug_infs": False,
    "jax_disable_jit": False,
    "jax_check_tracer_leaks": False,
    "jax_default_matmul_precision": None,
    "jax_numpy_rank_promotion": "allow",
    "jax_numpy_dtype_promotion": "standard",
}
"""The default of each setting that can turn a pass into a failure."""


def transformation(frame: Any) -> tuple[str, ...] | None:
    """Return the name of the transformation that a frame applies, and code that applies it too.

    The code turns the function `{}` into another that takes the same arguments. A shorter
    form may follow, which does only a part of the work.
    """
    is_ours = str(frame.f_globals.get("__name__")).startswith("jax.")
    return _BY_FUNCTION.get(frame.f_code.co_name) if is_ours else None


def literal(value: Any, writer: Any) -> str | None:
    """Write an array, a key or a tracer. A tracer becomes an array of its shape and dtype."""
    kind = type(value)
    is_tracer = any(each.__name__ == "Tracer" for each in kind.__mro__)
    is_array = hasattr(kind, "block_until_ready") or "KeyArray" in kind.__name__
    if not kind.__module__.startswith(("jax.", "jaxlib.")) or not (is_tracer or is_array):
        return None
    writer.modules.add("jax")
    writer.is_traced |= is_tracer
    if str(value.dtype).startswith("key<"):
        key = "jax.random.key(0)"
        return f"jax.random.split({key}, {tuple(value.shape)})" if value.shape else key
    if value.dtype == sys.modules["jax"].dtypes.float0:
        writer.modules.add("numpy")
        return f"numpy.zeros({tuple(value.shape)}, jax.dtypes.float0)"
    has_numbers = not is_tracer and not value.is_deleted()
    usual = "float64" if sys.modules["jax"].config.jax_enable_x64 else "float32"
    return str(writer.array("jax.numpy", value, value if has_numbers else None, usual))


def settings() -> list[str]:
    """Return the statements that configure jax as the program has."""
    config = getattr(sys.modules.get("jax"), "config", None)
    values = {name: getattr(config, name, usual) for name, usual in _SETTINGS.items()}
    # Some are enums in later releases.
    values = {name: getattr(value, "value", value) for name, value in values.items()}
    lines = [f"jax.config.update{x!r}" for x in values.items() if x not in _SETTINGS.items()]
    return ["import jax", *lines] if lines else []
