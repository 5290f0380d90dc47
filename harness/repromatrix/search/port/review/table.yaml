# Rules that no release's source shows. Before you add a row, see whether `port` finds it alone.
#
# A row has the fields of a `Rule`. With `keyword`, it is for a call whose keyword is gone, or that
# lacks this newly required one. `example` prints something in the old spelling: a test runs it in
# its group's `before`, ports it, and expects the same output in `after`. A member's example has
# no other attribute of that name.
#
# With `error`, a row is only for a call at which a run has failed with such a message. Its `old`
# may then be a pattern, and SAME stands for the function that was called. `remove_from` names a
# keyword whose list loses the items that the error's group holds. `message` is a real one.
#
# With `on_failure`, a row is for a method whose values may now be of another class. It is tried
# when a run fails, and kept if the run then gets further.

- name: jax-0.2
  before: {python: "3.9", day: 2022-01-20, requires: [jax==0.2.27, jaxlib]}
  after: {python: "3.13", requires: [jax]}
  setup: |
    import logging, jax, jax.numpy as jnp, numpy as np
    logging.disable()
    x = np.array([[1.0, -2.0], [3.0, 4.0]])
  rows:
    - old: jax.jit
      error: invalid argnames \{(.*?)\} in static_argnames
      message: Jitted function has invalid argnames {'gone'} in static_argnames.
      remove_from: static_argnames
      why: jax.jit no longer overlooks a static name that the function does not take.
      example: print(jax.jit(lambda a, m=1:a * m, static_argnames=("m", "gone"))(1.5, m=2).item())
    - old: jax.ops.index
      new: jax.numpy.s_
      why: Both give back the index that they are given.
      example: print(jax.ops.index[1:, 0], jax.ops.index[3])
    - old: jax.ops.index_update
      parameters: x, idx, y
      template: jax.numpy.asarray(x).at[idx].set(y)
      why: &at Arrays have `at` for this.
      example: print(jax.ops.index_update(x, jax.ops.index[:, 0], 2.0).tolist())
    - old: jax.ops.index_add
      parameters: x, idx, y
      template: jax.numpy.asarray(x).at[idx].add(y)
      why: *at
      example: print(jax.ops.index_add(x, jnp.array([0, 0]), 2.0).tolist())
    - old: jax.ops.index_mul
      parameters: x, idx, y
      template: jax.numpy.asarray(x).at[idx].multiply(y)
      why: *at
      example: print(jax.ops.index_mul(x, (0, 1), 3.0).tolist())
    - old: jax.ops.index_min
      parameters: x, idx, y
      template: jax.numpy.asarray(x).at[idx].min(y)
      why: *at
      example: print(jax.ops.index_min(x, 0, 0.0).tolist())
    - old: jax.ops.index_max
      parameters: x, idx, y
      template: jax.numpy.asarray(x).at[idx].max(y)
      why: *at
      example: print(jax.ops.index_max(x, 0, y=0.0).tolist())
    - old: [jax.tree_multimap, jax.tree_util.tree_multimap]
      new: jax.tree_util.tree_map
      why: tree_map takes several trees.
      example: "print(jax.tree_multimap(lambda a, b: a - b, {'w': [1, 2]}, {'w': [5, 9]}))"
    - old: [jax.numpy.DeviceArray, jax.interpreters.xla.DeviceArray]
      new: jax.Array
      why: jax.Array is the class of every array.
      example: print(isinstance(jnp.ones(2), jnp.DeviceArray), isinstance(x, jnp.DeviceArray))
    - old: jax.numpy.NINF
      template: -jax.numpy.inf
      why: It is the same constant.
      example: print(jnp.NINF)
    - old: jax.numpy.*
      error: requires ndarray or scalar arguments, got <class '(list|tuple)'> at position 0
      message: jnp.linalg.norm requires ndarray or scalar arguments, got <class 'list'> at position 0.
      parameters: a, /, *args, **kwargs
      template: SAME(jax.numpy.asarray(a), *args, **kwargs)
      why: SAME no longer makes an array of a list by itself.
      example: print(jnp.linalg.norm([3.0, 4.0], 1).item())

- name: jax-0.4
  before: {python: "3.11", day: 2023-07-01, requires: [jax==0.4.13, jaxlib]}
  after: {python: "3.13", requires: [jax]}
  setup: import logging, jax, jax.experimental; logging.disable()
  rows:
    - old: jax.experimental.enable_x64
      parameters: new_val=True
      template: jax.enable_x64(new_val)
      why: It is the same setting.
      example: |
        with jax.experimental.enable_x64(): print(jax.numpy.ones(1).dtype)
    - old: [jax.random.KeyArray, jax.random.PRNGKeyArray]
      new: jax.Array
      why: A key is a jax.Array.
      example: |
        def shape(key: jax.random.KeyArray, _: jax.random.PRNGKeyArray = None): return key.shape
        print(shape(jax.random.PRNGKey(0)))

