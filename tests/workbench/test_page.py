"""Doubts about files, panning, cancelling and signing in, in Chromium."""

import io
import re
from datetime import datetime, timedelta
from pathlib import Path

import numpy as np
import polars as pl
import psutil
import xlsxwriter
from fastapi import FastAPI
from fastapi.responses import HTMLResponse
from playwright.sync_api import expect
from serving import serving

from softassay import web
from softassay.messages import templates
from softassay.web.access import Access
from softassay.web.workbench.app import workbench

PATIENT = {"timeout": 120_000}
MARKUP = "<img src=x onerror=fail()>"


def files_of(client):
    return client.get(str(client.base_url).rstrip("/")).json()["settings"]["files"]


def workbook(**sheets):
    with xlsxwriter.Workbook(buffer := io.BytesIO()) as book:
        for name, rows in sheets.items():
            sheet = book.add_worksheet(name)
            for place, row in enumerate(rows):
                sheet.write_row(place, 0, row)
    return buffer.getvalue()


def test_date_order_sheets_and_shifts_are_asked_for(page_in, address, client):
    days = range(1, 10)
    client.upload("tags.csv", f"Time,{MARKUP}\n" + "".join(f"0{day}/03/2026 08:00,{day}\n" for day in days))
    by_shift = [[f"2026-03-0{day}", shift, day / 2] for day in days for shift in ("Day", "Night")]
    feed = [["Time", "Feed"], *([f"2026-03-0{day} 10:00", day] for day in days)]
    client.upload("lab.xlsx", workbook(Assays=[["Date", "Shift", "Fe"], *by_shift], Feed=feed))
    page = page_in("en-GB", address)
    page.get_by_role("button", name="Day first").click()
    expect(page.locator(".table")).to_contain_text("2026-03-01 08:00 – 2026-03-09 08:00", **PATIENT)
    expect(page.locator(".table")).to_contain_text(MARKUP)
    page.get_by_label("Assays").check()
    page.get_by_label("Feed").check()
    page.locator(".question").get_by_role("button", name="Apply").click()
    page.get_by_role("textbox", name="Day", exact=True).fill("08:00")
    page.get_by_role("textbox", name="Night", exact=True).fill("20：00")
    page.locator(".question").get_by_role("button", name="Apply").click()
    expect(page.locator(".table", has_text="Assays")).to_contain_text("2026-03-09 20:00", **PATIENT)
    assert page.locator(".question").count() == 0
    assert [(each["path"], each.get("sheet")) for each in files_of(client)] == [
        ("tags.csv", None),
        ("lab.xlsx", "Assays"),
        ("lab.xlsx", "Feed"),
    ]
    for step, shown in (("Trends", ".labels"), ("Recipe", ".columns")):
        page.locator("nav").get_by_role("link", name=step).click()
        expect(page.locator(shown)).to_contain_text(MARKUP, **PATIENT)
    assert page.locator("main img").count() == 0


def test_logs_without_a_common_clock_are_joined_by_a_chosen_key(page_in, address, client, rng):
    lime, start = rng.uniform(1, 3, 60), datetime(2026, 3, 1)
    dips = [
        f"H{heat},{start + timedelta(hours=heat + later)},{1600 - drop * amount + rng.normal():.1f}\n"
        for heat, amount in enumerate(lime)
        for later, drop in ((0, 0), (0.5, 20))
    ]
    client.upload("dips.csv", "Heat,Time,Temperature\n" + "".join(dips))
    client.upload("added.csv", "Heat,Lime\n" + "".join(f"H{heat},{kg:.2f}\n" for heat, kg in enumerate(lime)))
    client.patch("settings", json={"target": "Temperature", "model": "linear", "effort": "quick"})
    page = page_in("en-GB", address)
    page.get_by_label("Heat or batch column").select_option("Heat")
    page.get_by_label("Moment of the estimate").select_option(label="Just before the last “Temperature”")
    expect(page.locator(".question")).to_have_count(0, **PATIENT)
    page.get_by_label("The totals in added.csv are known").check()
    page.locator("nav").get_by_role("link", name="Recipe").click()
    page.get_by_label("Temperature: Tolerance").fill("±５")
    page.get_by_role("button", name="Train the sensor").click()
    expect(page.locator(".headline")).to_have_text("Temperature can be estimated.", **PATIENT)
    expect(page.locator(".facts")).to_contain_text("±5")
    expect(page.locator(".notes")).to_contain_text("“Lab delay”")
    page.get_by_role("link", name="Compare runs").click()
    expect(page.locator(".overlay .legend")).to_contain_text("Run 1", **PATIENT)


