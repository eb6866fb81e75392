"""From files to a downloaded sensor, in Chromium, against the command `softassay ui` itself."""

import json
import subprocess
import sys
from contextlib import contextmanager
from datetime import datetime, timedelta

import numpy as np
import polars as pl
import pytest
from playwright.sync_api import expect

COMMAND = [sys.executable, "-m", "softassay"]
START, DAYS = datetime(2026, 3, 1), 30
PATIENT = {"timeout": 120_000}


@contextmanager
def started(folder):
    arguments = [*COMMAND, "ui", "--port", "0", "--json"]
    with subprocess.Popen(arguments, cwd=folder, stdout=subprocess.PIPE, text=True) as server:
        try:
            yield json.loads("".join(iter(server.stdout.readline, "}\n")) + "}")["address"]
        finally:
            server.kill()


def write_plant(folder, rng):
    """FeO is 2 × the coke rate of an hour before, plus 1."""
    rows = DAYS * 48
    times = pl.Series([START + timedelta(minutes=30 * row) for row in range(rows)])
    coke = 4 + np.convolve(rng.normal(size=rows + 11), np.ones(12) / 12, "valid")
    tags = {"配碳量": coke, "机速": rng.normal(2, 0.1, rows), "环境温度": rng.normal(20, 3, rows)}
    historian = pl.DataFrame({"时间": times, **tags})
    historian.write_csv(folder / "historian.csv", datetime_format="%Y-%m-%d %H:%M", float_precision=3)
    sampled = np.arange(8, rows, 6)
    feo = 1 + 2 * coke[sampled - 2] + rng.normal(0, 0.05, len(sampled))
    lines = [f"{times[int(row)]:%Y/%m/%d %H:%M},{value:.2f}" for row, value in zip(sampled, feo, strict=True)]
    sheet = "\r\n".join(["烧结矿化验报表,", "取样时间,氧化亚铁含量", *lines])
    (folder / "化验.csv").write_bytes(sheet.encode("gbk"))


def downloaded(page, label):
    with page.expect_download() as download:
        page.get_by_role("link", name=label, exact=True).click()
    return download.value.path().read_bytes()


def exclude_second_quarter(page):
    page.wait_for_selector(".strips .main-svg")
    page.get_by_role("button", name="排除时段").click()
    box = page.locator(".sheet").bounding_box()
    page.mouse.move(box["x"] + box["width"] / 4, box["y"] + 100)
    page.mouse.down()
    page.mouse.move(box["x"] + box["width"] / 2, box["y"] + 100)
    page.mouse.up()
    period = [page.locator(".period input").nth(side).input_value() for side in (0, 1)]
    days = [(datetime.fromisoformat(end) - START) / timedelta(days=1) for end in period]
    assert days == pytest.approx([DAYS / 4, DAYS / 2], abs=0.1)
    return period


def fill_recipe(page):
    page.locator("tr", has_text="氧化亚铁含量").get_by_role("button", name="目标").click()
    page.locator("tr", has_text="环境温度").get_by_role("button", name="不用").click()
    page.get_by_label("机速: 上限").fill("２.３")
    page.get_by_label("化验滞后").fill("soon")
    page.get_by_role("button", name="开始训练").click()
    expect(page.locator(".toast")).to_contain_text("soon", **PATIENT)
    page.get_by_label("化验滞后").fill("2小时")
    page.locator(".method select").first.select_option("lm")
    page.get_by_label("隐层节点数").fill("3")
    page.get_by_label("激活函数").select_option("logistic")
    page.get_by_label("搜索力度").select_option("quick")


def test_a_gbk_sheet_and_a_historian_file_become_the_command_lines_sensor(page_in, tmp_path, rng):
    write_plant(tmp_path, rng)
    with started(tmp_path) as address:
        page = page_in("zh-CN", address)
        page.set_input_files("input[type=file]", [tmp_path / "historian.csv", tmp_path / "化验.csv"])
        page.get_by_role("link", name="下一步：趋势").click()
        period = exclude_second_quarter(page)
        page.get_by_role("link", name="下一步：建模方案").click()
        fill_recipe(page)
        page.get_by_role("button", name="开始训练").click()
        expect(page.locator(".headline")).to_have_text("氧化亚铁含量 可以估计。", **PATIENT)
        page.reload()
        sensor = downloaded(page, "模型")

    (tmp_path / "by-hand.toml").write_text(
        f"""
        files = ["historian.csv", "化验.csv"]
        exclude = [{json.dumps(period)}]
        network = {{ hidden = 3, activation = "logistic" }}
        """,
        encoding="utf-8",
    )
    flags = (
        "--target 氧化亚铁含量 --ignore 环境温度 --limits 机速=:2.3 --lab-delay 2h --model lm --effort quick"
    )
    subprocess.run([*COMMAND, "fit", "by-hand.toml", *flags.split()], cwd=tmp_path, check=True)
    assert sensor == (tmp_path / "by-hand.sensor").read_bytes()

    # The first workbench was killed, not asked to stop.
    with started(tmp_path) as address:
        page = page_in("en-GB", f"{address}/#/1/setup")
        expect(page.get_by_label("Lab delay")).to_have_value("2h", **PATIENT)
        page.get_by_role("link", name="Results").click()
        assert downloaded(page, "Sensor") == sensor
        assert downloaded(page, "Report") == (tmp_path / "by-hand.html").read_bytes()
        assert 'activation = "logistic"' in downloaded(page, "Recipe").decode()
        page.get_by_role("button", name="PLC code").click()
        assert b"END_FUNCTION_BLOCK" in downloaded(page, "Project 1-1.st")

        page.get_by_role("link", name="What if and advice").click()
        page.get_by_role("slider", name="配碳量").fill("4.2")
        page.wait_for_selector(".badge.moved")
        assert float(page.locator(".big").inner_text()) == pytest.approx(1 + 2 * 4.2, abs=0.15)
        page.get_by_label("配碳量: May move").check()
        page.get_by_label("氧化亚铁含量: Aim").fill("8.6")
        page.get_by_role("button", name="Ask for advice").click()
        advised = page.locator(".aims + .stack .moved").inner_text()
        assert float(advised) == pytest.approx((8.6 - 1) / 2, abs=0.08)
        page.get_by_label("氧化亚铁含量: Aim").fill("9")
        assert page.locator(".aims + .stack .moved").count() == 0
