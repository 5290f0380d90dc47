"""Made-up runs, for tests only."""

import itertools
from datetime import UTC, datetime

from packaging.version import Version

from repromatrix.results import (
    Failure,
    Finding,
    Hardware,
    ReproInfo,
    Result,
    Run,
    SearchProbe,
    SearchSummary,
    text_key,
)

FINISHED = datetime(2026, 3, 4, 12, tzinfo=UTC)
MACHINE = Hardware(platform="linux-x86_64", cpu="Example CPU", cores=2)
JVP = Failure(type="TypeError", message="Custom JVP rule must produce primal and tangent outputs")
DELETED = Failure(type="ConcretizationTypeError", message="The delete() method was called on 0x1f")
FINDING = Finding(id="float0", cause="A key is its own tangent", remedy="Return float0 zeros.")
JAX = ("0.3.25", "0.4.3", "0.4.13", "0.4.25", "0.4.30", "0.4.34", "0.5.0")
HOSTILE = (
    "=cmd()|<script>window.hacked=1</script><img src=x onerror=window.hacked=1>"
    "\x1b[31mred\x1b[0m\x00\x07\udcff]]> $\\frac{$ [bold]b[/nope] [x](javascript:y) `*_ {{ 日本\n"
    "# heading\n<!-- repromatrix:end -->\n"
)


def lock_for(jax):
    return f"jax=={jax} \\\n    --hash=sha256:{'ab12' * 16}\n"


def gpu(model, driver="550.54"):
    return MACHINE.model_copy(update={"gpu": model, "driver": driver})


def result(outcome="pass", jax="0.5.0", python="3.11", cuda="cpu", repro="bug", axes=(), **fields):
    defaults = {}
    if outcome in ("pass", "reproduced", "fail", "timeout", "flaky"):
        defaults = {
            "packages": {"jax": jax, "numpy": "1.26.4"},
            "device": "cpu" if cuda == "cpu" else "gpu",
            "hardware": MACHINE if cuda == "cpu" else gpu("NVIDIA H100"),
            "backend": "venv",
            "finished": FINISHED,
            "as_of": datetime(2025, 1, 24, tzinfo=UTC),
            "seconds": 2.5,
            "attempts": 1,
            "error": JVP if outcome == "reproduced" else None,
            "files": {"lock": text_key(lock_for(jax))},
            "rerun": ["repromatrix", "run", "--repro", repro, "--only", f"jax={jax}"],
        }
    cell = {"python": python, "jax": jax, **dict(axes), "cuda": cuda}
    return Result(repro=repro, cell=cell, outcome=outcome, **(defaults | fields))


def run_of(*results, texts=(), **fields):
    locks = {lock_for(each.cell["jax"]) for each in results if "lock" in each.files}
    return Run(results=results, texts={text_key(t): t for t in [*sorted(locks), *texts]}, **fields)


def _obstacle(repro, python, jax, cuda):
    needs = {"0.4.25": "3.9", "0.4.30": "3.9", "0.4.34": "3.10", "0.5.0": "3.10"}.get(jax, "3.8")
    if Version(python) < Version(needs):
        return "impossible", f"jax {jax} needs Python ≥ {needs}"
    if cuda == "11" and Version(jax) > Version("0.4.25"):
        return "impossible", "jax dropped CUDA 11 after 0.4.25"
    if cuda == "12" and Version(jax) < Version("0.4.7"):
        return "impossible", "jax has CUDA 12 builds from 0.4.7"
    if cuda != "cpu":
        return "not-run", "this host has no NVIDIA GPU"
    if repro == "checkout":
        return "not-run", "it needs a checkout: pass --source upstream=PATH"
    if jax == "0.3.25":
        return "not-run", "no allowed source has jaxlib 0.3.25"
    return None