- name: flax-0.6
  before: {python: "3.11", day: 2023-07-01, requires: [jax==0.4.13, jaxlib, flax==0.6.11]}
  after: {python: "3.13", requires: [jax, flax]}
  setup: |
    import logging, jax, flax.linen as nn
    logging.disable()
    def variables(): return nn.Dense(1).init(jax.random.PRNGKey(0), jax.numpy.ones(1))
  rows:
    - old: flax.core.FrozenDict.pop
      on_failure: true
      parameters: self, key
      template: flax.core.pop(self, key)
      why: From flax 0.7.1 on, variables are plain dicts. flax.core.pop does for both what the method did.
      example: print([sorted(part) for part in variables().pop("params")])
    - old: flax.core.FrozenDict.copy
      on_failure: true
      parameters: self, add_or_replace
      template: flax.core.copy(self, add_or_replace)
      why: From flax 0.7.1 on, variables are plain dicts. flax.core.copy does for both what the method did.
      example: |
        print(sorted(variables().copy({"more": 1})))

- name: numpy-1.19
  before: {python: "3.8", day: 2021-01-10, requires: [numpy==1.19.5, pandas==1.1.5, pyyaml==5.3.1, pillow==8.1.0, scipy==1.5.4, scikit-learn==0.24.0]}
  after: {python: "3.12", requires: [numpy, pandas, pyyaml, pillow, scipy, scikit-learn]}
  setup: |
    import numpy as np, pandas as pd, yaml
    from PIL import Image
    x = np.array([[1.0, -2.0], [3.0, 4.5]])
    frame = pd.DataFrame({"a": [1.0, None, 3.0], "b": [4, 5, 6]})
  rows:
    - old: [numpy.array, numpy.asarray]
      error: inhomogeneous shape
      message: The requested array has an inhomogeneous shape after 1 dimensions.
      added: {dtype: builtins.object}
      why: From numpy 1.24 on, rows of unequal lengths make an array of objects only if that is asked for.
      example: print(np.array([[1], [2, 3]]).tolist())
    - old: [numpy.stack, numpy.hstack, numpy.vstack, numpy.dstack, numpy.column_stack]
      error: must be passed as a "sequence"
      message: arrays to stack must be passed as a "sequence" type such as list or tuple.
      parameters: arrays, /, *args, **kwargs
      template: SAME(list(arrays), *args, **kwargs)
      why: SAME no longer makes a list of an iterator by itself.
      example: print(np.vstack(map(abs, x)).tolist())
    - old: [numpy.NaN, numpy.NAN]
      new: numpy.nan
      why: &constant It is the same constant.
      example: print(np.NaN, np.NAN)
    - old: [numpy.Inf, numpy.Infinity, numpy.infty, numpy.PINF]
      new: numpy.inf
      why: *constant
      example: print(np.Inf, np.Infinity, np.infty, np.PINF)
    - old: numpy.NINF
      template: -numpy.inf
      why: *constant
      example: print(np.NINF, np.NINF**2)
    - old: numpy.asscalar
      parameters: a
      template: a.item()
      why: That is all that it did.
      example: print(np.asscalar(x[0, :1]))
    - old: numpy.asfarray
      parameters: a
      template: numpy.asarray(a, dtype=float)
      why: That is all that it did.
      example: print(np.asfarray([1, 2]), np.asfarray(np.ones(1, "float32")).dtype)
    - old: numpy.in1d
      parameters: ar1, ar2
      template: numpy.isin(ar1, ar2).ravel()
      why: It was isin with a flat result.
      example: print(np.in1d(x, [3.0, -2.0]))
    - old: numpy.ndarray.ptp
      parameters: self, *args, **kwargs
      template: numpy.ptp(self, *args, **kwargs)
      why: The function does the same.
      example: print(x.ptp(), x.ptp(axis=0), x.ptp(1))
    - old: numpy.ndarray.tostring
      new: tobytes
      why: It was another name for tobytes.
      example: print(x.tostring())
    - old: pandas.DataFrame.append
      parameters: self, other, ignore_index=False, sort=False
      template: pandas.concat([self, pandas.DataFrame(other if isinstance(other, (pandas.DataFrame, list)) else [other])], ignore_index=ignore_index, sort=sort)
      why: It was concat, with a dict or a Series as one row.
      example: |
        row, named = {"a": 7.0, "b": 8.5}, pd.Series({"a": 7.0, "b": 8.5}, name="last")
        print(frame.append(frame).to_csv(), frame.append(named).to_csv())
        print(frame.append(row, ignore_index=True).to_csv())
    - old: [pandas.DataFrame.iteritems, pandas.Series.iteritems]
      new: items
      why: It was another name for items.
      example: print([name for name, _ in frame.iteritems()])
    - old: pandas.DataFrame.applymap
      new: map
      why: It was renamed.
      example: print(frame.applymap(str).to_csv())
    - old: yaml.load
      keyword: Loader
      added: {Loader: yaml.FullLoader}
      why: FullLoader was the default from PyYAML 5.1 on. It builds no arbitrary objects.
      example: "print(yaml.load('a: [1, !!python/tuple [2, 3]]'))"
    - old: yaml.load_all
      keyword: Loader
      added: {Loader: yaml.FullLoader}
      why: FullLoader was the default from PyYAML 5.1 on. It builds no arbitrary objects.
      example: print(list(yaml.load_all("1\n---\n2")))
    - old: PIL.Image.ANTIALIAS
      new: PIL.Image.LANCZOS
      why: *constant
      example: print(int(Image.ANTIALIAS))
    - old: sklearn.preprocessing.OneHotEncoder
      keyword: sparse
      keywords: {sparse: sparse_output}
      why: The keyword was renamed.
      example: |
        from sklearn.preprocessing import OneHotEncoder
        print(OneHotEncoder(sparse=False).fit_transform([[1], [2]]))

