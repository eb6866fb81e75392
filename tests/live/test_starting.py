"""The site file and the store, at a first start and at later ones."""

import json
import sqlite3
from contextlib import closing

import pytest
from mill import SetClock, codes, mill_table, post, rows_of, service
from typer.testing import CliRunner

import softassay
from softassay.cli import app
from softassay.errors import InputError
from softassay.live.chores import prune, save_some
from softassay.live.payloads import Batch
from softassay.live.service import running
from softassay.sensor.runner import Runner

ROWS = rows_of(mill_table(60))
ONE = '[[sensors]]\nfile = "mill.sensor"\n'


def refusal(path):
    with pytest.raises(InputError) as raised, running(path):
        pass
    return str(raised.value)


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ('sensor = ["mill.sensor"]', "Did you mean “sensors”"),
        (f'{ONE}stale_afer = "1h"', "Did you mean “stale_after”"),
        (f"{ONE}bias = {{gian = 0.2}}", "Did you mean “gain”"),
        (f"{ONE}bias = {{clamp = {{Sise = 2}}}}", "Did you mean “Size”"),
        (f'{ONE}tags = {{Fead = "F"}}', "Did you mean “Feed”"),
        (f'{ONE}tags = {{Feed = "Water"}}', "several columns"),
        (f"{ONE}every = 60", "with its unit"),
        (f"{ONE}colour = 1", "not a setting of a site"),
        ("sensors = [mill.sensor]", "The site file"),
        (ONE + ONE, "Two sensors"),
        ('sensors = ["new\\table.sensor"]', "with / rather than"),
        ('sensors = ["absent.sensor"]', "Cannot read the sensor"),
        ('sensors = ["mill.sensor"]\nstore = "mill.sensor"', "Cannot open the store"),
    ],
)
def test_a_mistake_in_the_site_file_is_named(site, text, words):
    assert words in refusal(site(text))


def test_a_bad_certificate_is_refused_before_the_service_starts(site, tmp_path):
    path = str(site())
    result = CliRunner().invoke(app, ["serve", path, "--tls-cert", path, "--json"])
    assert (result.exit_code, json.loads(result.stdout)["error"]["code"]) == (2, "web.bad_tls")
    assert not (tmp_path / "site.db").exists()


def test_a_store_serves_one_service_of_its_own_age(site, tmp_path):
    with running(site()):
        assert "Another service" in refusal(site())
    with closing(sqlite3.connect(tmp_path / "site.db")) as db:
        db.execute("PRAGMA user_version = 99")
        assert "newer softassay" in refusal(site())
        db.execute("PRAGMA application_id = 0")
        assert "not softassay's store" in refusal(site())


def test_damage_in_the_store_is_reported(site, tmp_path):
    def damage(statement):
        with closing(sqlite3.connect(tmp_path / "site.db", isolation_level=None)) as db:
            db.execute(statement)

    with service(site()) as client:
        post(client, rows=ROWS[:30])
    damage("UPDATE memories SET memory = x'00'")
    with service(site()) as client:
        assert "version_lost" in codes(each["event"] for each in client.get("/audit").json())
        assert len(post(client, rows=ROWS)["estimates"]) == 30
    damage("INSERT INTO journal (event) VALUES ('{')")
    assert "restore it from a backup" in refusal(site())


def test_the_last_estimate_is_doubted_after_a_restart(site):
    clock = SetClock()
    clock.minutes = 59
    with service(site(), clock) as client:
        post(client, rows=ROWS[:-1])
        assert client.get("/sensors/mill").json()["status"] == "good"
    with service(site(), clock) as client:
        state = client.get("/sensors/mill").json()
        assert (state["status"], codes(state["reasons"])) == ("uncertain", ["restarted"])
        post(client, rows=ROWS[-1:])
        assert client.get("/sensors/mill").json()["status"] == "good"


def test_one_sensors_fault_does_not_stop_the_others(site, tmp_path, mill_file):
    (tmp_path / "torn.sensor").write_bytes(mill_file.read_bytes()[:500])
    path = site('sensors = ["torn.sensor", "mill.sensor", {file = "mill.sensor", name = "odd"}]')
    with service(path) as client:
        client.engine.stations["odd"].live.runner.push_row = None
        estimates = post(client, rows=ROWS[:30])["estimates"]
        assert [each["status"] for each in estimates if each["sensor"] == "mill"][-1] == "good"
        odd = [codes(each["reasons"]) == ["own_fault"] for each in estimates if each["sensor"] == "odd"]
        assert odd == [True] * 3 + [False] * 27
        assert codes(client.get("/sensors/torn").json()["reasons"]) == ["sensor.damaged"]
        assert client.post("/sensors/torn/refit").status_code == 409
    (tmp_path / "mill.sensor").unlink()
    with service(path) as client:
        assert codes(client.get("/sensors/mill").json()["alarms"]) == ["stored_copy"]
        assert len(post(client, rows=ROWS[30:31])["estimates"]) == 2


