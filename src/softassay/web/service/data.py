"""Routes that take readings and lab results."""

from typing import Annotated

from fastapi import APIRouter, Body, Path, Query

from softassay.history.matching import resolve
from softassay.live import trend
from softassay.live.clock import moment_of
from softassay.live.engine import Engine
from softassay.live.payloads import MOST_ASSAYS, Assay, Batch
from softassay.live.upkeep import live_run, rewind
from softassay.live.views import AssayView, ReceiptView
from softassay.messages import say
from softassay.web.faults import Refusal
from softassay.web.service.common import SOURCE, WRITES, Caller, TheEngine, TheStation, receipt_view

router = APIRouter(tags=["data"], responses=WRITES)
Number = Annotated[int, Path(ge=1, lt=2**53)]


@router.post("/readings")
def post_readings(
    batch: Batch,
    engine: TheEngine,
    estimates: Annotated[bool, Query(description="Answer with the estimates that this gave.")] = True,
) -> ReceiptView:
    """Rows of a table, single readings, lab results, or all three. It answers once they are on disk."""
    return receipt_view(engine.submit(batch, SOURCE), engine, estimates)


@router.post("/assays")
def post_assays(
    assays: Annotated[list[Assay], Body(max_length=MOST_ASSAYS)], engine: TheEngine, caller: Caller
) -> ReceiptView:
    """Lab results by their tags: new, corrected, confirmed or withdrawn. Sending one twice does no harm."""
    return receipt_view(engine.submit(Batch(assays=assays), SOURCE, by=caller), engine)


@router.post("/sensors/{name}/assays")
def post_assay(assay: Assay, engine: TheEngine, station: TheStation, caller: Caller) -> AssayView:
    """One lab result, whose `target` is the sensor's own name for it."""
    tags = {name: tag for tag, name in live_run(station).wiring.labs.items()}
    assay.target = tags[resolve(assay.target, tags, station.name)]
    taken = post_assays([assay], engine, caller).assays[0]
    with engine.lock:
        result = engine.book.numbered(taken.id)
    assert result
    return trend.assay_views(engine, station, [result])[0]


@router.post("/assays/{id}/confirm")
def confirm_assay(id: Number, engine: TheEngine, caller: Caller) -> ReceiptView:
    """Use a result that was held as implausible, or restore one that was withdrawn."""
    return post_assays([_known(engine, id).model_copy(update={"confirmed": True})], engine, caller)


@router.post("/assays/{id}/withdraw")
def withdraw_assay(id: Number, engine: TheEngine, caller: Caller) -> ReceiptView:
    """Undo what was learned from a result. Estimates that were issued stay as they were."""
    return post_assays([_known(engine, id).model_copy(update={"withdrawn": True})], engine, caller)


@router.post("/rewind")
def post_rewind(engine: TheEngine, caller: Caller) -> list[str]:
    """After the clock has been far ahead: delete the rows that are dated in the future, and go on from now.

    Answers with the sensors that had such rows.
    """
    return rewind(engine, caller)


def _known(engine: Engine, number: int) -> Assay:
    with engine.lock:
        result = engine.book.numbered(number)
    if result is None:
        raise Refusal(404, say("service.unknown_number", number=number))
    return Assay.model_construct(target=result.tag, sample=result.sample, sampled=moment_of(result.sampled))
