<?xml version="1.0" encoding="utf-8"?>
<testsuites tests="420" failures="30" errors="0" skipped="360" time="497.840" name="Three jax bug reports, across Python, jax and CUDA">
  <testsuite tests="168" failures="14" errors="0" skipped="138" time="287.560" name="dreamerv3-example">
    <properties>
      <property name="advice" value="Install the newest working combination: Python 3.11, jax 0.5.0, dreamerv3 1.3.0, CPU. Fails in the known way on jax ≥ 0.4.4 with dreamerv3 1.1.0, and from jax 0.4.13 on every Python tested. Passes in the other 16 cells tried. Broke in jax 0.4.4 (bisected on Python 3.10 with dreamerv3 1.1.0). Fixed in dreamerv3 1.3.0 (bisected on Python 3.11 with jax 0.4.30)." />
      <property name="install" value="uv venv --allow-existing --python 3.11 .venv &amp;&amp; uv pip install --python .venv --require-hashes --no-deps -r recommended/dreamerv3-example.txt" />
      <property name="coverage" value="Tried: Python 3.8, 3.9, 3.10, 3.11; jax 0.4.3, 0.4.13, 0.4.25, 0.4.30, 0.4.34, 0.5.0; dreamerv3 1.1.0, 1.3.0; CPU. Untested versions are not covered." />
      <property name="limits" value="Nothing ran on a GPU, so no CUDA version is vouched for. In 65 cells not run, the CUDA stack was checked with no GPU, and it loads." />
      <property name="measured" value="Measured 2027-01-02 on AMD EPYC (2 cores, Linux x86_64). Dependencies as of each cell's release date (cut-off 2023-02-15 to 2025-01-24), or later where nothing by then suits the cell." />
    </properties>
    <testcase classname="dreamerv3-example" name="python=3.8 jax=0.3.25 dreamerv3=1.1.0 cuda=cpu" time="0.000">
      <skipped message="not-run: no reachable source has jaxlib 0.3.22 to 0.3.25 for Python 3.8; add jax-archive to REPROMATRIX_SOURCES" />
    </testcase>
    <testcase classname="dreamerv3-example" name="python=3.8 jax=0.3.25 dreamerv3=1.1.0 cuda=11" time="0.000">
      <skipped message="not-run: no NVIDIA GPU is visible; run it on a host with one" />
    </testcase>
    <testcase classname="dreamerv3-example" name="python=3.8 jax=0.3.25 dreamerv3=1.1.0 cuda=12" time="0.000">
      <skipped message="impossible: jax gained CUDA 12 in 0.4.7" />
    </testcase>
    <testcase classname="dreamerv3-example" name="python=3.8 jax=0.3.25 dreamerv3=1.3.0 cuda=cpu" time="0.000">
      <skipped message="not-run: no reachable source has jaxlib 0.3.22 to 0.3.25 for Python 3.8; add jax-archive to REPROMATRIX_SOURCES" />
    </testcase>
    <testcase classname="dreamerv3-example" name="python=3.8 jax=0.3.25 dreamerv3=1.3.0 cuda=11" time="0.000">
      <skipped message="not-run: no NVIDIA GPU is visible; run it on a host with one" />
    </testcase>
    <testcase classname="dreamerv3-example" name="python=3.8 jax=0.3.25 dreamerv3=1.3.0 cuda=12" time="0.000">
      <skipped message="impossible: jax gained CUDA 12 in 0.4.7" />
    </testcase>
    <testcase classname="dreamerv3-example" name="python=3.8 jax=0.4.3 dreamerv3=1.1.0 cuda=cpu" time="0.000">
      <skipped message="not-run: no reachable source has jaxlib 0.4.2 to 0.4.3 for Python 3.8; add jax-archive to REPROMATRIX_SOURCES" />
    </testcase>
    <testcase classname="dreamerv3-example" name="python=3.8 jax=0.4.3 dreamerv3=1.1.0 cuda=11" time="0.000">
      <skipped message="not-run: no NVIDIA GPU is visible; run it on a host with one" />
    </testcase>
    <testcase classname="dreamerv3-example" name="python=3.8 jax=0.4.3 dreamerv3=1.1.0 cuda=12" time="0.000">
      <skipped message="impossible: jax gained CUDA 12 in 0.4.7" />
    </testcase>
    <testcase classname="dreamerv3-example" name="python=3.8 jax=0.4.3 dreamerv3=1.3.0 cuda=cpu" time="0.000">
      <skipped message="not-run: no reachable source has jaxlib 0.4.2 to 0.4.3 for Python 3.8; add jax-archive to REPROMATRIX_SOURCES" />
    </testcase>
    <testcase classname="dreamerv3-example" name="python=3.8 jax=0.4.3 dreamerv3=1.3.0 cuda=11" time="0.000">
      <skipped message="not-run: no NVIDIA GPU is visible; run it on a host with one" />
    </testcase>
    <testcase classname="dreamerv3-example" name="python=3.8 jax=0.4.3 dreamerv3=1.3.0 cuda=12" time="0.000">
      <skipped message="impossible: jax gained CUDA 12 in 0.4.7" />
    </testcase>
    <testcase classname="dreamerv3-example" name="python=3.8 jax=0.4.13 dreamerv3=1.1.0 cuda=cpu" time="8.540">
      <failure message="reproduced: ConcretizationTypeError: Abstract tracer value encountered where concrete value is expected: traced array with shape float32[2,8]." type="ConcretizationTypeError">Abstract tracer value encountered where concrete value is expected: traced array with shape float32[2,8].
The delete() method was called on traced array with shape float32[2,8]..
The error occurred while tracing the function init at &lt;environment&gt;/lib/python3.8/site-packages/dreamerv3/ninjax.py:163 for jit. This concrete value was not available in Python because it depends on the values of the arguments statics, rng['action'], rng['is_first'], args[0][0]['deter'], args[0][0]['stoch'], and args[0][1].
The error occurred while tracing the function init at &lt;environment&gt;/lib/python3.8/site-packages/dreamerv3/ninjax.py:163 for jit. This concrete value was not available in Python because it depends on the values of the arguments statics, rng['action'], rng['is_first'], args[0][0]['deter'], args[0][0]['stoch'], and args[0][1].

See https://jax.readthedocs.io/en/latest/errors.html#jax.errors.ConcretizationTypeError

The code calls .delete() on an array inside jit, which is an error from jax 0.4.4. Drop the .delete() call, or go back to jax 0.4.3. dreamerv3 makes that call in ninjax.py; install dreamerv3&gt;=1.3.0.</failure>
    </testcase>
    <testcase classname="dreamerv3-example" name="python=3.8 jax=0.4.13 dreamerv3=1.1.0 cuda=11" time="0.000">
      <skipped message="not-run: no NVIDIA GPU is visible; run it on a host with one" />
    </testcase>
    <testcase classname="dreamerv3-example" name="python=3.8 jax=0.4.13 dreamerv3=1.1.0 cuda=12" time="0.000">
      <skipped message="not-run: no NVIDIA GPU is visible; run it on a host with one" />
    </testcase>
    <testcase classname="dreamerv3-example" name="python=3.8 jax=0.4.13 dreamerv3=1.3.0 cuda=cpu" time="15.850" />
    <testcase classname="dreamerv3-example" name="python=3.8 jax=0.4.13 dreamerv3=1.3.0 cuda=11" time="0.000">
      <skipped message="not-run: no NVIDIA GPU is visible; run it on a host with one" />
    </testcase>
    <testcase classname="dreamerv3-example" name="python=3.8 jax=0.4.13 dreamerv3=1.3.0 cuda=12" time="0.000">
      <skipped message="not-run: no NVIDIA GPU is visible; run it on a host with one" />
    </testcase>
    <testcase classname="dreamerv3-example" name="python=3.8 jax=0.4.25 dreamerv3=1.1.0 cuda=cpu" time="0.000">
      <skipped message="impossible: jax 0.4.25 needs Python ≥ 3.9" />
    </testcase>
    <testcase classname="dreamerv3-example" name="python=3.8 jax=0.4.25 dreamerv3=1.1.0 cuda=11" time="0.000">
      <skipped message="impossible: jax 0.4.25 needs Python ≥ 3.9" />
    </testcase>
    <testcase classname="dreamerv3-example" name="python=3.8 jax=0.4.25 dreamerv3=1.1.0 cuda=12" time="0.000">
      <skipped message="impossible: jax 0.4.25 needs Python ≥ 3.9" />
    </testcase>
    <testcase classname="dreamerv3-example" name="python=3.8 jax=0.4.25 dreamerv3=1.3.0 cuda=cpu" time="0.000">
      <skipped message="impossible: jax 0.4.25 needs Python ≥ 3.9" />
    </testcase>
    <testcase classname="dreamerv3-example" name="python=3.8 jax=0.4.25 dreamerv3=1.3.0 cuda=11" time="0.000">
      <skipped message="impossible: jax 0.4.25 needs Python ≥ 3.9" />
    </testcase>
    <testcase classname="dreamerv3-example" name="python=3.8 jax=0.4.25 dreamerv3=1.3.0 cuda=12" time="0.000">
      <skipped message="impossible: jax 0.4.25 needs Python ≥ 3.9" />
    </testcase>
    <testcase classname="dreamerv3-example" name="python=3.8 jax=0.4.30 dreamerv3=1.1.0 cuda=cpu" time="0.000">
      <skipped message="impossible: jax 0.4.30 needs Python ≥ 3.9" />
    </testcase>
    <testcase classname="dreamerv3-example" name="python=3.8 jax=0.4.30 dreamerv3=1.1.0 cuda=11" time="0.000">
      <skipped message="impossible: jax 0.4.30 needs Python ≥ 3.9" />
    </testcase>
    <testcase classname="dreamerv3-example" name="python=3.8 jax=0.4.30 dreamerv3=1.1.0 cuda=12" time="0.000">
      <skipped message="impossible: jax 0.4.30 needs Python ≥ 3.9" />
    </testcase>
    <testcase classname="dreamerv3-example" name="python=3.8 jax=0.4.30 dreamerv3=1.3.0 cuda=cpu" time="0.000">
      <skipped message="impossible: jax 0.4.30 needs Python ≥ 3.9" />
    </testcase>
    <testcase classname="dreamerv3-example" name="python=3.8 jax=0.4.30 dreamerv3=1.3.0 cuda=11" time="0.000">
      <skipped message="impossible: jax 0.4.30 needs Python ≥ 3.9" />
    </testcase>
    <testcase classname="dreamerv3-example" name="python=3.8 jax=0.4.30 dreamerv3=1.3.0 cuda=12" time="0.000">
      <skipped message="impossible: jax 0.4.30 needs Python ≥ 3.9" />
    </testcase>
    <testcase classname="dreamerv3-example" name="python=3.8 jax=0.4.34 dreamerv3=1.1.0 cuda=cpu" time="0.000">
      <skipped message="impossible: jax 0.4.34 needs Python ≥ 3.10" />
    </testcase>
    <testcase classname="dreamerv3-example" name="python=3.8 jax=0.4.34 dreamerv3=1.1.0 cuda=11" time="0.000">
      <skipped message="impossible: jax 0.4.34 needs Python ≥ 3.10" />
    </testcase>
    <testcase classname="dreamerv3-example" name="python=3.8 jax=0.4.34 dreamerv3=1.1.0 cuda=12" time="0.000">
      <skipped message="impossible: jax 0.4.34 needs Python ≥ 3.10" />
    </testcase>
    <testcase classname="dreamerv3-example" name="python=3.8 jax=0.4.34 dreamerv3=1.3.0 cuda=cpu" time="0.000">
      <skipped message="impossible: jax 0.4.34 needs Python ≥ 3.10" />
    </testcase>
    <testcase classname="dreamerv3-example" name="python=3.8 jax=0.4.34 dreamerv3=1.3.0 cuda=11" time="0.000">
      <skipped message="impossible: jax 0.4.34 needs Python ≥ 3.10" />
    </testcase>
    <testcase classname="dreamerv3-example" name="python=3.8 jax=0.4.34 dreamerv3=1.3.0 cuda=12" time="0.000">
      <skipped message="impossible: jax 0.4.34 needs Python ≥ 3.10" />
    </testcase>
    <testcase classname="dreamerv3-example" name="python=3.8 jax=0.5.0 dreamerv3=1.1.0 cuda=cpu" time="0.000">
      <skipped message="impossible: jax 0.5.0 needs Python ≥ 3.10" />
    </testcase>
    <testcase classname="dreamerv3-example" name="python=3.8 jax=0.5.0 dreamerv3=1.1.0 cuda=11" time="0.000">
      <skipped message="impossible: jax 0.5.0 needs Python ≥ 3.10" />
    </testcase>
    <testcase classname="dreamerv3-example" name="python=3.8 jax=0.5.0 dreamerv3=1.1.0 cuda=12" time="0.000">
      <skipped message="impossible: jax 0.5.0 needs Python ≥ 3.10" />
    </testcase>
    <testcase classname="dreamerv3-example" name="python=3.8 jax=0.5.0 dreamerv3=1.3.0 cuda=cpu" time="0.000">
      <skipped message="impossible: jax 0.5.0 needs Python ≥ 3.10" />
    </testcase>
    <testcase classname="dreamerv3-example" name="python=3.8 jax=0.5.0 dreamerv3=1.3.0 cuda=11" time="0.000">
      <skipped message="impossible: jax 0.5.0 needs Python ≥ 3.10" />
    </testcase>
    <testcase classname="dreamerv3-example" name="python=3.8 jax=0.5.0 dreamerv3=1.3.0 cuda=12" time="0.000">
      <skipped message="impossible: jax 0.5.0 needs Python ≥ 3.10" />
    </testcase>
    <testcase classname="dreamerv3-example" name="python=3.9 jax=0.3.25 dreamerv3=1.1.0 cuda=cpu" time="0.000">
      <skipped message="not-run: no reachable source has jaxlib 0.3.22 to 0.3.25 for Python 3.9; add jax-archive to REPROMATRIX_SOURCES" />
    </testcase>
    <testcase classname="dreamerv3-example" name="python=3.9 jax=0.3.25 dreamerv3=1.1.0 cuda=11" time="0.000">
      <skipped message="not-run: no NVIDIA GPU is visible; run it on a host with one" />
    </testcase>
    <testcase classname="dreamerv3-example" name="python=3.9 jax=0.3.25 dreamerv3=1.1.0 cuda=12" time="0.000">
      <skipped message="impossible: jax gained CUDA 12 in 0.4.7" />
    </testcase>
    <testcase classname="dreamerv3-example" name="python=3.9 jax=0.3.25 dreamerv3=1.3.0 cuda=cpu" time="0.000">
      <skipped message="not-run: no reachable source has jaxlib 0.3.22 to 0.3.25 for Python 3.9; add jax-archive to REPROMATRIX_SOURCES" />
    </testcase>
    <testcase classname="dreamerv3-example" name="python=3.9 jax=0.3.25 dreamerv3=1.3.0 cuda=11" time="0.000">
      <skipped message="not-run: no NVIDIA GPU is visible; run it on a host with one" />
    </testcase>
    <testcase classname="dreamerv3-example" name="python=3.9 jax=0.3.25 dreamerv3=1.3.0 cuda=12" time="0.000">
      <skipped message="impossible: jax gained CUDA 12 in 0.4.7" />
    </testcase>
    <testcase classname="dreamerv3-example" name="python=3.9 jax=0.4.3 dreamerv3=1.1.0 cuda=cpu" time="0.000">
      <skipped message="not-run: no reachable source has jaxlib 0.4.2 to 0.4.3 for Python 3.9; add jax-archive to REPROMATRIX_SOURCES" />
    </testcase>
    <testcase classname="dreamerv3-example" name="python=3.9 jax=0.4.3 dreamerv3=1.1.0 cuda=11" time="0.000">
      <skipped message="not-run: no NVIDIA GPU is visible; run it on a host with one" />
    </testcase>
    <testcase classname="dreamerv3-example" name="python=3.9 jax=0.4.3 dreamerv3=1.1.0 cuda=12" time="0.000">
      <skipped message="impossible: jax gained CUDA 12 in 0.4.7" />
    </testcase>
    <testcase classname="dreamerv3-example" name="python=3.9 jax=0.4.3 dreamerv3=1.3.0 cuda=cpu" time="0.000">
      <skipped message="not-run: no reachable source has jaxlib 0.4.2 to 0.4.3 for Python 3.9; add jax-archive to REPROMATRIX_SOURCES" />
    </testcase>
    <testcase classname="dreamerv3-example" name="python=3.9 jax=0.4.3 dreamerv3=1.3.0 cuda=11" time="0.000">
      <skipped message="not-run: no NVIDIA GPU is visible; run it on a host with one" />
    </testcase>
    <testcase classname="dreamerv3-example" name="python=3.9 jax=0.4.3 dreamerv3=1.3.0 cuda=12" time="0.000">
      <skipped message="impossible: jax gained CUDA 12 in 0.4.7" />
    </testcase>
    <testcase classname="dreamerv3-example" name="python=3.9 jax=0.4.13 dreamerv3=1.1.0 cuda=cpu" time="7.170">
      <failure message="reproduced: ConcretizationTypeError: Abstract tracer value encountered where concrete value is expected: traced array with shape float32[2,8]." type="ConcretizationTypeError">Abstract tracer value encountered where concrete value is expected: traced array with shape float32[2,8].