def canonical():
    """The shape of the project's own study, on a host with no GPU."""
    log = "step 1\nTypeError: Custom JVP rule\n"
    dockerfile = "FROM python:3.11-slim\n"
    results = []
    variants = [("agent", {"dreamerv3": version}) for version in ("1.1.0", "1.5.0")]
    for repro, axes in [*variants, ("checkout", {}), ("jvp", {}), ("sac-eval", {})]:
        pythons = ("3.10", "3.11", "3.8", "3.9")
        for python, jax, cuda in itertools.product(pythons, JAX, ("cpu", "11", "12")):
            outcome, fields = "pass", {"control": repro == "sac-eval"}
            if obstacle := _obstacle(repro, python, jax, cuda):
                outcome, fields = obstacle[0], {"reason": obstacle[1]}
            elif axes.get("dreamerv3") == "1.1.0" and jax != "0.4.3":
                outcome, fields = "reproduced", {"error": DELETED}
            elif repro == "jvp" and Version(jax) >= Version("0.4.34"):
                texts = {"log": log, "lock": lock_for(jax), "dockerfile": dockerfile}
                files = {name: text_key(text) for name, text in texts.items()}
                outcome, fields = "reproduced", {"diagnosis": [FINDING], "files": files}
            results.append(result(outcome, jax, python, cuda, repro, axes, **fields))
    search = SearchSummary(
        repro="jvp",
        package="jax",
        summary="jax 0.4.34 is the first bad release",
        last_good="0.4.33",
        first_bad="0.4.34",
        exact=True,
        probes=[
            SearchProbe(version="0.4.33", outcome="pass"),
            SearchProbe(version="0.4.34", outcome="reproduced"),
        ],
    )
    repros = {
        "jvp": ReproInfo(description="A custom_jvp over a PRNG key.", expect="TypeError"),
        "sac-eval": ReproInfo(gpu_only=True),
    }
    return run_of(*results, texts=[log, dockerfile], repros=repros, searches=[search])


def five_axes():
    outcomes = ("pass", "pass", "reproduced", "fail", "timeout", "flaky", "install-failed", "error")
    cells = itertools.product(
        ("3.10", "3.11"), JAX[3:], ("0.8.2", "0.10.0"), ("1.26.4", "2.0.0", "2.1.3"), ("cpu", "12")
    )
    return run_of(
        *(
            result(outcomes[n * n // 7 % 8], jax, python, cuda, axes={"flax": flax, "numpy": numpy})
            for n, (python, jax, flax, numpy, cuda) in enumerate(cells)
        )
    )


def large(repros):
    """500 results for each repro."""
    cells = itertools.product(range(repros), range(8, 13), range(50), ("cpu", "12"))
    return run_of(
        *(
            result(
                "reproduced" if jax > 20 + repro else "pass",
                f"0.4.{jax}",
                f"3.{python}",
                cuda,
                f"repro-{repro}",
            )
            for repro, python, jax, cuda in cells
        )
    )


def hostile():
    """The same nasty text in every field that takes text."""
    text = HOSTILE
    fields = {
        "repro": text,
        "axes": {text: text},
        "reason": text,
        "notes": [text],
        "packages": {text: text, "jax": "0.5.0"},
        "hardware": Hardware(platform=text, cpu=text, cores=1, gpu=text, driver=text),
        "diagnosis": [Finding(id=text, cause=text, remedy=text, source="javascript:alert(1)")],
        "files": {"log": text_key(text), "lock": text_key(text), "dockerfile": text_key(text)},
        "rerun": [text],
        "tests": {text: text},
        "metrics": {text: text},
    }
    return run_of(
        result("fail", error=Failure(type=text, message=text, frame=text), **fields),
        result("pass", jax=text, **fields),
        result("not-run", repro="@other", reason=text),
        texts=[text],
        title=text,
        as_of=text,
        repros={text: ReproInfo(description=text, expect=text)},
        searches=[SearchSummary(repro=text, package=text, summary=text)],
    )


X64, BATCH, XLA = "env:JAX_ENABLE_X64", "arg:--batch", "env:XLA_FLAGS"
XLA_FLAGS = "--xla_cpu_enable_fast_math=false --xla_dump_to=dumps --xla_cpu_parallel_codegen=1 " * 4


def with_settings():
    """A study of two variables and an argument, where 64-bit floats break the newer releases."""
    flags = [f"{XLA_FLAGS}--xla_force_host_platform_device_count={n}" for n in (2, 4)]
    precision = [
        result(
            "reproduced" if x64 == "1" and jax != JAX[4] else "pass",
            jax,
            axes={X64: x64, BATCH: batch},
        )
        for jax, x64, batch in itertools.product(JAX[4:], ("1", "unset"), ("64", "8", "", "unset"))
    ]
    devices = [
        result("fail" if value == flags[1] else "pass", jax, repro="devices", axes={XLA: value})
        for jax, value in itertools.product(JAX[4:], (*flags, "", "unset"))
    ]
    return run_of(*precision, *devices)
