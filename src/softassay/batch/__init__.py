"""Fitting all the recipes of a site, on this computer's cores or on a Dask cluster."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import closing
from functools import partial
from os import PathLike
from pathlib import Path
from typing import Any, TypeVar

from softassay.batch.cluster import Cluster
from softassay.batch.cores import Cores
from softassay.batch.dispatch import Job, Pool, dispatch
from softassay.batch.job import FAULTS, Product, explained, fit_job, without_password
from softassay.batch.library import Library, Order
from softassay.batch.naming import OVERVIEW, Recipes, named_recipes
from softassay.batch.outcomes import Outcome, Overview
from softassay.batch.shelf import RECEIPTS, Shelf
from softassay.errors import InputError
from softassay.files import replacing
from softassay.messages import Message, Progress, language, quietly, say
from softassay.report.page import write_page

__all__ = ["Outcome", "Overview", "fit_many"]
Result = TypeVar("Result")


def fit_many(
    recipes: Recipes,
    folder: str | PathLike[str] = ".",
    jobs: int | None = None,
    cluster: str | None = None,
    progress: Progress = quietly,
    **settings: Any,
) -> Overview:
    """Write each recipe's sensor and report into `folder`, and one overview page.

    `recipes` are paths of TOML files, in which a star stands for any text. `settings` override each one's.
    A recipe that fails does not stop the others, and a sensor that would come out the same is left as it is.
    `jobs` limits how many are fitted at once. `cluster` is the address of a Dask scheduler.
    """
    paths, shelf = named_recipes(recipes), Shelf(Path(folder), language())
    page = shelf.folder / f"{OVERVIEW}.html"
    _check(shelf.folder, jobs)
    tally = _Tally(paths, shelf, progress)
    drawn_up = (tally.attempt(name, Order.of, name, path, settings) for name, path in paths.items())
    orders = [order for order in drawn_up if order]
    pool: Pool = Cores(jobs, len(orders)) if cluster is None else Cluster(cluster, jobs)
    with closing(pool):
        for job, result in dispatch(_jobs(orders, shelf, tally), pool):
            if not isinstance(result, Product):
                tally.fail(job.order.name, result)
            elif outcome := tally.attempt(job.order.name, shelf.put, job.order, job.fingerprint, result):
                tally.add(outcome)
    overview = Overview(tuple(tally.outcomes[name] for name in paths), page)
    write_page("overview.html", page, outcomes=overview.outcomes, counts=overview.counts)
    return overview


class _Tally:
    """The outcomes so far."""

    def __init__(self, paths: dict[str, Path], shelf: Shelf, progress: Progress) -> None:
        self.outcomes: dict[str, Outcome] = {}
        self._paths, self._shelf, self._progress = paths, shelf, progress
        progress(0, say("batch.starting", count=len(paths)))

    def add(self, outcome: Outcome) -> None:
        self.outcomes[outcome.name] = outcome
        counts = {"done": len(self.outcomes), "count": len(self._paths)}
        news = say("batch.news", name=outcome.name, state=say(f"batch.{outcome.state}"), **counts)
        self._progress(counts["done"] / counts["count"], news)

    def fail(self, name: str, error: Message) -> None:
        self.add(self._shelf.failure(name, self._paths[name], error))

    def attempt(self, name: str, step: Callable[..., Result], *arguments: Any) -> Result | None:
        """Whatever goes wrong is the failure of this one recipe."""
        try:
            return step(*arguments)
        except FAULTS as error:
            self.fail(name, explained(error))
            return None


def _check(folder: Path, jobs: int | None) -> None:
    """Faults that would otherwise show only after the first fit."""
    if jobs is not None and jobs < 1:
        raise InputError("batch.bad_jobs", jobs=jobs)
    if folder.suffix.casefold() == ".sensor" or folder.is_file():
        raise InputError("batch.needs_folder", path=str(folder))
    with replacing(folder / RECEIPTS / "README.txt") as scratch:
        scratch.write_text(f"{say('batch.receipts')}\n", encoding="utf-8")


def _jobs(orders: Sequence[Order], shelf: Shelf, tally: _Tally) -> Iterator[Job]:
    library = Library(orders)

    def prepared(order: Order) -> Job | Outcome:
        fingerprint = library.fingerprint(order)
        if found := shelf.find(order, fingerprint):
            return found
        parts, hidden = library.read(order), partial(without_password, order.recipe)
        recipe = order.recipe.model_copy(update={"files": tuple(map(hidden, order.recipe.files))})
        work = partial(fit_job, recipe, [hidden(part.source) for part in parts], shelf.language)
        return Job(order, fingerprint, work, [part.table for part in parts])

    for order in sorted(orders, key=lambda order: order.largest_first):
        step = tally.attempt(order.name, prepared, order)
        library.release(order)
        if isinstance(step, Outcome):
            tally.add(step)
        elif step:
            yield step
