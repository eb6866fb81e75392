"""The MQTT client against a real Mosquitto."""

import json
import logging
import time
from datetime import UTC, datetime
from types import SimpleNamespace

import numpy as np
import pytest
from mill import eventually
from plant_network import PASSWORD, USER, Broker, minutes, site_in

from softassay.errors import InputError
from softassay.live.connectors.mqtt.client import MOST_WAITING, Outbox
from softassay.live.connectors.mqtt.messages import readings_in, rows_in
from softassay.live.connectors.mqtt.settings import MqttSettings
from softassay.live.hub import StoreError
from softassay.live.payloads import Assay, Batch

STEADY = {"fuel": 20.0, "feed": 100.0, "ore": "A"}


@pytest.fixture
def broker(tmp_path_factory):
    broker = Broker(tmp_path_factory.mktemp("broker"))
    yield broker
    broker.stop()


@pytest.fixture
def kiln_site(broker, kiln_file, tmp_path):
    def start(**settings):
        table = {"url": broker.url, "rows": "plant/rows", "assays": "lab/#", "publish": "soft"}
        return site_in(tmp_path, [kiln_file], mqtt=table | settings)

    return start


def row(time=None):
    return json.dumps(STEADY | ({"time": time.isoformat()} if time else {}))


def assay(number, value):
    return json.dumps(
        {"target": "lime", "sample": f"S{number}", "sampled": str(minutes(number)), "value": value}
    )


@pytest.mark.parametrize("form", ["rows", "tags"])
def test_a_real_table_gives_the_estimates_of_predict(broker, real_table, tmp_path, form, monkeypatch):
    # On a busy machine, the messages of one row may be seconds apart.
    monkeypatch.setattr("softassay.live.engine._SETTLING", 60_000_000)
    tags = {tag: f"plant/{tag}" for tag in real_table.rows[0]}
    table = {"url": broker.url, "publish": "soft", form: "plant/rows" if form == "rows" else tags}
    sensor = {"file": real_table.path, "every": "1min"}
    with site_in(tmp_path, [sensor], mqtt=table) as site, broker.client("soft/estimates/+") as client:

        def published():
            views = [json.loads(message.payload) for message in list(client.heard)]
            return {view["time"]: view["targets"][real_table.target] for view in views[::-1] if view["time"]}

        site.connected()
        for number, values in enumerate(real_table.rows):
            stamp = {"time": minutes(number).isoformat()}
            by_tag = [(tags[tag], {"value": value, **stamp}) for tag, value in values.items()]
            # Each row is sent twice, as MQTT may do.
            for topic, payload in [("plant/rows", values | stamp)] * 2 if form == "rows" else by_tag:
                client.publish(topic, json.dumps(payload))
            # The broker drops what exceeds its queue.
            eventually(
                lambda number=number: number % 20 or site.now.time == minutes(number).timestamp() * 1e6
            )
        eventually(lambda: len(published()) >= len(real_table.rows))
        live = [[*band.values()] for _, band in sorted(published().items())]
    np.testing.assert_allclose(np.array(live, float), real_table.expected, rtol=1e-9)


def test_a_restart_of_the_broker_gives_bad_and_then_recovery(broker, kiln_site):
    with kiln_site() as site:
        site.connected()
        with broker.client() as client:
            client.send("plant/rows", row())
        site.becomes("usable")
        broker.stop()
        site.becomes("bad")
        broker.start()
        site.connected()
        with broker.client() as client:
            client.send("plant/rows", row())
        site.becomes("usable")


def test_what_came_while_the_service_was_down_is_taken_if_it_tells_its_time(broker, kiln_site):
    with kiln_site() as site:
        site.connected()
    with broker.client() as client:
        for number in range(60):
            client.send("lab/lime", assay(number, 50 + number / 100))
            client.send("plant/rows", row(minutes(10 * number)))
            client.send("plant/rows", row())
        with kiln_site() as site:
            eventually(lambda: len(site.values()) == 60 and site.now.time == minutes(590).timestamp() * 1e6)
            assert site.values() == [50 + number / 100 for number in range(60)]
            assert site.now.stale
            eventually(lambda: client.send("plant/rows", row()) or not site.now.stale)


def test_an_assay_is_acknowledged_only_once_it_is_stored(broker, kiln_site):
    def full_disk(*given):
        raise StoreError("general.cannot_write", path="site.db", cause="disk full")

    with kiln_site() as site, broker.client() as client:
        site.connected()
        site.engine.submit = full_disk
        client.send("lab/lime", assay(1, 50.5))
        eventually(lambda: "disk full" in " ".join(map(str, site.faults())))
    with kiln_site() as site:
        assert eventually(site.values) == [50.5]


def test_retained_messages_do_not_pass_for_new(broker, kiln_site):
    with broker.client() as client:
        client.send("plant/rows", row(), retain=True)
        for tag, value in {"fuel": "20.5", "feed": "101", "ore": "B"}.items():
            client.send(f"tags/{tag}", value, retain=True)
        client.send("lab/lime", assay(1, 50.5), retain=True)
        with kiln_site(pattern="tags/{tag}") as site:
            assert eventually(site.values) == [50.5]
            site.engine.submit(Batch(assays=[Assay(target="lime", sample="S1", value=50.7)]), "by hand")
        with kiln_site(pattern="tags/{tag}") as site:
            site.connected()
            client.send("lab/other", assay(2, 49.0))
            client.send("plant/rows", row(minutes(0)))
            eventually(lambda: len(site.values()) == 2 and site.now.time)
            assert site.values() == [50.7, 49.0]
            assert site.now.time == minutes(0).timestamp() * 1e6
        with kiln_site(pattern="tags/{tag}", on_change=True) as site:
            site.becomes("usable")


