"""The live demo, from its simulation to the estimate in its control system."""

from asyncua.sync import Client
from mill import eventually
from plant_network import Site

from softassay.live import demo
from softassay.live.site import read_site
from softassay.messages import speaking


def test_the_demo_runs_through_opc_ua_and_the_lab_folder(tmp_path, monkeypatch):
    monkeypatch.setattr(demo, "SPEED", 3000)
    with speaking("zh"), demo.demo(parent=tmp_path) as engine:
        site, url = Site(engine), read_site(engine.site_path).opcua[0]["url"]
        assert url.startswith("opc.tcp://127.0.0.1:")
        assert "模拟" in engine.site_path.read_text(encoding="utf-8")
        earlier = len(site.values("FeO (%)"))
        assert earlier > 12
        eventually(lambda: len(site.values("FeO (%)")) > earlier)
        with Client(url) as client:
            eventually(lambda: client.get_node("ns=2;s=FeO.Status").read_value() == 192)
            assert 6 < client.get_node("ns=2;s=FeO.Estimate").read_value() < 14
        assert not site.troubles()
