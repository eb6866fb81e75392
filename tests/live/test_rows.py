"""How rows form from readings that come singly, too fast, twice or out of order."""

from datetime import timedelta

import polars as pl
import pytest
from mill import (
    MINUTE,
    START,
    START_INSTANT,
    SetClock,
    assert_as_predicted,
    at,
    codes,
    mill_table,
    post,
    rows_of,
    service,
)

import softassay
from softassay.live.clock import instant_of
from softassay.live.payloads import Batch, Row
from softassay.messages import say

STEADY = {"Feed": 50.0, "Water": 20.0, "Ore": "hard"}


def readings(values, time=None, **more):
    return [{"tag": tag, "value": value, "time": time, **more} for tag, value in values.items()]


def minutes_of(client, name="mill"):
    times = (each["time"] for each in client.get(f"/sensors/{name}/estimates").json())
    return [int(time[14:16]) + int(time[17:19]) / 60 for time in times]


def pass_time(client, clock, minutes):
    while clock.minutes < minutes:
        clock.minutes = min(clock.minutes + 0.25, minutes)
        client.engine.tick()


def test_tags_sent_one_at_a_time_give_the_rows_of_the_table(site, mill_file):
    table, sent = mill_table(60), {}
    with service(site(), SetClock()) as client:
        for number, row in enumerate(rows_of(table)):
            client.engine.clock.minutes = number
            changes = {tag: v for tag, v in row["values"].items() if v is not None and sent.get(tag) != v}
            for reading in readings(dict(reversed(changes.items())), row["time"]):
                post(client, readings=[reading])
            sent |= changes
        pass_time(client, client.engine.clock, 59.1)
        served = [
            each["targets"]["Size"]["estimate"] for each in client.get("/sensors/mill/estimates").json()
        ]
    assert served == pytest.approx(softassay.load(mill_file).predict(table)["Size_estimate"].to_list())


@pytest.mark.parametrize("late", [lambda row: 0, lambda row: 0.02 * row, lambda row: row * 7 % 4])
def test_a_gateways_scan_is_one_row_although_its_tags_come_apart(site, mill_file, late):
    table, clock = mill_table(20).drop("Size"), SetClock()
    with service(site(), clock) as client:
        for number, row in enumerate(rows_of(table)):
            for place, reading in enumerate(readings(row["values"])):
                pass_time(client, clock, number + (late(number) + 0.01 * place) / 60)
                client.engine.submit(Batch(readings=[reading]), "gateway")
        served = client.get("/sensors/mill/estimates").json()
    expected = softassay.load(mill_file).predict(table)["Size_estimate"].to_list()
    assert [each["targets"]["Size"]["estimate"] for each in served][3:] == pytest.approx(expected[3:])


def test_a_sender_whose_clock_is_ahead_is_missed_as_soon_as_any_other(site):
    clock = SetClock()
    with service(site(), clock) as client:
        post(client, rows=[{"time": at(4), "values": STEADY}])
        clock.minutes = 3.5
        assert codes(client.get("/sensors/mill").json()["reasons"]) == ["silent"]


@pytest.mark.parametrize("saved", [False, True])
def test_after_the_clock_was_far_ahead_a_rewind_lets_the_sensor_go_on(site, mill_file, saved):
    clock, path = SetClock(), site()
    clock.minutes = 40
    with service(path, clock) as client:
        post(client, rows=rows_of(mill_table(40)))
        clock.minutes = 60 * 8
        post(client, rows=[{"values": STEADY}])
        with client.engine.lock, client.engine.fleet.saving(client.engine.fleet.runs * saved, clock.now()):
            clock.minutes = 41
        assert post(client, rows=[{"values": STEADY}])["late"] == 1
        assert post(client, "/rewind") == ["mill"]
        clock.minutes = 42
        (issued,) = post(client, rows=[{"values": STEADY}])["estimates"]
        assert post(client, "/rewind") == []
        client.engine.store.close()
    with service(path, clock) as client:
        assert minutes_of(client) == [*range(40), 42]
        state = client.get("/sensors/mill").json()
        assert (state["targets"], state["stale"]) == (issued["targets"], False)
    # To the sensor, it is the same time on the next day.
    later = pl.DataFrame([{"time": START + timedelta(minutes=each), **STEADY} for each in (480, 1440 + 42)])
    predicted = softassay.load(mill_file).predict(pl.concat([mill_table(40), later], how="diagonal"))
    assert_as_predicted([issued], predicted[-1], ["Size"])


@pytest.mark.parametrize("time", [1740787200, "1740787200", "1740787200000", "2025/3/1 0:00Z"])
def test_a_time_as_senders_write_it(time):
    assert instant_of(Row(time=time, values={}).time) == START_INSTANT


@pytest.mark.parametrize("time", [0, 45_717.5, "1970-01-01"])
def test_an_unset_clock_or_a_spreadsheets_day_number_is_no_time(time):
    with pytest.raises(ValueError, match="after 1970"):
        Row(time=time, values={})


