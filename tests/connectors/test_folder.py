"""The watched folder, with sheets as labs save them."""

import shutil
from datetime import datetime

import polars as pl
import pytest
from mill import eventually
from plant_network import minutes, site_in
from simulated import kiln, times

import softassay
from softassay.live.connectors.folder import watcher
from softassay.live.payloads import Assay, Batch


@pytest.fixture
def lab(tmp_path):
    (tmp_path / "lab").mkdir()
    return tmp_path / "lab"


@pytest.fixture
def kiln_site(kiln_file, lab, tmp_path):
    def start(sensors=(kiln_file,), /, **settings):
        return site_in(tmp_path, sensors, folder={"path": "lab", "settle": "0.1s"} | settings)

    return start


def sheet(results):
    """From the hour of each sample, and its value."""
    return "time,lime\n" + "".join(f"2026-03-05 {hour:02}:00,{value}\n" for hour, value in results.items())


def test_wide_long_gbk_and_excel(kiln_site, lab):
    (lab / "一.csv").write_text(
        "石灰窑化验单\n取样时间,样品编号,lime\n"
        "2026年3月5日 8:00,样品一,５０.１\n2026年3月5日 9:00,样品二,50.2\n",
        encoding="gbk",
    )
    (lab / "lims.txt").write_text(
        "Sample ID;Sampled;Reported;Analyte;Result;Status\n"
        "L-1;2026-03-06 08:00;2026-03-06 10:00;lime;59,9;Authorised\n"
        "L-1;2026-03-06 08:00;2026-03-06 11:00;lime;50,3;Authorised\n"
        "L-1;2026-03-06 08:00;2026-03-06 10:00;silica;1,1;Authorised\n"
        "L-2;2026-03-06 09:00;2026-03-06 11:00;lime;50,9;Cancelled\n"
    )
    pl.DataFrame({"Sample no": [7], "Sampled": [datetime(2026, 3, 7, 8)], "Lime": [50.4]}).write_excel(
        lab / "a.xlsx"
    )
    (lab / "~$a.xlsx").write_bytes(b"\x05owner")
    before = {path: (path.read_bytes(), path.stat().st_mtime_ns) for path in lab.iterdir()}
    with kiln_site() as site:
        eventually(lambda: len(site.values()) == 4)
        found = [(each.sample, each.value) for each in site.results()]
        assert found == [("样品一", 50.1), ("样品二", 50.2), ("L-1", 50.3), ("7", 50.4)]
        assert site.results()[2].reported == minutes(5 * 1440 + 11 * 60).timestamp() * 1e6
        assert not site.troubles()
    assert {path: (path.read_bytes(), path.stat().st_mtime_ns) for path in lab.iterdir()} == before


def test_a_sheet_gives_the_estimates_that_predict_gives_with_it(kiln_file, kiln_site, lab):
    frame = kiln(520, seed=1).with_columns(times(520))[400:]
    readings, results = frame.drop("lime"), frame.select("time", "lime")[::6]
    results.write_csv(lab / "lab.csv")
    expected = softassay.load(kiln_file).predict([readings, results])["lime_estimate"]
    with kiln_site() as site:
        eventually(lambda: len(site.values()) == len(results))
        site.engine.submit(
            Batch(rows=[{"time": row.pop("time"), "values": row} for row in readings.to_dicts()]), ""
        )
        assert site.estimates("lime")[:, 0] == pytest.approx(expected.to_numpy(), rel=1e-9, nan_ok=True)


