"""What a page may name, what is kept of its files, and what the trends and comparisons hold."""

import time
from datetime import datetime

import numpy as np
import polars as pl
import pytest

from softassay.web.workbench.project import Project, file_name
from softassay.web.workbench.runs import Trainer

TABLE = "x,y\n1,2\n3,4\n"


def code(response):
    return response.json()["error"]["code"]


def finished(client):
    number, deadline = client.post("runs").json()["number"], time.monotonic() + 300
    while client.get(f"runs/{number}/progress").json() and time.monotonic() < deadline:
        time.sleep(0.1)
    return client.get("runs").json()[-1]


def test_a_recipe_can_name_nothing_but_the_uploaded_files(client, tmp_path):
    client.upload("own.csv", TABLE)
    (outside := tmp_path / "outside.csv").write_text(TABLE)
    for path in (outside.as_posix(), "../../../outside.csv", "../project.json", "*.csv", "./own.csv", ""):
        assert code(client.patch("settings", json={"files": [path]})) == "workbench.not_uploaded"
        assert code(client.upload("recipe.toml", f"files = ['{path}']")) == "workbench.not_uploaded"
        assert code(client.put("files", params={"name": path}, json=[{}])) == "workbench.not_uploaded"
        client.delete("files", params={"name": path})
    query = {"query": "SELECT 1"}
    assert code(client.put("files", params={"name": "own.csv"}, json=[query])) == "workbench.no_queries"
    assert (
        code(client.patch("settings", json={"files": [{"path": "a.db", **query}]})) == "workbench.no_queries"
    )
    assert outside.exists()
    assert [each["source"] for each in client.get("survey").json()["tables"]] == ["own.csv"]


@pytest.mark.parametrize(
    ("given", "kept"),
    [
        ("化验 (3月).xlsx", "化验 (3月).xlsx"),
        ("../../up.csv", "_.._up.csv"),
        (r"C:\data\12:00*.csv", "C__data_12_00_.csv"),
        ("NUL.csv", "NUL_.csv"),
        ("..", "_"),
        ("No.2 sinter strand FeO-3", "No.2 sinter strand FeO-3"),
        ("长" * 200 + ".csv", "长" * 60 + ".csv"),
    ],
)
def test_names_are_made_plain(given, kept):
    assert file_name(given) == file_name(kept) == kept


def test_a_file_never_replaces_another_and_is_not_taken_twice(client, tmp_path):
    for name, content in (("export.csv", TABLE), ("export.csv", TABLE), ("Export.csv", TABLE + "5,6\n")):
        settings = client.upload(name, content).json()["settings"]
    assert settings["files"] == [{"path": "export.csv"}, {"path": "Export (2).csv"}]
    (tmp_path / "home/1/data/export.csv").unlink()
    assert client.patch("settings", json={"seed": 1}).json()["settings"]["files"] == [
        {"path": "Export (2).csv"}
    ]


def test_a_refused_setting_or_recipe_changes_nothing(client):
    client.upload("own.csv", TABLE)
    kept = client.upload("方案.toml", '\ufefftarget = "y"\r\nlab-delay = 2').json()["settings"]
    assert kept == {"files": [{"path": "own.csv"}], "target": ["y"], "lab_delay": 2}
    assert code(client.patch("settings", json={"seed": 3, "lab_delay": "soon"})) == "recipe.bad_setting"
    assert "The recipe broken.toml is not" in client.upload("broken.toml", "=").json()["error"]["text"]
    assert code(client.upload("empty.toml", "")) == "workbench.empty_recipe"
    assert client.patch("settings", json={}).json()["settings"] == kept


def test_a_tab_that_is_out_of_date_undoes_nothing(client, address):
    both = {"seen": client.upload("own.csv", TABLE).json()["revision"]}
    client.patch("settings", params=both, json={"ignore": ["x"]}).raise_for_status()
    assert (
        code(client.patch("settings", params=both, json={"ignore": ["y"]})) == "workbench.changed_elsewhere"
    )
    assert code(client.post("runs", params=both)) == "workbench.changed_elsewhere"
    assert client.patch("settings", json={}).json()["settings"]["ignore"] == ["x"]
    client.delete(f"{address}/api/projects/1").raise_for_status()
    assert client.post(f"{address}/api/projects").json()["number"] == 2
    assert code(client.upload("own.csv", TABLE)) == "workbench.gone"


def test_a_damaged_record_hides_no_other_work(client, address, tmp_path):
    client.post(f"{address}/api/projects")
    (tmp_path / "home/2/project.json").write_bytes(b"")
    listed = client.get(f"{address}/api/projects").json()
    assert [each["number"] for each in listed["projects"]] == [1] and "damaged" in listed["faults"][0]
    (tmp_path / "home/1/runs/1").mkdir()
    (tmp_path / "home/1/runs/1/run.json").write_bytes(b"")
    assert "damaged" in client.get("runs").json()[0]["fault"]
    client.delete("runs/1").raise_for_status()
    assert client.get("runs").json() == []