- name: python-3.7
  before: {python: "3.7"}
  after: {python: "3.13"}
  setup: import array, os, random, tempfile, time
  rows:
    - old: random.sample
      error: Population must be a sequence
      message: Population must be a sequence.  For dicts or sets, use sorted(d).
      parameters: population, /, *args, **kwargs
      template: random.sample(tuple(population), *args, **kwargs)
      why: Until Python 3.11, it made a tuple of a set by itself.
      example: print(random.seed(0), random.sample({1, 2, 3, 4}, 2))
    - old: array.array.tostring
      new: tobytes
      why: It was another name for tobytes.
      example: print(array.array("b", [1, 2]).tostring())
    - old: time.clock
      new: time.process_time
      why: On Linux and macOS it gave the processor's time.
      example: start = time.clock(); time.sleep(0.3); print(time.clock() - start < 0.2)
    - old: threading.Thread.isAlive
      new: is_alive
      why: It was another name for is_alive.
      example: import threading; print(threading.Thread().isAlive())
    - old: xml.etree.ElementTree.Element.getchildren
      parameters: self
      template: list(self)
      why: That is all that it did.
      example: |
        from xml.etree.ElementTree import fromstring
        print([child.tag for child in fromstring("<a><b/><c/></a>").getchildren()])
    - old: inspect.getargspec
      parameters: func
      template: collections.namedtuple("ArgSpec", "args varargs keywords defaults")(*inspect.getfullargspec(func)[:4])
      why: It gave the first four fields of getfullargspec, and called the third keywords.
      example: "import inspect; print(inspect.getargspec(lambda a, b=2, *c, **d: 0))"

- name: python-3.11
  before: {python: "3.11"}
  after: {python: "3.13"}
  setup: import configparser, os, tempfile, unittest
  rows:
    - old: imp.reload
      new: importlib.reload
      why: That is all that it called.
      example: import imp; print(imp.reload(tempfile).__name__)
    - old: configparser.SafeConfigParser
      new: configparser.ConfigParser
      why: It added only a warning to ConfigParser.
      example: |
        parser = configparser.SafeConfigParser({"a": "1", "b": "%(a)s2"})
        print(parser.get("DEFAULT", "b"))
    - old: configparser.ConfigParser.readfp
      parameters: self, fp
      template: self.read_file(fp)
      why: That is all that it called.
      example: |
        parser = configparser.ConfigParser()
        parser.readfp(["[a]"])
        print(parser.sections())
    - old: unittest.TestCase.assertDictContainsSubset
      parameters: self, subset, dictionary
      template: self.assertLessEqual(subset.items(), dictionary.items())
      why: Each item of the one must be in the other.
      example: |
        for subset in {"a": [1]}, {"a": 2}, {"c": 1}:
            try: print(unittest.TestCase().assertDictContainsSubset(subset, {"a": [1], "b": 2}))
            except AssertionError: print("no")
    - old: distutils.spawn.find_executable
      parameters: executable
      template: shutil.which(executable)
      why: Both search the PATH.
      example: |
        from distutils.spawn import find_executable
        print(bool(find_executable("sh")), find_executable("no-such-program"))
    - old: distutils.util.strtobool
      parameters: val
      template: 1 - ("y", "n", "yes", "no", "t", "f", "true", "false", "on", "off", "1", "0").index(val.lower()) % 2
      why: These are the words that it knew, and any other is still a ValueError.
      example: |
        from distutils.util import strtobool
        print([int(strtobool(word)) for word in "y yes t True ON 1 n no f false off 0".split()])