def test_a_derived_target_and_another_lab_value_as_an_input_in_a_stated_zone(kiln_site, lab, tmp_path):
    frame = kiln(1500, seed=2).with_columns(times(1500))
    silica = 20 + pl.col("fan").rolling_mean(60, min_samples=1) * 5
    frame = frame.with_columns(silica=silica).with_columns(lime=pl.col("lime") + 3 * pl.col("silica"))
    results = frame.select("time", "silica", "lime", base=10 + pl.col("fan") / 100)[::6]
    readings = frame.select("time", "fuel", "feed")
    settings = {"derived": {"ratio": "lime / base"}, "keep": "silica", "timezone": "Asia/Shanghai"}
    sensor = softassay.fit(
        [readings[:1200], results[:200]],
        target="ratio",
        lab_delay="1h",
        model="linear",
        effort="quick",
        **settings,
    )
    assert "silica" in sensor.inputs
    sensor.save(tmp_path / "ratio.sensor")
    results[200:].write_csv(lab / "lab.csv")
    expected = sensor.predict([readings[1200:], results[200:]])["ratio_estimate"]
    rows = [{"time": f"{row.pop('time')}+08:00", "values": row} for row in readings[1200:].to_dicts()]
    with kiln_site([tmp_path / "ratio.sensor"]) as site:
        eventually(lambda: len(site.values("ratio")) == 50)
        site.engine.submit(Batch(rows=rows), "")
        assert site.estimates("ratio")[:, 0] == pytest.approx(expected.to_numpy(), rel=1e-9, nan_ok=True)


@pytest.mark.parametrize(
    ("saved", "standing"),
    [
        pytest.param({1: 51, 2: 52.5, 3: 53, 4: 54}, [51, 52.5, 53, 54], id="corrected"),
        pytest.param({1: "", 2: 52, 3: 53, 4: 54}, [52, 53, 54], id="cleared"),
        pytest.param({1: 51, 3: 53, 4: 54}, [51, 53, 54], id="deleted"),
        pytest.param({1: 51, 2: 52, 3: 53}, [51, 52, 53], id="last deleted"),
        pytest.param({1: 51, 3: 53, 4: 54, 5: 52}, [51, 53, 54, 52], id="time corrected"),
        pytest.param({3: 53, 4: 54, 5: 55}, [51, 52, 53, 54, 55], id="rolling export"),
        pytest.param({0: 50, 5: 55}, [50, 51, 52, 53, 54, 55], id="next export"),
    ],
)
def test_a_sheet_that_is_saved_again(kiln_site, lab, saved, standing):
    (lab / "lab.csv").write_text(sheet({1: 51, 2: 52, 3: 53, 4: 54}))
    with kiln_site() as site:
        eventually(lambda: len(site.values()) == 4)
        (lab / "lab.csv").write_text(sheet(saved))
        eventually(lambda: site.values() == standing)


def test_a_row_that_is_deleted_and_put_back_counts_again(kiln_site, lab):
    with kiln_site() as site:
        for results in ({1: 51, 2: 52, 3: 53}, {1: 51, 3: 53}, {1: 51, 2: 52, 3: 53}):
            (lab / "lab.csv").write_text(sheet(results))
            eventually(lambda results=results: site.values() == [*results.values()])


def test_a_later_file_withdraws_a_result(kiln_site, lab):
    head, row = "Sample ID,Sampled,Reported,Analyte,Result,Status\n", "2026-03-06 08:00,2026-03-06"
    with kiln_site() as site:
        (lab / "1.csv").write_text(f"{head}L-1,{row} 10:00,lime,50.5,Authorised\n")
        eventually(site.values)
        (lab / "2.csv").write_text(f"{head}L-1,{row} 12:00,lime,50.5,Withdrawn\n")
        eventually(lambda: not site.values())


def test_ids_that_recur_and_samples_of_one_time_stay_apart(kiln_site, lab):
    with kiln_site() as site:
        for day in (5, 6):
            (lab / "today.csv").write_text(f"time,sample,lime\n2026-03-0{day} 08:00,1#,5{day}\n")
            eventually(lambda day=day: site.values() == [55, 56][: day - 4])
        (lab / "twins.csv").write_text("time,lime\n2026-03-07 08:00,57\n2026-03-07 08:00,58\n")
        eventually(lambda: sorted(site.values()) == [55, 56, 57, 58])


