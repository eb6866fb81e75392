import json
import os
import sqlite3
from contextlib import closing
from functools import partial
from pathlib import Path
from pkgutil import resolve_name

import pytest
from polars.exceptions import PanicException
from simulated import kiln
from typer.testing import CliRunner

import softassay
from softassay import batch
from softassay.batch import fit_many, library
from softassay.batch.cores import Cores
from softassay.batch.dispatch import Job, dispatch
from softassay.batch.job import without_password
from softassay.batch.naming import named_recipes
from softassay.cli import app
from softassay.cli.fit_many import names_many
from softassay.messages import say, speaking
from softassay.recipe.recipe import Recipe


class InThisProcess(Cores):
    """Spares the start of a worker, where that is not the point."""

    def _new_executor(self):
        from concurrent.futures import ThreadPoolExecutor

        executor = ThreadPoolExecutor(1)
        executor.shutdown = lambda kill_workers: None
        return executor


@pytest.fixture
def no_processes(monkeypatch):
    monkeypatch.setattr(batch, "Cores", InThisProcess)


def states(overview):
    return {each.name: each.state for each in overview.outcomes}


def test_the_command_expands_a_star_reads_once_and_goes_on_past_failures(site, monkeypatch):
    site("plain")
    site("石灰 <b>#1" if os.name != "nt" else "石灰 #1", "lab_delay = 2")
    site("misspelt", target="lme")
    site("no-file", file="absent.csv")
    site("broken", "= 3")
    reads, read_source = [], library.read_source
    monkeypatch.setattr(
        library, "read_source", lambda *given: reads.append(given[0].path) or read_source(*given)
    )
    ran = CliRunner().invoke(app, ["fit", "recipes/*.toml", "-o", "out", "--jobs", "1", "--json"])
    told = json.loads(ran.stdout)
    assert (ran.exit_code, told["fitted"], told["failed"]) == (2, 2, 3)
    assert reads.count("../kiln.csv") == 1
    assert told["sensors"]["plain"]["targets"]["lime"]["skill"] is True
    assert "“lime”" in told["sensors"]["misspelt"]["error"]["text"]
    softassay.fit("recipes/plain.toml").save("alone.sensor")
    assert Path("alone.sensor").read_bytes() == Path(told["sensors"]["plain"]["sensor"]).read_bytes()
    page = Path(told["overview"]).read_text(encoding="utf-8")
    assert 'href="./plain.html"' in page and "%231.html" in page and "<b>#" not in page
    assert "absent.csv" in page and "simulated data" in page


def test_only_what_changed_is_fitted_again(site, no_processes, monkeypatch):
    kiln(120).write_csv("other.csv")
    site("a")
    site("b", file="../other.csv")

    def refitted(**settings):
        return [
            name
            for name, state in states(fit_many("recipes/*.toml", **settings)).items()
            if state != "unchanged"
        ]

    assert refitted() == ["a", "b"]
    Path("kiln.csv").touch()
    site("a", "# Only a comment.")
    Path("a.html").unlink()
    assert refitted() == [] and Path("a.html").exists()
    site("a", 'ignore = ["fan"]')
    assert refitted() == ["a"]
    kiln(120, seed=1).write_csv("other.csv")
    assert refitted() == ["b"]
    Path("a.sensor").write_bytes(b"damaged")
    assert refitted() == ["a"]
    assert refitted(level=0.8) == ["a", "b"]
    with speaking("zh"):
        assert refitted(level=0.8) == []
    assert all('lang="zh' in Path(name).read_text(encoding="utf-8") for name in ("a.html", "overview.html"))
    monkeypatch.setattr(library, "version", lambda name: "99")
    assert refitted(level=0.8) == ["a", "b"]


def test_it_resumes_after_an_interruption_and_keeps_a_sensor_whose_recipe_broke(site, no_processes):
    site("a")
    site("b")

    def interrupt(share, doing):
        if share:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        fit_many("recipes/*.toml", jobs=1, progress=interrupt)
    assert states(fit_many("recipes/*.toml")) == {"a": "unchanged", "b": "fitted"}
    before = Path("a.sensor").read_bytes()
    site("a", target="absent")
    assert states(fit_many("recipes/*.toml")) == {"a": "failed", "b": "unchanged"}
    assert Path("a.sensor").read_bytes() == before
    assert str(say("batch.earlier"))[:10] in Path("overview.html").read_text(encoding="utf-8")


