"""Runs each page of the manual against a new `earnest up`, and checks what it refers to."""

import os
import re

import pytest

import reference
from foreground import CHECKOUT, Up
from manual import examples, run_blocks

PAGES = [CHECKOUT / "README.md", CHECKOUT / "CHANGELOG.md", *sorted((CHECKOUT / "docs").glob("*.md"))]


@pytest.mark.waits
@pytest.mark.parametrize("page", [page for page in PAGES if examples(page)], ids=lambda page: page.name)
def test_the_examples_print_what_the_page_shows(page, server, plain_template, tmp_path):
    with server.temporary_database("template0" if page.name == "README.md" else plain_template) as name:
        env = {"EARNEST_DATABASE_URL": server.url(name)}
        with Up(env=env) as up:
            run_blocks(examples(page), tmp_path, up.port, env)


@pytest.mark.parametrize("name", ["sql-reference", "http-reference"])
def test_the_reference_is_what_the_catalog_says(name, db):
    page, text = CHECKOUT / f"docs/{name}.md", getattr(reference, name.replace("-", "_"))(db)
    if os.environ.get("EARNEST_TEST_REWRITE"):
        page.write_text(text)
    assert page.read_text() == text, reference.__doc__


@pytest.mark.parametrize(
    "page", [*PAGES, *sorted(CHECKOUT.glob("examples/*/README.md"))], ids=lambda page: str(page.relative_to(CHECKOUT))
)
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\(([^)#:]*)(?:#([^)]+))?\)", page.read_text()):
        target = page.parent / (path or page.name)
        assert target.is_file()
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(), re.MULTILINE)
            assert anchor in {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def test_each_guarantee_names_a_test_that_exists():
    named = set(re.findall(r"`(test_\w+)`", (CHECKOUT / "docs/guarantees.md").read_text()))
    code = "".join(path.read_text() for path in (CHECKOUT / "tests").rglob("test_*.py"))
    assert named
    assert named - set(re.findall(r"^def (test_\w+)", code, re.MULTILINE)) == set()