def test_zooming_and_panning_fetch_the_detail_of_what_comes_into_view(page_in, address, client, rng):
    times = pl.datetime_range(datetime(2026, 1, 1), datetime(2026, 3, 1), "1m", eager=True)
    client.upload("tags.csv", pl.DataFrame({"Time": times, "Flow": rng.normal(size=len(times))}).write_csv())
    page = page_in("en-GB", f"{address}/#/1/trends")
    page.wait_for_selector(".strips .main-svg")
    chart = "document.querySelector('.strips .chart')"
    day = {"xaxis.range[0]": "2026-02-01", "xaxis.range[1]": "2026-02-01 12:00"}
    page.evaluate(f"day => void Plotly.relayout({chart}, day)", day)
    has_minutes = f"hour => [1, 2, 3].every(m => {chart}.data[1].x.includes(`2026-02-${{hour}}:0${{m}}`))"
    page.wait_for_function(has_minutes, arg="01T06")
    assert not page.evaluate(has_minutes, "02T03")
    page.mouse.move(1200, 400)
    page.mouse.down()
    page.mouse.move(700, 400, steps=3)
    page.mouse.up()
    page.wait_for_function(has_minutes, arg="02T03")


def test_the_curve_grows_while_it_trains_and_cancel_ends_the_process(page_in, address, client, rng):
    inputs = rng.normal(size=(300, 3))
    client.upload("trials.csv", pl.DataFrame(inputs).with_columns(y=np.sin(inputs).sum(axis=1)).write_csv())
    endless = {"epochs": 1_000_000, "regularisation": "none", "goal": 0, "starts": 100}
    client.patch("settings", json={"target": "y", "unordered": True, "model": "bp", "network": endless})
    earlier = psutil.Process().children()
    client.post("runs").raise_for_status()
    assert client.post("runs").json()["error"]["code"] == "workbench.busy"
    started = [each for each in psutil.Process().children() if each not in earlier]
    [fitting] = [each for each in started if "spawn_main" in " ".join(each.cmdline())]
    page = page_in("en-GB", f"{address}/#/1/results")
    epochs = "Math.max(...(document.querySelector('.chart')?.data?.[0].x ?? [0]))"
    first = page.wait_for_function(f"() => {epochs}").json_value()
    page.wait_for_function(f"first => {epochs} > first", arg=first)
    page.context.set_offline(True)
    expect(page.locator(".fault")).to_contain_text("does not answer", **PATIENT)
    page.context.set_offline(False)
    page.get_by_role("button", name="Cancel").click()
    expect(page.locator("h2")).to_have_text("Run 1 · cancelled", **PATIENT)
    assert not fitting.is_running()


def test_with_a_token_the_page_asks_for_it(page_in, tmp_path):
    with serving(workbench(tmp_path, Access(token="sixteen-letters!"))) as address:
        page = page_in("en-GB", address)
        page.get_by_role("button", name="中文").click()
        page.get_by_label("访问令牌").fill("a guess")
        page.keyboard.press("Enter")
        expect(page.locator(".fault")).to_have_text("访问令牌不正确。", **PATIENT)
        page.get_by_label("访问令牌").fill("sixteen-letters!")
        page.keyboard.press("Enter")
        page.get_by_role("button", name="炼镁").click()
        expect(page.locator("h1")).to_contain_text("模拟数据", **PATIENT)


def test_a_page_on_another_port_changes_nothing_but_a_dropped_file_is_taken(page_in, address, client):
    other = FastAPI()
    other.get("/")(lambda: HTMLResponse("<p>Another site</p>"))
    with serving(other) as elsewhere:
        page = page_in("en-GB", elsewhere)
        with page.expect_request_finished(lambda sent: sent.method == "POST"):
            page.evaluate(
                """to => {
                const form = Object.assign(document.createElement("form"), {method: "post", action: to});
                document.body.appendChild(form).submit();
            }""",
                f"{address}/api/projects",
            )
        expect(page.locator("body")).to_contain_text("web.another_site", **PATIENT)
    assert len(client.get(f"{address}/api/projects").json()["projects"]) == 1
    page.goto(address)
    dropped = page.evaluate_handle("""() => {
        const carried = new DataTransfer();
        carried.items.add(new File(["x,y\\n1,2\\n3,4\\n"], "试验.csv"));
        return carried;
    }""")
    page.dispatch_event(".drop", "drop", {"dataTransfer": dropped})
    expect(page.locator(".table h2")).to_have_text("试验.csv", **PATIENT)


def test_every_word_that_the_scripts_name_is_in_the_catalogue():
    scripts = "".join(
        path.read_text("utf-8") for path in Path(web.__file__).parent.glob("workbench/page/*.js")
    )
    for helper, area in (("t", "workbench"), ("report", "report")):
        keys = set(re.findall(rf'\b{helper}\("([\w-]+)"', scripts))
        assert len(keys) > 10 and keys - templates("en", area).keys() == set()
    ways = " ".join(re.findall(r'\["--[^"]+", "([^"]+)"\]', scripts)).split()
    assert ways and set(ways) <= templates("en", "workbench").keys()