def test_a_query_is_fitted_again_when_its_answer_changes(site, no_processes):
    def insert(rows):
        with closing(sqlite3.connect("plant.db")) as database, database:
            database.execute("create table if not exists kiln (fuel, feed, lime)")
            database.executemany(
                "insert into kiln values (?, ?, ?)", rows.select("fuel", "feed", "lime").rows()
            )

    insert(kiln(100))
    Path("q.toml").write_text(
        'target = "lime"\nmodel = "linear"\n[[files]]\npath = "plant.db"\nquery = "select * from kiln"'
    )
    assert [states(fit_many("q.toml"))["q"] for _ in range(2)] == ["fitted", "unchanged"]
    insert(kiln(5, seed=1))
    assert states(fit_many("q.toml")) == {"q": "fitted"}


def test_a_worker_that_dies_costs_only_its_own_job_and_that_is_tried_again(tmp_path):
    def die_once(mark):
        if not mark.exists():
            mark.touch()
            os._exit(1)
        return "second try"

    works = {
        "once": partial(die_once, tmp_path / "died"),
        "always": partial(os._exit, 1),
        "fine": lambda: "fine",
    }
    with closing(Cores(2, 3)) as pool:
        ended = dispatch((Job(name, "", work, ()) for name, work in works.items()), pool)
        results = {job.order: result for job, result in ended}
    assert results == {"once": "second try", "always": say("batch.worker_died"), "fine": "fine"}


def test_no_two_sensors_get_one_name(tmp_path):
    paths = ["1/feo.toml", "2/FeO.toml", "x/2/feo.toml", "1/overview.toml", "1/../1/feo.toml", "1/lime.toml"]
    names = named_recipes([tmp_path / path for path in paths])
    assert list(names) == ["1-feo", "2-FeO", "2-feo (2)", "1-overview", "lime"]


def test_workers_are_not_told_the_password():
    recipe = Recipe(
        target="y", files=[{"path": "postgresql://lab:secret@localhost/plant", "query": "select 1"}]
    )
    assert without_password(recipe, recipe.files[0]).path == "postgresql://lab@localhost/plant"


@pytest.mark.parametrize(
    ("words", "code"),
    [
        (["nowhere/*.toml"], "batch.no_recipes"),
        (["recipes/*.toml", "-o", "one.sensor"], "batch.needs_folder"),
        (["recipes/*.toml", "-o", "kiln.csv/out"], "general.cannot_write"),
        (["kiln.csv", "--cluster", "127.0.0.1:1"], "batch.not_a_recipe"),
        (["recipes/a.toml", "--cluster", " "], "batch.no_scheduler"),
    ],
)
def test_faults_of_the_whole_command(site, words, code):
    site("a")
    ran = CliRunner().invoke(app, ["fit", *words, "--json"])
    assert (ran.exit_code, json.loads(ran.stdout)["error"]["code"]) == (2, code)


def test_a_file_s_own_option_counts_even_if_it_is_the_default(site, no_processes):
    text = 'target = "lime"\nmodel = "linear"\nmissing = ["0"]\n[[files]]\npath = "kiln.csv"\n'
    for extra in ("", "missing = []"):
        Path("a.toml").write_text(text + extra)
        assert states(fit_many("a.toml", effort="quick")) == {"a": "fitted"}


def test_a_report_of_another_sensor_is_written_again(site, no_processes):
    site("a")
    own = fit_many("recipes/a.toml").outcomes[0].report.read_bytes()
    Path("a.html").write_text("From a run that could not replace the sensor.")
    assert states(fit_many("recipes/a.toml")) == {"a": "unchanged"}
    assert Path("a.html").read_bytes() == own


@pytest.mark.parametrize("step", ["softassay.batch.library.read_source", "softassay.batch.job.stacked"])
def test_a_panic_in_polars_is_the_failure_of_one_recipe(site, no_processes, monkeypatch, step):
    def panic(*arguments):
        monkeypatch.setattr(step, sound)
        raise PanicException("index out of bounds")

    sound = resolve_name(step)
    monkeypatch.setattr(step, panic)
    site("a")
    site("b")
    assert states(fit_many("recipes/*.toml", jobs=1)) == {"a": "failed", "b": "fitted"}


@pytest.mark.skipif(os.name == "nt", reason="Links need privileges there.")
def test_links_to_one_recipe_are_each_fitted_on_the_files_beside_them(tmp_path):
    links = [tmp_path / line / "feo.toml" for line in ("line1", "line2")]
    for link in links:
        link.parent.mkdir()
        link.symlink_to(tmp_path / "common.toml")
    assert named_recipes(links) == {"line1-feo": links[0], "line2-feo": links[1]}


def test_a_lone_recipe_goes_into_a_folder_that_is_named_for_it(tmp_path):
    assert names_many([tmp_path / "only.toml"], tmp_path / "sensors")
    assert not names_many([tmp_path / "only.toml"], tmp_path / "only.sensor")
