"""The manual's generated parts are current, and its links lead somewhere."""

import re
import runpy
from collections import Counter
from functools import cache
from itertools import pairwise
from urllib.parse import unquote, urlsplit

from markdown_it import MarkdownIt

import repromatrix
from rigs.user_folder import CHECKOUT

PAGES = [CHECKOUT / "README.md", *sorted(CHECKOUT.glob("docs/**/*.md"))]


@cache
def tokens_of(page):
    return MarkdownIt().enable("table").parse(page.read_text(encoding="utf-8"))


def anchors_of(page):
    """Yield the anchor that GitHub gives each heading."""
    tokens, seen = tokens_of(page), Counter()
    for opening, inline in pairwise(tokens):
        if opening.type == "heading_open":
            text = "".join(child.content for child in inline.children)
            slug = re.sub(r"[^\w -]", "", text.lower()).replace(" ", "-")
            yield f"{slug}-{seen[slug]}" if seen[slug] else slug
            seen[slug] += 1


def links_of(page):
    """Yield each relative link or image as its address, its file and its anchor."""
    for child in (child for token in tokens_of(page) for child in token.children or ()):
        address = child.attrs.get("href") or child.attrs.get("src")
        if address and not (parts := urlsplit(address)).scheme:
            file = (page.parent / unquote(parts.path)).resolve() if parts.path else page
            yield address, file, unquote(parts.fragment)


def broken_links(page):
    return [
        address
        for address, file, anchor in links_of(page)
        if not file.exists() or (anchor and anchor not in anchors_of(file))
    ]


def test_the_generated_files_are_current():
    generated = runpy.run_path(str(CHECKOUT / "docs/generate.py"))["generated"]()
    stale = [x.name for x, text in generated.items() if x.read_text(encoding="utf-8") != text]
    assert stale == [], "run `nox -s docs`"


def test_a_broken_link_is_noticed(tmp_path):
    page = tmp_path / "a.md"
    page.write_text(
        "# The `x.y` key\n\n[a](#the-xy-key) [b](a.md#gone) ![c](gone.png) `[d](code)`\n\n"
        "| e |\n|---|\n| [e](gone.md) |\n"
    )
    assert broken_links(page) == ["a.md#gone", "gone.png", "gone.md"]


def test_every_relative_link_and_anchor_resolves():
    broken = {str(page.relative_to(CHECKOUT)): broken_links(page) for page in PAGES}
    assert {page: links for page, links in broken.items() if links} == {}


def test_the_readme_links_to_every_page():
    linked = {file for _, file, _ in links_of(PAGES[0])}
    assert [page.name for page in PAGES[1:] if page.resolve() not in linked] == []


def test_the_pages_that_messages_and_studies_name_exist():
    patterns = ("harness/**/*.py", "harness/**/*.j2", "repros/**/*.yaml", "matrix.yaml")
    texts = (x.read_text(encoding="utf-8") for each in patterns for x in CHECKOUT.glob(each))
    named = {name for text in texts for name in re.findall(r"\bdocs/[\w/-]+\.md", text)}
    assert named
    assert [name for name in named if not (CHECKOUT / name).exists()] == []


def test_the_api_page_has_every_public_name():
    page = (CHECKOUT / "docs/reference/api.md").read_text(encoding="utf-8")
    assert [name for name in repromatrix.__all__ if f"`{name}`" not in page] == []
