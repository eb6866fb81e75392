"""The fit of one recipe in a worker. Tables come in and bytes go out, so no disk need be shared."""

from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

from polars.exceptions import PanicException

from softassay import api
from softassay.batch.outcomes import Brief, briefs
from softassay.errors import InputError
from softassay.history.table import Table
from softassay.messages import Language, Message, quietly, say
from softassay.recipe.recipe import Recipe, Source
from softassay.recipe.toml import plain_settings
from softassay.signals.gather import Gathered, stacked

FAULTS = (Exception, PanicException)
"""What costs one recipe only. A panic in Polars is not an `Exception`."""


@dataclass(frozen=True)
class Product:
    sensor: bytes
    report: bytes
    targets: tuple[Brief, ...]
    simulated: bool


def fit_job(recipe: Recipe, sources: list[Source], language: Language, *tables: Table) -> Product | Message:
    """A message says why there is no sensor."""
    from threadpoolctl import threadpool_limits

    from softassay.fitting.fit import fit_sensor

    # For good: where fits share a process, the first to end would lift the limit from under the others.
    threadpool_limits(1)
    try:
        sensor = fit_sensor(recipe, stacked(list(map(Gathered, tables, sources))), quietly)
        with TemporaryDirectory() as scratch:
            sensor.save(saved := Path(scratch, "sensor"))
            api.write_report(sensor, page := Path(scratch, "report"), language)
            return Product(saved.read_bytes(), page.read_bytes(), briefs(sensor.result), recipe.simulated)
    except FAULTS as error:
        return explained(error)


def explained(error: BaseException) -> Message:
    if isinstance(error, InputError):
        return error.message
    if isinstance(error, MemoryError):
        return say("batch.worker_died")
    return say("batch.crashed", cause=f"{type(error).__name__}: {error}")


def without_password(recipe: Recipe, source: Source) -> Source:
    """Workers get a query's result, and have no use for the key to the database."""
    entry = plain_settings(recipe.model_copy(update={"files": (source,)}))["files"][0]
    return source.model_copy(update={"path": entry if isinstance(entry, str) else entry["path"]})