The delete() method was called on traced array with shape float32[2,8]..
The error occurred while tracing the function init at &lt;environment&gt;/lib/python3.9/site-packages/dreamerv3/ninjax.py:163 for jit. This concrete value was not available in Python because it depends on the values of the arguments statics, rng['action'], rng['is_first'], args[0][0]['deter'], args[0][0]['stoch'], and args[0][1].
The error occurred while tracing the function init at &lt;environment&gt;/lib/python3.9/site-packages/dreamerv3/ninjax.py:163 for jit. This concrete value was not available in Python because it depends on the values of the arguments statics, rng['action'], rng['is_first'], args[0][0]['deter'], args[0][0]['stoch'], and args[0][1].

See https://jax.readthedocs.io/en/latest/errors.html#jax.errors.ConcretizationTypeError

The code calls .delete() on an array inside jit, which is an error from jax 0.4.4. Drop the .delete() call, or go back to jax 0.4.3. dreamerv3 makes that call in ninjax.py; install dreamerv3&gt;=1.3.0.</failure>
    </testcase>
    <testcase classname="dreamerv3-example" name="python=3.9 jax=0.4.13 dreamerv3=1.1.0 cuda=11" time="0.000">
      <skipped message="not-run: no NVIDIA GPU is visible; run it on a host with one" />
    </testcase>
    <testcase classname="dreamerv3-example" name="python=3.9 jax=0.4.13 dreamerv3=1.1.0 cuda=12" time="0.000">
      <skipped message="not-run: no NVIDIA GPU is visible; run it on a host with one" />
    </testcase>
    <testcase classname="dreamerv3-example" name="python=3.9 jax=0.4.13 dreamerv3=1.3.0 cuda=cpu" time="15.170" />
    <testcase classname="dreamerv3-example" name="python=3.9 jax=0.4.13 dreamerv3=1.3.0 cuda=11" time="0.000">
      <skipped message="not-run: no NVIDIA GPU is visible; run it on a host with one" />
    </testcase>
    <testcase classname="dreamerv3-example" name="python=3.9 jax=0.4.13 dreamerv3=1.3.0 cuda=12" time="0.000">
      <skipped message="not-run: no NVIDIA GPU is visible; run it on a host with one" />
    </testcase>
    <testcase classname="dreamerv3-example" name="python=3.9 jax=0.4.25 dreamerv3=1.1.0 cuda=cpu" time="4.720">
      <failure message="reproduced: ConcretizationTypeError: Abstract tracer value encountered where concrete value is expected: traced array with shape float32[2,8]." type="ConcretizationTypeError">Abstract tracer value encountered where concrete value is expected: traced array with shape float32[2,8].
The delete() method was called on traced array with shape float32[2,8]..
The error occurred while tracing the function init at &lt;environment&gt;/lib/python3.9/site-packages/dreamerv3/ninjax.py:163 for jit. This concrete value was not available in Python because it depends on the values of the arguments statics, rng['action'], rng['is_first'], args[0][0]['deter'], args[0][0]['stoch'], and args[0][1].
The error occurred while tracing the function init at &lt;environment&gt;/lib/python3.9/site-packages/dreamerv3/ninjax.py:163 for jit. This concrete value was not available in Python because it depends on the values of the arguments statics, rng['action'], rng['is_first'], args[0][0]['deter'], args[0][0]['stoch'], and args[0][1].

See https://jax.readthedocs.io/en/latest/errors.html#jax.errors.ConcretizationTypeError

The code calls .delete() on an array inside jit, which is an error from jax 0.4.4. Drop the .delete() call, or go back to jax 0.4.3. dreamerv3 makes that call in ninjax.py; install dreamerv3&gt;=1.3.0.</failure>
    </testcase>
    <testcase classname="dreamerv3-example" name="python=3.9 jax=0.4.25 dreamerv3=1.1.0 cuda=11" time="0.000">
      <skipped message="stack-loads: not run; checked with no GPU: NVIDIA's libraries load, and ptxas runs" />
    </testcase>
    <testcase classname="dreamerv3-example" name="python=3.9 jax=0.4.25 dreamerv3=1.1.0 cuda=12" time="0.000">
      <skipped message="stack-loads: not run; checked with no GPU: NVIDIA's libraries load, and ptxas runs" />
    </testcase>
    <testcase classname="dreamerv3-example" name="python=3.9 jax=0.4.25 dreamerv3=1.3.0 cuda=cpu" time="12.470" />
    <testcase classname="dreamerv3-example" name="python=3.9 jax=0.4.25 dreamerv3=1.3.0 cuda=11" time="0.000">
      <skipped message="stack-loads: not run; checked with no GPU: NVIDIA's libraries load, and ptxas runs" />
    </testcase>
    <testcase classname="dreamerv3-example" name="python=3.9 jax=0.4.25 dreamerv3=1.3.0 cuda=12" time="0.000">
      <skipped message="stack-loads: not run; checked with no GPU: NVIDIA's libraries load, and ptxas runs" />
    </testcase>
    <testcase classname="dreamerv3-example" name="python=3.9 jax=0.4.30 dreamerv3=1.1.0 cuda=cpu" time="4.160">
      <failure message="reproduced: ConcretizationTypeError: Abstract tracer value encountered where concrete value is expected: traced array with shape float32[2,8]." type="ConcretizationTypeError">Abstract tracer value encountered where concrete value is expected: traced array with shape float32[2,8].
The delete() method was called on traced array with shape float32[2,8]..
The error occurred while tracing the function init at &lt;environment&gt;/lib/python3.9/site-packages/dreamerv3/ninjax.py:163 for jit. This concrete value was not available in Python because it depends on the values of the arguments statics, rng['action'], rng['is_first'], args[0][0]['deter'], args[0][0]['stoch'], and args[0][1].
The error occurred while tracing the function init at &lt;environment&gt;/lib/python3.9/site-packages/dreamerv3/ninjax.py:163 for jit. This concrete value was not available in Python because it depends on the values of the arguments statics, rng['action'], rng['is_first'], args[0][0]['deter'], args[0][0]['stoch'], and args[0][1].

See https://jax.readthedocs.io/en/latest/errors.html#jax.errors.ConcretizationTypeError

The code calls .delete() on an array inside jit, which is an error from jax 0.4.4. Drop the .delete() call, or go back to jax 0.4.3. dreamerv3 makes that call in ninjax.py; install dreamerv3&gt;=1.3.0.</failure>
    </testcase>
    <testcase classname="dreamerv3-example" name="python=3.9 jax=0.4.30 dreamerv3=1.1.0 cuda=11" time="0.000">
      <skipped message="impossible: jax dropped CUDA 11 after 0.4.25" />
    </testcase>
    <testcase classname="dreamerv3-example" name="python=3.9 jax=0.4.30 dreamerv3=1.1.0 cuda=12" time="0.000">
      <skipped message="stack-loads: not run; checked with no GPU: NVIDIA's libraries load, and ptxas runs" />
    </testcase>
    <testcase classname="dreamerv3-example" name="python=3.9 jax=0.4.30 dreamerv3=1.3.0 cuda=cpu" time="17.460" />
    <testcase classname="dreamerv3-example" name="python=3.9 jax=0.4.30 dreamerv3=1.3.0 cuda=11" time="0.000">
      <skipped message="impossible: jax dropped CUDA 11 after 0.4.25" />
    </testcase>
    <testcase classname="dreamerv3-example" name="python=3.9 jax=0.4.30 dreamerv3=1.3.0 cuda=12" time="0.000">
      <skipped message="stack-loads: not run; checked with no GPU: NVIDIA's libraries load, and ptxas runs" />
    </testcase>
    <testcase classname="dreamerv3-example" name="python=3.9 jax=0.4.34 dreamerv3=1.1.0 cuda=cpu" time="0.000">
      <skipped message="impossible: jax 0.4.34 needs Python ≥ 3.10" />
    </testcase>
    <testcase classname="dreamerv3-example" name="python=3.9 jax=0.4.34 dreamerv3=1.1.0 cuda=11" time="0.000">
      <skipped message="impossible: jax 0.4.34 needs Python ≥ 3.10" />
    </testcase>
    <testcase classname="dreamerv3-example" name="python=3.9 jax=0.4.34 dreamerv3=1.1.0 cuda=12" time="0.000">
      <skipped message="impossible: jax 0.4.34 needs Python ≥ 3.10" />
    </testcase>
    <testcase classname="dreamerv3-example" name="python=3.9 jax=0.4.34 dreamerv3=1.3.0 cuda=cpu" time="0.000">
      <skipped message="impossible: jax 0.4.34 needs Python ≥ 3.10" />
    </testcase>
    <testcase classname="dreamerv3-example" name="python=3.9 jax=0.4.34 dreamerv3=1.3.0 cuda=11" time="0.000">
      <skipped message="impossible: jax 0.4.34 needs Python ≥ 3.10" />
    </testcase>
    <testcase classname="dreamerv3-example" name="python=3.9 jax=0.4.34 dreamerv3=1.3.0 cuda=12" time="0.000">
      <skipped message="impossible: jax 0.4.34 needs Python ≥ 3.10" />
    </testcase>
    <testcase classname="dreamerv3-example" name="python=3.9 jax=0.5.0 dreamerv3=1.1.0 cuda=cpu" time="0.000">
      <skipped message="impossible: jax 0.5.0 needs Python ≥ 3.10" />
    </testcase>
    <testcase classname="dreamerv3-example" name="python=3.9 jax=0.5.0 dreamerv3=1.1.0 cuda=11" time="0.000">
      <skipped message="impossible: jax 0.5.0 needs Python ≥ 3.10" />
    </testcase>
    <testcase classname="dreamerv3-example" name="python=3.9 jax=0.5.0 dreamerv3=1.1.0 cuda=12" time="0.000">
      <skipped message="impossible: jax 0.5.0 needs Python ≥ 3.10" />
    </testcase>
    <testcase classname="dreamerv3-example" name="python=3.9 jax=0.5.0 dreamerv3=1.3.0 cuda=cpu" time="0.000">
      <skipped message="impossible: jax 0.5.0 needs Python ≥ 3.10" />
    </testcase>
    <testcase classname="dreamerv3-example" name="python=3.9 jax=0.5.0 dreamerv3=1.3.0 cuda=11" time="0.000">
      <skipped message="impossible: jax 0.5.0 needs Python ≥ 3.10" />
    </testcase>
    <testcase classname="dreamerv3-example" name="python=3.9 jax=0.5.0 dreamerv3=1.3.0 cuda=12" time="0.000">
      <skipped message="impossible: jax 0.5.0 needs Python ≥ 3.10" />
    </testcase>
    <testcase classname="dreamerv3-example" name="python=3.10 jax=0.3.25 dreamerv3=1.1.0 cuda=cpu" time="0.000">
      <skipped message="not-run: no reachable source has jaxlib 0.3.22 to 0.3.25 for Python 3.10; add jax-archive to REPROMATRIX_SOURCES" />
    </testcase>
    <testcase classname="dreamerv3-example" name="python=3.10 jax=0.3.25 dreamerv3=1.1.0 cuda=11" time="0.000">
      <skipped message="not-run: no NVIDIA GPU is visible; run it on a host with one" />
    </testcase>
    <testcase classname="dreamerv3-example" name="python=3.10 jax=0.3.25 dreamerv3=1.1.0 cuda=12" time="0.000">
      <skipped message="impossible: jax gained CUDA 12 in 0.4.7" />
    </testcase>
    <testcase classname="dreamerv3-example" name="python=3.10 jax=0.3.25 dreamerv3=1.3.0 cuda=cpu" time="0.000">
      <skipped message="not-run: no reachable source has jaxlib 0.3.22 to 0.3.25 for Python 3.10; add jax-archive to REPROMATRIX_SOURCES" />
    </testcase>
    <testcase classname="dreamerv3-example" name="python=3.10 jax=0.3.25 dreamerv3=1.3.0 cuda=11" time="0.000">
      <skipped message="not-run: no NVIDIA GPU is visible; run it on a host with one" />
    </testcase>
    <testcase classname="dreamerv3-example" name="python=3.10 jax=0.3.25 dreamerv3=1.3.0 cuda=12" time="0.000">
      <skipped message="impossible: jax gained CUDA 12 in 0.4.7" />
    </testcase>
    <testcase classname="dreamerv3-example" name="python=3.10 jax=0.4.3 dreamerv3=1.1.0 cuda=cpu" time="25.390" />
    <testcase classname="dreamerv3-example" name="python=3.10 jax=0.4.3 dreamerv3=1.1.0 cuda=11" time="0.000">
      <skipped message="not-run: no NVIDIA GPU is visible; run it on a host with one" />
    </testcase>
    <testcase classname="dreamerv3-example" name="python=3.10 jax=0.4.3 dreamerv3=1.1.0 cuda=12" time="0.000">
      <skipped message="impossible: jax gained CUDA 12 in 0.4.7" />
    </testcase>
    <testcase classname="dreamerv3-example" name="python=3.10 jax=0.4.3 dreamerv3=1.3.0 cuda=cpu" time="16.590" />
    <testcase classname="dreamerv3-example" name="python=3.10 jax=0.4.3 dreamerv3=1.3.0 cuda=11" time="0.000">
      <skipped message="not-run: no NVIDIA GPU is visible; run it on a host with one" />
    </testcase>
    <testcase classname="dreamerv3-example" name="python=3.10 jax=0.4.3 dreamerv3=1.3.0 cuda=12" time="0.000">
      <skipped message="impossible: jax gained CUDA 12 in 0.4.7" />
    </testcase>
    <testcase classname="dreamerv3-example" name="python=3.10 jax=0.4.13 dreamerv3=1.1.0 cuda=cpu" time="7.870">
      <failure message="reproduced: ConcretizationTypeError: Abstract tracer value encountered where concrete value is expected: traced array with shape float32[2,8]." type="ConcretizationTypeError">Abstract tracer value encountered where concrete value is expected: traced array with shape float32[2,8].
The delete() method was called on traced array with shape float32[2,8]..
The error occurred while tracing the function init at &lt;environment&gt;/lib/python3.10/site-packages/dreamerv3/ninjax.py:163 for jit. This concrete value was not available in Python because it depends on the values of the arguments statics, rng['action'], rng['is_first'], args[0][0]['deter'], args[0][0]['stoch'], and args[0][1].
The error occurred while tracing the function init at &lt;environment&gt;/lib/python3.10/site-packages/dreamerv3/ninjax.py:163 for jit. This concrete value was not available in Python because it depends on the values of the arguments statics, rng['action'], rng['is_first'], args[0][0]['deter'], args[0][0]['stoch'], and args[0][1].

See https://jax.readthedocs.io/en/latest/errors.html#jax.errors.ConcretizationTypeError

