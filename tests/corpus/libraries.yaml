# Real libraries, each with a slice of its tests. `install` is what `uv pip install` needs beside
# pytest, according to the library's own files. It owes nothing to `init`.
chex:
  version: 0.1.92
  install: .[test]
  slice: [chex/_src/dimensions_test.py, chex/_src/restrict_backends_test.py]
optax:
  version: 0.2.9
  install: .[test]
  slice: [optax/_src/base_test.py]
jmp:
  version: 0.0.4
  install: . -r requirements-jax.txt -r requirements-test.txt
  slice: [jmp/_src/loss_scale_test.py, jmp/_src/policy_test.py]
dm-pix:
  version: 0.5.0
  install: .[test] jax
  slice: [dm_pix/_src/api_test.py]
dm-haiku:
  version: 0.0.17
  install: .[jax] -r requirements-test.txt
  slice: [haiku/_src/bias_test.py, haiku/_src/config_test.py]
blackjax:
  version: 1.7.1
  install: . --group dev
  slice: [tests/adaptation/test_mass_matrix.py]
tree-math:
  version: 0.2.1
  install: .[tests]
  slice: [tree_math/_src/structs_test.py, tree_math/_src/numpy_test.py]
jaxlie:
  version: 1.5.0
  install: .[testing]
  slice: [tests/test_examples.py]
  can_pass: false  # its source release lacks tests/utils.py, which every test imports
quadax:
  version: 0.3.1
  install: .[test]
  slice: [tests/test_utils.py]
pluggy:
  version: 1.7.0
  install: . --group testing
  slice: [testing/test_details.py, testing/test_pluginmanager.py]
jinja2:
  version: 3.1.6
  install: . -r requirements/tests.in
  slice: [tests/test_filters.py, tests/test_async_filters.py]
markupsafe:
  version: 3.0.4
  install: . --group tests
  slice: [tests/test_escape.py, tests/test_markupsafe.py]
cattrs:
  version: 26.2.1
  install: . --group test
  slice: [tests/test_cols.py, tests/test_dataclasses.py]
attrs:
  version: 26.1.0
  install: . --group tests
  slice: [tests/test_converters.py, tests/test_annotations.py]
partd:
  version: 1.4.2
  install: .[complete]
  slice: [partd/tests/test_file.py, partd/tests/test_numpy.py]
toolz:
  version: 1.2.0
  install: . --group test
  slice: [toolz/tests/test_itertoolz.py, toolz/tests/test_package.py]
humanize:
  version: 4.17.0
  install: .[tests]
  slice: [tests/test_i18n.py, tests/test_time.py]
cleo:
  version: 2.1.0
  install: . pytest-mock
  slice: [tests/test_application.py, tests/test_helpers.py]
tomlkit:
  version: 0.15.3
  install: . --group dev
  slice: [tests/test_api.py, tests/test_toml_file.py]
unearth:
  version: 0.19.0
  install: . pytest-httpserver flask requests-wsgi-adapter trustme pytest-mock
  slice: [tests/test_link.py, tests/test_evaluator.py]
dep-logic:
  version: 0.8.1
  install: .
  slice: [tests/specifier/test_range.py, tests/tags/test_tags.py]
marshmallow:
  version: 4.4.0
  install: . --group tests
  slice: [tests/test_fields.py, tests/test_utils.py]
simplejson:
  version: 4.3.0
  install: .
  slice: [simplejson/tests/test_decode.py, simplejson/tests/test_dump.py]
arrow:
  version: 1.4.0
  install: .[test]
  slice: [tests/test_factory.py, tests/test_formatter.py]
jsonschema:
  version: 4.26.0
  install: . --group test
  slice: [jsonschema/tests/test_format.py, jsonschema/tests/test_types.py]
