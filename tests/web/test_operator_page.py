"""The operator's page in a real browser, against a real service."""

from contextlib import ExitStack
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from urllib.parse import quote

import httpx
import pytest
from playwright.sync_api import Page, expect
from serving import serving
from simulated import kiln, times

import softassay
from softassay.live.clock import Clock, instant_of
from softassay.live.service import running
from softassay.web.access import Access
from softassay.web.service.app import create_app

MARKUP = "<img src=x onerror=alert(1)>"
LIME, FEED = f"lime {MARKUP}", "feed <b>%{y}"
ROWS, STEP = 120, timedelta(minutes=10)
# 00:20 at the site, so that "23:30" is yesterday there, and the browser's own date is another again.
NOW = datetime(2026, 5, 1, 16, 20, tzinfo=UTC)
HISTORY = kiln(ROWS, seed=1).rename({"lime": LIME, "feed": FEED})

expect.set_options(timeout=30_000)


@pytest.fixture(scope="module")
def sensor_file(tmp_path_factory):
    path = tmp_path_factory.mktemp("operator") / "kiln.sensor"
    table = kiln(300, drift=0.03).rename({"lime": LIME, "feed": FEED}).insert_column(0, times(300))
    settings = {"lab_delay": "20min", "model": "linear", "effort": "quick", "simulated": True}
    softassay.fit(table, target=LIME, **settings).save(path)
    return path


@dataclass
class Room:
    page: Page
    api: httpx.Client
    server: ExitStack

    def detail(self):
        return self.api.get("/sensors/kiln").json()

    def newest_assay(self):
        return self.api.get("/sensors/kiln/assays").json()[0]

    def enter(self, value, sampled, sample=""):
        for name, text in (("value", value), ("sampled", sampled), ("sample", sample)):
            self.page.fill(f"[name={name}]", text)
        self.press("Save")

    def press(self, name):
        self.page.get_by_role("button", name=name, exact=True).first.click()

    def press_and_agree(self, name):
        self.press(name)
        self.page.locator("dialog .primary").click()


@pytest.fixture
def room(browser, sensor_file, tmp_path):
    """Opens the page of a site. `sensors` are settings by name. The last 20 rows have no lab result."""
    stack, faults = ExitStack(), []

    def open_room(sensors=None, place="", access=None, language="en-GB"):
        entries = "".join(
            f"[[sensors]]\nfile = '{sensor_file}'\nname = '{name}'\nstale_after = '1h'\n{settings}\n"
            for name, settings in (sensors or {"kiln": f"spec = {{ '{LIME}' = '40:60' }}"}).items()
        )
        (tmp_path / "site.toml").write_text(f"timezone = 'Asia/Shanghai'\n{entries}", encoding="utf-8")
        engine = stack.enter_context(running(tmp_path / "site.toml", Clock(start=instant_of(NOW))))
        server = stack.enter_context(ExitStack())
        address = server.enter_context(serving(create_app(engine, access)))
        headers = {"Authorization": f"Bearer {access.token}"} if access else {}
        api = stack.enter_context(httpx.Client(base_url=address, headers=headers, timeout=60))
        rows = [
            {"time": (NOW - (ROWS - 1 - row) * STEP).isoformat(), "values": values}
            for row, values in enumerate(HISTORY.to_dicts())
        ]
        for row in rows[-20:]:
            del row["values"][LIME]
        api.post("/readings?estimates=false", json={"rows": rows}).raise_for_status()
        size = {"width": 1366, "height": 768}
        context = browser.new_context(viewport=size, timezone_id="America/Chicago", locale=language)
        page = stack.enter_context(context).new_page()
        page.on("pageerror", lambda error: faults.append(str(error)))
        page.on("dialog", lambda dialog: (faults.append(dialog.message), dialog.dismiss()))
        page.on("console", lambda line: "Content Security" in line.text and faults.append(line.text))
        page.on("request", lambda request: request.url.startswith(address) or faults.append(request.url))
        page.goto(address + place)
        return Room(page, api, server)

    with stack:
        yield open_room
    assert faults == []


def traces(page):
    return {
        each["name"]: each for each in page.locator(".trend").evaluate("box => box.data") if "name" in each
    }


