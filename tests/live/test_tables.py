"""A table that is sent to the service gives the estimates that `predict` gives."""

import httpx
import polars as pl
import pytest
from mill import assert_as_predicted, mill_table, post, rows_of, service
from serving import serving

import softassay
from softassay.history.read import read_table
from softassay.history.write import tidy_frame
from softassay.live.service import running
from softassay.recipe.sources import ReadOptions
from softassay.web.service.app import create_app

QUICK = {"model": "linear", "effort": "quick"}


def read(path):
    return tidy_frame(read_table(path, ReadOptions()))


def site_of(folder, sensor, more=""):
    sensor.save(folder / "it.sensor")
    (folder / "site.toml").write_text(f'sensors = ["it.sensor"]\n{more}', encoding="utf-8")
    return folder / "site.toml"


def send(client, rows, size):
    return [
        estimate
        for first in range(0, len(rows), size)
        for estimate in post(client, rows=rows[first : first + size])["estimates"]
    ]


@pytest.mark.parametrize(
    ("file", "settings"),
    [
        ("kamyr-digester.csv", {"target": "Y-Kappa", "lab_delay": 2}),
        ("converter-heats.csv", {"target": ["TST", "C"], "lab_delay": 1, "spec": {"TST": "1620:1680"}}),
        ("Concrete_Data.xls", {"target": "Concrete compressive strength", "unordered": True}),
    ],
)
def test_real_tables_without_times(shared, tmp_path, file, settings):
    table = read(shared / "plants" / file).head(700)
    cut = table.height * 2 // 3
    sensor, later = softassay.fit(table[:cut], **settings, **QUICK), table[cut - 20 :]
    with (
        running(site_of(tmp_path, sensor)) as engine,
        serving(create_app(engine)) as address,
        httpx.Client(base_url=address, timeout=120) as client,
    ):
        estimates = send(client, rows_of(later[:40]), 1) + send(client, rows_of(later[40:]), 70)
        assert client.get("/sensors/it/estimates").json() == estimates
    predicted = sensor.predict(later)
    assert_as_predicted(estimates, predicted, sensor.targets)
    if sensor.grader:
        assert [each["grade"] for each in estimates] == predicted["grade"].to_list()


def test_real_files_on_four_clocks(shared, tmp_path):
    names = ("temperature", "quality", "process", "parameter")
    files = [shared / "plants" / "ore-processing" / f"{name}.csv" for name in names]
    tables = [read(file) for file in files]
    keep = [table.columns[1] for table in tables[2:]]
    sensor = softassay.fit(files, target=["index A", "index B"], lab_delay="2h", keep=keep, **QUICK)
    last = tables[0]["time"][-1]
    fast, *slow = (table.filter(pl.col("time") > last - pl.duration(hours=50)) for table in tables)
    with service(site_of(tmp_path, sensor)) as client:
        for table in slow:
            client.post("/readings", json={"rows": rows_of(table)})
        estimates = send(client, rows_of(fast), 1000)
    assert_as_predicted(estimates, sensor.predict([fast, *slow]), sensor.targets)


def test_real_daily_sheets(shared, tmp_path):
    files = [shared / "plants" / "sinter-daily" / name for name in ("process.csv", "lab.csv")]
    sensor = softassay.fit(files, target="TI", lab_delay="8h", **QUICK)
    process, lab = (read(file).with_columns(pl.col("time").dt.offset_by("-1000w")) for file in files)
    results = lab.select("time", "TI").drop_nulls()
    with service(site_of(tmp_path, sensor)) as client:
        post(client, "/assays", [{"target": "TI", "value": v, "sampled": str(t)} for t, v in results.rows()])
        estimates = send(client, rows_of(process), 50)
    assert_as_predicted(estimates, sensor.predict([process, results]), sensor.targets)


