"""List the options of the installed jax and its XLA, and vet them. This runs inside a cell.

`XLA_FLAGS=--help` will not do: old releases print nothing, new ones stop at 15,000 characters, and
none prints the true default of a list. So the flags are read from the description of XLA's
`DebugOptions` message, which is compiled into jaxlib, and their defaults from such a message.
"""

from __future__ import annotations

import enum
import glob
import json
import mmap
import os
import re
import resource
import sys
import tempfile
import time
from typing import Any, Callable, Iterator

# These watch the program, skip its work or its checks, or place it on other machines.
NO_CURE = re.compile(
    r"(^|[_-])(dump(ing)?|debug|log|logging|p?print|printer|explain|verbose|test|guard|check(s|ing)?"
    r"|verif[a-z]*|detect|profil[a-z]*|xprof|pgle|tracebacks?|cache|errors?|unsafe|crash"
    r"|hlo_graph|embed|hosts?|jax2tf|export|distributed|disallow|early_exit|flags_reset"
    r"|disable_jit|no_tracing|no_execution|disable_all|disable_most)($|[_-])"
)
# These lower what the backend cannot compile, so a program needs each one that changes it.
NEEDED_PASS = re.compile(
    "expander|decomposer|normaliz|legaliz|layout-assignment|copy-insertion|sharding-remover"
)
STRICTER = ("warn", "error", "raise", "strict")
OTHER_DEVICES = {"cpu": "gpu|tpu|cuda|nccl|cusparse|magma|mosaic|pallas", "gpu": "cpu|tpu"}
TURNS_OFF, DROPS_PASS, OTHER = range(3)
BOOL, ENUM, INTEGERS, REPEATED = 8, 14, (3, 5), 3
MOST_VALUES, SECONDS_EACH, SECONDS_TO_VET = 3, 60, 120


def answer(question: str, _: Any) -> Any:
    asked = json.loads(question)
    for name in [x for x in os.environ if re.match("JAX_(?!PLATFORM)|XLA_FLAGS", x)]:
        del os.environ[name]
    os.environ.update(TF_CPP_MIN_LOG_LEVEL="0", TF_CPP_VMODULE="hlo_pass_pipeline=1")
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    __import__("jax")
    plain, log = in_child(compute)
    if "vet" in asked:
        return plain and vet(asked["vet"], plain, time.time() + SECONDS_TO_VET)
    flags = in_child(lambda: list(xla_flags()))[0] or []
    found = [*config_options(), *flags, *xla_passes(log)]
    return [x for x in found if not re.search(OTHER_DEVICES[asked["device"]], x["name"])]


def option(name: str, default: str, others: list[str], turns_off: bool) -> dict[str, Any]:
    start = f"--{name}=" if name.startswith("xla_") else ""
    return {
        "name": name,
        "variable": "XLA_FLAGS" if start else name.upper(),
        "default": start + default,
        "others": [start + x for x in others if x not in (default, *STRICTER)][:MOST_VALUES],
        "rank": TURNS_OFF if turns_off else OTHER,
        "may_cure": not NO_CURE.search(name),
    }


def config_options() -> Iterator[dict[str, Any]]:
    config = sys.modules["jax"].config
    for name, value in config.values.items():
        if isinstance(value, bool):
            yield option(name, str(int(value)), ["0", "1"], value)
        elif isinstance(value, enum.Enum) and isinstance(value.value, str):
            yield option(name, value.value, [x.value for x in type(value)], False)
        elif "enum_values" in config.meta[name][2]:
            yield option(name, value or "", config.meta[name][2]["enum_values"], False)


def xla_flags() -> Iterator[dict[str, Any]]:
    options = __import__("jaxlib.xla_client").xla_client.CompileOptions()
    options.executable_build_options.debug_options  # noqa: B018 (reading it fills in the defaults)
    build_options = fields(fields(options.SerializeAsString())[3][0])
    defaults, message = fields(build_options[3][0]), debug_options_descriptor()
    enums = {
        each[1][0]: {x.get(2, [0])[0]: x[1][0].decode() for x in map(fields, each[2])}
        for each in map(fields, message[4])
    }
    for field in map(fields, message[2]):
        name, kind, values = field[1][0].decode(), field[5][0], defaults.get(field[3][0], [0])
        choices = enums.get(field[6][0].split(b".")[-1]) if kind == ENUM else None
        if not name.startswith("xla_"):
            continue
        if field[4] == [REPEATED]:
            if choices:
                listed = ",".join(sorted(choices[x] for x in values[0] or b""))
                yield option(name, listed, [""], True)
        elif kind == BOOL:
            yield option(name, "true" if values[0] else "false", ["true", "false"], bool(values[0]))
        elif choices:
            yield option(name, choices[values[0]], list(choices.values()), False)
        elif kind in INTEGERS and values[0] < 2**63:
            yield option(name, str(values[0]), [], False)


