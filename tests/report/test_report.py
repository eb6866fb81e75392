import re
from dataclasses import replace

import numpy as np
import pytest
from report import examples
from simulated import kiln

import softassay
from softassay.errors import InputError
from softassay.report import write_report

AWKWARD = [
    "</script><script>alert(1)</script>",
    "<b>x</b> &amp; <!--",
    '=1+1 "q" %{x} $x$ {{ 7 }}',
    "烧结矿 FeO（全铁）",
]


@pytest.fixture
def written(tmp_path):
    def write(result, name="报告.html"):
        write_report(result, tmp_path / name)
        return tmp_path / name

    return write


def words_of(path):
    main = path.read_text(encoding="utf-8").partition("</noscript>")[2].partition("</main>")[0]
    return " ".join(re.sub(r"<script.*?</script>|<[^>]*>", " ", main).split())


def test_the_same_result_gives_the_same_bytes(written):
    assert written(examples.result(), "a.html").read_bytes() == written(examples.result()).read_bytes()


def test_the_verdict_comes_first_and_scores_stand_beside_both_baselines(written):
    text = words_of(written(examples.result()))
    assert text.startswith("Soft sensor report FeO (%) Better than a simple guess FeO (%) can be estimated")
    assert "Typical error (RMSE) 0.210 % 0.480 % 0.730 %" in text
    assert "Within ±0.5 % 79 % 52 % 27 %" in text
    assert "simulated" not in text


def test_a_number_stays_on_the_line_of_its_unit_except_in_the_recipe(written):
    page = written(examples.result(recipe='lab_delay = "4 h"')).read_text(encoding="utf-8")
    assert "Error 0.21\N{NO-BREAK SPACE}%, against" in page and "4 h&#34;" in page


def test_no_skill_and_simulated_data_are_said_before_any_chart(written):
    text = words_of(written(examples.result(examples.target(skill=False), simulated=True)))
    opening = text.partition("Estimates and lab values")[0]
    assert "The data is simulated" in opening and "Not shown to beat a simple guess" in opening
    assert "Do not act on them" in text


def test_several_targets_open_with_every_verdict(written):
    result = examples.result(examples.target(), examples.target("Basicity", "", skill=False), joint_hit=0.82)
    opening = words_of(written(result)).partition("can be estimated")[0]
    assert "Basicity Not shown to beat a simple guess" in opening and "82 %" in opening


def test_the_barest_result_has_a_report(written):
    flat = replace(examples.scores(0.0), r2=None, hits=())
    trace = replace(examples.trace(1), low=np.array([-np.inf]), baseline=np.array([np.nan]))
    bare = examples.target(sensor=flat, mean=flat, last_lab_value=None, trace=trace, leaderboard=())
    bare = replace(bare, influences=(), trainings=(), dropped_columns=(), dropped_assays=(), notes=())
    text = words_of(written(examples.result(bare, ordered=False, timed=False, sources=())))
    assert "Variation explained (R²) – –" in text and "The sensor uses no process input." in text


def test_a_report_of_very_many_results_stays_small(written):
    path = written(examples.result(examples.target(trace=examples.trace(100_000))))
    assert path.stat().st_size < written(examples.result(), "short.html").stat().st_size + 1_000_000
    assert "an even sample of the 100,000 results" in words_of(path)


def test_a_place_that_cannot_be_written_is_the_users_to_fix(tmp_path):
    (tmp_path / "taken.html").mkdir()
    with pytest.raises(InputError, match=r"taken\.html"):
        write_report(examples.result(), tmp_path / "taken.html")
    assert [path.name for path in tmp_path.iterdir()] == ["taken.html"]


def test_charts_work_offline_in_the_plants_own_time_and_all_are_drawn_for_printing(written, visit):
    opened = visit(written(examples.result()))
    assert opened.drawn() < 9
    widths = opened.page.evaluate("""() => {
        dispatchEvent(new Event("beforeprint"));
        const widths = [...document.querySelectorAll(".chart")].map(box => box.firstChild.clientWidth);
        dispatchEvent(new Event("afterprint"));
        return widths;
    }""")
    assert opened.drawn() == len(widths) == 9 and max(widths) == 690

    first = opened.page.locator(".chart").first
    first.evaluate("box => Plotly.Fx.hover(box, [{curveNumber: 3, pointNumber: 1}])")
    assert "2026-01-01 04:00:00" in first.locator(".hoverlayer").text_content()
    buttons = first.locator(".modebar-btn").evaluate_all("all => all.map(button => button.dataset.title)")
    assert buttons[:3] == ["Zoom", "Pan", "Reset axes"] and len(buttons) == 4
    with opened.page.expect_download() as saved:
        first.locator(".modebar-btn").last.dispatch_event("click")
    assert saved.value.suggested_filename == "chart.png"
    assert opened.faults == []


def test_awkward_names_stay_text_in_the_page_and_in_the_charts(written, visit):
    names = [*AWKWARD, "W" * 300]
    opened = visit(written(examples.result(*(examples.target(name, "<i>", name) for name in names))))
    page = opened.page
    assert page.locator(".overview a").all_text_contents() == names
    assert page.locator("main b, main i, main script").count() == 0

    for article, name in zip(page.locator("article").all(), names, strict=True):
        response = article.locator(".chart.small").first
        response.scroll_into_view_if_needed()
        assert response.locator(".xtitle").text_content().startswith(name[:33])
        assert response.locator(".ytitle").text_content() == "Change (<i>)"
        response.evaluate("box => Plotly.Fx.hover(box, [{curveNumber: 0, pointNumber: 0}])")
        assert response.locator(".hovertext").text_content().startswith(name[:27])
    assert page.evaluate("document.documentElement.scrollWidth") <= 1366
    assert opened.faults == []


def test_the_sections_of_the_methods_draw_and_keep_text_as_text(visit, tmp_path):
    nasty = "<img src=x onerror=alert(1)>"
    frame = kiln(200).rename({"lime": nasty})
    settings = {"spec": {nasty: "49:52"}, "lab_delay": 1, "lag_search": "f-test", "model": "adaptive-bp"}
    softassay.write_report(softassay.fit(frame, **settings), tmp_path / "grades.html")
    seen = visit(tmp_path / "grades.html")
    seen.scroll_through()
    assert f"{nasty} off" in seen.page.locator(".confusion").inner_text()
    headings = seen.page.locator("h3").all_inner_texts()
    assert {
        "Order and delay by F-test",
        "Selection of inputs",
        "Forecasts",
        "Training of the classifier",
    } <= {*headings}
    assert not seen.faults
