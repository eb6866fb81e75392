"""Accuracy in service, and a new version from refit to shadow, service and back."""

import sys
from multiprocessing import active_children

import numpy as np
import pytest
from mill import SetClock, assert_as_predicted, codes, eventually, mill_table, post, rows_of, service

import softassay
from softassay.live.accuracy import drift_alarms
from softassay.live.refit import Job, refit_apart


def test_rolling_error_is_that_of_the_estimates_issued(site):
    table = mill_table(400)
    with service(site()) as client:
        post(
            client, rows=rows_of(mill_table(600).select("time", Size=table["Size"].extend_constant(100, 200)))
        )
        assert client.get("/sensors/mill").json()["about"][0]["accuracy"]["count"] == 0
        estimates = post(client, rows=rows_of(table.drop("Size")))["estimates"]
        state = client.get("/sensors/mill").json()
    errors = np.array([each["targets"]["Size"]["estimate"] for each in estimates]) - table["Size"].to_numpy()
    errors, accuracy = errors[~np.isnan(errors)][-30:], state["about"][0]["accuracy"]
    assert (accuracy["count"], state["alarms"]) == (30, [])
    assert (accuracy["rmse"], accuracy["mean_error"]) == pytest.approx(
        (np.sqrt(np.mean(errors**2)), errors.mean())
    )


def test_alarms_need_more_than_chance_or_one_typing_slip(rng):
    assert sum(bool(drift_alarms("y", rng.normal(0, 1, 30).tolist(), 1)) for _ in range(500)) == 0
    assert drift_alarms("y", [*rng.normal(0, 1, 29), 1000], 1) == []
    assert [each.code for each in drift_alarms("y", rng.normal(0, 3, 30).tolist(), 1)] == [
        "service.error_grew"
    ]
    assert [each.code for each in drift_alarms("y", rng.normal(-1.3, 0.3, 30).tolist(), 1)] == [
        "service.reads_low"
    ]


def test_refit_shadow_promote_and_roll_back(site, mill_file, tmp_path):
    table, path = mill_table(1000, feed_gain=-1), site()
    rows, old = rows_of(table), softassay.load(mill_file).predict(table)

    def versions(client):
        return {each["role"]: each for each in client.get("/sensors/mill").json()["versions"]}

    with service(path) as client:
        assert client.post("/sensors/mill/promote").status_code == 409
        post(client, rows=rows[:150])
        assert "error_grew" in codes(client.get("/sensors/mill").json()["alarms"])
        post(client, rows=rows[150:700])
        assert post(client, "/sensors/mill/refit")["refitting"]
        assert client.post("/sensors/mill/refit").status_code == 409
        eventually(lambda: not client.get("/sensors/mill").json()["refitting"], 300)
        assert_as_predicted(post(client, rows=rows[700:900])["estimates"], old[700:900], ["Size"])
        live, shadow = (versions(client)[role]["accuracy"]["Size"] for role in ("live", "shadow"))
        assert shadow["count"] == live["count"] == 30 and shadow["rmse"] < live["rmse"]
        post(client, "/sensors/mill/promote")
        (tmp_path / "new.sensor").write_bytes(client.get("/sensors/mill/file").content)
    new = softassay.load(tmp_path / "new.sensor").predict(table[700:])
    with service(path) as client:
        assert_as_predicted(post(client, rows=rows[900:950])["estimates"], new[200:250], ["Size"])
        post(client, "/sensors/mill/rollback")
        assert_as_predicted(post(client, rows=rows[950:])["estimates"], old[950:], ["Size"])
        issued = client.get("/sensors/mill/estimates").json()
        assert_as_predicted(issued, old[:900].vstack(new[200:250]).vstack(old[950:]), ["Size"])
        events = codes(each["event"] for each in reversed(client.get("/audit?sensor=mill").json()))
    assert [event for event in events if "alarm" not in event] == [
        "loaded",
        "refit_started",
        "shadowing",
        "promoted",
        "rolled_back",
    ]


def test_a_refit_that_dies_is_an_alarm(site):
    with service(site()) as client:
        post(client, "/sensors/mill/refit")
        eventually(lambda: [each for each in active_children() if each.name == "refit"])[0].kill()
        eventually(lambda: not client.get("/sensors/mill").json()["refitting"])
        assert codes(client.get("/sensors/mill").json()["alarms"]) == ["refit_failed"]
        assert client.get("/audit").json()[0]["event"]["code"] == "service.refit_failed"


def test_a_refit_whose_process_dies_before_it_has_read_its_job_ends(monkeypatch, tmp_path):
    monkeypatch.setattr("multiprocessing.spawn.get_command_line", lambda **_: [sys.executable, "-c", ""])
    assert refit_apart(Job(tmp_path, "", bytes(10**6), 0, 0)).code == "service.refit_died"


def test_a_file_can_be_sent_to_run_in_shadow(site, mill_file):
    headers = {"content-type": "application/octet-stream"}
    with service(site()) as client:
        assert client.put("/sensors/mill/shadow", content=b"junk", headers=headers).status_code == 422
        sent = client.put("/sensors/mill/shadow", content=mill_file.read_bytes(), headers=headers)
        assert [each["role"] for each in sent.json()["versions"]] == ["live", "shadow"]
        assert len(post(client, rows=rows_of(mill_table(5)))["estimates"]) == 5
        assert len(client.delete("/sensors/mill/shadow").json()["versions"]) == 1


def test_a_thinned_trend_keeps_its_peaks_and_faults(site):
    clock, rows = SetClock(), rows_of(mill_table(2000))
    clock.minutes, rows[777]["values"] = 2000, dict.fromkeys(rows[777]["values"])
    with service(site(), clock) as client:
        issued = [each["targets"]["Size"]["estimate"] for each in post(client, rows=rows)["estimates"]]
        trend = client.get("/sensors/mill/trend?hours=48&points=90&steps=3").json()
        recent = client.get("/sensors/mill/trend?hours=1").json()
    drawn, issued = (np.array(each, float) for each in (trend["targets"]["Size"]["estimate"], issued))
    assert trend["thinned"] and 60 <= len(drawn) <= 90 and "bad" in trend["status"]
    assert (np.nanmin(drawn), np.nanmax(drawn)) == (np.nanmin(issued), np.nanmax(issued))
    assert trend["forecast"]["times"][0] == "2025-03-02T09:20:00Z" and len(trend["assays"]) == 400
    assert recent["targets"]["Size"]["estimate"] == issued[-61:].tolist()


def test_advice_starts_from_a_present_estimate(site):
    clock, request = SetClock(), {"move": {"Water": "18:22"}, "aim": {"Size": "min"}}
    clock.minutes = 60
    with service(site(), clock) as client:
        assert client.post("/sensors/mill/advice", json=request).status_code == 409
        post(client, rows=rows_of(mill_table(60)))
        advice = post(client, "/sensors/mill/advice", request)
        assert advice["settings"]["Water"] > 21 and advice["headline"]["text"]
        assert "Water" in [lever["name"] for lever in client.get("/sensors/mill/levers").json()]