def test_blanks_categories_gaps_and_equal_stamps(site, mill_file):
    row = pl.int_range(pl.len())
    table = mill_table(200).with_columns(
        pl.when(row % 17 != 3).then("Feed"),
        Ore=pl.when(row == 50).then(pl.lit("new")).when(row != 60).then(pl.col("Ore").str.to_uppercase()),
        time=pl.when(row.is_in([80, 91])).then(pl.col("time").shift()).otherwise("time"),
    )
    table = table.filter(~row.is_between(120, 150))
    with service(site()) as client:
        estimates = send(client, rows_of(table), 10)
        again = post(client, rows=rows_of(table))
    assert_as_predicted(estimates, softassay.load(mill_file).predict(table), ["Size"])
    assert (again["estimates"], again["late"]) == ([], table.height)


def test_results_sent_later_and_values_as_typed(site, mill_file):
    table, estimates = mill_table(120), []
    with service(site()) as client:
        for number, row in enumerate(rows_of(table.drop("Size"))):
            values = row["values"]
            row["values"] = {
                "ＦＥＥＤ ": repr(values["Feed"]).replace(".", ","),
                "water": values["Water"],
                "Ore": values["Ore"],
            }
            estimates += post(client, rows=[row])["estimates"]
            if number % 5 == 4:
                sampled, *_, value = table.row(number - 4)
                post(
                    client,
                    "/assays",
                    [{"target": "Size", "value": value, "sampled": f"{sampled:%Y/%m/%d %H:%M}"}],
                )
    assert_as_predicted(estimates, softassay.load(mill_file).predict(table), ["Size"])


@pytest.mark.parametrize("sent_in", [None, "Asia/Shanghai"])
def test_times_in_a_zone_across_a_change_of_the_clocks(tmp_path, sent_in):
    sensor = softassay.fit(
        mill_table(900, 0, "2024-01-01"), target="Size", lab_delay="10min", timezone="Europe/Berlin", **QUICK
    )
    instants = mill_table(150, start="2025-03-30").with_columns(pl.col("time").dt.replace_time_zone("UTC"))
    local = instants.with_columns(
        pl.col("time").dt.convert_time_zone("Europe/Berlin").dt.replace_time_zone(None)
    )
    sent = instants.with_columns(pl.col("time").dt.convert_time_zone(sent_in)) if sent_in else local
    with service(site_of(tmp_path, sensor)) as client:
        estimates = send(client, rows_of(sent), 40)
    assert_as_predicted(estimates, sensor.predict(local), ["Size"])
    assert [estimates[row]["time"] for row in (59, 60)] == [
        "2025-03-30T01:59:00+01:00",
        "2025-03-30T03:00:00+02:00",
    ]


@pytest.mark.parametrize("settings", [{}, {"lab_stamp": "reported"}, {"horizon": "5min"}])
def test_a_lab_tag_that_repeats_its_last_result(tmp_path, settings):
    fitted, later = (
        each.fill_null(strategy="forward") for each in (mill_table(900, 0, "2024-01-01"), mill_table(100))
    )
    sensor = softassay.fit(fitted, target="Size", lab_delay="10min", **settings, **QUICK)
    with service(site_of(tmp_path, sensor)) as client:
        assert_as_predicted(send(client, rows_of(later), 7), sensor.predict(later), ["Size"])
        assert len(client.get("/sensors/it/assays").json()) == 20


def test_a_derived_target_is_worked_out_from_its_parts(tmp_path):
    fitted, later = (
        table.with_columns(
            CaO=pl.col("Size") * pl.col("Water"), SiO2=pl.col("Size") * 0 + pl.col("Water")
        ).drop("Size")
        for table in (mill_table(900, 0, "2024-01-01"), mill_table(100))
    )
    sensor = softassay.fit(fitted, target="B", derived={"B": "CaO / SiO2"}, lab_delay="10min", **QUICK)
    with service(site_of(tmp_path, sensor)) as client:
        assert_as_predicted(send(client, rows_of(later), 7), sensor.predict(later), ["B"])
        latest = {each["target"]: each for each in client.get("/sensors/it/assays?limit=3").json()}
        post(client, f"/assays/{latest['CaO']['id']}/withdraw")
        fates = {each["target"]: each["fate"] for each in client.get("/sensors/it/assays?limit=3").json()}
    assert fates == {"B": "withdrawn", "CaO": "withdrawn", "SiO2": "no_feedback"}