def test_problems_in_the_data_are_named(client, rng):
    names = ("sound", "flat", "coded", "wild", "stuck", "faulty", "sparse")
    columns = {name: rng.normal(size=200).round(3).astype(str) for name in names}
    columns["flat"][:], columns["stuck"][100:160], columns["sparse"][:50] = "7", "1", ""
    columns["coded"][5], columns["wild"][6], columns["faulty"][7] = "-9999", "80", "Bad"
    client.upload("tags.csv", pl.DataFrame(columns).write_csv())
    [table] = client.get("survey").json()["tables"]
    assert {each["name"]: each["problems"] for each in table["columns"]} == {
        "sound": [],
        "flat": ["Never changes"],
        "coded": ["Holds -9999, which may be a code for no value"],
        "wild": ["Holds 80, far from the other values"],
        "stuck": ["Stays the same for 60 values in a row"],
        "faulty": ["1 × a status word or error in place of a value"],
        "sparse": ["25 % blank"],
    }


def points(client, **query):
    traces = client.get("trend", params={"table": 0, "column": "Flow", **query}).json()["data"]
    return {x: y for trace in traces for x, y in zip(trace["x"], trace["y"], strict=True) if x}


def test_a_year_of_minutes_is_thinned_but_keeps_its_extremes(client, rng):
    times = pl.datetime_range(datetime(2025, 1, 1), datetime(2025, 12, 31, 23, 59), "1m", eager=True)
    flow = rng.uniform(size=len(times)).round(3)
    flow[[100_001, 400_003]] = 9, -9
    client.upload("year.csv", pl.DataFrame({"Time": times, "Flow": flow}).write_csv())
    year = points(client)
    assert len(year) <= 4000
    assert (year[f"{times[100_001]:%Y-%m-%dT%H:%M}"], year[f"{times[400_003]:%Y-%m-%dT%H:%M}"]) == (9, -9)
    clock = times.dt.epoch("us")
    assert list(points(client, start=clock[5000], end=clock[6440]).values()) == flow[4999:6442].tolist()
    assert len(points(client, start=-1e18, end=-1e17)) <= 2


def test_a_trend_is_in_the_plants_zone_or_in_rows(client):
    client.upload("a.csv", "Time,Flow\n" + "".join(f"2026-03-01T0{hour}:00Z,{hour}\n" for hour in range(9)))
    assert client.get("survey").json()["tables"][0]["in_utc"]
    client.patch("settings", json={"timezone": "Asia/Shanghai"})
    assert not client.get("survey").json()["tables"][0]["in_utc"]
    assert points(client)["2026-03-01T10:00"] == 2
    client.put("files", params={"name": "a.csv"}, json=[{"time": "none"}])
    assert points(client, start=4, end=6) == {3: 2, 4: 3, 5: 4, 6: 5, 7: 6}


def test_runs_are_compared_on_the_lab_results_that_they_share(client, rng):
    x = rng.normal(size=200)
    # The last fifth is much noisier, so a run that is tested there alone looks worse than it is.
    noise = rng.normal(size=200) * np.where(np.arange(200) < 160, 0.05, 1)
    client.upload("rows.csv", pl.DataFrame({"x": x, "y": 2 * x + noise}).write_csv())
    client.patch("settings", json={"target": "y", "model": "linear", "effort": "quick"})
    whole = finished(client)["scores"]["y"]
    client.patch("settings", json={"test_from": 161})
    late = finished(client)["scores"]["y"]
    assert whole["rmse"] < 0.8 * late["rmse"]
    compared = client.get("comparison", params={"target": "y", "run": [1, 2]}).json()
    assert compared["shared"] == 40
    assert compared["errors"] == pytest.approx([np.sqrt(np.mean(noise[160:] ** 2))] * 2, rel=0.15)
    client.delete("runs/1")
    assert [run["number"] for run in client.get("runs").json()] == [2]

    # The run that is left keeps its file, and another of that name does not take its place.
    assert "files" not in client.delete("files", params={"name": "rows.csv"}).json()["settings"]
    assert client.upload("rows.csv", TABLE).json()["settings"]["files"] == [{"path": "rows (2).csv"}]
    assert client.get("runs/2/levers").json()["readings"] == {"x": pytest.approx(x[-1])}
    client.delete("runs/2")
    client.delete("files", params={"name": "rows.csv"})
    assert [each["name"] for each in client.get("survey").json()["files"]] == ["rows (2).csv"]


def test_a_run_that_fails_or_is_cut_off_says_so(client, tmp_path):
    assert code(client.post("runs")) == "workbench.no_files"
    client.upload("own.csv", TABLE)
    assert code(client.post("runs")) == "workbench.no_target"
    client.patch("settings", json={"target": "y"})
    assert "too few lab results" in finished(client)["fault"]
    assert "化验值" in client.get("runs?lang=zh").json()[0]["fault"]
    assert code(client.get("runs/1/downloads/sensor")) == "workbench.no_sensor"
    earlier = Trainer()
    earlier.start(Project(tmp_path / "home" / "1"))
    earlier.close()
    assert client.get("runs").json()[1]["state"] == "interrupted"
