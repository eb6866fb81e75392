"""A sensor's past as views: its estimates, its lab results, and both as a trend with a forecast."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import islice

import numpy as np

from softassay.arrays import Floats, Ints
from softassay.errors import InputError
from softassay.live.accuracy import Finder
from softassay.live.clock import moment_of
from softassay.live.engine import Engine
from softassay.live.events import LabResult
from softassay.live.pages import FOREVER, Page, Record
from softassay.live.station import Station
from softassay.live.views import QUALITIES, AssayView, EstimateView, Forecast, Series, Trend, finite
from softassay.signals.block import NEVER

_USUAL_ROWS = 500
_MOST_ASSAYS = 500
_PAGES_AT_ONCE = 50
_PARTS = ("estimate", "low", "high")


@contextmanager
def _record(engine: Engine, station: Station) -> Iterator[Record]:
    """To read at leisure, while the estimates go on."""
    with engine.lock:
        page = station.live.page.snapshot() if station.live else None
    with engine.store.reader() as db:
        yield Record(db, station.name, page)


def estimates(
    engine: Engine, station: Station, start: int | None, end: int, limit: int
) -> list[EstimateView]:
    """Oldest first: the first from `start` on, or without a start the last."""
    with _record(engine, station) as record:
        rows = islice(record.rows(NEVER if start is None else start, end, backwards=start is None), limit)
        views = [EstimateView.of(page.issued(row), engine.zone) for page, row in rows]
    return views[::-1] if start is None else views


def assays(
    engine: Engine, station: Station, limit: int, start: int = NEVER, end: int = FOREVER
) -> list[AssayView]:
    """Newest first."""
    with engine.lock:
        tags = station.live.wiring.labs if station.live else {}
        results = [result for tag in tags for result in engine.book.latest(tag, limit, start, end)]
    return assay_views(engine, station, sorted(results, key=lambda each: -each.sampled)[:limit])


def assay_views(engine: Engine, station: Station, results: Sequence[LabResult]) -> list[AssayView]:
    with engine.lock:
        if (run := station.live) is None:
            return []
        fates = [run.fate(result) for result in results]
    with _record(engine, station) as record:
        finder, views = Finder(run, record), []
        for result, fate in zip(results, fates, strict=True):
            name = run.wiring.labs[result.tag]
            issued = finder.estimate_for(result) if result.tag in run.wiring.targets else None
            views.append(
                AssayView(
                    id=result.id,
                    target=name,
                    sample=result.sample,
                    value=result.value,
                    sampled=moment_of(result.sampled, engine.zone),
                    reported=None if result.reported is None else moment_of(result.reported, engine.zone),
                    withdrawn=result.withdrawn,
                    confirmed=result.confirmed,
                    fate=fate,
                    estimate=finite(issued.values[name][0]) if issued and name in issued.values else None,
                )
            )
    return views


def trend(
    engine: Engine,
    station: Station,
    start: int | None,
    end: int | None,
    span: int | None,
    points: int,
    steps: int,
) -> Trend:
    """Without a `start` it reaches back by `span`, or by some rows, from `end` or the last row."""
    names = station.live.sensor.targets if station.live else ()
    with _record(engine, station) as record:
        recent = [
            page.times[row]
            for page, row in islice(
                record.rows(end=FOREVER if end is None else end, backwards=True), _USUAL_ROWS
            )
        ]
        newest = recent[0] if recent else engine.clock.now()
        if start is None:
            start = (newest if end is None else end) - span if span else recent[-1] if recent else newest
        first = next((page.times[row] for page, row in record.rows(start, newest)), newest)
        times, table, thinned = _thinned(record.pages(start, newest), names, first, newest, points)
    return Trend(
        times=[moment_of(time, engine.zone) for time in times.tolist()],
        status=[QUALITIES[status] for status in table[:, 0].astype(int).tolist()],
        targets={name: _series(*table[:, 1 + 3 * i : 4 + 3 * i].T) for i, name in enumerate(names)},
        thinned=thinned,
        assays=assays(engine, station, _MOST_ASSAYS, start, FOREVER if end is None else end)[::-1],
        forecast=_forecast(engine, station, steps) if steps and end is None else None,
    )


def _thinned(
    pages: Iterator[Page], names: Sequence[str], start: int, end: int, points: int
) -> tuple[Ints, Floats, bool]:
    """Times, and for each its status and then each target's three figures."""
    times, table, thinned = np.empty(0, np.int64), np.empty((0, 1 + 3 * len(names))), False
    stretch = (end - start) // max(points // (2 * len(names) + 1), 1) + 1
    while some := [_table(page, names, start, end) for page in islice(pages, _PAGES_AT_ONCE)]:
        times = np.concatenate([times, *(each[0] for each in some)])
        table = np.vstack([table, *(each[1] for each in some)])
        if thinned := thinned or len(times) > points:
            kept = _extremes(table, (times - start) // stretch)
            times, table = times[kept], table[kept]
    return times, table, thinned


def _extremes(table: Floats, stretches: Ints) -> Ints:
    """The rows with the worst status, and the least and greatest estimates, of each stretch."""
    starts = np.flatnonzero(np.diff(stretches, prepend=-1))
    estimates = table[:, 1::3].T
    keys = [-table[:, 0], *estimates, *-estimates]
    return np.unique([np.lexsort((key, stretches))[starts] for key in keys])


def _table(page: Page, names: Sequence[str], start: int, end: int) -> tuple[Ints, Floats]:
    stored, span = np.array(page.estimates).reshape(-1, page.width), page.span(start, end)
    table = np.full((len(stored), 1 + 3 * len(names)), np.nan)
    table[:, 0] = np.array([remark[0] for remark in page.header.remarks])[np.array(page.remarks)]
    for place, name in enumerate(page.header.targets):
        if name in names:
            column = 1 + 3 * names.index(name)
            table[:, column : column + 3] = stored[:, 3 * place : 3 * place + 3]
    return np.array(page.times)[span.start : span.stop], table[span.start : span.stop]


def _series(*parts: Floats) -> Series:
    return Series(**{name: [*map(finite, part.tolist())] for name, part in zip(_PARTS, parts, strict=True)})


def _forecast(engine: Engine, station: Station, steps: int) -> Forecast | None:
    with engine.lock:
        run, (present,) = station.live, engine.present([station])
        if run is None or present.time is None or present.stale:
            return None
        try:
            frame = run.runner.forecast(steps)
        except InputError:
            return None
    step = run.wiring.step
    return Forecast(
        times=[moment_of(present.time + step * k, engine.zone) for k in range(1, steps + 1)]
        if step
        else None,
        targets={
            name: _series(*(frame[f"{name}_{part}"].to_numpy() for part in _PARTS))
            for name in run.sensor.targets
        },
    )
