"""How tables show `lowest`, `latest`, folders, addresses and cells that did not run."""

from report.samples import canonical, result, run_of
from report.test_suites import on_screen, words
from repromatrix.report.formats.heatmap.layout import lay_out_heatmap
from repromatrix.report.formats.markdown import full_report
from repromatrix.report.grids import Panel
from repromatrix.report.summary import Summary

NEWEST = {"3.9": "0.4.30", "3.10": "0.6.2", "3.12": "0.10.0"}


def ends():
    lowest = [result(jax="0.4.27", python=x, lowest=["jax"]) for x in NEWEST]
    return run_of(*lowest, *(result(jax=v, python=x, latest=["jax"]) for x, v in NEWEST.items()))


def test_a_latest_that_differs_by_python_is_one_column_whose_cells_say_the_version():
    lines = words(on_screen(ends()))
    assert lines[2:5] == ["jax 0.4.27 latest", "(lowest)", "Python 3.9 ✓ ✓ 0.4.30"]
    table = full_report(Summary(ends())).splitlines()
    assert "| CPU | jax 0.4.27 (lowest) | jax latest |" in table
    assert "| Python 3.12 | ✅ pass | ✅ pass (0.10.0) |" in table
    layout = lay_out_heatmap(Summary(ends()))
    assert {"0.4.27 (lowest)", "latest", *NEWEST.values()} <= {x.text for x in layout.labels}


def test_a_release_that_is_both_named_and_the_latest_leaves_no_blank():
    named = [result(jax="0.4.30", python=x) for x in ("3.10", "3.12")]
    panel = Panel([*named, *ends().results[3:]])
    (grid,) = panel.grids
    assert panel.columns == ["0.4.30", "latest"]
    assert (len(grid.cells), len(grid.results)) == (6, 5)


def test_folders_wheels_and_addresses_get_short_distinct_labels():
    address = "git+https://example.org/{}/a-library-with-a-long-name.git@a-long-branch-name"
    values = ["1.2", "../lib", "dist/a_library-1.3.0-py3-none-any.whl", address.format("a")]
    cells = [result(jax=x, packages={"jax": "1.3.0"}) for x in values]
    assert set(Panel(cells).column_labels.values()) == {
        "1.2",
        "../lib (1.3.0)",
        "a_library-1.3.0-py3-non…",
        "….git@a-long-branch-name (1.3.0)",
    }
    forks = [*cells, result(jax=address.format("b"), packages={"jax": "1.3.0"})]
    assert len(set(Panel(forks).column_labels.values())) == 5
    grid = on_screen(run_of(*forks)).partition("pass (5)")[0]
    assert max(map(len, grid.splitlines())) <= 80


def test_the_terminal_says_why_a_cell_did_not_run():
    lone = result("impossible", python="3.8", reason="jax 0.5.0 needs Python ≥ 3.10")
    lines = words(on_screen(run_of(lone, result(python="3.8", jax="0.4.3"), result())))
    assert "Python 3.8 ✓ – jax 0.5.0 needs Python ≥ 3.10" in lines
    lines = words(on_screen(canonical()))
    assert "– Python 3.8, jax 0.4.25: jax 0.4.25 needs Python ≥ 3.9" in lines


def test_two_releases_that_were_latest_in_one_row_are_both_shown():
    results = [result("fail", jax="0.5.0", latest=["jax"]), result(jax="0.6.0", latest=["jax"])]
    assert Panel(results).columns == ["0.5.0", "0.6.0"]
