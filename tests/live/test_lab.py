"""Lab results as users send them: late, twice, wrong and put right."""

import math

import pytest
from mill import at, codes, mill_table, post, rows_of, service

from softassay.live.cells import number_of

TWINS = "".join(
    f'[[sensors]]\nfile = "mill.sensor"\nname = "{n}"\ntags = {{Size = "{n}.Size"}}\n' for n in "ab"
)
TABLE = mill_table(80)
ROWS = rows_of(TABLE.drop("Size"))


def result(line, minute, **changes):
    known = {"value": TABLE["Size"][minute], "sampled": at(minute), "sample": f"S{minute}"}
    return {"target": f"{line}.Size", **known, **changes}


def changes(client, *assays):
    return [each["change"] for each in post(client, "/assays", list(assays))["assays"]]


def next_estimates(client, rows):
    estimates = post(client, rows=rows)["estimates"]
    return (
        [each["targets"]["Size"]["estimate"] for each in estimates if each["sensor"] == name] for name in "ab"
    )


def test_any_sequence_ends_where_the_right_one_does(site):
    with service(site(TWINS)) as client:
        changes(client, *(result("a", minute) for minute in (20, 30, 40)))
        post(client, rows=ROWS[:55])
        issued = client.get("/sensors/b/estimates").json()
        assert changes(client, result("b", 40), result("b", 30, value=101), result("b", 35)) == ["new"] * 3
        assert changes(client, result("b", 20, sampled=at(25)), result("b", 40, sample=None)) == [
            "new",
            "repeated",
        ]
        assert changes(client, result("b", 30), result("b", 20)) == ["corrected"] * 2
        withdrawal = {"target": "b.Size", "sample": "S35", "withdrawn": True}
        assert changes(client, withdrawal, result("b", 35), withdrawal) == [
            "withdrawn",
            "repeated",
            "repeated",
        ]
        assert client.get("/sensors/b/estimates").json() == issued
        right, muddled = next_estimates(client, ROWS[55:])
        audit = client.get("/audit?sensor=b").json()
    assert muddled == pytest.approx(right, rel=1e-9)
    assert codes(each["event"] for each in audit)[:3] == ["result_withdrawn", *["result_corrected"] * 2]


def test_an_older_report_does_not_undo_a_retest(site):
    with service(site(TWINS)) as client:
        first, retest = result("a", 5, reported=at(10)), result("a", 5, value=99, reported=at(20))
        assert changes(client, retest, first) == ["new", "superseded"]
        assert changes(client, result("a", 10, value=None, withdrawn=True, reported=at(30))) == ["withdrawn"]
        assert changes(client, result("a", 10, reported=at(15))) == ["superseded"]


def test_an_implausible_result_is_held_until_it_is_confirmed(site):
    with service(site()) as client:
        post(client, rows=rows_of(mill_table(80)[:66]) + ROWS[66:])
        typed = post(client, "/sensors/mill/assays", target="size", value="１３０，５", sampled=at(67))
        assert (typed["value"], typed["fate"]) == (130.5, "held")
        assert (
            typed["estimate"]
            == client.get("/sensors/mill/estimates").json()[67]["targets"]["Size"]["estimate"]
        )
        assert "held_results" in codes(client.get("/sensors/mill").json()["alarms"])
        post(client, f"/assays/{typed['id']}/confirm")
        assert client.get("/sensors/mill/assays").json()[0]["fate"] == "used"
        assert "held_results" not in codes(client.get("/sensors/mill").json()["alarms"])


def test_a_frozen_bias_stays_over_a_restart_and_a_reset_clears_it(site):
    path, rows = site(), rows_of(TABLE)
    with service(path) as client:
        post(client, rows=rows[:40])
        bias = post(client, "/sensors/mill/bias", action="freeze")["about"][0]["bias"]
    with service(path) as client:
        post(client, rows=rows[40:70])
        about = client.get("/sensors/mill").json()["about"][0]
        assert bias != 0 and about["frozen"] and about["bias"] == bias
        assert post(client, "/sensors/mill/bias", action="reset")["about"][0]["bias"] == 0


@pytest.mark.parametrize(
    ("faults", "words"),
    [
        ({"value": "1,234"}, "one number"),
        ({"value": None}, "no value"),
        ({"sampled": None}, "when the sample"),
        ({"reported": at(1)}, "before it was sampled"),
        ({"target": "a.Sise"}, "Did you mean"),
        ({"withdrawn": True, "value": None}, "No such result"),
    ],
)
def test_a_faulty_result_is_refused_with_its_cause(site, faults, words):
    with service(site(TWINS)) as client:
        answer = client.post("/assays", json=[result("a", 5, **faults)])
        assert answer.status_code == 422 and words in answer.json()["error"]["text"]
        assert (
            "未被接收"
            in client.post("/assays?lang=zh", json=[result("a", 5, **faults)]).json()["error"]["text"]
        )
        assert client.get("/sensors/a/assays").json() == []


def test_numbers_as_they_are_typed():
    typed = {
        "１２．５": 12.5,
        " 12,5 ": 12.5,
        "−3": -3,
        "1 234,5": 1234.5,
        "1.234": 1.234,
        "45 %": 45,
        "<0.02": 0.01,
        "1e-3": 0.001,
    }
    assert {text: number_of(text) for text in typed} == typed
    assert all(math.isnan(number_of(text)) for text in ("", "Bad", "1,234", ">5", "1e999", "nan", "316L"))


def test_each_product_has_its_own_bias_within_the_clamp(site):
    rules = 'bias = {gain = 1, clamp = 1.5, per = "Product"}'
    with service(site(f'[[sensors]]\nfile = "mill.sensor"\n{rules}')) as client:

        def bias_after(rows, product):
            post(client, rows=[{**row, "values": {**row["values"], "Product": product}} for row in rows])
            return client.get("/sensors/mill").json()["about"][0]["bias"]

        assert bias_after(ROWS[:30], "Q235") == 0
        issued = client.get("/sensors/mill/estimates").json()[15]["targets"]["Size"]["estimate"]
        post(client, "/sensors/mill/assays", target="Size", value=issued + 2, sampled=at(15))
        biases = [
            bias_after(ROWS[row : row + 1], name) for row, name in ((30, "Q235"), (31, "Q345"), (32, "Q235"))
        ]
    assert biases == pytest.approx([1.5, 0, 1.5])


def test_a_sample_name_that_comes_again_is_another_sample(site):
    with service(site(TWINS)) as client:
        first, second, third = (result("a", minute, sample="1#") for minute in (10, 20, 30))
        third["value"] = second["value"]
        assert changes(client, first, second, third, first) == ["new", "new", "new", "repeated"]
        assert changes(client, first | {"value": 99}) == ["corrected"]
        listed = client.get("/sensors/a/assays").json()
    assert [each["value"] for each in listed] == [second["value"], second["value"], 99]
