"""Mistakes in the connectors' tables stop the start, with their cause."""

import re
import sys
import tomllib
from pathlib import Path

import pytest
from plant_network import PASSWORD, site_in

from softassay.errors import InputError
from softassay.live.connectors.folder.settings import FolderSettings
from softassay.live.connectors.mqtt.settings import MqttSettings
from softassay.live.connectors.opcua.settings import OpcUaSettings, node_id

OPCUA = {"url": "opc.tcp://127.0.0.1", "pattern": "ns=2;s={tag}", "security": "none"}
MQTT = {"url": "mqtt://127.0.0.1", "rows": "plant/rows"}
KINDS = {"opcua": OpcUaSettings, "mqtt": MqttSettings, "folder": FolderSettings}


@pytest.mark.parametrize(
    ("kind", "table", "cause"),
    [
        ("opcua", {"url": f"opc.tcp://me:{PASSWORD}@127.0.0.1"}, "must not stand in the site file"),
        ("mqtt", {"password": PASSWORD}, "must not stand in the site file"),
        ("mqtt", {"user": "me", "password_env": PASSWORD}, "is not set"),
        ("opcua", {"url": "127.0.0.1:4840"}, "Write it like opc.tcp://"),
        ("opcua", {"tags": {"feed": "Line1.Feed"}}, "not an OPC UA node id"),
        ("opcua", {"pattern": "ns=2;s=feed"}, "lacks {tag}"),
        ("opcua", {"write": {"estimate": "ns=2;s=feed", "status": "ns=2;i=1"}}, "also reads"),
        ("opcua", {"write": {"estimate": "ns=2;i=1"}}, "status"),
        ("opcua", {"write": {"target": "lim", "status": "ns=2;i=1"}}, "one of: lime"),
        ("mqtt", {"rows": "plant/#/rows"}, "not an MQTT topic"),
        ("mqtt", {"ca": "ca.pem"}, "mqtts://"),
        ("mqtt", {"url": "mqtts://127.0.0.1", "ca": "absent.pem"}, "absent.pem"),
    ],
)
def test_a_faulty_table(kiln_file, tmp_path, kind, table, cause):
    tables = {kind: {"opcua": OPCUA, "mqtt": MQTT}[kind] | table}
    with pytest.raises(InputError, match=re.escape(cause)) as fault, site_in(tmp_path, [kiln_file], **tables):
        pass
    assert PASSWORD not in str(fault.value)


@pytest.mark.parametrize(("kind", "table"), [("opcua", OPCUA), ("mqtt", MQTT)])
def test_a_password_crosses_the_network_unencrypted_only_if_that_is_asked_for(kind, table):
    remote = table | {
        "url": table["url"].replace("127.0.0.1", "plant.invalid"),
        "user": "a",
        "password_env": "B",
    }
    with pytest.raises(ValueError, match="unencrypted"):
        KINDS[kind](**remote)
    assert KINDS[kind](**remote, plain_password=True).user == "a"


def test_two_connections_cannot_share_a_name(kiln_file, tmp_path):
    with (
        pytest.raises(InputError, match="Two conn"),
        site_in(tmp_path, [kiln_file], folder=[{"path": "a"}] * 2),
    ):
        pass


def test_without_asyncua_the_extra_is_named(kiln_file, tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "asyncua", None)
    with pytest.raises(InputError, match=r"\.\[opcua\]"), site_in(tmp_path, [kiln_file], opcua=OPCUA):
        pass


@pytest.mark.parametrize(
    ("typed", "meant"),
    [
        (" NS = 2 ； i＝１５ ", "ns=2;i=15"),
        ("i=2258", "ns=0;i=2258"),
        ('ns=3;s="窑（1）";a=b', 'ns=3;s="窑（1）";a=b'),
    ],
)
def test_node_ids_as_they_are_typed(typed, meant):
    assert node_id(typed) == meant


def test_the_manuals_examples_are_valid():
    text = (Path(__file__).parents[2] / "docs" / "connections.md").read_text(encoding="utf-8")
    examples = [tomllib.loads(block) for block in re.findall(r"```toml\n(.*?)```", text, re.DOTALL)]
    checked = [KINDS[kind](**table) for each in examples for kind, tables in each.items() for table in tables]
    assert {type(each) for each in checked} == {*KINDS.values()}