The code calls .delete() on an array inside jit, which is an error from jax 0.4.4. Drop the .delete() call, or go back to jax 0.4.3. dreamerv3 makes that call in ninjax.py; install dreamerv3&gt;=1.3.0.</failure>
    </testcase>
    <testcase classname="dreamerv3-example" name="python=3.10 jax=0.4.13 dreamerv3=1.1.0 cuda=11" time="0.000">
      <skipped message="not-run: no NVIDIA GPU is visible; run it on a host with one" />
    </testcase>
    <testcase classname="dreamerv3-example" name="python=3.10 jax=0.4.13 dreamerv3=1.1.0 cuda=12" time="0.000">
      <skipped message="not-run: no NVIDIA GPU is visible; run it on a host with one" />
    </testcase>
    <testcase classname="dreamerv3-example" name="python=3.10 jax=0.4.13 dreamerv3=1.3.0 cuda=cpu" time="14.980" />
    <testcase classname="dreamerv3-example" name="python=3.10 jax=0.4.13 dreamerv3=1.3.0 cuda=11" time="0.000">
      <skipped message="not-run: no NVIDIA GPU is visible; run it on a host with one" />
    </testcase>
    <testcase classname="dreamerv3-example" name="python=3.10 jax=0.4.13 dreamerv3=1.3.0 cuda=12" time="0.000">
      <skipped message="not-run: no NVIDIA GPU is visible; run it on a host with one" />
    </testcase>
    <testcase classname="dreamerv3-example" name="python=3.10 jax=0.4.25 dreamerv3=1.1.0 cuda=cpu" time="3.940">
      <failure message="reproduced: ConcretizationTypeError: Abstract tracer value encountered where concrete value is expected: traced array with shape float32[2,8]." type="ConcretizationTypeError">Abstract tracer value encountered where concrete value is expected: traced array with shape float32[2,8].
The delete() method was called on traced array with shape float32[2,8]..
The error occurred while tracing the function init at &lt;environment&gt;/lib/python3.10/site-packages/dreamerv3/ninjax.py:163 for jit. This concrete value was not available in Python because it depends on the values of the arguments statics, rng['action'], rng['is_first'], args[0][0]['deter'], args[0][0]['stoch'], and args[0][1].
The error occurred while tracing the function init at &lt;environment&gt;/lib/python3.10/site-packages/dreamerv3/ninjax.py:163 for jit. This concrete value was not available in Python because it depends on the values of the arguments statics, rng['action'], rng['is_first'], args[0][0]['deter'], args[0][0]['stoch'], and args[0][1].

See https://jax.readthedocs.io/en/latest/errors.html#jax.errors.ConcretizationTypeError

The code calls .delete() on an array inside jit, which is an error from jax 0.4.4. Drop the .delete() call, or go back to jax 0.4.3. dreamerv3 makes that call in ninjax.py; install dreamerv3&gt;=1.3.0.</failure>
    </testcase>
    <testcase classname="dreamerv3-example" name="python=3.10 jax=0.4.25 dreamerv3=1.1.0 cuda=11" time="0.000">
      <skipped message="stack-loads: not run; checked with no GPU: NVIDIA's libraries load, and ptxas runs" />
    </testcase>
    <testcase classname="dreamerv3-example" name="python=3.10 jax=0.4.25 dreamerv3=1.1.0 cuda=12" time="0.000">
      <skipped message="stack-loads: not run; checked with no GPU: NVIDIA's libraries load, and ptxas runs" />
    </testcase>
    <testcase classname="dreamerv3-example" name="python=3.10 jax=0.4.25 dreamerv3=1.3.0 cuda=cpu" time="10.310" />
    <testcase classname="dreamerv3-example" name="python=3.10 jax=0.4.25 dreamerv3=1.3.0 cuda=11" time="0.000">
      <skipped message="stack-loads: not run; checked with no GPU: NVIDIA's libraries load, and ptxas runs" />
    </testcase>
    <testcase classname="dreamerv3-example" name="python=3.10 jax=0.4.25 dreamerv3=1.3.0 cuda=12" time="0.000">
      <skipped message="stack-loads: not run; checked with no GPU: NVIDIA's libraries load, and ptxas runs" />
    </testcase>
    <testcase classname="dreamerv3-example" name="python=3.10 jax=0.4.30 dreamerv3=1.1.0 cuda=cpu" time="4.360">
      <failure message="reproduced: ConcretizationTypeError: Abstract tracer value encountered where concrete value is expected: traced array with shape float32[2,8]." type="ConcretizationTypeError">Abstract tracer value encountered where concrete value is expected: traced array with shape float32[2,8].
The delete() method was called on traced array with shape float32[2,8]..
The error occurred while tracing the function init at &lt;environment&gt;/lib/python3.10/site-packages/dreamerv3/ninjax.py:163 for jit. This concrete value was not available in Python because it depends on the values of the arguments statics, rng['action'], rng['is_first'], args[0][0]['deter'], args[0][0]['stoch'], and args[0][1].
The error occurred while tracing the function init at &lt;environment&gt;/lib/python3.10/site-packages/dreamerv3/ninjax.py:163 for jit. This concrete value was not available in Python because it depends on the values of the arguments statics, rng['action'], rng['is_first'], args[0][0]['deter'], args[0][0]['stoch'], and args[0][1].

See https://jax.readthedocs.io/en/latest/errors.html#jax.errors.ConcretizationTypeError

The code calls .delete() on an array inside jit, which is an error from jax 0.4.4. Drop the .delete() call, or go back to jax 0.4.3. dreamerv3 makes that call in ninjax.py; install dreamerv3&gt;=1.3.0.</failure>
    </testcase>
    <testcase classname="dreamerv3-example" name="python=3.10 jax=0.4.30 dreamerv3=1.1.0 cuda=11" time="0.000">
      <skipped message="impossible: jax dropped CUDA 11 after 0.4.25" />
    </testcase>
    <testcase classname="dreamerv3-example" name="python=3.10 jax=0.4.30 dreamerv3=1.1.0 cuda=12" time="0.000">
      <skipped message="stack-loads: not run; checked with no GPU: NVIDIA's libraries load, and ptxas runs" />
    </testcase>
    <testcase classname="dreamerv3-example" name="python=3.10 jax=0.4.30 dreamerv3=1.3.0 cuda=cpu" time="11.090" />
    <testcase classname="dreamerv3-example" name="python=3.10 jax=0.4.30 dreamerv3=1.3.0 cuda=11" time="0.000">
      <skipped message="impossible: jax dropped CUDA 11 after 0.4.25" />
    </testcase>
    <testcase classname="dreamerv3-example" name="python=3.10 jax=0.4.30 dreamerv3=1.3.0 cuda=12" time="0.000">
      <skipped message="stack-loads: not run; checked with no GPU: NVIDIA's libraries load, and ptxas runs" />
    </testcase>
    <testcase classname="dreamerv3-example" name="python=3.10 jax=0.4.34 dreamerv3=1.1.0 cuda=cpu" time="3.200">
      <failure message="reproduced: ConcretizationTypeError: Abstract tracer value encountered where concrete value is expected: traced array with shape float32[2,8]" type="ConcretizationTypeError">Abstract tracer value encountered where concrete value is expected: traced array with shape float32[2,8]
The delete() method was called on traced array with shape float32[2,8].
The error occurred while tracing the function init at &lt;environment&gt;/lib/python3.10/site-packages/dreamerv3/ninjax.py:163 for jit. This concrete value was not available in Python because it depends on the values of the arguments statics, rng['action'], rng['is_first'], args[0][0]['deter'], args[0][0]['stoch'], and args[0][1].
The error occurred while tracing the function init at &lt;environment&gt;/lib/python3.10/site-packages/dreamerv3/ninjax.py:163 for jit. This concrete value was not available in Python because it depends on the values of the arguments statics, rng['action'], rng['is_first'], args[0][0]['deter'], args[0][0]['stoch'], and args[0][1].

See https://jax.readthedocs.io/en/latest/errors.html#jax.errors.ConcretizationTypeError

The code calls .delete() on an array inside jit, which is an error from jax 0.4.4. Drop the .delete() call, or go back to jax 0.4.3. dreamerv3 makes that call in ninjax.py; install dreamerv3&gt;=1.3.0.</failure>
    </testcase>
    <testcase classname="dreamerv3-example" name="python=3.10 jax=0.4.34 dreamerv3=1.1.0 cuda=11" time="0.000">
      <skipped message="impossible: jax dropped CUDA 11 after 0.4.25" />
    </testcase>
    <testcase classname="dreamerv3-example" name="python=3.10 jax=0.4.34 dreamerv3=1.1.0 cuda=12" time="0.000">
      <skipped message="stack-loads: not run; checked with no GPU: NVIDIA's libraries load, and a small program compiles for sm_90" />
    </testcase>
    <testcase classname="dreamerv3-example" name="python=3.10 jax=0.4.34 dreamerv3=1.3.0 cuda=cpu" time="10.170" />
    <testcase classname="dreamerv3-example" name="python=3.10 jax=0.4.34 dreamerv3=1.3.0 cuda=11" time="0.000">
      <skipped message="impossible: jax dropped CUDA 11 after 0.4.25" />
    </testcase>
    <testcase classname="dreamerv3-example" name="python=3.10 jax=0.4.34 dreamerv3=1.3.0 cuda=12" time="0.000">
      <skipped message="stack-loads: not run; checked with no GPU: NVIDIA's libraries load, and a small program compiles for sm_90" />
    </testcase>
    <testcase classname="dreamerv3-example" name="python=3.10 jax=0.5.0 dreamerv3=1.1.0 cuda=cpu" time="3.540">
      <failure message="reproduced: ConcretizationTypeError: Abstract tracer value encountered where concrete value is expected: traced array with shape float32[2,8]" type="ConcretizationTypeError">Abstract tracer value encountered where concrete value is expected: traced array with shape float32[2,8]
The delete() method was called on traced array with shape float32[2,8].
The error occurred while tracing the function init at &lt;environment&gt;/lib/python3.10/site-packages/dreamerv3/ninjax.py:163 for jit. This concrete value was not available in Python because it depends on the values of the arguments statics, rng['action'], rng['is_first'], args[0][0]['deter'], args[0][0]['stoch'], and args[0][1].
The error occurred while tracing the function init at &lt;environment&gt;/lib/python3.10/site-packages/dreamerv3/ninjax.py:163 for jit. This concrete value was not available in Python because it depends on the values of the arguments statics, rng['action'], rng['is_first'], args[0][0]['deter'], args[0][0]['stoch'], and args[0][1].

See https://jax.readthedocs.io/en/latest/errors.html#jax.errors.ConcretizationTypeError

The code calls .delete() on an array inside jit, which is an error from jax 0.4.4. Drop the .delete() call, or go back to jax 0.4.3. dreamerv3 makes that call in ninjax.py; install dreamerv3&gt;=1.3.0.</failure>
    </testcase>
    <testcase classname="dreamerv3-example" name="python=3.10 jax=0.5.0 dreamerv3=1.1.0 cuda=11" time="0.000">
      <skipped message="impossible: jax dropped CUDA 11 after 0.4.25" />
    </testcase>
    <testcase classname="dreamerv3-example" name="python=3.10 jax=0.5.0 dreamerv3=1.1.0 cuda=12" time="0.000">
      <skipped message="stack-loads: not run; checked with no GPU: NVIDIA's libraries load, and a small program compiles for sm_90" />
    </testcase>
    <testcase classname="dreamerv3-example" name="python=3.10 jax=0.5.0 dreamerv3=1.3.0 cuda=cpu" time="11.550" />
    <testcase classname="dreamerv3-example" name="python=3.10 jax=0.5.0 dreamerv3=1.3.0 cuda=11" time="0.000">
      <skipped message="impossible: jax dropped CUDA 11 after 0.4.25" />
    </testcase>
    <testcase classname="dreamerv3-example" name="python=3.10 jax=0.5.0 dreamerv3=1.3.0 cuda=12" time="0.000">
      <skipped message="stack-loads: not run; checked with no GPU: NVIDIA's libraries load, and a small program compiles for sm_90" />
    </testcase>
    <testcase classname="dreamerv3-example" name="python=3.11 jax=0.3.25 dreamerv3=1.1.0 cuda=cpu" time="0.000">
      <skipped message="not-run: no reachable source has jaxlib 0.3.22 to 0.3.25 for Python 3.11; add jax-archive to REPROMATRIX_SOURCES" />
    </testcase>
    <testcase classname="dreamerv3-example" name="python=3.11 jax=0.3.25 dreamerv3=1.1.0 cuda=11" time="0.000">
      <skipped message="not-run: no NVIDIA GPU is visible; run it on a host with one" />
    </testcase>
    <testcase classname="dreamerv3-example" name="python=3.11 jax=0.3.25 dreamerv3=1.1.0 cuda=12" time="0.000">
      <skipped message="impossible: jax gained CUDA 12 in 0.4.7" />
    </testcase>
    <testcase classname="dreamerv3-example" name="python=3.11 jax=0.3.25 dreamerv3=1.3.0 cuda=cpu" time="0.000">
      <skipped message="not-run: no reachable source has jaxlib 0.3.22 to 0.3.25 for Python 3.11; add jax-archive to REPROMATRIX_SOURCES" />
    </testcase>
    <testcase classname="dreamerv3-example" name="python=3.11 jax=0.3.25 dreamerv3=1.3.0 cuda=11" time="0.000">
      <skipped message="not-run: no NVIDIA GPU is visible; run it on a host with one" />
    </testcase>
    <testcase classname="dreamerv3-example" name="python=3.11 jax=0.3.25 dreamerv3=1.3.0 cuda=12" time="0.000">
      <skipped message="impossible: jax gained CUDA 12 in 0.4.7" />
    </testcase>
    <testcase classname="dreamerv3-example" name="python=3.11 jax=0.4.3 dreamerv3=1.1.0 cuda=cpu" time="0.000">
      <skipped message="not-run: no reachable source has jaxlib 0.4.2 to 0.4.3 for Python 3.11; add jax-archive to REPROMATRIX_SOURCES" />
    </testcase>
    <testcase classname="dreamerv3-example" name="python=3.11 jax=0.4.3 dreamerv3=1.1.0 cuda=11" time="0.000">
      <skipped message="not-run: no NVIDIA GPU is visible; run it on a host with one" />
    </testcase>
    <testcase classname="dreamerv3-example" name="python=3.11 jax=0.4.3 dreamerv3=1.1.0 cuda=12" time="0.000">
      <skipped message="impossible: jax gained CUDA 12 in 0.4.7" />
    </testcase>
    <testcase classname="dreamerv3-example" name="python=3.11 jax=0.4.3 dreamerv3=1.3.0 cuda=cpu" time="0.000">
      <skipped message="not-run: no reachable source has jaxlib 0.4.2 to 0.4.3 for Python 3.11; add jax-archive to REPROMATRIX_SOURCES" />
    </testcase>
    <testcase classname="dreamerv3-example" name="python=3.11 jax=0.4.3 dreamerv3=1.3.0 cuda=11" time="0.000">
      <skipped message="not-run: no NVIDIA GPU is visible; run it on a host with one" />
    </testcase>
    <testcase classname="dreamerv3-example" name="python=3.11 jax=0.4.3 dreamerv3=1.3.0 cuda=12" time="0.000">
      <skipped message="impossible: jax gained CUDA 12 in 0.4.7" />
    </testcase>
    <testcase classname="dreamerv3-example" name="python=3.11 jax=0.4.13 dreamerv3=1.1.0 cuda=cpu" time="6.630">
      <failure message="reproduced: ConcretizationTypeError: Abstract tracer value encountered where concrete value is expected: traced array with shape float32[2,8]." type="ConcretizationTypeError">Abstract tracer value encountered where concrete value is expected: traced array with shape float32[2,8].
The delete() method was called on traced array with shape float32[2,8]..
The error occurred while tracing the function init at &lt;environment&gt;/lib/python3.11/site-packages/dreamerv3/ninjax.py:163 for jit. This concrete value was not available in Python because it depends on the values of the arguments statics, rng['action'], rng['is_first'], args[0][0]['deter'], args[0][0]['stoch'], and args[0][1].
The error occurred while tracing the function init at &lt;environment&gt;/lib/python3.11/site-packages/dreamerv3/ninjax.py:163 for jit. This concrete value was not available in Python because it depends on the values of the arguments statics, rng['action'], rng['is_first'], args[0][0]['deter'], args[0][0]['stoch'], and args[0][1].

