import os
import re
import shutil
import threading
import time
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import pytest
from playwright.sync_api import expect, sync_playwright

from report.samples import HOSTILE, JVP, XLA_FLAGS, result, run_of, with_settings
from report.shell import in_a_shell
from repromatrix.report.document import load_run
from repromatrix.report.formats.page import render_page
from repromatrix.report.formats.page.entries import cell_link
from repromatrix.report.formats.plots import render_plots
from repromatrix.report.marks import MARKS
from repromatrix.report.publish import publish
from repromatrix.report.summary import Summary
from repromatrix.results import (
    FailedTests,
    Failure,
    Finding,
    Preflight,
    SearchProbe,
    SearchSummary,
    text_key,
)

QUIET = [
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]
BROKEN = cell_link(result(repro="jvp", jax="0.4.34"))
PHONE = {"width": 360, "height": 740}


@pytest.fixture(scope="module")
def browser():
    chromium = shutil.which("chromium") or shutil.which("chromium-browser")
    if not chromium:
        (pytest.fail if os.environ.get("CI") == "true" else pytest.skip)("no chromium on PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=QUIET)


@pytest.fixture
def visit(browser, canonical_report):
    """Opens a report, and fails on any script error or request for another file."""
    pages, problems = [], []

    def open_page(suffix="", report=canonical_report, **options):
        page = browser.new_page(**options)
        pages.append(page)
        page.on("pageerror", problems.append)
        page.on("console", lambda message: problems.append(message.text))
        page.on("request", lambda asked: "/index.html" in asked.url or problems.append(asked.url))
        folder = report if isinstance(report, str) else report.as_uri()
        page.goto(f"{folder}/index.html{suffix}")
        return page

    yield open_page
    for page in pages:
        page.close()
    assert problems == []


@pytest.fixture
def show(visit, tmp_path):
    """Opens the page of a run, with none of the other files beside it."""

    def open_run(run, suffix="", **options):
        (tmp_path / "index.html").write_text(render_page(Summary(run)), "utf-8")
        return visit(suffix, tmp_path, **options)

    return open_run


@pytest.fixture
def served(user):
    """The address of the user's reports folder, on loopback."""
    handler = partial(SimpleHTTPRequestHandler, directory=user.folder / "reports")
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()


def python_filter(page):
    return page.get_by_label("Python", exact=True)


def copy_by_keyboard(page, place):
    """Tab to the Copy button inside `place`, press it, and return what can then be pasted."""
    button = place.locator(".command button").first
    for _ in range(40):
        page.keyboard.press("Tab")
        if button.evaluate("button => button === document.activeElement"):
            break
    expect(button).to_be_focused()
    page.keyboard.press("Enter")
    expect(button).to_have_text("Copied")
    expect(button).to_be_focused()
    place.evaluate("place => place.append(document.createElement('textarea'))")
    place.locator("textarea").press("Control+V")
    return place.locator("textarea").input_value()


def download(page, name, folder):
    with page.expect_download() as started:
        page.get_by_role("link", name=name, exact=True).click()
    started.value.save_as(saved := folder / started.value.suggested_filename)
    return saved


def cell(page, link=BROKEN):
    return page.locator(f'.cell[href="#{link}"]')


def test_a_cell_opens_with_everything_known_of_it(visit):
    page = visit()
    cell(page).click()
    panel = page.get_by_role("dialog")
    for shown in (
        "known failure",
        "TypeError: Custom JVP rule must",
        "Return float0 zeros.",
        "step 1",
        "--hash=sha256:",
        "FROM python:3.11-slim",
        "Example CPU",
        "repromatrix run --repro jvp --only jax=0.4.34",
    ):
        expect(panel).to_contain_text(shown)
    assert page.url.endswith(f"#{BROKEN}")


def test_a_checked_cell_says_that_it_was_not_run(visit, tmp_path):
    check = Preflight(ok=False, reason="cuDNN 9.0 is too old", libraries={"cuBLAS": "12.8.3"})
    checked = result("not-run", cuda="12", reason="no NVIDIA GPU is visible", preflight=check)
    publish(run_of(checked), tmp_path)
    page = visit(report=tmp_path)
    cell(page, cell_link(checked)).click()
    panel = page.get_by_role("dialog")
    for shown in ("not run; its CUDA stack is broken", checked.reason, check.reason, "12.8.3"):
        expect(panel).to_contain_text(shown)
    expect(panel).not_to_contain_text("Ran on")


def test_a_link_opens_its_cell_and_leads_on_to_the_nearest_pass(visit):
    page = visit(f"#{BROKEN}")
    panel = page.get_by_role("dialog")
    panel.get_by_role("link", name="Python 3.11, jax 0.4.30, CPU").click()
    expect(panel.locator(".swatch.pass")).to_be_visible()
    page.go_back()
    expect(panel).to_contain_text("known failure")
    page.get_by_role("button", name="Close").click()
    expect(cell(page)).to_be_focused()
    assert "#" not in page.url


def test_filters_narrow_cells_and_causes_and_survive_a_reload(visit):
    page = visit()
    shown = page.locator(".cell:visible")
    page.get_by_label("Outcome", exact=True).select_option("reproduced")
    expect(shown).to_have_count(18)
    expect(page.locator(".cause:visible")).to_have_count(2)
    page.get_by_label("Repro", exact=True).select_option("jvp")
    page.get_by_label("Python", exact=True).select_option("3.10")
    page.reload()
    expect(shown).to_have_count(2)
    expect(page.locator(".cause:visible")).to_have_count(1)
    page.get_by_role("button", name="Clear").click()
    expect(page.locator("#shown")).to_have_text("420 of 420 cells")


def test_the_keyboard_reaches_opens_and_leaves_a_cell(visit):
    page = visit("?repro=jvp")
    page.get_by_role("button", name="Clear").focus()
    for key in ["Tab", *["ArrowDown"] * 4, *["ArrowRight"] * 5]:
        page.keyboard.press(key)
    expect(cell(page)).to_be_focused()
    for _ in range(2):
        page.keyboard.press("Enter")
        expect(page.get_by_role("dialog")).to_contain_text("jax 0.4.34")
        page.keyboard.press("Escape")
        expect(page).not_to_have_url(page.url.partition("#")[0] + f"#{BROKEN}")
        expect(cell(page)).to_be_focused()


def test_a_cause_lists_its_cells_and_a_bisection_sits_with_its_repro(visit):
    page = visit()
    cause = page.locator(".cause", has_text="Custom JVP")
    cause.locator("summary").click()
    expect(cause.get_by_role("link")).to_have_count(4)
    expect(page.locator(".repro", has=cell(page))).to_contain_text("is the first bad release")


def test_a_dark_phone_needs_no_sideways_scrolling(visit):
    page = visit(viewport={"width": 360, "height": 740}, color_scheme="dark")
    expect(page.locator("body")).to_have_css("background-color", "rgb(13, 17, 23)")
    assert page.evaluate("document.documentElement.scrollWidth") <= 360
    cell(page).click()
    assert page.get_by_role("dialog").evaluate("panel => panel.scrollWidth") <= 360


def test_hostile_text_stays_text(visit, hostile_report):
    page = visit(report=hostile_report)
    page.locator(".cause summary").first.click()
    page.locator(".cell.fail").click()
    expect(page.get_by_role("dialog")).to_contain_text("<script>window.hacked=1</script>")
    assert page.evaluate("window.hacked") is None
    assert page.locator("img, a[href^=javascript]").count() == 0
    assert page.locator("script").count() == 2


def test_a_setting_is_filtered_even_by_its_empty_value_and_shown_whole(visit, tmp_path):
    publish(with_settings(), tmp_path)
    page = visit(report=tmp_path, viewport={"width": 360, "height": 740})
    assert page.evaluate("document.documentElement.scrollWidth") <= 360
    page.get_by_label("--batch", exact=True).select_option(label="--batch")
    page.reload()
    expect(page.locator(".cell:visible")).to_have_count(6)
    page.get_by_role("button", name="Clear").click()
    page.locator(".cell.fail").first.click()
    expect(page.get_by_role("dialog")).to_contain_text(f'XLA_FLAGS="{XLA_FLAGS}--xla_force_host')


def test_the_copied_command_installs_the_saved_lock_twice(user, index, served, visit, tmp_path):
    index.add_history("lib", ["", "", "raise ValueError('gone')"])
    user.study("import lib", {"lib": ["1.0", "2.0", "3.0"]})
    user.cli("run", "--backend=venv")
    page = visit(report=served)
    downloads = tmp_path / "downloads"
    (downloads / ".venv").mkdir(parents=True)
    (downloads / ".venv/pyvenv.cfg").write_text("the reader's own")

    command = copy_by_keyboard(page, page.locator(".install"))
    assert download(page, "r.txt", downloads).name == "r.txt"
    for _ in range(2):
        check = ".venv-r/bin/python -c 'import lib; print(lib.VERSION)'"
        assert in_a_shell(f"{command} && {check}", downloads, index) == "2.0\n"
    assert (downloads / ".venv/pyvenv.cfg").read_text() == "the reader's own"


def test_locks_are_saved_from_a_page_on_disk(visit, canonical_report, tmp_path):
    page = visit("?repro=jvp")
    for name in ("jvp.txt", "jvp.constraints.txt"):
        written = (canonical_report / "recommended" / name).read_text()
        assert download(page, name, tmp_path).read_text() == written
    cell(page).click()
    page.get_by_role("dialog").locator("summary", has_text="Lock").click()
    assert download(page, "Download this lock", tmp_path).read_text().startswith("jax==0.4.34")


@pytest.mark.parametrize("has_clipboard", [True, False])
def test_the_panels_command_is_copied_by_keyboard(visit, has_clipboard):
    page = visit(f"#{BROKEN}")
    if not has_clipboard:  # as over plain HTTP
        page.evaluate("delete Navigator.prototype.clipboard")
    copied = copy_by_keyboard(page, page.get_by_role("dialog"))
    assert copied == "repromatrix run --repro jvp --only jax=0.4.34"


def test_the_page_says_what_made_it_and_how_to_run_it_again(visit):
    page = visit()
    expect(page.locator("header")).to_contain_text("Made by repromatrix, a tool that")
    page.get_by_text("how to run it again").click()
    assert copy_by_keyboard(page, page.locator("#about")) == "repromatrix run"


def test_back_and_forward_step_through_the_filters_and_skip_closed_cells(visit):
    page = visit()
    python_filter(page).select_option("3.11")
    for _ in range(3):
        cell(page).click()
        page.get_by_role("dialog").get_by_role("link", name="jax 0.4.30").click()
        page.keyboard.press("Escape")
    python_filter(page).select_option("3.9")
    expect(page).to_have_url(re.compile(r"\?axis.python=3.9$"))
    steps = [(page.go_back, "3.11"), (page.go_back, ""), (page.go_forward, "3.11")]
    for go, python in [*steps, (page.go_forward, "3.9")]:
        go()
        expect(python_filter(page)).to_have_value(python)
        expect(page.locator(".cell:visible").first).to_have_attribute(
            "aria-label", re.compile(f"Python {python}")
        )
        expect(page.locator("#shown")).to_have_text(f"{105 if python else 420} of 420 cells")
        expect(page.get_by_role("dialog")).to_be_hidden()


def test_a_cell_stays_alive_after_back_a_filter_and_forward(visit):
    page = visit()
    panel = page.get_by_role("dialog")
    cell(page).click()
    page.go_back()
    expect(panel).to_be_hidden()
    page.go_forward()
    expect(panel).to_contain_text("known failure")
    page.go_back()
    python_filter(page).select_option("3.11")
    page.evaluate("history.forward()")
    cell(page).click()
    expect(panel).to_contain_text("known failure")
    expect(page).to_have_url(re.compile(rf"\?axis.python=3.11#{BROKEN}$"))


def test_closing_leaves_no_step_after_a_reload_or_a_pasted_link(visit):
    page = visit()
    python_filter(page).select_option("3.11")
    page.evaluate("link => location.hash = link", BROKEN)
    expect(page.get_by_role("dialog")).to_be_visible()
    page.reload()
    page.get_by_role("button", name="Close").click()
    expect(page).to_have_url(re.compile(r"3.11$"))
    page.go_back()
    expect(python_filter(page)).to_have_value("")


def test_counts_follow_the_filters(visit):
    page = visit()
    failure = page.locator(".cause", has_text="Custom JVP")
    not_run = page.locator(".cause", has_text="no allowed source")
    failure.locator("summary").click()
    expect(failure).to_contain_text("4 cells of jvp")
    expect(not_run).to_contain_text("16 cells of agent, jvp, sac-eval")
    python_filter(page).select_option("3.11")
    page.get_by_label("Repro", exact=True).select_option("jvp")
    expect(failure).to_contain_text("2 cells of jvp")
    expect(failure.get_by_role("link")).to_have_count(2)
    expect(not_run.locator(".where")).to_have_text("1 cell of jvp")
    expect(page.locator("#legend [data-mark=pass] .count")).to_have_text("4")


def test_probes_are_in_version_order_and_a_cause_has_its_first_release(show):
    tried = {"0.4.3": "pass", "0.4.13": "reproduced", "0.4.4": "reproduced"}
    search = SearchSummary(
        repro="bug",
        package="jax",
        summary="Passes at jax 0.4.3",
        kind="releases",
        cell={"python": "3.11", "cuda": "cpu"},
        last_good="0.4.3",
        first_bad="0.4.4",
        exact=True,
        probes=[SearchProbe(version=k, outcome=x) for k, x in tried.items()],
    )
    page = show(run_of(result(jax="0.4.3"), result("reproduced", "0.4.13"), searches=[search]))
    expect(page.locator(".search li")).to_contain_text(["0.4.3", "0.4.4", "0.4.13"])
    expect(page.locator(".cause summary")).to_contain_text("first seen in jax 0.4.4")


def test_only_a_plain_click_beside_the_panel_closes_it(visit):
    page = visit("?repro=jvp&axis.cuda=cpu")
    panel = page.get_by_role("dialog")
    cell(page).dblclick()
    expect(panel).to_be_visible()
    error = panel.locator("pre").first
    error.dblclick(position={"x": 30, "y": 15})
    assert page.evaluate("String(getSelection())") == "TypeError"
    error.hover(position={"x": 200, "y": 15})
    page.mouse.down()
    page.mouse.move(20, 300, steps=3)
    page.mouse.up()
    assert page.evaluate("String(getSelection())")
    expect(panel).to_be_visible()
    page.mouse.click(20, 300)
    expect(panel).to_be_hidden()


@pytest.mark.parametrize("key", ["Tab", "Shift+Tab"])
def test_the_focus_goes_round_inside_the_panel(visit, key):
    page = visit(f"#{BROKEN}")
    page.get_by_role("dialog").get_by_role("link", name="jax 0.4.30").press("Enter")
    reached = []
    for _ in range(20):
        reached.append(page.evaluate("document.querySelector('dialog :focus')?.textContent"))
        page.keyboard.press(key)
    assert None not in reached
    assert reached.count("Lock, and how to install it") >= 2


def test_a_phone_folds_grids_with_nothing_run_unless_they_are_asked_for(visit):
    page = visit("?repro=jvp", viewport=PHONE)
    expect(page.locator("table:visible")).to_have_count(1)
    expect(page.locator("summary:visible", has_text="nothing ran")).to_have_count(2)
    page.get_by_label("CUDA", exact=True).select_option("12")
    expect(page.locator(".cell:visible")).to_have_count(28)


def test_a_phone_has_the_first_advice_on_its_first_screen(visit):
    expect(visit(viewport=PHONE).locator(".advice").first).to_be_in_viewport(ratio=0.5)


def test_the_panel_does_not_repeat_the_error_as_a_reason(show):
    same = result("reproduced", reason=f"TypeError: {JVP.message}")
    other = result("fail", "0.4.3", error=JVP, reason="2 of 3 tests failed")
    page = show(run_of(same, other), f"#{cell_link(same)}")
    expect(page.get_by_role("dialog").get_by_text(JVP.message)).to_have_count(1)
    page.keyboard.press("Escape")
    cell(page, cell_link(other)).click()
    expect(page.get_by_role("dialog")).to_contain_text(other.reason)


def test_a_phone_keeps_the_lines_of_a_log_whole(show):
    log = f"{'word ' * 60}\n^^^"
    failed = result("fail", files={"log": text_key(log)})
    page = show(run_of(failed, texts=[log]), f"#{cell_link(failed)}", viewport=PHONE)
    shown = page.locator(".listing")
    assert shown.evaluate("log => log.scrollWidth > 1000 && log.clientHeight < 80")
    assert page.get_by_role("dialog").evaluate("panel => panel.scrollWidth") <= 360


def test_the_difference_says_which_side_passes_and_omits_system_libraries(show):
    conda = {"jax": "0.4.3", "libzlib": "1.3"}
    failed = result("reproduced", "0.4.13", packages={"absl": "2", "jax": "0.4.13"})
    passed = result(jax="0.4.3", packages={"absl": "1", "jax": "0.4.3"}, conda_packages=conda)
    page = show(run_of(failed, passed), f"#{cell_link(failed)}")
    assert page.locator(".differences tr").all_inner_texts() == [
        "Package\tPassing cell\tThis cell (known failure)",
        "jax\t0.4.3 (conda-forge)\t0.4.13",
        "absl\t1\t2",
    ]
    expect(page.locator(".install pre")).to_contain_text("repromatrix build --venv .venv-bug")
    expect(page.get_by_role("link", name="bug.txt")).to_have_count(0)


def test_a_missing_log_is_explained(show):
    withheld = result("fail", error=JVP.model_copy(update={"frame": "bug.py:3"}))
    quiet, loud = (
        result(repro="other", jax="0.4.3"),
        result(repro="other", files={"log": text_key("hello")}),
    )
    beside, unknown = result(jax="0.4.3"), result(repro="third")
    page = show(run_of(withheld, beside, unknown, quiet, loud, texts=["hello"]))
    for each, words in (
        (withheld, "The log was left out when this report was published."),
        (beside, "The log was left out when this report was published."),
        (unknown, "printed nothing, or its logs were left out"),
        (quiet, "The program printed nothing."),
    ):
        cell(page, cell_link(each)).click()
        expect(page.get_by_role("dialog")).to_contain_text(words)
        page.keyboard.press("Escape")


def test_an_unknown_link_and_an_empty_filter_are_explained(visit):
    page = visit("?axis.python=2.7#gone")
    expect(page.locator("#notice")).to_contain_text("no Python “2.7” to filter by")
    expect(page.locator("#notice")).to_contain_text("no cell “gone”")
    nothing = page.get_by_text("No cell matches")
    expect(nothing).to_be_hidden()
    page.get_by_label("Repro", exact=True).select_option("checkout")
    page.get_by_label("Outcome", exact=True).select_option("pass")
    expect(nothing).to_be_visible()
    expect(page.locator("#notice")).to_be_empty()


def test_the_advice_opens_with_what_to_install(visit):
    expect(visit("?repro=jvp").locator(".advice:visible")).to_have_text(
        re.compile(r"^Install .*jax 0.4.30, CPU\. Fails in the known way on jax ≥ 0.4.34")
    )


def test_a_cuda_filter_leaves_nothing_of_the_cpu_without_a_label(show):
    search = SearchSummary(repro="bug", package="jax", summary="Broke", cell={"cuda": "cpu"})
    on_cpu = result(jax="0.4.3"), result()
    page = show(run_of(*on_cpu, result("not-run", cuda="12"), searches=[search]))
    expect(page.locator(".install")).to_contain_text("To install Python 3.11, jax 0.5.0, CPU")
    expect(page.locator(".plots .series")).to_have_text(["CPU, Python 3.11"])
    parts = page.locator(".install:visible, .plots:visible, .search:visible")
    expect(parts).to_have_count(3)
    page.get_by_label("CUDA", exact=True).select_option("12")
    expect(parts).to_have_count(0)
    expect(page.get_by_text("lock is for Python 3.11, jax 0.5.0, CPU, which")).to_be_visible()
    expect(page.get_by_text("whatever the filters")).to_be_visible()
    page.get_by_role("button", name="Clear").click()
    expect(parts).to_have_count(3)


def test_plots_follow_the_filters_and_say_how_rough_they_are(visit):
    page = visit("?repro=jvp&axis.python=3.11")
    plots = page.locator(".plots:visible")
    plots.locator("summary").click()
    expect(plots).to_contain_text("Rough: each point is one attempt")
    expect(plots.locator(".series:visible")).to_have_text(["CPU, Python 3.11"])
    expect(plots.locator("circle:visible")).to_have_count(4)
    expect(plots.locator(".segment:not([hidden])")).to_have_count(3)
    page.get_by_label("jax", exact=True).select_option("0.4.13")
    expect(plots.locator("circle:visible")).to_have_count(1)
    expect(plots.locator(".segment:not([hidden])")).to_have_count(0)


def test_a_plot_of_repeats_does_not_call_them_one_attempt():
    picture = render_plots(Summary(run_of(result(attempts=3), result(jax="0.4.3", attempts=3))))
    assert "each point is the mean of 3 attempts" in picture


def test_a_cuda_cell_that_was_not_run_says_how_its_versions_do_on_the_cpu(show):
    broken, fine = (
        result("not-run", jax, cuda="12", preflight=Preflight(ok=True))
        for jax in ("0.5.0", "0.4.3")
    )
    elsewhere = result("fail", "0.4.3", "3.10"), result("fail", "0.4.3", repro="other")
    run = run_of(broken, fine, result("reproduced"), result(jax="0.4.3"), *elsewhere)
    page = show(run, "?axis.cuda=12")
    expect(page.locator(".cell.fails-on-cpu")).to_have_attribute("href", f"#{cell_link(broken)}")
    expect(page.locator("#legend")).to_contain_text("fails on the CPU 1")
    panel = page.get_by_role("dialog")
    cell(page, cell_link(fine)).click()
    expect(panel).to_contain_text("The same versions on the CPU✓ pass")
    page.keyboard.press("Escape")
    cell(page, cell_link(broken)).click()
    expect(panel).to_contain_text("The same versions fail on the CPU")
    expect(panel).to_contain_text(JVP.message)
    panel.get_by_role("link", name="Python 3.11, jax 0.5.0, CPU").click()
    expect(panel).to_contain_text("Ran on")


def test_a_filtered_cause_has_only_its_own_message_remedy_and_release(show):
    results = []
    for name, rows, jax in (("one", 1, "0.4.13"), ("two", 2, "0.5.0")):
        error = Failure(type="ValueError", message=f"it has {rows} rows")
        finding = Finding(id=name, cause="Too few", remedy=f"Mend {name}.")
        failed = result("fail", jax, repro=name, error=error, diagnosis=[finding])
        results += [result(jax="0.4.3", repro=name), failed]
    page = show(run_of(*results))
    cause = page.locator(".cause")
    cause.locator("summary").click()
    expect(cause.locator(".members p")).to_contain_text(["1 rows", "2 rows"])
    page.get_by_label("Repro", exact=True).select_option("two")
    for own in ("it has 2 rows", "Mend two.", "first seen in jax 0.5.0"):
        expect(cause).to_contain_text(own)
    expect(cause).not_to_contain_text(re.compile(r"1 rows|Mend one|0\.4\.13"))


def test_a_bisections_step_opens_and_its_command_runs_it(user, index, served, visit):
    index.add_history("lib", ["", "", *["raise ValueError('gone')"] * 3])
    user.study("import lib", {"lib": ["1.0", "5.0"]})
    user.cli("bisect", "--backend=venv", "--package=lib", "--good=1.0", "--bad=5.0")
    user.cli("run", "--backend=venv")
    page = visit(report=served)
    panel, steps = page.get_by_role("dialog"), page.locator(".search")
    steps.get_by_role("link", name="5.0").click()
    expect(panel.locator("pre").first).to_have_text("ValueError: gone")
    panel.locator("div", has_text="has the log").last.get_by_role("link").click()
    expect(panel).to_contain_text("Traceback")
    page.keyboard.press("Escape")
    expect(steps.get_by_role("link", name="5.0")).to_be_focused()

    steps.get_by_role("link", name="3.0").click()
    page.reload()
    expect(panel).to_contain_text("the bad side of the boundary")
    expect(panel.locator("pre").first).to_have_text("ValueError: gone")
    user.cli(*copy_by_keyboard(page, panel).split()[1:], "--backend=venv")
    [again] = load_run("reports").results
    assert (again.packages["lib"], again.outcome) == ("3.0", "fail")


def test_any_cells_lock_comes_with_a_command_that_installs_it(user, index, served, visit, tmp_path):
    index.add_history("lib", ["", ""])
    user.study("import lib", {"lib": ["1.0", "2.0"]})
    user.cli("run", "--backend=venv")
    page = visit(report=served)
    page.locator(".cell").first.click()
    page.get_by_text("Lock, and how to install it").click()
    command = copy_by_keyboard(page, page.locator(".lock"))
    saved = download(page, "Download this lock", tmp_path)
    check = f".venv-{saved.stem}/bin/python -c 'import lib; print(lib.VERSION)'"
    assert in_a_shell(f"{command} && {check}", tmp_path, index) == "1.0\n"


def with_tests(failures, names=("a", "b", "c", "d"), skipped=(), **fields):
    """A cell's result, where `failures` has the failing tests of each message."""
    failing = {test for tests in failures.values() for test in tests}
    states = {x: "failed" if x in failing else "passed" for x in names}
    return result(
        "fail" if failures else "pass",
        tests=states | dict.fromkeys(skipped, "skipped"),
        skips=dict.fromkeys(skipped, "needs a GPU"),
        test_failures=[FailedTests(type="Oops", message=k, tests=x) for k, x in failures.items()],
        **fields,
    )


SUITE = (
    with_tests({}, jax="0.4.3", skipped=["d"]),
    with_tests({"has 1 rows": ["a"]}, jax="0.4.13"),
    with_tests({"has 2 rows": ["a", "b"], "no such name": ["c"]}),
)


def rows_in(page, part):
    return [" ".join(row.split()) for row in page.locator(f".tests {part} tr").all_inner_texts()]


def test_tests_are_a_grid_by_cause_that_follows_the_filters(show):
    page = show(run_of(*SUITE))
    assert rows_in(page, "thead")[0] == "jax 0.4.3 0.4.13 0.5.0"
    assert rows_in(page, ".counts") == ["passed 3 3 1", "failed 0 1 3", "skipped 1 0 0"]
    assert rows_in(page, ".test-cause") == [
        *("Oops: has 1 rows 2 tests, with 1 similar message", "a ✓ F F", "b ✓ ✓ F"),
        *("Oops: no such name 1 test", "c ✓ ✓ F"),
    ]
    page.get_by_role("button", name="Show them").click()
    assert rows_in(page, ".test-others")[1:] == ["d s ✓ ✓"]
    jax = page.get_by_label("jax", exact=True)
    jax.select_option("0.5.0")
    assert rows_in(page, ".test-cause")[:3] == ["Oops: has 2 rows 2 tests", "a F", "b F"]
    jax.select_option("0.4.3")
    assert rows_in(page, ".test-cause") == []
    expect(page.locator(".tests output")).to_have_text("4 tests, and none fails in this cell.")


@pytest.mark.parametrize(
    ("sought", "found"),
    [
        ("D", ["No failure in these cells 1 test", "d s ✓ ✓"]),
        ("such name", ["Oops: no such name 1 test", "c ✓ ✓ F"]),
        ("2 rows", ["Oops: has 2 rows 2 tests", "a ✓ F F", "b ✓ ✓ F"]),
        ("(nothing", []),
    ],
)
def test_tests_are_searched_by_id_and_by_error(show, sought, found):
    page = show(run_of(*SUITE))
    page.get_by_role("searchbox").fill(sought)
    assert rows_in(page, "tbody") == found


def test_a_cell_names_its_failing_tests_and_a_letter_opens_its_own_error(show):
    page = show(run_of(*SUITE), f"#{cell_link(SUITE[2])}")
    panel = page.get_by_role("dialog")
    expect(panel).to_contain_text("1 passed, 3 failed.Oops: has 2 rowsabOops: no such namec")
    page.keyboard.press("Escape")
    page.locator(".test-cause .is-failed").last.click()
    expect(panel.locator("pre").first).to_have_text("Oops: no such name")
    page.keyboard.press("Escape")
    page.get_by_role("searchbox").fill("d")
    page.locator(".test-others .is-skipped").click()
    expect(panel).to_contain_text("skipped: needs a GPU")


def test_a_tests_id_and_error_stay_text(show):
    text = HOSTILE.replace("\udcff", "")
    page = show(run_of(with_tests({text: [text]}, names=[text])))
    expect(page.locator("th.test")).to_contain_text("<script>window.hacked=1</script>")
    page.locator("td .is-failed").click()
    assert (page.evaluate("window.hacked"), page.locator("img").count()) == (None, 0)


def test_ten_thousand_tests_are_few_rows_and_every_one_can_be_reached(show):
    names = [f"tests/test_{n % 50}.py::test_a_long_name_of_a_case[{n}]" for n in range(10_000)]
    spelled = {n: "".join(chr(ord("g") + int(x)) for x in str(n)) for n in range(500)}
    rare = {f"lost {word}": [names[n]] for n, word in spelled.items()}
    cells = [
        with_tests(rare | {"gone": names[5000:]} if n else {}, names, jax=f"0.{n}")
        for n in range(8)
    ]
    page = show(run_of(*cells), viewport=PHONE)
    expect(page.locator(".tests output")).to_contain_text("10,000 tests, of which 5,500 fail")
    assert page.locator(".tests tr").count() < 50
    assert page.evaluate("document.documentElement.scrollWidth") <= 360
    page.get_by_role("button", name="Show 100 of 4,997 more tests").click()
    expect(page.locator(".test-cause").first.locator("th.test")).to_have_count(103)
    page.get_by_role("button", name="Show 100 of 486 more causes").click()
    expect(page.locator(".test-cause")).to_have_count(115)
    started = time.monotonic()
    page.get_by_role("searchbox").fill("[9999]")
    expect(page.locator("th.test")).to_have_text([names[-1]])
    assert time.monotonic() - started < 5
    page.locator("td .is-failed").first.click()
    assert page.get_by_role("dialog").locator("li").count() < 40


def test_latest_shows_its_release_on_each_python_and_can_be_filtered(show):
    newest = [
        result(jax=x, python=y, latest=["jax"]) for x, y in (("0.4.30", "3.9"), ("0.5.0", "3.11"))
    ]
    page = show(run_of(result(jax="0.4.3", lowest=["jax"]), *newest))
    expect(page.locator(".grid thead span")).to_have_text(["0.4.3 (lowest)", "latest"])
    page.get_by_label("jax", exact=True).select_option("latest")
    expect(page.locator(".cell:visible")).to_have_text(["✓ 0.4.30", "✓ 0.5.0"])
    page.locator(".cell:visible").first.click()
    expect(page.get_by_role("dialog")).to_contain_text("Asked for asjax latest")


@pytest.mark.parametrize(
    "candidate",
    ["../lib", "dist/lib-2.0-py3-none-any.whl", f"git+https://example.org/{'long/' * 9}lib@fix#x"],
)
def test_a_folder_a_wheel_or_an_address_is_a_value_like_any_other(show, candidate):
    released, ours = (
        with_tests(x, axes={"lib": y}) for x, y in (({}, "1.0"), ({"no": ["a"]}, candidate))
    )
    page = show(run_of(released, ours), viewport=PHONE)
    assert page.evaluate("document.documentElement.scrollWidth") <= 360
    page.get_by_label("lib", exact=True).select_option(candidate)
    page.locator(".cell:visible").click()
    page.reload()
    expect(page.get_by_role("dialog")).to_contain_text(f"lib {candidate}")
    expect(page.locator("#shown")).to_have_text("1 of 2 cells")


def contrast(*colours):
    """WCAG's ratio between two colours, each given as red, green and blue from 0 to 255."""

    def luminance(colour):
        parts = (x / 255 for x in colour)
        linear = [x / 12.92 if x <= 0.04045 else ((x + 0.055) / 1.055) ** 2.4 for x in parts]
        return 0.2126 * linear[0] + 0.7152 * linear[1] + 0.0722 * linear[2]

    darker, lighter = sorted(map(luminance, colours))
    return (lighter + 0.05) / (darker + 0.05)


def test_every_mark_is_legible_in_a_picture():
    assert contrast((0, 0, 0), (255, 255, 255)) == pytest.approx(21)
    for mark in MARKS.values():
        assert contrast(bytes.fromhex(mark.ink[1:]), bytes.fromhex(mark.fill[1:])) >= 4.5, mark


@pytest.mark.parametrize("scheme", ["light", "dark"])
def test_every_mark_is_legible_on_the_page(show, scheme):
    outcomes = [key for key in MARKS if not key.startswith(("control", "stack"))]
    results = [result(outcome, repro=outcome) for outcome in outcomes] + [result(control=True)]
    results += [result("not-run", f"0.{x}", preflight=Preflight(ok=x)) for x in (0, 1)]
    page = show(run_of(*results), color_scheme=scheme)

    def colour(selector, name):
        style = page.locator(selector).first.evaluate(
            "(x, name) => getComputedStyle(x)[name]", name
        )
        return None if style == "rgba(0, 0, 0, 0)" else list(map(int, re.findall(r"\d+", style)))

    for key in MARKS:
        fill = colour(f".cell.{key}", "backgroundColor") or colour("body", "backgroundColor")
        assert contrast(colour(f".cell.{key}", "color"), fill) >= 4.5, key


def test_an_answer_of_diverge_is_in_markdown_and_on_the_page_with_its_plot(user, index, visit):
    index.add_history("lib", ["RATE = 1.5", "RATE = 1.5001"])
    program = "import lib\nx = 1.0\nfor n in range(30):\n    x *= lib.RATE  # <b>*bold*</b>\n"
    user.study(program, {"lib": ["1.0", "2.0"]})
    said = user.cli("diverge", "--good=lib=1.0", "--bad=lib=2.0", "--backend=venv").stdout
    assert "At r.py:4, by visit" in said
    user.cli("run", "--backend=venv")
    reports = user.folder / "reports"
    for name in ("diverge-r.md", "compatibility.md"):
        assert r"r.py:4: x \*= lib.RATE \# &lt;b&gt;" in (reports / name).read_text()
    assert "(diverge-r.svg)" in (reports / "diverge-r.md").read_text()

    shown = visit(report=reports).locator(".divergence")
    expect(shown).to_contain_text("x *= lib.RATE # <b>*bold*</b>")
    heights = [float(x.get_attribute("cy")) for x in shown.locator("svg circle").all()]
    assert len(heights) > 16 and heights == sorted(heights, reverse=True)

    user.write("r.py", "import lib")
    assert user.json("run", "--backend=venv")["divergences"] == []