@pytest.mark.parametrize("as_rows", [False, True])
def test_a_source_that_is_faster_than_the_sensor_gives_a_row_each_step(site, as_rows):
    times = [at(second / 60) for second in range(0, 301)]
    with service(site()) as client:
        if as_rows:
            post(client, rows=[{"time": time, "values": STEADY} for time in times])
        else:
            post(client, readings=[each for time in times for each in readings(STEADY, time)])
        minutes = [minute for minute in minutes_of(client) if minute > 0.5]
    assert [round(minute) for minute in minutes] == [1, 2, 3, 4, 5][: len(minutes)] and len(minutes) >= 4


def test_steady_tags_stand_while_their_subscription_does(site):
    clock, told = SetClock(), []
    with service(site(), clock) as client, client.engine.listening(told.extend):
        engine = client.engine
        engine.connection("plc", None)
        engine.submit(Batch(readings=readings(STEADY)), "plc", subscribed=True)
        pass_time(client, clock, 10.5)
        assert minutes_of(client) == list(range(11))
        assert not client.get("/sensors/mill").json()["stale"]

        engine.connection("plc", say("service.own_fault"))
        lost = client.get("/sensors/mill").json()
        assert (lost["status"], lost["stale"], codes(lost["reasons"])) == ("bad", True, ["lost"])
        assert told[-1].stale and told[-1].values["Size"][0] != told[-1].values["Size"][0]
        assert client.get("/health").json()["status"] == "degraded"

        engine.connection("plc", None)
        pass_time(client, clock, 15)
        assert minutes_of(client) == list(range(11))
        engine.submit(Batch(readings=readings(STEADY)), "plc", subscribed=True)
        back = client.get("/sensors/mill").json()
        assert not back["stale"] and not {"lost", "was_lost"} & {*codes(back["reasons"])}
        assert told[-1].time == START_INSTANT + 15 * MINUTE and not told[-1].stale


def test_a_sender_that_falls_silent_is_not_taken_for_a_steady_plant(site):
    clock = SetClock()
    with service(site(), clock) as client:
        assert codes(client.get("/sensors/mill").json()["reasons"]) == ["awaiting_tags"]
        post(client, readings=readings(STEADY))
        pass_time(client, clock, 3.5)
        state = client.get("/sensors/mill").json()
        assert (state["status"], codes(state["reasons"])) == ("bad", ["silent"])
        pass_time(client, clock, 20)
        assert minutes_of(client) == [0, 1, 2, 3]
        assert "softassay_estimate{" not in client.get("/metrics").text


def test_quality_shows_in_the_status(site):
    with service(site()) as client:
        rows = rows_of(mill_table(32))
        rows[30]["quality"], rows[31]["quality"] = {"Water": "uncertain"}, {"Water": "bad"}
        good, doubted, bad = post(client, rows=rows)["estimates"][-3:]
    assert good["status"] == "good" and good["stale"]
    assert (doubted["status"], codes(doubted["reasons"])) == ("uncertain", ["uncertain_quality"])
    assert codes(bad["reasons"])[:2] == ["bad_quality", "status.missing"]


def test_future_old_and_shuffled_rows_do_no_harm(site):
    clock, rows = SetClock(), rows_of(mill_table(20))
    clock.minutes = 20
    with service(site(), clock) as client:
        future = {"time": "2125-03-01 00:00", "values": STEADY}
        assert (
            client.post("/readings", json={"rows": [future]}).json()["error"]["code"]
            == "service.in_the_future"
        )
        assert codes(post(client, rows=[future, *rows[9::-1]])["refused"]) == ["in_the_future"]
        assert post(client, rows=[rows[3], *rows[10:]])["late"] == 1
        assert minutes_of(client) == list(range(20))
        clock.minutes = 0
        assert codes(client.get("/sensors/mill").json()["reasons"]) == ["clock_went_back"]
        unknown = client.post("/readings", json={"rows": [{"values": {"Fed": 1}}]})
        assert unknown.json()["error"]["code"] == "service.no_known_tag"


def test_a_sensor_without_times_needs_a_pace_for_single_readings(site, tmp_path):
    table = mill_table(400).drop("time")
    softassay.fit(table, target="Size", model="linear", effort="quick").save(tmp_path / "rows.sensor")
    paces = {"none": "", "timed": 'every = "2min"', "heats": 'trigger = "Heat"'}
    text = "".join(
        f'[[sensors]]\nfile = "rows.sensor"\nname = "{name}"\n{pace}\n' for name, pace in paces.items()
    )
    with service(site(text)) as client:
        moments = [readings({**STEADY, "Heat": tick // 30}, at(tick / 6)) for tick in range(61)]
        post(client, readings=[each for moment in moments for each in moment])
        assert codes(client.get("/sensors/none").json()["reasons"]) == ["needs_pace"]
        assert minutes_of(client, "timed") == [0, 2, 4, 6, 8, 10]
        assert minutes_of(client, "heats") == [0, 5, 10]
