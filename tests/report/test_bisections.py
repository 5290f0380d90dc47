"""What the advice and the causes take from stored bisections, and what they must not."""

import pytest

from report.samples import JVP, result, run_of
from repromatrix.report.document import load_run
from repromatrix.report.summary import Summary
from repromatrix.results import Failure, SearchProbe, SearchSummary
from repromatrix.store.migrations.results import upgrade_search

OUTCOMES = {"+": "pass", "x": "reproduced", "!": "fail", "?": "not-run"}
CELLS = [result(jax="0.4.3"), result("reproduced", "0.4.13"), result("reproduced", "0.4.30")]
FROM_CELLS = "Fails in the known way on jax ≥ 0.4.13. Passes in the other cell tried."


def search(probes="+3 x13 x4", good=3, bad=4, **fields):
    """A search of jax 0.4, whose probes are written as an outcome's sign and a patch number."""
    defaults = {
        "repro": "bug",
        "package": "jax",
        "summary": "",
        "kind": "releases",
        "cell": {"python": "3.11", "cuda": "cpu"},
        "last_good": f"0.4.{good}",
        "first_bad": f"0.4.{bad}",
        "exact": True,
        "probes": [
            SearchProbe(version=f"0.4.{x[1:]}", outcome=OUTCOMES[x[0]]) for x in probes.split()
        ],
    }
    return SearchSummary(**defaults | fields)


def summary(*searches, cells=CELLS):
    return Summary(run_of(*cells, searches=list(searches)))


@pytest.mark.parametrize(
    ("found", "rule", "turn", "first_release"),
    [
        (search(), "≥ 0.4.4", "Broke in jax 0.4.4", "jax 0.4.4"),
        (
            search("+3 x13 ?4 x5", bad=5, exact=False),
            "≥ 0.4.5",
            "Broke between jax 0.4.3 and 0.4.5",
            "jax 0.4.5 (the first tested after 0.4.3)",
        ),
        (
            search("+3 x13 x5", bad=5, yanked=["0.4.4"]),
            "≥ 0.4.5",
            "Broke between jax 0.4.3 and 0.4.5",
            "jax 0.4.5 (the first tested after 0.4.3)",
        ),
        (
            search("+3 x13 !4 !5 x6", signature_from="0.4.6"),
            "≥ 0.4.6",
            "Broke in jax 0.4.4, with this failure from 0.4.6",
            "jax 0.4.6",
        ),
        (search("+3 x30 +20 x4"), "≥ 0.4.4 (but not 0.4.20)", "Broke in jax 0.4.4", "jax 0.4.4"),
        (
            search("x30 +35 x33 +34", good=34, bad=33),
            "0.4.13 to 0.4.33",
            "Fixed in jax 0.4.34",
            "jax 0.4.13 (the first tested after 0.4.3)",
        ),
    ],
)
def test_a_range_ends_where_the_probes_do(found, rule, turn, first_release):
    made = summary(found)
    assert made.sections[0].verdict == (
        f"Fails in the known way on jax {rule}. Passes in the other cell tried. {turn} (bisected)."
    )
    assert made.causes[0].first_release == first_release


@pytest.mark.parametrize(
    "found",
    [
        search(repro="other"),
        search(cell={"python": "3.9", "cuda": "cpu"}),
        search(cell={"python": "3.11", "cuda": "12"}),
        search(kind="commits"),
        search(metric="time"),
        search(confidence=0.95),
        search("+3 +13 x30 x14", good=13, bad=14),  # the cell for 0.4.13 now says otherwise
        search("+3 x30", bad=30, exact=False),  # the cells know more
    ],
)
def test_a_search_of_something_else_or_one_that_the_cells_contradict_is_not_used(found):
    made = summary(found)
    assert made.sections[0].verdict == FROM_CELLS
    assert made.causes[0].first_release == "jax 0.4.13 (the first tested after 0.4.3)"


def test_a_search_on_one_python_says_nothing_of_the_others():
    others = [x.model_copy(update={"cell": x.cell | {"python": "3.10"}}) for x in CELLS]
    assert summary(search(), cells=CELLS + others).sections[0].verdict == (
        "Fails in the known way on jax ≥ 0.4.4, and from jax 0.4.13 on every Python tested. "
        "Passes in the other 2 cells tried. Broke in jax 0.4.4 (bisected on Python 3.11)."
    )


def test_a_cause_gets_a_searchs_release_only_for_the_error_that_was_sought():
    cells = [CELLS[0], result("fail", "0.4.13", error=JVP)]
    for sought, release in (
        (JVP, "jax 0.4.4"),
        (Failure(type="OSError", message=""), "jax 0.4.13 (the first tested after 0.4.3)"),
    ):
        made = summary(search("+3 !13 !4", error=sought), cells=cells)
        assert made.causes[0].first_release == release


def test_a_failure_of_the_oldest_releases_is_not_said_to_have_begun_there():
    cells = [result("fail", "0.4.3"), result("fail", "0.4.13"), result(jax="0.4.30")]
    assert summary(cells=cells).causes[0].first_release == "jax 0.4.3 (no older release passed)"
    assert summary(cells=cells[:2]).causes[0].first_release == ""


def test_a_real_search_sharpens_the_advice_even_as_the_first_release_stored_it(user, index):
    index.add_history("lib", ["", "", *["raise ValueError('gone')"] * 3])
    user.study("import lib", {"lib": ["1.0", "5.0"]})
    user.cli("bisect", "--backend=venv", "--package=lib", "--good=1.0", "--bad=5.0")
    user.cli("run", "--backend=venv")
    run = load_run("reports")
    first_fields = {"repro", "package", "summary", "last_good", "first_bad", "exact", "probes"}
    older = SearchSummary(**run.searches[0].model_dump(include=first_fields))
    for each in (run, run.model_copy(update={"searches": [upgrade_search(older)]})):
        made = Summary(each)
        assert (
            "lib 1.0, CPU. In a bisection, it also passed with lib 2.0. Fails on lib ≥ 3.0. "
            in (made.sections[0].advice)
        )
        assert made.causes[0].first_release == "lib 3.0"