def test_neither_a_restart_nor_a_copy_undoes_a_correction_by_hand(kiln_site, lab):
    (lab / "lab.csv").write_text(sheet({1: 51, 2: 52}))
    with kiln_site() as site:
        eventually(lambda: len(site.values()) == 2)
        site.engine.submit(Batch(assays=[Assay(target="lime", sampled="2026-03-05 01:00", value=50.0)]), "")
    shutil.copy(lab / "lab.csv", lab / "lab - Copy.csv")
    (lab / "lab.csv").write_text(sheet({1: 51, 2: 52, 3: 53}))
    (lab / "z.csv").write_text(sheet({4: 54}))
    with kiln_site() as site:
        eventually(lambda: len(site.values()) == 4)
        assert site.values() == [50, 52, 53, 54]


def test_a_file_is_left_alone_while_its_last_line_may_be_unfinished(kiln_site, lab, monkeypatch):
    monkeypatch.setattr(watcher, "_UNFINISHED_PATIENCE", 1e9)
    with kiln_site() as site, (lab / "a.csv").open("w") as unfinished:
        print("time,lime\n2026-03-05 01:00,5", end="", file=unfinished, flush=True)
        (lab / "b.csv").write_text(sheet({2: 52}))
        assert eventually(site.values) == [52]
        print("1.5", end="", file=unfinished, flush=True)
        monkeypatch.undo()
        eventually(lambda: site.values() == [51.5, 52])


def test_faulty_files_are_shown_until_mended_and_stop_nothing(kiln_site, lab):
    faulty = {
        "half.xlsx": ("PK\x03\x04 and no more", "half.xlsx"),
        "other.csv": ("time,silica\n2026-03-05 01:00,1\n", "but none of lime"),
        "untimed.csv": ("lime,silica\n50,1\n51,2\n", "no sampling times"),
        "days.csv": ("time,lime\n03/04/2026 01:00,50\n", "03/04/2026"),
        "typing.csv": (sheet({1: 51, 2: "5o.2", 3: 53, 4: 54, 5: 55}), "not numbers"),
        "year.csv": ("time,lime\n2099-03-05 01:00,50\n", "still to come"),
    }
    for name, (text, _) in faulty.items():
        (lab / name).write_text(text)
    (lab / "template.csv").write_text("time,lime\n")
    with kiln_site() as site:
        eventually(lambda: all(f"Lab sheet {name}" in site.troubles() for name in faulty))
        assert [cause for _, cause in faulty.values() if cause not in site.troubles()] == []
        assert site.values() == [51, 53, 54, 55]
    with kiln_site() as site:
        eventually(lambda: all(f"Lab sheet {name}" in site.troubles() for name in faulty))
        for name in faulty.keys() - {"typing.csv"}:
            (lab / name).unlink()
        (lab / "typing.csv").write_text(sheet({1: 51, 2: 50.2, 3: 53, 4: 54, 5: 55}))
        eventually(lambda: not site.troubles() and site.values() == [51, 50.2, 53, 54, 55])


def test_a_folder_that_is_gone_is_a_lost_connection(kiln_site, lab):
    lab.rmdir()
    with kiln_site() as site:
        site.fault("no_folder")
        lab.mkdir()
        site.connected()


def test_a_result_is_not_given_to_the_sensors_of_two_kilns(kiln_file, kiln_site, lab):
    kilns = [{"file": kiln_file, "name": name, "prefix": f"{name}."} for name in ("east", "west")]
    (lab / "lab.csv").write_text(sheet({1: 51}))
    with kiln_site(kilns) as site:
        eventually(lambda: "Several sensors" in site.troubles())
    with kiln_site(kilns, sensors="west") as site:
        assert eventually(lambda: site.values("west.lime")) == [51]
        assert site.values("east.lime") == []
