"""How smoothly the workbench pans four trends over a year of simulated minute data, in Chromium.

python benchmarks/panning.py
"""

import re
import shutil
import subprocess
import sys
import time
from datetime import datetime
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import polars as pl
from playwright.sync_api import Page, sync_playwright

TAGS, DRAGS, MOVES = 20, 6, 30
VIEWS = {"year": ("2025-01-01", "2026-01-01"), "month": ("2025-06-01", "2025-07-01")}
VIEWS["day"] = ("2025-06-01", "2025-06-02")
WATCH = """() => {
    window.chart = document.querySelector(".strips .chart");
    window.intervals = [];
    let last = performance.now();
    const frame = (now) => (intervals.push(now - last), (last = now), requestAnimationFrame(frame));
    requestAnimationFrame(frame);
    addEventListener("pointerup", () => (window.released = performance.now()), true);
    window.refill = () => (window.refilled = new Promise((done) => chart.once("plotly_react", done)), null);
}"""


def write_year(path: Path) -> None:
    rng = np.random.default_rng(0)
    times = pl.datetime_range(datetime(2025, 1, 1), datetime(2025, 12, 31, 23, 59), "1m", eager=True)
    tags = {
        f"Tag {number}": rng.normal(0, 0.02, len(times)).cumsum() + rng.normal(0, 1, len(times))
        for number in range(TAGS)
    }
    pl.DataFrame({"Time": times, **tags}).write_csv(path, float_precision=2)


def drag(page: Page, direction: int) -> tuple[list[float], float]:
    """The times between frames during a drag, and from its end until the new detail is drawn."""
    page.mouse.move(950, 400)
    page.mouse.down()
    page.evaluate("intervals.length = 0; refill()")
    page.mouse.move(950 + direction * 300, 400, steps=MOVES)
    intervals = page.evaluate("intervals")
    page.mouse.up()
    return intervals, page.evaluate("refilled.then(() => performance.now() - released)")


def measure(page: Page, data: Path) -> None:
    page.wait_for_selector(".drop")
    began = time.perf_counter()
    page.set_input_files("input[type=file]", data)
    page.wait_for_selector(".table")
    print(f"{data.stat().st_size / 2**20:.0f} MB sent and read in {time.perf_counter() - began:.1f} s")
    page.get_by_role("link", name="Next: trends").click()
    page.wait_for_selector(".strips .main-svg")
    page.wait_for_timeout(1000)
    page.evaluate(WATCH)
    for view, ends in VIEWS.items():
        zoom = {f"xaxis.range[{side}]": end for side, end in enumerate(ends)}
        page.evaluate("zoom => (refill(), Plotly.relayout(chart, zoom), refilled.then(() => null))", zoom)
        frames, refills = zip(*(drag(page, (-1) ** turn) for turn in range(DRAGS)), strict=True)
        usual, slow = np.percentile(np.concatenate(frames), [50, 95])
        print(
            f"{view:>5}: frame {usual:.0f} ms (p95 {slow:.0f}), new detail after {np.median(refills):.0f} ms"
        )


def main() -> None:
    command = [sys.executable, "-m", "softassay", "ui", "--port", "0"]
    with (
        TemporaryDirectory() as folder,
        subprocess.Popen(command, cwd=folder, stdout=subprocess.PIPE, text=True) as server,
        sync_playwright() as playwright,
    ):
        try:
            write_year(data := Path(folder, "year.csv"))
            browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
            page = browser.new_page(viewport={"width": 1366, "height": 768}, locale="en")
            page.goto(re.search(r"http://[\d.:]+", server.stdout.readline())[0])
            measure(page, data)
        finally:
            server.terminate()


if __name__ == "__main__":
    main()