See https://jax.readthedocs.io/en/latest/errors.html#jax.errors.ConcretizationTypeError

The code calls .delete() on an array inside jit, which is an error from jax 0.4.4. Drop the .delete() call, or go back to jax 0.4.3. dreamerv3 makes that call in ninjax.py; install dreamerv3&gt;=1.3.0.</failure>
    </testcase>
    <testcase classname="dreamerv3-example" name="python=3.11 jax=0.4.13 dreamerv3=1.1.0 cuda=11" time="0.000">
      <skipped message="not-run: no NVIDIA GPU is visible; run it on a host with one" />
    </testcase>
    <testcase classname="dreamerv3-example" name="python=3.11 jax=0.4.13 dreamerv3=1.1.0 cuda=12" time="0.000">
      <skipped message="not-run: no NVIDIA GPU is visible; run it on a host with one" />
    </testcase>
    <testcase classname="dreamerv3-example" name="python=3.11 jax=0.4.13 dreamerv3=1.3.0 cuda=cpu" time="14.120" />
    <testcase classname="dreamerv3-example" name="python=3.11 jax=0.4.13 dreamerv3=1.3.0 cuda=11" time="0.000">
      <skipped message="not-run: no NVIDIA GPU is visible; run it on a host with one" />
    </testcase>
    <testcase classname="dreamerv3-example" name="python=3.11 jax=0.4.13 dreamerv3=1.3.0 cuda=12" time="0.000">
      <skipped message="not-run: no NVIDIA GPU is visible; run it on a host with one" />
    </testcase>
    <testcase classname="dreamerv3-example" name="python=3.11 jax=0.4.25 dreamerv3=1.1.0 cuda=cpu" time="3.530">
      <failure message="reproduced: ConcretizationTypeError: Abstract tracer value encountered where concrete value is expected: traced array with shape float32[2,8]." type="ConcretizationTypeError">Abstract tracer value encountered where concrete value is expected: traced array with shape float32[2,8].
The delete() method was called on traced array with shape float32[2,8]..
The error occurred while tracing the function init at &lt;environment&gt;/lib/python3.11/site-packages/dreamerv3/ninjax.py:163 for jit. This concrete value was not available in Python because it depends on the values of the arguments statics, rng['action'], rng['is_first'], args[0][0]['deter'], args[0][0]['stoch'], and args[0][1].
The error occurred while tracing the function init at &lt;environment&gt;/lib/python3.11/site-packages/dreamerv3/ninjax.py:163 for jit. This concrete value was not available in Python because it depends on the values of the arguments statics, rng['action'], rng['is_first'], args[0][0]['deter'], args[0][0]['stoch'], and args[0][1].

See https://jax.readthedocs.io/en/latest/errors.html#jax.errors.ConcretizationTypeError

The code calls .delete() on an array inside jit, which is an error from jax 0.4.4. Drop the .delete() call, or go back to jax 0.4.3. dreamerv3 makes that call in ninjax.py; install dreamerv3&gt;=1.3.0.</failure>
    </testcase>
    <testcase classname="dreamerv3-example" name="python=3.11 jax=0.4.25 dreamerv3=1.1.0 cuda=11" time="0.000">
      <skipped message="stack-loads: not run; checked with no GPU: NVIDIA's libraries load, and ptxas runs" />
    </testcase>
    <testcase classname="dreamerv3-example" name="python=3.11 jax=0.4.25 dreamerv3=1.1.0 cuda=12" time="0.000">
      <skipped message="stack-loads: not run; checked with no GPU: NVIDIA's libraries load, and ptxas runs" />
    </testcase>
    <testcase classname="dreamerv3-example" name="python=3.11 jax=0.4.25 dreamerv3=1.3.0 cuda=cpu" time="10.430" />
    <testcase classname="dreamerv3-example" name="python=3.11 jax=0.4.25 dreamerv3=1.3.0 cuda=11" time="0.000">
      <skipped message="stack-loads: not run; checked with no GPU: NVIDIA's libraries load, and ptxas runs" />
    </testcase>
    <testcase classname="dreamerv3-example" name="python=3.11 jax=0.4.25 dreamerv3=1.3.0 cuda=12" time="0.000">
      <skipped message="stack-loads: not run; checked with no GPU: NVIDIA's libraries load, and ptxas runs" />
    </testcase>
    <testcase classname="dreamerv3-example" name="python=3.11 jax=0.4.30 dreamerv3=1.1.0 cuda=cpu" time="3.500">
      <failure message="reproduced: ConcretizationTypeError: Abstract tracer value encountered where concrete value is expected: traced array with shape float32[2,8]." type="ConcretizationTypeError">Abstract tracer value encountered where concrete value is expected: traced array with shape float32[2,8].
The delete() method was called on traced array with shape float32[2,8]..
The error occurred while tracing the function init at &lt;environment&gt;/lib/python3.11/site-packages/dreamerv3/ninjax.py:163 for jit. This concrete value was not available in Python because it depends on the values of the arguments statics, rng['action'], rng['is_first'], args[0][0]['deter'], args[0][0]['stoch'], and args[0][1].
The error occurred while tracing the function init at &lt;environment&gt;/lib/python3.11/site-packages/dreamerv3/ninjax.py:163 for jit. This concrete value was not available in Python because it depends on the values of the arguments statics, rng['action'], rng['is_first'], args[0][0]['deter'], args[0][0]['stoch'], and args[0][1].

See https://jax.readthedocs.io/en/latest/errors.html#jax.errors.ConcretizationTypeError

The code calls .delete() on an array inside jit, which is an error from jax 0.4.4. Drop the .delete() call, or go back to jax 0.4.3. dreamerv3 makes that call in ninjax.py; install dreamerv3&gt;=1.3.0.</failure>
    </testcase>
    <testcase classname="dreamerv3-example" name="python=3.11 jax=0.4.30 dreamerv3=1.1.0 cuda=11" time="0.000">
      <skipped message="impossible: jax dropped CUDA 11 after 0.4.25" />
    </testcase>
    <testcase classname="dreamerv3-example" name="python=3.11 jax=0.4.30 dreamerv3=1.1.0 cuda=12" time="0.000">
      <skipped message="stack-loads: not run; checked with no GPU: NVIDIA's libraries load, and ptxas runs" />
    </testcase>
    <testcase classname="dreamerv3-example" name="python=3.11 jax=0.4.30 dreamerv3=1.3.0 cuda=cpu" time="11.150" />
    <testcase classname="dreamerv3-example" name="python=3.11 jax=0.4.30 dreamerv3=1.3.0 cuda=11" time="0.000">
      <skipped message="impossible: jax dropped CUDA 11 after 0.4.25" />
    </testcase>
    <testcase classname="dreamerv3-example" name="python=3.11 jax=0.4.30 dreamerv3=1.3.0 cuda=12" time="0.000">
      <skipped message="stack-loads: not run; checked with no GPU: NVIDIA's libraries load, and ptxas runs" />
    </testcase>
    <testcase classname="dreamerv3-example" name="python=3.11 jax=0.4.34 dreamerv3=1.1.0 cuda=cpu" time="3.160">
      <failure message="reproduced: ConcretizationTypeError: Abstract tracer value encountered where concrete value is expected: traced array with shape float32[2,8]" type="ConcretizationTypeError">Abstract tracer value encountered where concrete value is expected: traced array with shape float32[2,8]
The delete() method was called on traced array with shape float32[2,8].
The error occurred while tracing the function init at &lt;environment&gt;/lib/python3.11/site-packages/dreamerv3/ninjax.py:163 for jit. This concrete value was not available in Python because it depends on the values of the arguments statics, rng['action'], rng['is_first'], args[0][0]['deter'], args[0][0]['stoch'], and args[0][1].
The error occurred while tracing the function init at &lt;environment&gt;/lib/python3.11/site-packages/dreamerv3/ninjax.py:163 for jit. This concrete value was not available in Python because it depends on the values of the arguments statics, rng['action'], rng['is_first'], args[0][0]['deter'], args[0][0]['stoch'], and args[0][1].

See https://jax.readthedocs.io/en/latest/errors.html#jax.errors.ConcretizationTypeError

The code calls .delete() on an array inside jit, which is an error from jax 0.4.4. Drop the .delete() call, or go back to jax 0.4.3. dreamerv3 makes that call in ninjax.py; install dreamerv3&gt;=1.3.0.</failure>
    </testcase>
    <testcase classname="dreamerv3-example" name="python=3.11 jax=0.4.34 dreamerv3=1.1.0 cuda=11" time="0.000">
      <skipped message="impossible: jax dropped CUDA 11 after 0.4.25" />
    </testcase>
    <testcase classname="dreamerv3-example" name="python=3.11 jax=0.4.34 dreamerv3=1.1.0 cuda=12" time="0.000">
      <skipped message="stack-loads: not run; checked with no GPU: NVIDIA's libraries load, and a small program compiles for sm_90" />
    </testcase>
    <testcase classname="dreamerv3-example" name="python=3.11 jax=0.4.34 dreamerv3=1.3.0 cuda=cpu" time="11.150" />
    <testcase classname="dreamerv3-example" name="python=3.11 jax=0.4.34 dreamerv3=1.3.0 cuda=11" time="0.000">
      <skipped message="impossible: jax dropped CUDA 11 after 0.4.25" />
    </testcase>
    <testcase classname="dreamerv3-example" name="python=3.11 jax=0.4.34 dreamerv3=1.3.0 cuda=12" time="0.000">
      <skipped message="stack-loads: not run; checked with no GPU: NVIDIA's libraries load, and a small program compiles for sm_90" />
    </testcase>
    <testcase classname="dreamerv3-example" name="python=3.11 jax=0.5.0 dreamerv3=1.1.0 cuda=cpu" time="3.840">
      <failure message="reproduced: ConcretizationTypeError: Abstract tracer value encountered where concrete value is expected: traced array with shape float32[2,8]" type="ConcretizationTypeError">Abstract tracer value encountered where concrete value is expected: traced array with shape float32[2,8]
The delete() method was called on traced array with shape float32[2,8].
The error occurred while tracing the function init at &lt;environment&gt;/lib/python3.11/site-packages/dreamerv3/ninjax.py:163 for jit. This concrete value was not available in Python because it depends on the values of the arguments statics, rng['action'], rng['is_first'], args[0][0]['deter'], args[0][0]['stoch'], and args[0][1].
The error occurred while tracing the function init at &lt;environment&gt;/lib/python3.11/site-packages/dreamerv3/ninjax.py:163 for jit. This concrete value was not available in Python because it depends on the values of the arguments statics, rng['action'], rng['is_first'], args[0][0]['deter'], args[0][0]['stoch'], and args[0][1].

See https://jax.readthedocs.io/en/latest/errors.html#jax.errors.ConcretizationTypeError

The code calls .delete() on an array inside jit, which is an error from jax 0.4.4. Drop the .delete() call, or go back to jax 0.4.3. dreamerv3 makes that call in ninjax.py; install dreamerv3&gt;=1.3.0.</failure>
    </testcase>
    <testcase classname="dreamerv3-example" name="python=3.11 jax=0.5.0 dreamerv3=1.1.0 cuda=11" time="0.000">
      <skipped message="impossible: jax dropped CUDA 11 after 0.4.25" />
    </testcase>
    <testcase classname="dreamerv3-example" name="python=3.11 jax=0.5.0 dreamerv3=1.1.0 cuda=12" time="0.000">
      <skipped message="stack-loads: not run; checked with no GPU: NVIDIA's libraries load, and a small program compiles for sm_90" />
    </testcase>
    <testcase classname="dreamerv3-example" name="python=3.11 jax=0.5.0 dreamerv3=1.3.0 cuda=cpu" time="11.520" />
    <testcase classname="dreamerv3-example" name="python=3.11 jax=0.5.0 dreamerv3=1.3.0 cuda=11" time="0.000">
      <skipped message="impossible: jax dropped CUDA 11 after 0.4.25" />
    </testcase>
    <testcase classname="dreamerv3-example" name="python=3.11 jax=0.5.0 dreamerv3=1.3.0 cuda=12" time="0.000">
      <skipped message="stack-loads: not run; checked with no GPU: NVIDIA's libraries load, and a small program compiles for sm_90" />
    </testcase>
  </testsuite>
  <testsuite tests="84" failures="12" errors="0" skipped="69" time="75.500" name="flightning-bptt">
    <properties>
      <property name="advice" value="Install the newest working combination: Python 3.11, jax 0.4.30, CPU. In a bisection, it also passed with jax 0.4.33. Fails in the known way on jax ≥ 0.4.34, on every Python tested with it (3.10, 3.11). Fails in another way on jax ≤ 0.4.25, on every Python tested. Passes in the other 3 cells tried. Broke in jax 0.4.34 (bisected on Python 3.11)." />
      <property name="install" value="uv venv --allow-existing --python 3.11 .venv &amp;&amp; uv pip install --python .venv --require-hashes --no-deps -r recommended/flightning-bptt.txt" />
      <property name="also needs" value="You also need a checkout of flightning on PYTHONPATH, which the lock does not hold. The run used commit a5d5619fc39a." />
      <property name="coverage" value="Tried: Python 3.8, 3.9, 3.10, 3.11; jax 0.4.3, 0.4.13, 0.4.25, 0.4.30, 0.4.34, 0.5.0; CPU. Untested versions are not covered." />
      <property name="limits" value="Nothing ran on a GPU, so no CUDA version is vouched for. In 65 cells not run, the CUDA stack was checked with no GPU, and it loads." />
      <property name="measured" value="Measured 2027-01-02 on AMD EPYC (2 cores, Linux x86_64). Dependencies as of each cell's release date (cut-off 2023-02-15 to 2025-01-24), or later where nothing by then suits the cell." />
    </properties>
    <testcase classname="flightning-bptt" name="python=3.8 jax=0.3.25 cuda=cpu" time="0.000">
      <skipped message="not-run: no reachable source has jaxlib 0.3.22 to 0.3.25 for Python 3.8; add jax-archive to REPROMATRIX_SOURCES" />
    </testcase>
    <testcase classname="flightning-bptt" name="python=3.8 jax=0.3.25 cuda=11" time="0.000">
      <skipped message="not-run: no NVIDIA GPU is visible; run it on a host with one" />
    </testcase>
    <testcase classname="flightning-bptt" name="python=3.8 jax=0.3.25 cuda=12" time="0.000">
      <skipped message="impossible: jax gained CUDA 12 in 0.4.7" />
    </testcase>
    <testcase classname="flightning-bptt" name="python=3.8 jax=0.4.3 cuda=cpu" time="0.000">
      <skipped message="not-run: no reachable source has jaxlib 0.4.2 to 0.4.3 for Python 3.8; add jax-archive to REPROMATRIX_SOURCES" />
    </testcase>
    <testcase classname="flightning-bptt" name="python=3.8 jax=0.4.3 cuda=11" time="0.000">
      <skipped message="not-run: no NVIDIA GPU is visible; run it on a host with one" />
    </testcase>
    <testcase classname="flightning-bptt" name="python=3.8 jax=0.4.3 cuda=12" time="0.000">
      <skipped message="impossible: jax gained CUDA 12 in 0.4.7" />
    </testcase>
    <testcase classname="flightning-bptt" name="python=3.8 jax=0.4.13 cuda=cpu" time="0.950">
      <failure message="fail: TypeError: 'type' object is not subscriptable" type="TypeError">'type' object is not subscriptable

