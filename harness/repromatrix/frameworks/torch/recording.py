"""What the recorder must know of torch. `jax/recording.py` says what each name is for."""

from __future__ import annotations

import sys
from importlib import import_module
from typing import Any
from weakref import WeakKeyDictionary

TRACING = ("/torch/_dynamo/", "/torch/fx/", "/torch/jit/", "/torch/_functorch/")
PLUMBING = (
    "/torch/nn/modules/module.py",
    "/torch/_tensor.py",
    "/torch/_jit_internal.py",
    "/torch/utils/_contextlib.py",
    "/torch/autograd/",
)
OPERATIONS = ()
_optimizers: WeakKeyDictionary[Any, None] = WeakKeyDictionary()


def reader(value: Any) -> Any:
    leaves = import_module(f"{__package__}.leaves")
    bases = {x.__name__ for x in type(value).__mro__ if str(x.__module__).startswith("torch")}
    if "Tensor" in bases:
        return leaves.ARRAY, _array
    if "Module" in bases:
        return leaves.TREE, _parts
    if "Optimizer" in bases:
        return leaves.TREE, _parameters
    if "Distribution" in bases:
        return leaves.TREE, leaves.attributes
    return None


def _array(tensor: Any) -> Any:
    if tensor.device.type == "meta" or "Uninitialized" in type(tensor).__name__:
        return None
    tensor = tensor.detach()
    tensor = tensor.coalesce().values() if tensor.is_sparse else tensor
    tensor = (tensor.dequantize() if tensor.is_quantized else tensor).cpu()
    if str(tensor.dtype).startswith(("torch.bfloat", "torch.float8")):
        tensor = tensor.float()  # numpy has no such type
    return tensor.numpy() if "numpy" in sys.modules else tensor.flatten().tolist() or None


def _parts(module: Any) -> list[tuple[str, Any]]:
    groups = (vars(module).get(name, {}) for name in ("_parameters", "_buffers", "_modules"))
    tensor = sys.modules["torch"].Tensor
    plain = {name: x for name, x in vars(module).items() if isinstance(x, tensor)}
    return [(f".{name}", part) for group in (*groups, plain) for name, part in group.items()]


def _parameters(optimizer: Any) -> list[tuple[str, Any]]:
    """Return the gradients first, since the new parameters follow from them."""
    _optimizers[optimizer] = None
    named = [
        (f".param_groups[{number}]['params'][{at}]", each)
        for number, group in enumerate(vars(optimizer).get("param_groups", ()))
        for at, each in enumerate(group["params"])
    ]
    return [*((f"{path}.grad", each.grad) for path, each in named), *named]


def _gradients(*_: Any) -> list[list[Any]]:
    """Return those of each optimizer. The graph's own order of them changes between releases."""
    return [[x for path, x in _parameters(each) if path[-1] != "]"] for each in list(_optimizers)]


EFFECTS = dict.fromkeys(("backward", "clip_grad_norm_", "clip_grad_value_", "unscale_"), _gradients)


def stop_compiling() -> bool:
    dynamo = sys.modules.get("torch._dynamo")
    has_stances = dynamo and hasattr(sys.modules["torch"].compiler, "set_stance")
    if has_stances:
        sys.modules["torch"].compiler.set_stance("force_eager")
    return bool(has_stances)


def forget_programs() -> None:
    pass


def program_of(frame: Any) -> str | None:
    return None


def random_state() -> Any:
    torch = sys.modules.get("torch")
    return torch.get_rng_state().tolist() if torch and hasattr(torch, "get_rng_state") else None
