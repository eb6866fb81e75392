"""The OPC UA client against a real server."""

import logging
import shutil
import threading
from datetime import UTC, datetime
from pathlib import Path

import numpy as np
import pytest
from asyncua import ua
from asyncua.common.utils import ServiceError
from mill import eventually
from plant_network import PASSWORD, USER, Controller, minutes, site_in

from softassay.live.connectors.opcua import reading
from softassay.live.connectors.opcua.writing import as_kind
from softassay.results import Status

STEADY = {"fuel": 20.0, "feed": 100.0, "ore": "A"}
OUTPUTS = {
    "estimate": "Float",
    "low": "Int16",
    "high": "Double",
    "time": "DateTime",
    "status": "Byte",
    "heartbeat": "UInt16",
}


@pytest.fixture(scope="module")
def controller(tmp_path_factory):
    server = Controller(tmp_path_factory.mktemp("controller"))
    for name, value in STEADY.items():
        server.add(name, "String" if isinstance(value, str) else "Double", writable=True)
    for name, kind in OUTPUTS.items():
        server.add(name, kind, writable=True)
    yield server
    server.close()


@pytest.fixture
def kiln_site(controller, kiln_file, tmp_path):
    # The tags last changed long ago.
    controller.show(STEADY, minutes(0))

    def start(**settings):
        table = {"url": controller.url, "security": "none", "pattern": "ns=2;s={tag}", "interval": "0.1s"}
        sensor = {"file": kiln_file, "every": "0.2s", "stale_after": "3s"}
        return site_in(tmp_path, [sensor], opcua=table | settings)

    return start


def outputs(controller, **changes):
    return {name: controller.node(name) for name in OUTPUTS} | changes


def test_a_real_table_gives_the_estimates_of_predict(controller, real_table, tmp_path):
    name = real_table.path.stem

    def show(row):
        controller.show({f"{name}.{tag}": value for tag, value in real_table.rows[row].items()}, minutes(row))

    tags = {tag: controller.add(f"{name}.{tag}") for tag in real_table.rows[0]}
    table = {"url": controller.url, "security": "none", "times": "source", "tags": tags}
    show(0)
    with site_in(tmp_path, [{"file": real_table.path, "every": "1min"}], opcua=table) as site:
        eventually(lambda: site.now.time)
        first = site.now.values[real_table.target]
        for row in range(1, len(real_table.rows)):
            show(row)
        eventually(lambda: site.now.time == minutes(99).timestamp() * 1e6)
        live = np.vstack([first, site.estimates(real_table.target)[-99:]])
    np.testing.assert_allclose(live, real_table.expected, rtol=1e-9)


def test_steady_tags_stay_usable_and_are_written_back_in_each_nodes_type(controller, kiln_site):
    with kiln_site(write=outputs(controller)) as site:
        eventually(lambda: controller.value("status") in (64, 192))
        beat, began = controller.value("heartbeat"), site.now.time
        eventually(lambda: site.now.time > began + 4_000_000 and controller.value("heartbeat") > beat)
        site.becomes("usable")
        # lime = 50 at these readings.
        assert controller.value("estimate") == pytest.approx(50, abs=0.3)
        _, low, high = site.now.values["lime"]
        assert (controller.value("low"), controller.value("high")) == pytest.approx((low, high), abs=0.6)
        assert abs((datetime.now(UTC) - controller.value("time")).total_seconds()) < 60
        for name, kind in OUTPUTS.items():
            assert controller.data(name).Value.VariantType.name == kind
        assert controller.data("estimate").SourceTimestamp is None
        assert {name: controller.data(name).SourceTimestamp for name in STEADY} == dict.fromkeys(
            STEADY, minutes(0)
        )
    assert controller.value("status") == 0


def test_a_lab_nodes_changes_are_results_but_what_it_showed_before_is_not(controller, kiln_site):
    node = controller.add("lime")
    controller.show({"lime": 50.1}, minutes(0))
    with kiln_site(tags={"lime": node}) as site:
        site.becomes("usable")
        controller.show({"lime": 50.2}, minutes(1))
        assert eventually(site.values) == [50.2]


def test_a_restart_of_the_server_gives_bad_and_then_recovery(controller, kiln_site):
    with kiln_site(write=outputs(controller)) as site:
        site.becomes("usable")
        controller.stop()
        try:
            site.becomes("bad")
            eventually(lambda: "opc.tcp://" in str(site.now.reasons[0]))
            controller.show({"feed": 105.0}, minutes(1))
        finally:
            controller.start()
        site.becomes("usable")
        eventually(lambda: controller.value("estimate") == pytest.approx(49, abs=0.3))


def test_a_server_that_hangs_is_not_taken_for_a_steady_one(controller, kiln_site):
    thawed = threading.Event()
    with kiln_site(timeout="2s") as site:
        site.becomes("usable")
        controller._server.tloop.loop.call_soon_threadsafe(thawed.wait)
        try:
            site.fault("no_answer")
            site.becomes("bad")
        finally:
            thawed.set()
        site.becomes("usable")