def test_the_page_shows_the_service_s_numbers_in_the_site_s_time_until_it_loses_contact(room):
    opened = room()
    page, band = opened.page, opened.detail()["targets"][LIME]
    expect(page.locator(".readout .name")).to_have_text(LIME)
    assert float(page.inner_text(".readout .value")) == pytest.approx(band["estimate"], abs=0.006)
    expect(page.locator(".heading")).to_contain_text("At 2026-05-02 00:20:00")
    expect(page.locator(".readout")).to_contain_text("Limits 40 to 60")
    expect(page.locator(".clock")).to_contain_text("Simulated")

    expect(page.locator(".trend .legend")).to_contain_text("Forecast")
    drawn, served = traces(page), opened.api.get("/sensors/kiln/trend").json()["targets"][LIME]
    assert list(filter(None, drawn["Estimate"]["y"])) == list(filter(None, served["estimate"]))
    assert drawn["Lab result"]["y"] == pytest.approx(HISTORY[LIME][:-20].to_list())
    start, end = page.locator(".trend").evaluate("box => box.layout.xaxis.range")
    assert "2026-05-01 01" < start < "2026-05-01 04:31" and end > "2026-05-02 00:20"

    page.mouse.move(700, 300)
    page.mouse.down()
    page.mouse.move(900, 300, steps=3)
    page.mouse.up()
    zoomed = page.locator(".trend").evaluate("box => box.layout.xaxis.range")
    assert start < zoomed[0] < zoomed[1] < end
    page.locator(".trend").evaluate("box => new Promise(drawn => box.once('plotly_react', () => drawn()))")
    assert page.locator(".trend").evaluate("box => box.layout.xaxis.range") == zoomed

    page.get_by_role("link", name="Inputs").click()
    expect(page.locator("tr", has_text=FEED)).to_contain_text(f"{HISTORY[FEED][-1]:.7g}")
    assert page.locator("main img, main b").count() == 0

    expect(page.locator(".status .present")).to_be_visible()
    page.context.set_offline(True)
    expect(page.locator(".status .present")).to_be_hidden()
    page.context.set_offline(False)
    expect(page.locator(".status .present")).to_be_visible()
    opened.server.close()
    expect(page.locator(".lost-contact")).to_contain_text("No contact since 2026-05-02 00:2")
    expect(page.locator(".readout .value")).to_have_css("text-decoration-line", "line-through")
    expect(page.locator(".status .present")).to_be_hidden()
    expect(page.locator(".status .unknown")).to_be_visible()


def test_a_lab_result_is_entered_held_corrected_withdrawn_and_restored(room):
    opened = room()
    page, true = opened.page, round(HISTORY[LIME][-6], 2)
    opened.enter("much", "23:30")
    expect(page.locator(".entry .fault")).to_contain_text("much")

    opened.enter("505,5", "２３：３０", MARKUP)
    expect(page.locator(".outcome")).to_contain_text("it is held")
    stored = opened.newest_assay()
    assert (stored["value"], stored["sample"]) == (505.5, MARKUP)
    assert stored["sampled"] == "2026-05-01T23:30:00+08:00"
    newest = page.locator(".results tbody tr").first
    expect(newest).to_contain_text(MARKUP)
    expect(page.locator(".trend .legend")).to_contain_text("Held lab result")
    held = traces(page)["Held lab result"]
    assert held["text"] == ["505.5"] and held["y"][0] < 65

    opened.press_and_agree("Confirm")
    expect(newest).to_contain_text("Used")
    opened.press("Correct")
    page.fill("[name=value]", str(true))
    opened.press("Save")
    expect(newest.locator("strong")).to_have_text(f"{true:g}")
    assert opened.newest_assay()["id"] == stored["id"]

    opened.enter("51", "23:30", MARKUP)
    expect(page.locator("dialog")).to_contain_text("has a result already")
    page.get_by_role("dialog").get_by_role("button", name="Cancel").click()
    opened.press_and_agree("Withdraw")
    expect(newest).to_contain_text("Withdrawn")
    assert opened.newest_assay()["withdrawn"]
    opened.press_and_agree("Restore")
    expect(newest).to_contain_text("Used")
    assert opened.newest_assay()["value"] == true
    assert page.locator("main img").count() == 0