Usually a type annotation that is too new. list[int] needs Python 3.9, and int | None 3.10. Use a newer Python, or add `from __future__ import annotations`.</failure>
    </testcase>
    <testcase classname="flightning-bptt" name="python=3.8 jax=0.4.13 cuda=11" time="0.000">
      <skipped message="not-run: no NVIDIA GPU is visible; run it on a host with one" />
    </testcase>
    <testcase classname="flightning-bptt" name="python=3.8 jax=0.4.13 cuda=12" time="0.000">
      <skipped message="not-run: no NVIDIA GPU is visible; run it on a host with one" />
    </testcase>
    <testcase classname="flightning-bptt" name="python=3.8 jax=0.4.25 cuda=cpu" time="0.000">
      <skipped message="impossible: jax 0.4.25 needs Python ≥ 3.9" />
    </testcase>
    <testcase classname="flightning-bptt" name="python=3.8 jax=0.4.25 cuda=11" time="0.000">
      <skipped message="impossible: jax 0.4.25 needs Python ≥ 3.9" />
    </testcase>
    <testcase classname="flightning-bptt" name="python=3.8 jax=0.4.25 cuda=12" time="0.000">
      <skipped message="impossible: jax 0.4.25 needs Python ≥ 3.9" />
    </testcase>
    <testcase classname="flightning-bptt" name="python=3.8 jax=0.4.30 cuda=cpu" time="0.000">
      <skipped message="impossible: jax 0.4.30 needs Python ≥ 3.9" />
    </testcase>
    <testcase classname="flightning-bptt" name="python=3.8 jax=0.4.30 cuda=11" time="0.000">
      <skipped message="impossible: jax 0.4.30 needs Python ≥ 3.9" />
    </testcase>
    <testcase classname="flightning-bptt" name="python=3.8 jax=0.4.30 cuda=12" time="0.000">
      <skipped message="impossible: jax 0.4.30 needs Python ≥ 3.9" />
    </testcase>
    <testcase classname="flightning-bptt" name="python=3.8 jax=0.4.34 cuda=cpu" time="0.000">
      <skipped message="impossible: jax 0.4.34 needs Python ≥ 3.10" />
    </testcase>
    <testcase classname="flightning-bptt" name="python=3.8 jax=0.4.34 cuda=11" time="0.000">
      <skipped message="impossible: jax 0.4.34 needs Python ≥ 3.10" />
    </testcase>
    <testcase classname="flightning-bptt" name="python=3.8 jax=0.4.34 cuda=12" time="0.000">
      <skipped message="impossible: jax 0.4.34 needs Python ≥ 3.10" />
    </testcase>
    <testcase classname="flightning-bptt" name="python=3.8 jax=0.5.0 cuda=cpu" time="0.000">
      <skipped message="impossible: jax 0.5.0 needs Python ≥ 3.10" />
    </testcase>
    <testcase classname="flightning-bptt" name="python=3.8 jax=0.5.0 cuda=11" time="0.000">
      <skipped message="impossible: jax 0.5.0 needs Python ≥ 3.10" />
    </testcase>
    <testcase classname="flightning-bptt" name="python=3.8 jax=0.5.0 cuda=12" time="0.000">
      <skipped message="impossible: jax 0.5.0 needs Python ≥ 3.10" />
    </testcase>
    <testcase classname="flightning-bptt" name="python=3.9 jax=0.3.25 cuda=cpu" time="0.000">
      <skipped message="not-run: no reachable source has jaxlib 0.3.22 to 0.3.25 for Python 3.9; add jax-archive to REPROMATRIX_SOURCES" />
    </testcase>
    <testcase classname="flightning-bptt" name="python=3.9 jax=0.3.25 cuda=11" time="0.000">
      <skipped message="not-run: no NVIDIA GPU is visible; run it on a host with one" />
    </testcase>
    <testcase classname="flightning-bptt" name="python=3.9 jax=0.3.25 cuda=12" time="0.000">
      <skipped message="impossible: jax gained CUDA 12 in 0.4.7" />
    </testcase>
    <testcase classname="flightning-bptt" name="python=3.9 jax=0.4.3 cuda=cpu" time="0.000">
      <skipped message="not-run: no reachable source has jaxlib 0.4.2 to 0.4.3 for Python 3.9; add jax-archive to REPROMATRIX_SOURCES" />
    </testcase>
    <testcase classname="flightning-bptt" name="python=3.9 jax=0.4.3 cuda=11" time="0.000">
      <skipped message="not-run: no NVIDIA GPU is visible; run it on a host with one" />
    </testcase>
    <testcase classname="flightning-bptt" name="python=3.9 jax=0.4.3 cuda=12" time="0.000">
      <skipped message="impossible: jax gained CUDA 12 in 0.4.7" />
    </testcase>
    <testcase classname="flightning-bptt" name="python=3.9 jax=0.4.13 cuda=cpu" time="3.870">
      <failure message="fail: InvalidRngError: RNGs should be of shape (2,) or KeyArray in Module MLP, but rngs are: PRNGKeyArrayImpl[fry] { [0 0] } (https://flax.readthedocs.io/en/latest/api_reference/flax.errors.html#flax.error…" type="InvalidRngError">RNGs should be of shape (2,) or KeyArray in Module MLP, but rngs are: PRNGKeyArrayImpl[fry] { [0 0] } (https://flax.readthedocs.io/en/latest/api_reference/flax.errors.html#flax.errors.InvalidRngError)

flax was given a typed key, from jax.random.key, and this flax knows only raw keys. Make the key with jax.random.PRNGKey, or use a newer jax and flax. flightning's code is newer than the flax and jax of mid-2023.

jax found no GPU and runs on the CPU. Through 0.4.16, it says so on every CPU-only machine. To use a GPU, install a CUDA jaxlib and request the GPU for the process.</failure>
    </testcase>
    <testcase classname="flightning-bptt" name="python=3.9 jax=0.4.13 cuda=11" time="0.000">
      <skipped message="not-run: no NVIDIA GPU is visible; run it on a host with one" />
    </testcase>
    <testcase classname="flightning-bptt" name="python=3.9 jax=0.4.13 cuda=12" time="0.000">
      <skipped message="not-run: no NVIDIA GPU is visible; run it on a host with one" />
    </testcase>
    <testcase classname="flightning-bptt" name="python=3.9 jax=0.4.25 cuda=cpu" time="4.960">
      <failure message="fail: TypeError: scan() missing 1 required positional argument: 'xs'" type="TypeError">scan() missing 1 required positional argument: 'xs'

The code calls jax.lax.scan without xs, which this jax is too old to allow. Pass xs=None, or use a newer jax (0.4.30 accepts the call).</failure>
    </testcase>
    <testcase classname="flightning-bptt" name="python=3.9 jax=0.4.25 cuda=11" time="0.000">
      <skipped message="stack-loads: not run; checked with no GPU: NVIDIA's libraries load, and ptxas runs" />
    </testcase>
    <testcase classname="flightning-bptt" name="python=3.9 jax=0.4.25 cuda=12" time="0.000">
      <skipped message="stack-loads: not run; checked with no GPU: NVIDIA's libraries load, and ptxas runs" />
    </testcase>
    <testcase classname="flightning-bptt" name="python=3.9 jax=0.4.30 cuda=cpu" time="9.660" />
    <testcase classname="flightning-bptt" name="python=3.9 jax=0.4.30 cuda=11" time="0.000">
      <skipped message="impossible: jax dropped CUDA 11 after 0.4.25" />
    </testcase>
    <testcase classname="flightning-bptt" name="python=3.9 jax=0.4.30 cuda=12" time="0.000">
      <skipped message="stack-loads: not run; checked with no GPU: NVIDIA's libraries load, and ptxas runs" />
    </testcase>
    <testcase classname="flightning-bptt" name="python=3.9 jax=0.4.34 cuda=cpu" time="0.000">
      <skipped message="impossible: jax 0.4.34 needs Python ≥ 3.10" />
    </testcase>
    <testcase classname="flightning-bptt" name="python=3.9 jax=0.4.34 cuda=11" time="0.000">
      <skipped message="impossible: jax 0.4.34 needs Python ≥ 3.10" />
    </testcase>
    <testcase classname="flightning-bptt" name="python=3.9 jax=0.4.34 cuda=12" time="0.000">
      <skipped message="impossible: jax 0.4.34 needs Python ≥ 3.10" />
    </testcase>
    <testcase classname="flightning-bptt" name="python=3.9 jax=0.5.0 cuda=cpu" time="0.000">
      <skipped message="impossible: jax 0.5.0 needs Python ≥ 3.10" />
    </testcase>
    <testcase classname="flightning-bptt" name="python=3.9 jax=0.5.0 cuda=11" time="0.000">
      <skipped message="impossible: jax 0.5.0 needs Python ≥ 3.10" />
    </testcase>
    <testcase classname="flightning-bptt" name="python=3.9 jax=0.5.0 cuda=12" time="0.000">
      <skipped message="impossible: jax 0.5.0 needs Python ≥ 3.10" />
    </testcase>
    <testcase classname="flightning-bptt" name="python=3.10 jax=0.3.25 cuda=cpu" time="0.000">
      <skipped message="not-run: no reachable source has jaxlib 0.3.22 to 0.3.25 for Python 3.10; add jax-archive to REPROMATRIX_SOURCES" />
    </testcase>
    <testcase classname="flightning-bptt" name="python=3.10 jax=0.3.25 cuda=11" time="0.000">
      <skipped message="not-run: no NVIDIA GPU is visible; run it on a host with one" />
    </testcase>
    <testcase classname="flightning-bptt" name="python=3.10 jax=0.3.25 cuda=12" time="0.000">
      <skipped message="impossible: jax gained CUDA 12 in 0.4.7" />
    </testcase>
    <testcase classname="flightning-bptt" name="python=3.10 jax=0.4.3 cuda=cpu" time="1.230">
      <failure message="fail: ModuleNotFoundError: No module named 'jax.scipy.spatial'" type="ModuleNotFoundError">No module named 'jax.scipy.spatial'

pytrees.py wants jax.scipy.spatial, which jax 0.4.3 lacks. It was added in 0.4.12. Upgrade jax, to jax&gt;=0.4.12.</failure>
    </testcase>
    <testcase classname="flightning-bptt" name="python=3.10 jax=0.4.3 cuda=11" time="0.000">
      <skipped message="not-run: no NVIDIA GPU is visible; run it on a host with one" />
    </testcase>
    <testcase classname="flightning-bptt" name="python=3.10 jax=0.4.3 cuda=12" time="0.000">
      <skipped message="impossible: jax gained CUDA 12 in 0.4.7" />
    </testcase>
    <testcase classname="flightning-bptt" name="python=3.10 jax=0.4.13 cuda=cpu" time="3.990">
      <failure message="fail: InvalidRngError: RNGs should be of shape (2,) or KeyArray in Module MLP, but rngs are: PRNGKeyArrayImpl[fry] { [0 0] } (https://flax.readthedocs.io/en/latest/api_reference/flax.errors.html#flax.error…" type="InvalidRngError">RNGs should be of shape (2,) or KeyArray in Module MLP, but rngs are: PRNGKeyArrayImpl[fry] { [0 0] } (https://flax.readthedocs.io/en/latest/api_reference/flax.errors.html#flax.errors.InvalidRngError)

flax was given a typed key, from jax.random.key, and this flax knows only raw keys. Make the key with jax.random.PRNGKey, or use a newer jax and flax. flightning's code is newer than the flax and jax of mid-2023.

jax found no GPU and runs on the CPU. Through 0.4.16, it says so on every CPU-only machine. To use a GPU, install a CUDA jaxlib and request the GPU for the process.</failure>
    </testcase>
    <testcase classname="flightning-bptt" name="python=3.10 jax=0.4.13 cuda=11" time="0.000">
      <skipped message="not-run: no NVIDIA GPU is visible; run it on a host with one" />
    </testcase>
    <testcase classname="flightning-bptt" name="python=3.10 jax=0.4.13 cuda=12" time="0.000">
      <skipped message="not-run: no NVIDIA GPU is visible; run it on a host with one" />
    </testcase>
    <testcase classname="flightning-bptt" name="python=3.10 jax=0.4.25 cuda=cpu" time="4.960">
      <failure message="fail: TypeError: scan() missing 1 required positional argument: 'xs'" type="TypeError">scan() missing 1 required positional argument: 'xs'

The code calls jax.lax.scan without xs, which this jax is too old to allow. Pass xs=None, or use a newer jax (0.4.30 accepts the call).</failure>
    </testcase>
    <testcase classname="flightning-bptt" name="python=3.10 jax=0.4.25 cuda=11" time="0.000">
      <skipped message="stack-loads: not run; checked with no GPU: NVIDIA's libraries load, and ptxas runs" />
    </testcase>
    <testcase classname="flightning-bptt" name="python=3.10 jax=0.4.25 cuda=12" time="0.000">
      <skipped message="stack-loads: not run; checked with no GPU: NVIDIA's libraries load, and ptxas runs" />
    </testcase>
    <testcase classname="flightning-bptt" name="python=3.10 jax=0.4.30 cuda=cpu" time="9.380" />
    <testcase classname="flightning-bptt" name="python=3.10 jax=0.4.30 cuda=11" time="0.000">
      <skipped message="impossible: jax dropped CUDA 11 after 0.4.25" />
    </testcase>
    <testcase classname="flightning-bptt" name="python=3.10 jax=0.4.30 cuda=12" time="0.000">
      <skipped message="stack-loads: not run; checked with no GPU: NVIDIA's libraries load, and ptxas runs" />
    </testcase>
    <testcase classname="flightning-bptt" name="python=3.10 jax=0.4.34 cuda=cpu" time="5.160">
      <failure message="reproduced: TypeError: Custom JVP rule must produce primal and tangent outputs with corresponding shapes and dtypes, but got: primal key&lt;fry&gt;[] with tangent key&lt;fry&gt;[], expecting tangent ShapedArray(float0[])" type="TypeError">Custom JVP rule must produce primal and tangent outputs with corresponding shapes and dtypes, but got:
  primal key&lt;fry&gt;[] with tangent key&lt;fry&gt;[], expecting tangent ShapedArray(float0[])

A custom_jvp rule gives an integer output or a PRNG key an ordinary tangent. From jax 0.4.34 that tangent must have the dtype float0. Return numpy.zeros(output.shape, jax.dtypes.float0) as that output's tangent, or pin jax&lt;=0.4.33. flightning's quadrotor step has such a rule.</failure>
    </testcase>
    <testcase classname="flightning-bptt" name="python=3.10 jax=0.4.34 cuda=11" time="0.000">
      <skipped message="impossible: jax dropped CUDA 11 after 0.4.25" />
    </testcase>
    <testcase classname="flightning-bptt" name="python=3.10 jax=0.4.34 cuda=12" time="0.000">
      <skipped message="stack-loads: not run; checked with no GPU: NVIDIA's libraries load, and a small program compiles for sm_90" />
    </testcase>
    <testcase classname="flightning-bptt" name="python=3.10 jax=0.5.0 cuda=cpu" time="4.520">
      <failure message="reproduced: TypeError: Custom JVP rule must produce primal and tangent outputs with corresponding shapes and dtypes, but got: primal key&lt;fry&gt;[] with tangent key&lt;fry&gt;[], expecting tangent ShapedArray(float0[])" type="TypeError">Custom JVP rule must produce primal and tangent outputs with corresponding shapes and dtypes, but got:
  primal key&lt;fry&gt;[] with tangent key&lt;fry&gt;[], expecting tangent ShapedArray(float0[])

A custom_jvp rule gives an integer output or a PRNG key an ordinary tangent. From jax 0.4.34 that tangent must have the dtype float0. Return numpy.zeros(output.shape, jax.dtypes.float0) as that output's tangent, or pin jax&lt;=0.4.33. flightning's quadrotor step has such a rule.</failure>
    </testcase>
    <testcase classname="flightning-bptt" name="python=3.10 jax=0.5.0 cuda=11" time="0.000">
      <skipped message="impossible: jax dropped CUDA 11 after 0.4.25" />
    </testcase>
    <testcase classname="flightning-bptt" name="python=3.10 jax=0.5.0 cuda=12" time="0.000">
      <skipped message="stack-loads: not run; checked with no GPU: NVIDIA's libraries load, and a small program compiles for sm_90" />
    </testcase>
    <testcase classname="flightning-bptt" name="python=3.11 jax=0.3.25 cuda=cpu" time="0.000">
      <skipped message="not-run: no reachable source has jaxlib 0.3.22 to 0.3.25 for Python 3.11; add jax-archive to REPROMATRIX_SOURCES" />
    </testcase>
    <testcase classname="flightning-bptt" name="python=3.11 jax=0.3.25 cuda=11" time="0.000">
      <skipped message="not-run: no NVIDIA GPU is visible; run it on a host with one" />
    </testcase>
    <testcase classname="flightning-bptt" name="python=3.11 jax=0.3.25 cuda=12" time="0.000">
      <skipped message="impossible: jax gained CUDA 12 in 0.4.7" />
    </testcase>
    <testcase classname="flightning-bptt" name="python=3.11 jax=0.4.3 cuda=cpu" time="0.000">
      <skipped message="not-run: no reachable source has jaxlib 0.4.2 to 0.4.3 for Python 3.11; add jax-archive to REPROMATRIX_SOURCES" />
    </testcase>
    <testcase classname="flightning-bptt" name="python=3.11 jax=0.4.3 cuda=11" time="0.000">
      <skipped message="not-run: no NVIDIA GPU is visible; run it on a host with one" />
    </testcase>
    <testcase classname="flightning-bptt" name="python=3.11 jax=0.4.3 cuda=12" time="0.000">
      <skipped message="impossible: jax gained CUDA 12 in 0.4.7" />
    </testcase>
    <testcase classname="flightning-bptt" name="python=3.11 jax=0.4.13 cuda=cpu" time="3.400">
      <failure message="fail: InvalidRngError: RNGs should be of shape (2,) or KeyArray in Module MLP, but rngs are: PRNGKeyArrayImpl[fry] { [0 0] } (https://flax.readthedocs.io/en/latest/api_reference/flax.errors.html#flax.error…" type="InvalidRngError">RNGs should be of shape (2,) or KeyArray in Module MLP, but rngs are: PRNGKeyArrayImpl[fry] { [0 0] } (https://flax.readthedocs.io/en/latest/api_reference/flax.errors.html#flax.errors.InvalidRngError)

flax was given a typed key, from jax.random.key, and this flax knows only raw keys. Make the key with jax.random.PRNGKey, or use a newer jax and flax. flightning's code is newer than the flax and jax of mid-2023.

jax found no GPU and runs on the CPU. Through 0.4.16, it says so on every CPU-only machine. To use a GPU, install a CUDA jaxlib and request the GPU for the process.</failure>
    </testcase>
    <testcase classname="flightning-bptt" name="python=3.11 jax=0.4.13 cuda=11" time="0.000">
      <skipped message="not-run: no NVIDIA GPU is visible; run it on a host with one" />
    </testcase>
    <testcase classname="flightning-bptt" name="python=3.11 jax=0.4.13 cuda=12" time="0.000">
      <skipped message="not-run: no NVIDIA GPU is visible; run it on a host with one" />
    </testcase>
    <testcase classname="flightning-bptt" name="python=3.11 jax=0.4.25 cuda=cpu" time="4.830">
      <failure message="fail: TypeError: scan() missing 1 required positional argument: 'xs'" type="TypeError">scan() missing 1 required positional argument: 'xs'

The code calls jax.lax.scan without xs, which this jax is too old to allow. Pass xs=None, or use a newer jax (0.4.30 accepts the call).</failure>
    </testcase>
    <testcase classname="flightning-bptt" name="python=3.11 jax=0.4.25 cuda=11" time="0.000">
      <skipped message="stack-loads: not run; checked with no GPU: NVIDIA's libraries load, and ptxas runs" />
    </testcase>
    <testcase classname="flightning-bptt" name="python=3.11 jax=0.4.25 cuda=12" time="0.000">
      <skipped message="stack-loads: not run; checked with no GPU: NVIDIA's libraries load, and ptxas runs" />
    </testcase>
    <testcase classname="flightning-bptt" name="python=3.11 jax=0.4.30 cuda=cpu" time="9.530" />
    <testcase classname="flightning-bptt" name="python=3.11 jax=0.4.30 cuda=11" time="0.000">
      <skipped message="impossible: jax dropped CUDA 11 after 0.4.25" />
    </testcase>
    <testcase classname="flightning-bptt" name="python=3.11 jax=0.4.30 cuda=12" time="0.000">
      <skipped message="stack-loads: not run; checked with no GPU: NVIDIA's libraries load, and ptxas runs" />
    </testcase>
    <testcase classname="flightning-bptt" name="python=3.11 jax=0.4.34 cuda=cpu" time="4.820">
      <failure message="reproduced: TypeError: Custom JVP rule must produce primal and tangent outputs with corresponding shapes and dtypes, but got: primal key&lt;fry&gt;[] with tangent key&lt;fry&gt;[], expecting tangent ShapedArray(float0[])" type="TypeError">Custom JVP rule must produce primal and tangent outputs with corresponding shapes and dtypes, but got:
  primal key&lt;fry&gt;[] with tangent key&lt;fry&gt;[], expecting tangent ShapedArray(float0[])

A custom_jvp rule gives an integer output or a PRNG key an ordinary tangent. From jax 0.4.34 that tangent must have the dtype float0. Return numpy.zeros(output.shape, jax.dtypes.float0) as that output's tangent, or pin jax&lt;=0.4.33. flightning's quadrotor step has such a rule.</failure>
    </testcase>
    <testcase classname="flightning-bptt" name="python=3.11 jax=0.4.34 cuda=11" time="0.000">
      <skipped message="impossible: jax dropped CUDA 11 after 0.4.25" />
    </testcase>
    <testcase classname="flightning-bptt" name="python=3.11 jax=0.4.34 cuda=12" time="0.000">
      <skipped message="stack-loads: not run; checked with no GPU: NVIDIA's libraries load, and a small program compiles for sm_90" />
    </testcase>
    <testcase classname="flightning-bptt" name="python=3.11 jax=0.5.0 cuda=cpu" time="4.240">
      <failure message="reproduced: TypeError: Custom JVP rule must produce primal and tangent outputs with corresponding shapes and dtypes, but got: primal key&lt;fry&gt;[] with tangent key&lt;fry&gt;[], expecting tangent ShapedArray(float0[])" type="TypeError">Custom JVP rule must produce primal and tangent outputs with corresponding shapes and dtypes, but got:
  primal key&lt;fry&gt;[] with tangent key&lt;fry&gt;[], expecting tangent ShapedArray(float0[])

A custom_jvp rule gives an integer output or a PRNG key an ordinary tangent. From jax 0.4.34 that tangent must have the dtype float0. Return numpy.zeros(output.shape, jax.dtypes.float0) as that output's tangent, or pin jax&lt;=0.4.33. flightning's quadrotor step has such a rule.</failure>
    </testcase>
    <testcase classname="flightning-bptt" name="python=3.11 jax=0.5.0 cuda=11" time="0.000">
      <skipped message="impossible: jax dropped CUDA 11 after 0.4.25" />
    </testcase>
    <testcase classname="flightning-bptt" name="python=3.11 jax=0.5.0 cuda=12" time="0.000">
      <skipped message="stack-loads: not run; checked with no GPU: NVIDIA's libraries load, and a small program compiles for sm_90" />
    </testcase>
  </testsuite>
  <testsuite tests="84" failures="4" errors="0" skipped="69" time="19.950" name="flightning-jvp">
    <properties>
      <property name="advice" value="Install the newest working combination: Python 3.11, jax 0.4.30, CPU. In a bisection, it also passed with jax 0.4.33. Fails in the known way on jax ≥ 0.4.34, on every Python tested with it (3.10, 3.11). Passes in the other 11 cells tried. Broke in jax 0.4.34 (bisected on Python 3.11)." />
      <property name="install" value="uv venv --allow-existing --python 3.11 .venv &amp;&amp; uv pip install --python .venv --require-hashes --no-deps -r recommended/flightning-jvp.txt" />
      <property name="coverage" value="Tried: Python 3.8, 3.9, 3.10, 3.11; jax 0.4.3, 0.4.13, 0.4.25, 0.4.30, 0.4.34, 0.5.0; CPU. Untested versions are not covered." />
      <property name="limits" value="Nothing ran on a GPU, so no CUDA version is vouched for. In 65 cells not run, the CUDA stack was checked with no GPU, and it loads." />
      <property name="measured" value="Measured 2027-01-02 on AMD EPYC (2 cores, Linux x86_64). Dependencies as of each cell's release date (cut-off 2023-02-15 to 2025-01-24), or later where nothing by then suits the cell." />
    </properties>
    <testcase classname="flightning-jvp" name="python=3.8 jax=0.3.25 cuda=cpu" time="0.000">
      <skipped message="not-run: no reachable source has jaxlib 0.3.22 to 0.3.25 for Python 3.8; add jax-archive to REPROMATRIX_SOURCES" />
    </testcase>
    <testcase classname="flightning-jvp" name="python=3.8 jax=0.3.25 cuda=11" time="0.000">
      <skipped message="not-run: no NVIDIA GPU is visible; run it on a host with one" />
    </testcase>
    <testcase classname="flightning-jvp" name="python=3.8 jax=0.3.25 cuda=12" time="0.000">
      <skipped message="impossible: jax gained CUDA 12 in 0.4.7" />
    </testcase>
    <testcase classname="flightning-jvp" name="python=3.8 jax=0.4.3 cuda=cpu" time="0.000">
      <skipped message="not-run: no reachable source has jaxlib 0.4.2 to 0.4.3 for Python 3.8; add jax-archive to REPROMATRIX_SOURCES" />
    </testcase>
    <testcase classname="flightning-jvp" name="python=3.8 jax=0.4.3 cuda=11" time="0.000">
      <skipped message="not-run: no NVIDIA GPU is visible; run it on a host with one" />
    </testcase>
    <testcase classname="flightning-jvp" name="python=3.8 jax=0.4.3 cuda=12" time="0.000">
      <skipped message="impossible: jax gained CUDA 12 in 0.4.7" />
    </testcase>
    <testcase classname="flightning-jvp" name="python=3.8 jax=0.4.13 cuda=cpu" time="1.290" />
    <testcase classname="flightning-jvp" name="python=3.8 jax=0.4.13 cuda=11" time="0.000">
      <skipped message="not-run: no NVIDIA GPU is visible; run it on a host with one" />
    </testcase>
    <testcase classname="flightning-jvp" name="python=3.8 jax=0.4.13 cuda=12" time="0.000">
      <skipped message="not-run: no NVIDIA GPU is visible; run it on a host with one" />
    </testcase>
    <testcase classname="flightning-jvp" name="python=3.8 jax=0.4.25 cuda=cpu" time="0.000">
      <skipped message="impossible: jax 0.4.25 needs Python ≥ 3.9" />
    </testcase>
    <testcase classname="flightning-jvp" name="python=3.8 jax=0.4.25 cuda=11" time="0.000">
      <skipped message="impossible: jax 0.4.25 needs Python ≥ 3.9" />
    </testcase>
    <testcase classname="flightning-jvp" name="python=3.8 jax=0.4.25 cuda=12" time="0.000">
      <skipped message="impossible: jax 0.4.25 needs Python ≥ 3.9" />
    </testcase>
    <testcase classname="flightning-jvp" name="python=3.8 jax=0.4.30 cuda=cpu" time="0.000">
      <skipped message="impossible: jax 0.4.30 needs Python ≥ 3.9" />
    </testcase>
    <testcase classname="flightning-jvp" name="python=3.8 jax=0.4.30 cuda=11" time="0.000">
      <skipped message="impossible: jax 0.4.30 needs Python ≥ 3.9" />
    </testcase>
    <testcase classname="flightning-jvp" name="python=3.8 jax=0.4.30 cuda=12" time="0.000">
      <skipped message="impossible: jax 0.4.30 needs Python ≥ 3.9" />
    </testcase>
    <testcase classname="flightning-jvp" name="python=3.8 jax=0.4.34 cuda=cpu" time="0.000">
      <skipped message="impossible: jax 0.4.34 needs Python ≥ 3.10" />
    </testcase>
    <testcase classname="flightning-jvp" name="python=3.8 jax=0.4.34 cuda=11" time="0.000">
      <skipped message="impossible: jax 0.4.34 needs Python ≥ 3.10" />
    </testcase>
    <testcase classname="flightning-jvp" name="python=3.8 jax=0.4.34 cuda=12" time="0.000">
      <skipped message="impossible: jax 0.4.34 needs Python ≥ 3.10" />
    </testcase>
    <testcase classname="flightning-jvp" name="python=3.8 jax=0.5.0 cuda=cpu" time="0.000">
      <skipped message="impossible: jax 0.5.0 needs Python ≥ 3.10" />
    </testcase>
    <testcase classname="flightning-jvp" name="python=3.8 jax=0.5.0 cuda=11" time="0.000">
      <skipped message="impossible: jax 0.5.0 needs Python ≥ 3.10" />
    </testcase>
    <testcase classname="flightning-jvp" name="python=3.8 jax=0.5.0 cuda=12" time="0.000">
      <skipped message="impossible: jax 0.5.0 needs Python ≥ 3.10" />
    </testcase>
    <testcase classname="flightning-jvp" name="python=3.9 jax=0.3.25 cuda=cpu" time="0.000">
      <skipped message="not-run: no reachable source has jaxlib 0.3.22 to 0.3.25 for Python 3.9; add jax-archive to REPROMATRIX_SOURCES" />
    </testcase>
    <testcase classname="flightning-jvp" name="python=3.9 jax=0.3.25 cuda=11" time="0.000">
      <skipped message="not-run: no NVIDIA GPU is visible; run it on a host with one" />
    </testcase>
    <testcase classname="flightning-jvp" name="python=3.9 jax=0.3.25 cuda=12" time="0.000">
      <skipped message="impossible: jax gained CUDA 12 in 0.4.7" />
    </testcase>
    <testcase classname="flightning-jvp" name="python=3.9 jax=0.4.3 cuda=cpu" time="0.000">
      <skipped message="not-run: no reachable source has jaxlib 0.4.2 to 0.4.3 for Python 3.9; add jax-archive to REPROMATRIX_SOURCES" />
    </testcase>
    <testcase classname="flightning-jvp" name="python=3.9 jax=0.4.3 cuda=11" time="0.000">
      <skipped message="not-run: no NVIDIA GPU is visible; run it on a host with one" />
    </testcase>
    <testcase classname="flightning-jvp" name="python=3.9 jax=0.4.3 cuda=12" time="0.000">
      <skipped message="impossible: jax gained CUDA 12 in 0.4.7" />
    </testcase>
    <testcase classname="flightning-jvp" name="python=3.9 jax=0.4.13 cuda=cpu" time="0.910" />
    <testcase classname="flightning-jvp" name="python=3.9 jax=0.4.13 cuda=11" time="0.000">
      <skipped message="not-run: no NVIDIA GPU is visible; run it on a host with one" />
    </testcase>
    <testcase classname="flightning-jvp" name="python=3.9 jax=0.4.13 cuda=12" time="0.000">
      <skipped message="not-run: no NVIDIA GPU is visible; run it on a host with one" />
    </testcase>
    <testcase classname="flightning-jvp" name="python=3.9 jax=0.4.25 cuda=cpu" time="0.940" />
    <testcase classname="flightning-jvp" name="python=3.9 jax=0.4.25 cuda=11" time="0.000">
      <skipped message="stack-loads: not run; checked with no GPU: NVIDIA's libraries load, and ptxas runs" />
    </testcase>
    <testcase classname="flightning-jvp" name="python=3.9 jax=0.4.25 cuda=12" time="0.000">
      <skipped message="stack-loads: not run; checked with no GPU: NVIDIA's libraries load, and ptxas runs" />
    </testcase>
    <testcase classname="flightning-jvp" name="python=3.9 jax=0.4.30 cuda=cpu" time="2.340" />
    <testcase classname="flightning-jvp" name="python=3.9 jax=0.4.30 cuda=11" time="0.000">
      <skipped message="impossible: jax dropped CUDA 11 after 0.4.25" />
    </testcase>
    <testcase classname="flightning-jvp" name="python=3.9 jax=0.4.30 cuda=12" time="0.000">
      <skipped message="stack-loads: not run; checked with no GPU: NVIDIA's libraries load, and ptxas runs" />
    </testcase>
    <testcase classname="flightning-jvp" name="python=3.9 jax=0.4.34 cuda=cpu" time="0.000">
      <skipped message="impossible: jax 0.4.34 needs Python ≥ 3.10" />
    </testcase>
    <testcase classname="flightning-jvp" name="python=3.9 jax=0.4.34 cuda=11" time="0.000">
      <skipped message="impossible: jax 0.4.34 needs Python ≥ 3.10" />
    </testcase>
    <testcase classname="flightning-jvp" name="python=3.9 jax=0.4.34 cuda=12" time="0.000">
      <skipped message="impossible: jax 0.4.34 needs Python ≥ 3.10" />
    </testcase>
    <testcase classname="flightning-jvp" name="python=3.9 jax=0.5.0 cuda=cpu" time="0.000">
      <skipped message="impossible: jax 0.5.0 needs Python ≥ 3.10" />
    </testcase>
    <testcase classname="flightning-jvp" name="python=3.9 jax=0.5.0 cuda=11" time="0.000">
      <skipped message="impossible: jax 0.5.0 needs Python ≥ 3.10" />
    </testcase>
    <testcase classname="flightning-jvp" name="python=3.9 jax=0.5.0 cuda=12" time="0.000">
      <skipped message="impossible: jax 0.5.0 needs Python ≥ 3.10" />
    </testcase>
    <testcase classname="flightning-jvp" name="python=3.10 jax=0.3.25 cuda=cpu" time="0.000">
      <skipped message="not-run: no reachable source has jaxlib 0.3.22 to 0.3.25 for Python 3.10; add jax-archive to REPROMATRIX_SOURCES" />
    </testcase>
    <testcase classname="flightning-jvp" name="python=3.10 jax=0.3.25 cuda=11" time="0.000">
      <skipped message="not-run: no NVIDIA GPU is visible; run it on a host with one" />
    </testcase>
    <testcase classname="flightning-jvp" name="python=3.10 jax=0.3.25 cuda=12" time="0.000">
      <skipped message="impossible: jax gained CUDA 12 in 0.4.7" />
    </testcase>
    <testcase classname="flightning-jvp" name="python=3.10 jax=0.4.3 cuda=cpu" time="1.940" />
    <testcase classname="flightning-jvp" name="python=3.10 jax=0.4.3 cuda=11" time="0.000">
      <skipped message="not-run: no NVIDIA GPU is visible; run it on a host with one" />
    </testcase>
    <testcase classname="flightning-jvp" name="python=3.10 jax=0.4.3 cuda=12" time="0.000">
      <skipped message="impossible: jax gained CUDA 12 in 0.4.7" />
    </testcase>
    <testcase classname="flightning-jvp" name="python=3.10 jax=0.4.13 cuda=cpu" time="0.650" />
    <testcase classname="flightning-jvp" name="python=3.10 jax=0.4.13 cuda=11" time="0.000">
      <skipped message="not-run: no NVIDIA GPU is visible; run it on a host with one" />
    </testcase>
    <testcase classname="flightning-jvp" name="python=3.10 jax=0.4.13 cuda=12" time="0.000">
      <skipped message="not-run: no NVIDIA GPU is visible; run it on a host with one" />
    </testcase>
    <testcase classname="flightning-jvp" name="python=3.10 jax=0.4.25 cuda=cpu" time="0.760" />
    <testcase classname="flightning-jvp" name="python=3.10 jax=0.4.25 cuda=11" time="0.000">
      <skipped message="stack-loads: not run; checked with no GPU: NVIDIA's libraries load, and ptxas runs" />
    </testcase>
    <testcase classname="flightning-jvp" name="python=3.10 jax=0.4.25 cuda=12" time="0.000">
      <skipped message="stack-loads: not run; checked with no GPU: NVIDIA's libraries load, and ptxas runs" />
    </testcase>
    <testcase classname="flightning-jvp" name="python=3.10 jax=0.4.30 cuda=cpu" time="1.900" />
    <testcase classname="flightning-jvp" name="python=3.10 jax=0.4.30 cuda=11" time="0.000">
      <skipped message="impossible: jax dropped CUDA 11 after 0.4.25" />
    </testcase>
    <testcase classname="flightning-jvp" name="python=3.10 jax=0.4.30 cuda=12" time="0.000">
      <skipped message="stack-loads: not run; checked with no GPU: NVIDIA's libraries load, and ptxas runs" />
    </testcase>
    <testcase classname="flightning-jvp" name="python=3.10 jax=0.4.34 cuda=cpu" time="0.750">
      <failure message="reproduced: TypeError: Custom JVP rule must produce primal and tangent outputs with corresponding shapes and dtypes, but got: primal uint32[2] with tangent uint32[2], expecting tangent ShapedArray(float0[2])" type="TypeError">Custom JVP rule must produce primal and tangent outputs with corresponding shapes and dtypes, but got:
  primal uint32[2] with tangent uint32[2], expecting tangent ShapedArray(float0[2])

A custom_jvp rule gives an integer output or a PRNG key an ordinary tangent. From jax 0.4.34 that tangent must have the dtype float0. Return numpy.zeros(output.shape, jax.dtypes.float0) as that output's tangent, or pin jax&lt;=0.4.33.</failure>
    </testcase>
    <testcase classname="flightning-jvp" name="python=3.10 jax=0.4.34 cuda=11" time="0.000">
      <skipped message="impossible: jax dropped CUDA 11 after 0.4.25" />
    </testcase>
    <testcase classname="flightning-jvp" name="python=3.10 jax=0.4.34 cuda=12" time="0.000">
      <skipped message="stack-loads: not run; checked with no GPU: NVIDIA's libraries load, and a small program compiles for sm_90" />
    </testcase>
    <testcase classname="flightning-jvp" name="python=3.10 jax=0.5.0 cuda=cpu" time="1.660">
      <failure message="reproduced: TypeError: Custom JVP rule must produce primal and tangent outputs with corresponding shapes and dtypes, but got: primal uint32[2] with tangent uint32[2], expecting tangent ShapedArray(float0[2])" type="TypeError">Custom JVP rule must produce primal and tangent outputs with corresponding shapes and dtypes, but got:
  primal uint32[2] with tangent uint32[2], expecting tangent ShapedArray(float0[2])

A custom_jvp rule gives an integer output or a PRNG key an ordinary tangent. From jax 0.4.34 that tangent must have the dtype float0. Return numpy.zeros(output.shape, jax.dtypes.float0) as that output's tangent, or pin jax&lt;=0.4.33.</failure>
    </testcase>
    <testcase classname="flightning-jvp" name="python=3.10 jax=0.5.0 cuda=11" time="0.000">
      <skipped message="impossible: jax dropped CUDA 11 after 0.4.25" />
    </testcase>
    <testcase classname="flightning-jvp" name="python=3.10 jax=0.5.0 cuda=12" time="0.000">
      <skipped message="stack-loads: not run; checked with no GPU: NVIDIA's libraries load, and a small program compiles for sm_90" />
    </testcase>
    <testcase classname="flightning-jvp" name="python=3.11 jax=0.3.25 cuda=cpu" time="0.000">
      <skipped message="not-run: no reachable source has jaxlib 0.3.22 to 0.3.25 for Python 3.11; add jax-archive to REPROMATRIX_SOURCES" />
    </testcase>
    <testcase classname="flightning-jvp" name="python=3.11 jax=0.3.25 cuda=11" time="0.000">
      <skipped message="not-run: no NVIDIA GPU is visible; run it on a host with one" />
    </testcase>
    <testcase classname="flightning-jvp" name="python=3.11 jax=0.3.25 cuda=12" time="0.000">
      <skipped message="impossible: jax gained CUDA 12 in 0.4.7" />
    </testcase>
    <testcase classname="flightning-jvp" name="python=3.11 jax=0.4.3 cuda=cpu" time="0.000">
      <skipped message="not-run: no reachable source has jaxlib 0.4.2 to 0.4.3 for Python 3.11; add jax-archive to REPROMATRIX_SOURCES" />
    </testcase>
    <testcase classname="flightning-jvp" name="python=3.11 jax=0.4.3 cuda=11" time="0.000">
      <skipped message="not-run: no NVIDIA GPU is visible; run it on a host with one" />
    </testcase>
    <testcase classname="flightning-jvp" name="python=3.11 jax=0.4.3 cuda=12" time="0.000">
      <skipped message="impossible: jax gained CUDA 12 in 0.4.7" />
    </testcase>
    <testcase classname="flightning-jvp" name="python=3.11 jax=0.4.13 cuda=cpu" time="1.610" />
    <testcase classname="flightning-jvp" name="python=3.11 jax=0.4.13 cuda=11" time="0.000">
      <skipped message="not-run: no NVIDIA GPU is visible; run it on a host with one" />
    </testcase>
    <testcase classname="flightning-jvp" name="python=3.11 jax=0.4.13 cuda=12" time="0.000">
      <skipped message="not-run: no NVIDIA GPU is visible; run it on a host with one" />
    </testcase>
    <testcase classname="flightning-jvp" name="python=3.11 jax=0.4.25 cuda=cpu" time="0.810" />
    <testcase classname="flightning-jvp" name="python=3.11 jax=0.4.25 cuda=11" time="0.000">
      <skipped message="stack-loads: not run; checked with no GPU: NVIDIA's libraries load, and ptxas runs" />
    </testcase>
    <testcase classname="flightning-jvp" name="python=3.11 jax=0.4.25 cuda=12" time="0.000">
      <skipped message="stack-loads: not run; checked with no GPU: NVIDIA's libraries load, and ptxas runs" />
    </testcase>
    <testcase classname="flightning-jvp" name="python=3.11 jax=0.4.30 cuda=cpu" time="1.920" />
    <testcase classname="flightning-jvp" name="python=3.11 jax=0.4.30 cuda=11" time="0.000">
      <skipped message="impossible: jax dropped CUDA 11 after 0.4.25" />
    </testcase>
    <testcase classname="flightning-jvp" name="python=3.11 jax=0.4.30 cuda=12" time="0.000">
      <skipped message="stack-loads: not run; checked with no GPU: NVIDIA's libraries load, and ptxas runs" />
    </testcase>
    <testcase classname="flightning-jvp" name="python=3.11 jax=0.4.34 cuda=cpu" time="1.980">
      <failure message="reproduced: TypeError: Custom JVP rule must produce primal and tangent outputs with corresponding shapes and dtypes, but got: primal uint32[2] with tangent uint32[2], expecting tangent ShapedArray(float0[2])" type="TypeError">Custom JVP rule must produce primal and tangent outputs with corresponding shapes and dtypes, but got:
  primal uint32[2] with tangent uint32[2], expecting tangent ShapedArray(float0[2])

A custom_jvp rule gives an integer output or a PRNG key an ordinary tangent. From jax 0.4.34 that tangent must have the dtype float0. Return numpy.zeros(output.shape, jax.dtypes.float0) as that output's tangent, or pin jax&lt;=0.4.33.</failure>
    </testcase>
    <testcase classname="flightning-jvp" name="python=3.11 jax=0.4.34 cuda=11" time="0.000">
      <skipped message="impossible: jax dropped CUDA 11 after 0.4.25" />
    </testcase>
    <testcase classname="flightning-jvp" name="python=3.11 jax=0.4.34 cuda=12" time="0.000">
      <skipped message="stack-loads: not run; checked with no GPU: NVIDIA's libraries load, and a small program compiles for sm_90" />
    </testcase>
    <testcase classname="flightning-jvp" name="python=3.11 jax=0.5.0 cuda=cpu" time="0.490">
      <failure message="reproduced: TypeError: Custom JVP rule must produce primal and tangent outputs with corresponding shapes and dtypes, but got: primal uint32[2] with tangent uint32[2], expecting tangent ShapedArray(float0[2])" type="TypeError">Custom JVP rule must produce primal and tangent outputs with corresponding shapes and dtypes, but got:
  primal uint32[2] with tangent uint32[2], expecting tangent ShapedArray(float0[2])

A custom_jvp rule gives an integer output or a PRNG key an ordinary tangent. From jax 0.4.34 that tangent must have the dtype float0. Return numpy.zeros(output.shape, jax.dtypes.float0) as that output's tangent, or pin jax&lt;=0.4.33.</failure>
    </testcase>
    <testcase classname="flightning-jvp" name="python=3.11 jax=0.5.0 cuda=11" time="0.000">
      <skipped message="impossible: jax dropped CUDA 11 after 0.4.25" />
    </testcase>
    <testcase classname="flightning-jvp" name="python=3.11 jax=0.5.0 cuda=12" time="0.000">
      <skipped message="stack-loads: not run; checked with no GPU: NVIDIA's libraries load, and a small program compiles for sm_90" />
    </testcase>
  </testsuite>
  <testsuite tests="84" failures="0" errors="0" skipped="84" time="114.830" name="brax-sac-eval">
    <properties>
      <property name="advice" value="The known failure needs a GPU: 15 CPU controls ran to the end, which says nothing of it." />
      <property name="coverage" value="Tried: Python 3.8, 3.9, 3.10, 3.11; jax 0.4.3, 0.4.13, 0.4.25, 0.4.30, 0.4.34, 0.5.0; CPU. Untested versions are not covered." />
      <property name="limits" value="Nothing ran on a GPU, so no CUDA version is vouched for. In 65 cells not run, the CUDA stack was checked with no GPU, and it loads." />
      <property name="measured" value="Measured 2027-01-02 on AMD EPYC (2 cores, Linux x86_64). Dependencies as of each cell's release date (cut-off 2023-02-15 to 2025-01-24), or later where nothing by then suits the cell." />
    </properties>
    <testcase classname="brax-sac-eval" name="python=3.8 jax=0.3.25 cuda=cpu" time="0.000">
      <skipped message="not-run: no reachable source has jaxlib 0.3.22 to 0.3.25 for Python 3.8; add jax-archive to REPROMATRIX_SOURCES" />
    </testcase>
    <testcase classname="brax-sac-eval" name="python=3.8 jax=0.3.25 cuda=11" time="0.000">
      <skipped message="not-run: no NVIDIA GPU is visible; run it on a host with one" />
    </testcase>
    <testcase classname="brax-sac-eval" name="python=3.8 jax=0.3.25 cuda=12" time="0.000">
      <skipped message="impossible: jax gained CUDA 12 in 0.4.7" />
    </testcase>
    <testcase classname="brax-sac-eval" name="python=3.8 jax=0.4.3 cuda=cpu" time="0.000">
      <skipped message="not-run: no reachable source has jaxlib 0.4.2 to 0.4.3 for Python 3.8; add jax-archive to REPROMATRIX_SOURCES" />
    </testcase>
    <testcase classname="brax-sac-eval" name="python=3.8 jax=0.4.3 cuda=11" time="0.000">
      <skipped message="not-run: no NVIDIA GPU is visible; run it on a host with one" />
    </testcase>
    <testcase classname="brax-sac-eval" name="python=3.8 jax=0.4.3 cuda=12" time="0.000">
      <skipped message="impossible: jax gained CUDA 12 in 0.4.7" />
    </testcase>
    <testcase classname="brax-sac-eval" name="python=3.8 jax=0.4.13 cuda=cpu" time="11.950">
      <skipped message="control: ran to the end on the CPU, which says nothing of the GPU bug" />
    </testcase>
    <testcase classname="brax-sac-eval" name="python=3.8 jax=0.4.13 cuda=11" time="0.000">
      <skipped message="not-run: no NVIDIA GPU is visible; run it on a host with one" />
    </testcase>
    <testcase classname="brax-sac-eval" name="python=3.8 jax=0.4.13 cuda=12" time="0.000">
      <skipped message="not-run: no NVIDIA GPU is visible; run it on a host with one" />
    </testcase>
    <testcase classname="brax-sac-eval" name="python=3.8 jax=0.4.25 cuda=cpu" time="0.000">
      <skipped message="impossible: jax 0.4.25 needs Python ≥ 3.9" />
    </testcase>
    <testcase classname="brax-sac-eval" name="python=3.8 jax=0.4.25 cuda=11" time="0.000">
      <skipped message="impossible: jax 0.4.25 needs Python ≥ 3.9" />
    </testcase>
    <testcase classname="brax-sac-eval" name="python=3.8 jax=0.4.25 cuda=12" time="0.000">
      <skipped message="impossible: jax 0.4.25 needs Python ≥ 3.9" />
    </testcase>
    <testcase classname="brax-sac-eval" name="python=3.8 jax=0.4.30 cuda=cpu" time="0.000">
      <skipped message="impossible: jax 0.4.30 needs Python ≥ 3.9" />
    </testcase>
    <testcase classname="brax-sac-eval" name="python=3.8 jax=0.4.30 cuda=11" time="0.000">
      <skipped message="impossible: jax 0.4.30 needs Python ≥ 3.9" />
    </testcase>
    <testcase classname="brax-sac-eval" name="python=3.8 jax=0.4.30 cuda=12" time="0.000">
      <skipped message="impossible: jax 0.4.30 needs Python ≥ 3.9" />
    </testcase>
    <testcase classname="brax-sac-eval" name="python=3.8 jax=0.4.34 cuda=cpu" time="0.000">
      <skipped message="impossible: jax 0.4.34 needs Python ≥ 3.10" />
    </testcase>
    <testcase classname="brax-sac-eval" name="python=3.8 jax=0.4.34 cuda=11" time="0.000">
      <skipped message="impossible: jax 0.4.34 needs Python ≥ 3.10" />
    </testcase>
    <testcase classname="brax-sac-eval" name="python=3.8 jax=0.4.34 cuda=12" time="0.000">
      <skipped message="impossible: jax 0.4.34 needs Python ≥ 3.10" />
    </testcase>
    <testcase classname="brax-sac-eval" name="python=3.8 jax=0.5.0 cuda=cpu" time="0.000">
      <skipped message="impossible: jax 0.5.0 needs Python ≥ 3.10" />
    </testcase>
    <testcase classname="brax-sac-eval" name="python=3.8 jax=0.5.0 cuda=11" time="0.000">
      <skipped message="impossible: jax 0.5.0 needs Python ≥ 3.10" />
    </testcase>
    <testcase classname="brax-sac-eval" name="python=3.8 jax=0.5.0 cuda=12" time="0.000">
      <skipped message="impossible: jax 0.5.0 needs Python ≥ 3.10" />
    </testcase>
    <testcase classname="brax-sac-eval" name="python=3.9 jax=0.3.25 cuda=cpu" time="0.000">
      <skipped message="not-run: no reachable source has jaxlib 0.3.22 to 0.3.25 for Python 3.9; add jax-archive to REPROMATRIX_SOURCES" />
    </testcase>
    <testcase classname="brax-sac-eval" name="python=3.9 jax=0.3.25 cuda=11" time="0.000">
      <skipped message="not-run: no NVIDIA GPU is visible; run it on a host with one" />
    </testcase>
    <testcase classname="brax-sac-eval" name="python=3.9 jax=0.3.25 cuda=12" time="0.000">
      <skipped message="impossible: jax gained CUDA 12 in 0.4.7" />
    </testcase>
    <testcase classname="brax-sac-eval" name="python=3.9 jax=0.4.3 cuda=cpu" time="0.000">
      <skipped message="not-run: no reachable source has jaxlib 0.4.2 to 0.4.3 for Python 3.9; add jax-archive to REPROMATRIX_SOURCES" />
    </testcase>
    <testcase classname="brax-sac-eval" name="python=3.9 jax=0.4.3 cuda=11" time="0.000">
      <skipped message="not-run: no NVIDIA GPU is visible; run it on a host with one" />
    </testcase>
    <testcase classname="brax-sac-eval" name="python=3.9 jax=0.4.3 cuda=12" time="0.000">
      <skipped message="impossible: jax gained CUDA 12 in 0.4.7" />
    </testcase>
    <testcase classname="brax-sac-eval" name="python=3.9 jax=0.4.13 cuda=cpu" time="7.900">
      <skipped message="control: ran to the end on the CPU, which says nothing of the GPU bug" />
    </testcase>
    <testcase classname="brax-sac-eval" name="python=3.9 jax=0.4.13 cuda=11" time="0.000">
      <skipped message="not-run: no NVIDIA GPU is visible; run it on a host with one" />
    </testcase>
    <testcase classname="brax-sac-eval" name="python=3.9 jax=0.4.13 cuda=12" time="0.000">
      <skipped message="not-run: no NVIDIA GPU is visible; run it on a host with one" />
    </testcase>
    <testcase classname="brax-sac-eval" name="python=3.9 jax=0.4.25 cuda=cpu" time="8.500">
      <skipped message="control: ran to the end on the CPU, which says nothing of the GPU bug" />
    </testcase>
    <testcase classname="brax-sac-eval" name="python=3.9 jax=0.4.25 cuda=11" time="0.000">
      <skipped message="stack-loads: not run; checked with no GPU: NVIDIA's libraries load, and ptxas runs" />
    </testcase>
    <testcase classname="brax-sac-eval" name="python=3.9 jax=0.4.25 cuda=12" time="0.000">
      <skipped message="stack-loads: not run; checked with no GPU: NVIDIA's libraries load, and ptxas runs" />
    </testcase>
    <testcase classname="brax-sac-eval" name="python=3.9 jax=0.4.30 cuda=cpu" time="8.420">
      <skipped message="control: ran to the end on the CPU, which says nothing of the GPU bug" />
    </testcase>
    <testcase classname="brax-sac-eval" name="python=3.9 jax=0.4.30 cuda=11" time="0.000">
      <skipped message="impossible: jax dropped CUDA 11 after 0.4.25" />
    </testcase>
    <testcase classname="brax-sac-eval" name="python=3.9 jax=0.4.30 cuda=12" time="0.000">
      <skipped message="stack-loads: not run; checked with no GPU: NVIDIA's libraries load, and ptxas runs" />
    </testcase>
    <testcase classname="brax-sac-eval" name="python=3.9 jax=0.4.34 cuda=cpu" time="0.000">
      <skipped message="impossible: jax 0.4.34 needs Python ≥ 3.10" />
    </testcase>
    <testcase classname="brax-sac-eval" name="python=3.9 jax=0.4.34 cuda=11" time="0.000">
      <skipped message="impossible: jax 0.4.34 needs Python ≥ 3.10" />
    </testcase>
    <testcase classname="brax-sac-eval" name="python=3.9 jax=0.4.34 cuda=12" time="0.000">
      <skipped message="impossible: jax 0.4.34 needs Python ≥ 3.10" />
    </testcase>
    <testcase classname="brax-sac-eval" name="python=3.9 jax=0.5.0 cuda=cpu" time="0.000">
      <skipped message="impossible: jax 0.5.0 needs Python ≥ 3.10" />
    </testcase>
    <testcase classname="brax-sac-eval" name="python=3.9 jax=0.5.0 cuda=11" time="0.000">
      <skipped message="impossible: jax 0.5.0 needs Python ≥ 3.10" />
    </testcase>
    <testcase classname="brax-sac-eval" name="python=3.9 jax=0.5.0 cuda=12" time="0.000">
      <skipped message="impossible: jax 0.5.0 needs Python ≥ 3.10" />
    </testcase>
    <testcase classname="brax-sac-eval" name="python=3.10 jax=0.3.25 cuda=cpu" time="0.000">
      <skipped message="not-run: no reachable source has jaxlib 0.3.22 to 0.3.25 for Python 3.10; add jax-archive to REPROMATRIX_SOURCES" />
    </testcase>
    <testcase classname="brax-sac-eval" name="python=3.10 jax=0.3.25 cuda=11" time="0.000">
      <skipped message="not-run: no NVIDIA GPU is visible; run it on a host with one" />
    </testcase>
    <testcase classname="brax-sac-eval" name="python=3.10 jax=0.3.25 cuda=12" time="0.000">
      <skipped message="impossible: jax gained CUDA 12 in 0.4.7" />
    </testcase>
    <testcase classname="brax-sac-eval" name="python=3.10 jax=0.4.3 cuda=cpu" time="12.180">
      <skipped message="control: ran to the end on the CPU, which says nothing of the GPU bug" />
    </testcase>
    <testcase classname="brax-sac-eval" name="python=3.10 jax=0.4.3 cuda=11" time="0.000">
      <skipped message="not-run: no NVIDIA GPU is visible; run it on a host with one" />
    </testcase>
    <testcase classname="brax-sac-eval" name="python=3.10 jax=0.4.3 cuda=12" time="0.000">
      <skipped message="impossible: jax gained CUDA 12 in 0.4.7" />
    </testcase>
    <testcase classname="brax-sac-eval" name="python=3.10 jax=0.4.13 cuda=cpu" time="7.490">
      <skipped message="control: ran to the end on the CPU, which says nothing of the GPU bug" />
    </testcase>
    <testcase classname="brax-sac-eval" name="python=3.10 jax=0.4.13 cuda=11" time="0.000">
      <skipped message="not-run: no NVIDIA GPU is visible; run it on a host with one" />
    </testcase>
    <testcase classname="brax-sac-eval" name="python=3.10 jax=0.4.13 cuda=12" time="0.000">
      <skipped message="not-run: no NVIDIA GPU is visible; run it on a host with one" />
    </testcase>
    <testcase classname="brax-sac-eval" name="python=3.10 jax=0.4.25 cuda=cpu" time="5.930">
      <skipped message="control: ran to the end on the CPU, which says nothing of the GPU bug" />
    </testcase>
    <testcase classname="brax-sac-eval" name="python=3.10 jax=0.4.25 cuda=11" time="0.000">
      <skipped message="stack-loads: not run; checked with no GPU: NVIDIA's libraries load, and ptxas runs" />
    </testcase>
    <testcase classname="brax-sac-eval" name="python=3.10 jax=0.4.25 cuda=12" time="0.000">
      <skipped message="stack-loads: not run; checked with no GPU: NVIDIA's libraries load, and ptxas runs" />
    </testcase>
    <testcase classname="brax-sac-eval" name="python=3.10 jax=0.4.30 cuda=cpu" time="7.010">
      <skipped message="control: ran to the end on the CPU, which says nothing of the GPU bug" />
    </testcase>
    <testcase classname="brax-sac-eval" name="python=3.10 jax=0.4.30 cuda=11" time="0.000">
      <skipped message="impossible: jax dropped CUDA 11 after 0.4.25" />
    </testcase>
    <testcase classname="brax-sac-eval" name="python=3.10 jax=0.4.30 cuda=12" time="0.000">
      <skipped message="stack-loads: not run; checked with no GPU: NVIDIA's libraries load, and ptxas runs" />
    </testcase>
    <testcase classname="brax-sac-eval" name="python=3.10 jax=0.4.34 cuda=cpu" time="8.290">
      <skipped message="control: ran to the end on the CPU, which says nothing of the GPU bug" />
    </testcase>
    <testcase classname="brax-sac-eval" name="python=3.10 jax=0.4.34 cuda=11" time="0.000">
      <skipped message="impossible: jax dropped CUDA 11 after 0.4.25" />
    </testcase>
    <testcase classname="brax-sac-eval" name="python=3.10 jax=0.4.34 cuda=12" time="0.000">
      <skipped message="stack-loads: not run; checked with no GPU: NVIDIA's libraries load, and a small program compiles for sm_90" />
    </testcase>
    <testcase classname="brax-sac-eval" name="python=3.10 jax=0.5.0 cuda=cpu" time="7.920">
      <skipped message="control: ran to the end on the CPU, which says nothing of the GPU bug" />
    </testcase>
    <testcase classname="brax-sac-eval" name="python=3.10 jax=0.5.0 cuda=11" time="0.000">
      <skipped message="impossible: jax dropped CUDA 11 after 0.4.25" />
    </testcase>
    <testcase classname="brax-sac-eval" name="python=3.10 jax=0.5.0 cuda=12" time="0.000">
      <skipped message="stack-loads: not run; checked with no GPU: NVIDIA's libraries load, and a small program compiles for sm_90" />
    </testcase>
    <testcase classname="brax-sac-eval" name="python=3.11 jax=0.3.25 cuda=cpu" time="0.000">
      <skipped message="not-run: no reachable source has jaxlib 0.3.22 to 0.3.25 for Python 3.11; add jax-archive to REPROMATRIX_SOURCES" />
    </testcase>
    <testcase classname="brax-sac-eval" name="python=3.11 jax=0.3.25 cuda=11" time="0.000">
      <skipped message="not-run: no NVIDIA GPU is visible; run it on a host with one" />
    </testcase>
    <testcase classname="brax-sac-eval" name="python=3.11 jax=0.3.25 cuda=12" time="0.000">
      <skipped message="impossible: jax gained CUDA 12 in 0.4.7" />
    </testcase>
    <testcase classname="brax-sac-eval" name="python=3.11 jax=0.4.3 cuda=cpu" time="0.000">
      <skipped message="not-run: no reachable source has jaxlib 0.4.2 to 0.4.3 for Python 3.11; add jax-archive to REPROMATRIX_SOURCES" />
    </testcase>
    <testcase classname="brax-sac-eval" name="python=3.11 jax=0.4.3 cuda=11" time="0.000">
      <skipped message="not-run: no NVIDIA GPU is visible; run it on a host with one" />
    </testcase>
    <testcase classname="brax-sac-eval" name="python=3.11 jax=0.4.3 cuda=12" time="0.000">
      <skipped message="impossible: jax gained CUDA 12 in 0.4.7" />
    </testcase>
    <testcase classname="brax-sac-eval" name="python=3.11 jax=0.4.13 cuda=cpu" time="5.940">
      <skipped message="control: ran to the end on the CPU, which says nothing of the GPU bug" />
    </testcase>
    <testcase classname="brax-sac-eval" name="python=3.11 jax=0.4.13 cuda=11" time="0.000">
      <skipped message="not-run: no NVIDIA GPU is visible; run it on a host with one" />
    </testcase>
    <testcase classname="brax-sac-eval" name="python=3.11 jax=0.4.13 cuda=12" time="0.000">
      <skipped message="not-run: no NVIDIA GPU is visible; run it on a host with one" />
    </testcase>
    <testcase classname="brax-sac-eval" name="python=3.11 jax=0.4.25 cuda=cpu" time="5.260">
      <skipped message="control: ran to the end on the CPU, which says nothing of the GPU bug" />
    </testcase>
    <testcase classname="brax-sac-eval" name="python=3.11 jax=0.4.25 cuda=11" time="0.000">
      <skipped message="stack-loads: not run; checked with no GPU: NVIDIA's libraries load, and ptxas runs" />
    </testcase>
    <testcase classname="brax-sac-eval" name="python=3.11 jax=0.4.25 cuda=12" time="0.000">
      <skipped message="stack-loads: not run; checked with no GPU: NVIDIA's libraries load, and ptxas runs" />
    </testcase>
    <testcase classname="brax-sac-eval" name="python=3.11 jax=0.4.30 cuda=cpu" time="6.500">
      <skipped message="control: ran to the end on the CPU, which says nothing of the GPU bug" />
    </testcase>
    <testcase classname="brax-sac-eval" name="python=3.11 jax=0.4.30 cuda=11" time="0.000">
      <skipped message="impossible: jax dropped CUDA 11 after 0.4.25" />
    </testcase>
    <testcase classname="brax-sac-eval" name="python=3.11 jax=0.4.30 cuda=12" time="0.000">
      <skipped message="stack-loads: not run; checked with no GPU: NVIDIA's libraries load, and ptxas runs" />
    </testcase>
    <testcase classname="brax-sac-eval" name="python=3.11 jax=0.4.34 cuda=cpu" time="5.910">
      <skipped message="control: ran to the end on the CPU, which says nothing of the GPU bug" />
    </testcase>
    <testcase classname="brax-sac-eval" name="python=3.11 jax=0.4.34 cuda=11" time="0.000">
      <skipped message="impossible: jax dropped CUDA 11 after 0.4.25" />
    </testcase>
    <testcase classname="brax-sac-eval" name="python=3.11 jax=0.4.34 cuda=12" time="0.000">
      <skipped message="stack-loads: not run; checked with no GPU: NVIDIA's libraries load, and a small program compiles for sm_90" />
    </testcase>
    <testcase classname="brax-sac-eval" name="python=3.11 jax=0.5.0 cuda=cpu" time="5.630">
      <skipped message="control: ran to the end on the CPU, which says nothing of the GPU bug" />
    </testcase>
    <testcase classname="brax-sac-eval" name="python=3.11 jax=0.5.0 cuda=11" time="0.000">
      <skipped message="impossible: jax dropped CUDA 11 after 0.4.25" />
    </testcase>
    <testcase classname="brax-sac-eval" name="python=3.11 jax=0.5.0 cuda=12" time="0.000">
      <skipped message="stack-loads: not run; checked with no GPU: NVIDIA's libraries load, and a small program compiles for sm_90" />
    </testcase>
  </testsuite>
</testsuites>