def test_a_server_that_is_not_running_or_serves_old_values_is_down(controller, kiln_site):
    def ticks():
        controller.show({"counter": controller.value("counter") + 1}, minutes(0))
        return site.now.status != Status.BAD

    with kiln_site(alive=controller.add("counter"), timeout="1.5s") as site:
        eventually(ticks)
        site.fault("not_alive")
        site.becomes("bad")
        state = ua.ObjectIds.Server_ServerStatus_State
        controller.put(
            state, ua.DataValue(ua.Variant(ua.ServerState.CommunicationFault, ua.VariantType.Int32))
        )
        try:
            assert "CommunicationFault" in str(site.fault("not_running"))
        finally:
            controller.put(state, ua.DataValue(ua.Variant(0, ua.VariantType.Int32)))


@pytest.mark.parametrize("code", ["UncertainSensorNotAccurate", "BadSensorFailure"])
def test_a_readings_status_reaches_the_estimate(controller, kiln_site, code):
    def blames_feed():
        return any("feed" in str(reason) for reason in site.now.reasons)

    with kiln_site() as site:
        site.becomes("usable")
        eventually(lambda: not blames_feed())
        controller.put("feed", ua.DataValue(100.0, ua.StatusCode(getattr(ua.StatusCodes, code))))
        eventually(blames_feed)
        assert site.now.status != Status.GOOD


def test_one_wrong_node_among_two_thousand_stops_nothing_and_is_tried_again(
    controller, kiln_site, monkeypatch
):
    monkeypatch.setattr(reading, "RETRY_SECONDS", 0.2)
    tags = {f"T{number}": controller.add(f"T{number}") for number in range(2000)}
    tags |= {"late": "nsu=urn:softassay:simulated;s=late", "far": "ns=99999;i=1", "list": "i=2255"}
    with kiln_site(tags=tags) as site:
        site.becomes("usable")
        eventually(lambda: all(f"“{tag}”" in site.troubles() for tag in ("late", "far", "list")))
        assert "BadNodeIdUnknown" in site.troubles()
        controller.add("late")
        eventually(lambda: "“late”" not in site.troubles())


@pytest.mark.parametrize(("kind", "writable"), [("Double", False), ("Boolean", True)])
def test_an_estimate_that_cannot_be_written_is_never_vouched_for(controller, kiln_site, kind, writable):
    node = controller.add(f"unfit {kind}", kind, writable)
    controller.put("status", ua.DataValue(ua.Variant(192, ua.VariantType.Byte)))
    with kiln_site(write=outputs(controller, estimate=node)) as site:
        eventually(lambda: node in site.troubles())
        beat = controller.value("heartbeat")
        eventually(lambda: controller.value("heartbeat") != beat)
        site.becomes("usable")
        assert controller.value("status") == 0


@pytest.mark.parametrize(
    ("value", "kind", "written"),
    [
        (Status.UNCERTAIN, "String", "uncertain"),
        (Status.UNCERTAIN, "Boolean", False),
        (Status.GOOD, "Float", 192),
        (257, "Byte", 1),
        (32769, "Int16", 1),
        (3, "Boolean", True),
        (40000.0, "Int16", None),
        (-1.0, "UInt32", None),
        (1e39, "Float", None),
        ("A", "Double", None),
    ],
)
def test_what_each_type_of_node_is_given(value, kind, written):
    assert as_kind(value, ua.VariantType[kind]) == written


def test_a_single_precision_reading_is_the_number_that_the_historian_shows():
    assert reading.plain_value(ua.Variant(float(np.float32(7.2)), ua.VariantType.Float)) == 7.2


def test_trust_and_login(controller, kiln_site, tmp_path, monkeypatch, caplog):
    async def refuse(certificate, application):
        raise ServiceError(ua.StatusCodes.BadCertificateUntrusted)

    caplog.set_level(logging.DEBUG)
    secure = {"security": "encrypt", "user": USER, "password_env": "KILN_PASSWORD"}
    monkeypatch.setenv("KILN_PASSWORD", f"not {PASSWORD}")
    controller.aio.set_certificate_validator(refuse)
    try:
        with kiln_site(**secure) as site:
            said = site.fault("untrusted").params
            assert Path(said["file"]).read_bytes() == controller.certificate.read_bytes()
            shutil.move(said["file"], said["folder"])
            assert Path(site.fault("not_trusted").params["file"]).is_file()
            controller.aio.set_certificate_validator(None)
            site.fault("login_refused")
    finally:
        controller.aio.set_certificate_validator(None)
    own = (tmp_path / "certificates" / "own" / "softassay.der").read_bytes()
    monkeypatch.setenv("KILN_PASSWORD", PASSWORD)
    with kiln_site(**secure) as site:
        site.becomes("usable")
    assert (tmp_path / "certificates" / "own" / "softassay.der").read_bytes() == own
    assert PASSWORD not in caplog.text
    assert not any(PASSWORD.encode() in path.read_bytes() for path in tmp_path.rglob("*.*"))


def test_a_server_without_encryption_is_not_used_unless_that_is_asked_for(controller, kiln_site, monkeypatch):
    open_only = [
        each for each in controller.aio.iserver.endpoints if each.SecurityPolicyUri.endswith("#None")
    ]
    monkeypatch.setattr(controller.aio.iserver, "endpoints", open_only)
    with kiln_site(security="encrypt") as site:
        assert 'offers: "none"' in str(site.fault("other_security"))
