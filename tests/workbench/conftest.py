import httpx
import pytest
from serving import serving

from softassay.web.access import Access
from softassay.web.workbench.app import workbench


@pytest.fixture
def address(tmp_path):
    with serving(workbench(tmp_path / "home", Access())) as address:
        yield address


@pytest.fixture
def client(address):
    """At the routes of a new project."""
    with httpx.Client(base_url=f"{address}/api/projects/1", timeout=120) as client:
        client.post(f"{address}/api/projects").raise_for_status()
        client.upload = lambda name, content: client.put(
            f"{address}/api/uploads/1", params={"name": name}, content=content
        )
        yield client


@pytest.fixture
def page_in(browser):
    """Opens a page in a language. Any error in a script, or request to another server, fails the test."""
    contexts, faults = [], []

    def open_page(locale, address):
        # Far from UTC, so that a period which was shifted into the reader's zone would show it.
        size = {"width": 1366, "height": 768}
        contexts.append(browser.new_context(viewport=size, locale=locale, timezone_id="America/Denver"))
        page = contexts[-1].new_page()
        page.set_default_timeout(120_000)
        page.on("pageerror", lambda error: faults.append(str(error)))
        page.on("console", lambda line: "Content Security" in line.text and faults.append(line.text))
        page.on("request", lambda sent: "//127.0.0.1:" in sent.url or faults.append(sent.url))
        page.on("dialog", lambda dialog: dialog.accept())
        page.goto(address)
        return page

    yield open_page
    for context in contexts:
        context.close()
    assert faults == []