def test_what_was_issued_outlives_a_crash_and_a_new_sensor_file(site, tmp_path):
    path = site()
    with service(path) as client:
        issued = [{**each, "stale": False} for each in post(client, rows=ROWS[:40])["estimates"]]
        client.engine.store.close()
    other = softassay.fit(
        mill_table(400, 5, "2024-06-01", feed_gain=3), target="Size", model="linear", effort="quick"
    )
    other.save(tmp_path / "mill.sensor")
    with service(site(f'{ONE}prefix = "L1."')) as client:
        assert client.get("/sensors/mill/estimates").json() == issued
        assert [each["role"] for each in client.get("/sensors/mill").json()["versions"]] == [
            "live",
            "previous",
        ]
        renamed = [{**row, "values": {f"L1.{tag}": v for tag, v in row["values"].items()}} for row in ROWS]
        assert len(post(client, rows=renamed)["estimates"]) == 20


def test_large_snapshots_are_taken_in_turn_and_seldom(site, monkeypatch):
    saved, dump, rows = [], Runner.dump, rows_of(mill_table(3000).drop("Size"))
    # A zip may have anything before it.
    monkeypatch.setattr(Runner, "dump", lambda runner: saved.append(runner) or bytes(10**6) + dump(runner))
    monkeypatch.setattr("softassay.live.fleet._PER_SECOND", 0)
    path = site('sensors = ["mill.sensor", {file = "mill.sensor", name = "twin"}]')
    with service(path) as client:
        engine, first = client.engine, saved.copy()
        for start in range(0, 3000, 100):
            issued = engine.submit(Batch(rows=rows[start : start + 100]), "test").estimates
            save_some(engine)
        # 6,000 rows earn 3.6 MB and their journal 0.8 MB, where each full page would have made 20 snapshots.
        assert saved[2:] in (first * 2, [*first * 2, first[0]])
        with engine.lock:
            assert engine.store.db.execute("SELECT count(*) FROM journal").fetchone()[0] <= 15
            engine.store.close()
    with service(path) as client:
        history = client.get("/sensors/twin/estimates?limit=5000").json()
        assert len(history) == 3000
        assert history[-1]["targets"]["Size"]["estimate"] == issued[-1].values["Size"][0]
    saved.clear()
    with running(path):
        assert not saved


@pytest.mark.parametrize("retention", ['keep = "2d"', 'limit = "1MB"'])
def test_retention_bounds_the_store(site, retention):
    clock, sizes = SetClock(), []
    with running(site(f'sensors = ["mill.sensor"]\n[store]\n{retention}'), clock) as engine:
        for day in range(1, 17):
            clock.minutes = 1440 * day
            table = mill_table(1440, day, f"2025-03-{day:02}").drop("Size")
            engine.submit(Batch(rows=rows_of(table)), "test")
            save_some(engine)
            prune(engine)
            with engine.lock:
                sizes.append(engine.store.size())
                pages = engine.store.db.execute("SELECT count(*) FROM pages").fetchone()[0]
    assert max(sizes) <= 1_000_000
    assert pages == 3 if "keep" in retention else 5 < pages < 16


@pytest.mark.parametrize(("retention", "days_later"), [('keep = "90d"', 365), ('limit = "1MB"', 0.5)])
def test_neither_a_jump_of_the_clock_nor_a_small_limit_empties_the_store(site, retention, days_later):
    clock = SetClock()
    clock.minutes = 300
    with service(site(f'sensors = ["mill.sensor"]\n[store]\n{retention}'), clock) as client:
        post(client, rows=rows_of(mill_table(300)))
        client.engine.note("filler", "filler", "x" * 10**6)
        with client.engine.lock:
            client.engine.fleet.save_all(clock.now())
        clock.minutes += 1440 * days_later
        prune(client.engine)
        assert len(client.get("/sensors/mill/estimates").json()) == 300
        assert len(client.get("/sensors/mill/assays?limit=99").json()) == 60
        assert ("need more room" in client.get("/sensors").text) == ("limit" in retention)