def test_bias_and_versions_are_changed_and_audited(room, sensor_file):
    opened = room(place="#sensor=kiln&tab=upkeep")
    page = opened.page
    opened.press_and_agree("Freeze")
    expect(page.get_by_role("button", name="Unfreeze")).to_be_visible()
    assert opened.detail()["about"][0]["frozen"] and opened.detail()["about"][0]["bias"] != 0
    with page.expect_response("**/bias"):
        opened.press_and_agree("Reset")
    assert opened.detail()["about"][0]["bias"] == 0

    def live():
        return next(each["number"] for each in opened.detail()["versions"] if each["role"] == "live")

    shuffled = HISTORY.with_columns(times(ROWS), HISTORY[LIME].shuffle(seed=0))
    other = softassay.fit(shuffled, target=LIME, model="linear", effort="quick")
    other.save(sensor_file.with_name("other.sensor"))
    content, kind = sensor_file.with_name("other.sensor").read_bytes(), "application/octet-stream"
    opened.api.put("/sensors/kiln/shadow", content=content, headers={"Content-Type": kind}).raise_for_status()
    opened.press("Promote shadow")
    expect(page.locator("dialog")).to_contain_text("not shown to beat a simple guess")
    page.locator("dialog .primary").click()
    expect(page.locator("tr:has(.badge.live) strong")).to_have_text("2")
    assert live() == 2
    opened.press_and_agree("Roll back")
    expect(page.locator("tr:has(.badge.live) strong")).to_have_text("1")
    assert live() == 1

    page.get_by_role("link", name="Audit trail").click()
    events = [each["event"]["text"] for each in opened.api.get("/audit").json()]
    assert len(events) >= 5
    expect(page.locator("tbody td:nth-child(3)")).to_have_text(events)


def test_advice_is_the_service_s_and_follows_the_known_kiln(room):
    opened = room(place="#sensor=kiln&tab=advice")
    page, now = opened.page, opened.detail()["targets"][LIME]["estimate"]
    expect(page.locator(".aim .from")).to_have_value("40")
    opened.press("Get advice")
    expect(page.locator(".advice .fault")).to_contain_text("Tick at least one input")
    page.select_option(".aim select", "value")
    page.fill(".aim .value", f"{now + 1:.2f}")
    page.get_by_role("checkbox", name="fuel").check()
    opened.press("Get advice")
    shown = float(page.inner_text(".advised").strip("↑↓ "))
    asked = {"move": {"fuel": {}}, "aim": {LIME: f"{now + 1:.2f}"}}
    assert shown == pytest.approx(
        opened.api.post("/sensors/kiln/advice", json=asked).json()["settings"]["fuel"]
    )
    last = HISTORY.row(-1, named=True)
    true = 50 + 2 * (shown - 20) - (last[FEED] - 100) / 5 + (last["ore"] == "B")
    assert true == pytest.approx(now + 1, abs=0.4)
    page.reload()
    expect(page.get_by_role("checkbox", name="fuel")).to_be_checked()


def test_many_sensors_come_worst_first_in_chinese_behind_the_token(room):
    odd = "窑 #1 <i>?&%"
    sensors = {f"idle {number}": "prefix = 'none.'" for number in range(1, 64)}
    sensors |= {"a kiln": "", odd: f"spec = {{ '{LIME}' = ':30' }}"}
    page = room(sensors, access=Access(token="a-token-for-the-test"), language="zh-CN").page
    page.fill("[type=password]", "a-token-for-the-test")
    page.keyboard.press("Enter")
    names = page.locator(".tile h2")
    expect(names).to_have_text([f"idle {number}" for number in range(1, 61)])
    expect(page.locator(".tile .status").first).to_contain_text("✕无效")
    page.locator(".more").click()
    expect(names).to_have_count(65)
    assert names.all_inner_texts()[-2:] == [odd, "a kiln"]

    page.fill("[type=search]", "ＩＤＬＥ 63")
    expect(names).to_have_text(["idle 63"])
    page.fill("[type=search]", "")
    page.get_by_role("button", name="超限").click()
    expect(page.locator(".tile")).to_contain_text("▲ 超上限")
    with page.expect_response(f"**/sensors/{quote(odd, safe='')}/trend*") as answer:
        page.locator(".tile").click()
    assert answer.value.ok
    page.get_by_role("button", name="English").click()
    expect(page.locator("h1")).to_have_text(odd)
    expect(page.locator(".standing")).to_have_text("▲ Above limit")