def xla_passes(log: str) -> Iterator[dict[str, Any]]:
    pipelines = re.findall(r"HLO pass pipeline on module .*: (.*)", log)
    for name in dict.fromkeys(re.findall(r"  HLO pass ([\w-]+)$", log, re.MULTILINE)):
        if not (name in pipelines or NEEDED_PASS.search(name) or NO_CURE.search(name)):
            # The flag may be given many times, and adds to its list each time.
            flag = option("xla_disable_hlo_passes", "", [name], False)
            yield dict(flag, name=name, rank=DROPS_PASS)


def debug_options_descriptor() -> dict[int, list[Any]]:
    libraries = glob.glob(os.path.join(sys.modules["jaxlib"].__path__[0], "*.so"))
    with open(max(libraries, key=os.path.getsize), "rb") as file:
        data = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)
    name = data.find(b"\n\x0cDebugOptions\x12")
    start = name - 1
    while data[start - 1] > 127:  # back over its length, which stands before the name
        start -= 1
    return fields(data[name : name + varint(data[start:name], 0)[0]])


def fields(data: bytes) -> dict[int, list[Any]]:
    """Read a protobuf message into its values by field number, since jax brings no protobuf."""
    found: dict[int, list[Any]] = {}
    at = 0
    while at < len(data):
        key, at = varint(data, at)
        fixed_size = {1: 8, 5: 4}.get(key & 7)
        number, at = (fixed_size, at) if fixed_size else varint(data, at)
        size = number if key & 7 else 0
        found.setdefault(key >> 3, []).append(data[at : at + size] if key & 7 else number)
        at += size
    return found


def varint(data: bytes, at: int) -> tuple[int, int]:
    end = next(n for n in range(at, len(data)) if data[n] < 128) + 1
    return sum((x & 127) << 7 * n for n, x in enumerate(data[at:end])), end


def vet(settings: list[list[str]], plain: Any, deadline: float) -> list[str]:
    """Say of each setting whether a small computation `fails`, `differs` or is the `same`."""
    seen = in_child(lambda: compute(settings))[0] if time.time() < deadline else plain
    if seen and seen[0] == plain[0] and __import__("numpy").allclose(seen[1], plain[1], 1e-4, 1e-5):
        return ["same"] * len(settings)
    if len(settings) == 1:
        return ["differs" if seen else "fails"]
    half = len(settings) // 2
    return vet(settings[:half], plain, deadline) + vet(settings[half:], plain, deadline)


def compute(settings: Any = ()) -> tuple[str, list[float]]:
    """Do a little of what most programs do, and return the dtype and the numbers."""
    jax = sys.modules["jax"]
    os.environ["XLA_FLAGS"] = " ".join(x for name, x in settings if name == "XLA_FLAGS")
    for name, value in ((name.lower(), x) for name, x in settings if name != "XLA_FLAGS"):
        default = jax.config.values[name]
        jax.config.update(name, value == "1" if isinstance(default, bool) else value)

    def loss(x: Any) -> Any:
        rows = jax.lax.scan(lambda total, row: (jax.numpy.tanh(total + row), total), x[0], x)[1]
        return (jax.nn.sigmoid(rows @ x + x[0]).at[x.argmax(0)].add(1) ** 2).mean()

    def program() -> Any:
        return jax.grad(loss)(jax.random.uniform(jax.random.PRNGKey(0), (4, 4)))

    result = jax.jit(program)()
    return str(result.dtype), __import__("numpy").asarray(result).ravel().tolist()


def in_child(work: Callable[[], Any]) -> tuple[Any, str]:
    """Return what `work` gives, or None if it dies, and its log. XLA reads its flags only once."""
    with tempfile.TemporaryFile("w+") as result, tempfile.TemporaryFile() as log:
        child = os.fork()
        if not child:
            try:
                # By the clock, a busy machine would have a good option stored as one that fails.
                resource.setrlimit(resource.RLIMIT_CPU, (SECONDS_EACH, SECONDS_EACH))
                os.dup2(log.fileno(), 2)
                print(json.dumps(work()), file=result, flush=True)
            finally:
                os._exit(0)
        os.waitpid(child, 0)
        result.seek(0)
        log.seek(0)
        return json.loads(result.read() or "null"), log.read().decode(errors="replace")
