from dataclasses import dataclass, field

import pytest
from playwright.sync_api import Page


@dataclass
class Visit:
    page: Page
    faults: list[str] = field(default_factory=list)
    """Console errors and warnings, dialogs, and requests for anything but the page itself."""

    def drawn(self):
        return self.page.locator(".chart.js-plotly-plot").count()

    def scroll_through(self):
        for chart in self.page.locator(".chart:visible").all():
            chart.evaluate("box => box.scrollIntoView()")
            chart.locator(".main-svg").first.wait_for()


@pytest.fixture
def visit(browser):
    # Far from UTC, so that a chart which shifted times into the reader's zone would show it.
    context = browser.new_context(viewport={"width": 1366, "height": 768}, timezone_id="Asia/Shanghai")

    context.set_default_timeout(15_000)

    def open_page(path):
        page = context.new_page()
        faults = []
        page.on("console", lambda line: line.type in ("error", "warning") and faults.append(line.text))
        page.on("pageerror", lambda error: faults.append(str(error)))
        page.on("dialog", lambda dialog: (faults.append(dialog.message), dialog.dismiss()))
        own = (path.as_uri(), "blob:")
        page.on("request", lambda request: request.url.startswith(own) or faults.append(request.url))
        page.goto(path.as_uri())
        page.locator(".chart").first.scroll_into_view_if_needed()
        page.wait_for_selector(".js-plotly-plot")
        return Visit(page, faults)

    yield open_page
    context.close()
