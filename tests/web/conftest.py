"""Real Chromium on the live server. Every test also fails on a script error or a request to elsewhere."""

import shutil
from contextlib import ExitStack

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.web.visitor import PATIENCE_MS, Visitor

_QUIET = [
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]


@pytest.fixture(scope="module")
def browser():
    """One a module: Playwright runs an event loop, which other tests must not meet."""
    if not (path := shutil.which("chromium") or shutil.which("chromium-browser")):
        pytest.skip("chromium is not on PATH")
    expect.set_options(timeout=PATIENCE_MS)
    with (
        sync_playwright() as playwright,
        playwright.chromium.launch(executable_path=path, args=_QUIET) as browser,
    ):
        yield browser


@pytest.fixture
def visit(browser):
    """`visit(server, "#flows")` opens the page in a fresh tab. Keywords are Playwright's context options."""
    visitors = []
    with ExitStack() as tabs:

        def open_page(server, address="", may_reach=(), **options):
            context = tabs.enter_context(browser.new_context(**options))
            visitors.append(Visitor(context.new_page(), server.url, may_reach))
            return visitors[-1].go(address)

        yield open_page
    for visitor in visitors:
        assert visitor.faults == []