def test_estimates_are_not_retained_and_the_will_tells_of_the_end(broker, kiln_site):
    with broker.client("soft/#") as early:
        with kiln_site() as site:
            site.connected()
            early.send("plant/rows", row())
            views = (json.loads(each.payload) for each in early.heard if "estimates" in each.topic)
            eventually(lambda: any(b'"stale":false' in each.payload for each in early.heard))
            view = next(each for each in views if not each["stale"])
            assert abs((datetime.now(UTC) - datetime.fromisoformat(view["time"])).total_seconds()) < 60
        eventually(lambda: early.heard[-1].payload == b"offline")
        assert early.heard[0].payload == b"online"
    with broker.client("soft/#") as late:
        late.send("soft/end", "end")
        eventually(lambda: late.heard and late.heard[-1].topic == "soft/end")
        assert [each.payload for each in late.heard] == [b"offline", b"end"]


def test_faulty_messages_are_told_of_and_stop_nothing(broker, kiln_site):
    faulty = [
        "{",
        "[" * 100_000,
        "石灰".encode("gbk"),
        "5",
        " " * 2**21,
        assay(1, "high"),
        '{"target": "lim"}',
    ]
    with kiln_site() as site, broker.client("soft/refused") as client:
        site.connected()
        for payload in [*faulty, assay(2, "５０.５")]:
            client.send("lab/lime", payload)
        assert eventually(site.values) == [50.5]
        eventually(lambda: len(client.heard) == len(faulty) and "lab/lime" in site.troubles())


def test_tls_and_login(broker, kiln_site, tmp_path, monkeypatch, caplog):
    caplog.set_level(logging.DEBUG)
    secure = {"url": broker.tls_url, "user": USER, "password_env": "KILN_PASSWORD"}
    own = {"certificate": str(broker.certificate), "key": str(broker.key), "ca": str(broker.certificate)}
    monkeypatch.setenv("KILN_PASSWORD", f"not {PASSWORD}")
    with kiln_site(**secure) as site:
        site.fault("broker_untrusted")
    with kiln_site(**secure, ca=own["ca"]) as site:
        site.fault("broker_hung_up")
    with kiln_site(**secure, **own) as site:
        site.fault("login_refused")
    monkeypatch.setenv("KILN_PASSWORD", PASSWORD)
    with kiln_site(**secure, **own) as site, broker.client() as client:
        site.connected()
        client.send("lab/lime", assay(1, 50.5))
        assert eventually(site.values) == [50.5]
    assert PASSWORD not in caplog.text
    assert not any(PASSWORD.encode() in path.read_bytes() for path in tmp_path.rglob("*.*"))


def test_estimates_do_not_pile_up_or_grow_old_behind_a_full_socket():
    settings = MqttSettings(url="mqtt://127.0.0.1", publish="soft", timeout="0.1s")
    blocked = SimpleNamespace(paho=SimpleNamespace(want_write=lambda: True))
    outbox = Outbox(settings, blocked, SimpleNamespace(hub=SimpleNamespace(zone=None)))
    outbox.hear([None] * (MOST_WAITING + 5))
    assert len(outbox._waiting) == MOST_WAITING
    time.sleep(0.11)
    with pytest.raises(InputError, match="too slowly"):
        outbox.send()


@pytest.mark.parametrize(
    ("payload", "value", "time", "quality"),
    [
        (b"\xef\xbb\xbf 7,5\r\n\0", "7,5", None, "good"),
        (b'"Pile A"', "Pile A", None, "good"),
        (b'{"id": "x", "v": 7.5, "q": false, "t": 1772323200000}', 7.5, minutes(0), "bad"),
        (
            b'{"Value": 7, "Quality": "Uncertain", "Timestamp": "2026-03-01T08:00+08:00"}',
            7,
            minutes(0),
            "uncertain",
        ),
    ],
)
def test_a_tags_message_as_gateways_write_it(payload, value, time, quality):
    (reading,) = readings_in("plant/feed", payload, ["feed"]).readings
    assert (reading.value, reading.time, reading.quality) == (value, time, quality)


def test_the_quality_zero_is_not_guessed_at():
    with pytest.raises(InputError, match="quality"):
        readings_in("plant/feed", b'{"value": 1, "quality": 0}', ["feed"])


@pytest.mark.parametrize(
    "payload",
    [
        '{"时间": "2026/3/1 8:00", "feed": 1}',
        '{"DateTime": "2026-03-01 08:00", "feed": 1}',
        '{"feed": 1, "采集时间": "2026年3月1日 8:00"}',
        '[{"time": "2026-03-01 08:00", "values": {"feed": 1}}]',
        '{"rows": [{"time": "2026-03-01 08:00", "values": {"feed": 1}}]}',
    ],
)
def test_each_shape_of_row(payload):
    (found,) = rows_in("plant/rows", payload.encode()).rows
    assert (found.time, found.values) == (datetime(2026, 3, 1, 8), {"feed": 1})
