"""What an engineer does to a running sensor: its bias, and a new version from shadow to service and back."""

import logging
import threading
from contextlib import suppress

from softassay.errors import InputError
from softassay.history.matching import resolve
from softassay.live.clock import spell_time
from softassay.live.engine import Engine
from softassay.live.events import BiasAction, BiasOrder, Rewind
from softassay.live.hub import StoreError
from softassay.live.refit import Job, refit_apart
from softassay.live.run import Run
from softassay.live.startup import SERVICE
from softassay.live.station import Station
from softassay.live.versions import opened
from softassay.live.views import Role
from softassay.live.wiring import Wiring
from softassay.messages import Message, say
from softassay.recipe.spans import microseconds

_log = logging.getLogger(__name__)
_ONE_REFIT = threading.Lock()
"""The others wait, so that fitting never takes every core."""


class Conflict(InputError):
    """The request is sound, but not for a sensor in this state."""


def live_run(station: Station) -> Run:
    if station.live is None:
        raise Conflict("service.not_running", name=station.name, why=station.file_fault)
    return station.live


def order_bias(engine: Engine, station: Station, action: BiasAction, target: str | None, source: str) -> None:
    known = live_run(station).sensor.targets
    targets = [resolve(target, known, station.name)] if target else list(known)
    event = say(f"service.bias_{action}", names=targets)
    engine.record(BiasOrder(station.name, targets, action), (station.name, source, event))


def rewind(engine: Engine, source: str) -> list[str]:
    """Only a person can tell whether the clock was wrong then or is wrong now. Returns the sensors' names."""
    with engine.lock:
        now = engine.clock.now()
        latest = now + microseconds(engine.site.ahead)
        names = sorted({run.name for run in engine.fleet.runs if run.sampler.reached > latest})
        event = say("service.rewound", time=spell_time(now, engine.zone))
        for name in names:
            engine.record(Rewind(name, now), (name, source, event))
    return names


def start_refit(engine: Engine, station: Station, since: int, source: str) -> None:
    with engine.lock:
        run, now = live_run(station), engine.clock.now()
        if (
            run.sensor.layout.heats
            or not run.sensor.targets
            or (run.sensor.result.grade and run.sensor.result.grade.category)
        ):
            raise Conflict("service.cannot_refit", name=station.name)
        if station.refitting:
            raise Conflict("service.already_refitting", name=station.name)
        with engine.fleet.saving([run], now):
            engine.store.audit(now, station.name, source, say("service.refit_started"))
        content, entry = (
            engine.fleet.versions.content(run.version.digest),
            station.entry.model_dump_json(exclude_defaults=True),
        )
        job = Job(engine.store.path, entry, content, run.state.offset, since)
        station.refitting, station.refit_fault = True, None
    threading.Thread(target=_refit, args=(engine, station, job), name="refit", daemon=True).start()


def _refit(engine: Engine, station: Station, job: Job) -> None:
    try:
        with _ONE_REFIT:
            outcome = refit_apart(job)
        if isinstance(outcome, Message):
            raise InputError(outcome.code, **outcome.params)
        add_shadow(engine, station, outcome, say("service.from_refit"), SERVICE)
    except InputError as fault:
        station.refit_fault = event = say("service.refit_failed", why=fault.message)
        _log.warning("%s: %s", station.name, event)
        with suppress(StoreError), engine.lock, engine.store.writing():
            engine.store.audit(engine.clock.now(), station.name, SERVICE, event)
    finally:
        station.refitting = False


def add_shadow(engine: Engine, station: Station, content: bytes, origin: Message, source: str) -> None:
    """It sees all that the live version sees, but its estimates go nowhere."""
    wiring = Wiring(opened(content, station.name), station.entry)
    with engine.lock:
        live, now = live_run(station), engine.clock.now()
        if {*wiring.sensor.targets} != {*live.sensor.targets}:
            raise InputError("service.other_targets", found=wiring.sensor.targets, wanted=live.sensor.targets)
        with engine.fleet.saving([*station.runs.values()], now):
            run = engine.fleet.versions.add(content, wiring, origin, now, engine.zone, live)
            run.seq = engine.store.last_seq()
            runs: dict[Role, Run] = {**station.runs, "shadow": run}
            engine.fleet.versions.save(run, run.seq)
            engine.fleet.versions.assign(station.name, runs)
            event = say("service.shadowing", number=run.version.number, origin=origin)
            engine.store.audit(now, station.name, source, event)
        _take_roles(engine, station, runs)


def promote(engine: Engine, station: Station, source: str) -> None:
    with engine.lock:
        shadow = in_role(station, "shadow")
        event = say("service.promoted", number=shadow.version.number, before=live_run(station).version.number)
        _reassign(engine, station, {"live": shadow, "previous": live_run(station)}, event, source)


def roll_back(engine: Engine, station: Station, source: str) -> None:
    """The previous version has kept running, so it returns with its lags and bias up to date."""
    with engine.lock:
        previous, live = in_role(station, "previous"), live_run(station)
        event = say("service.rolled_back", number=previous.version.number, before=live.version.number)
        # What is taken back may be promoted again, unless there is a newer candidate.
        runs: dict[Role, Run] = {"live": previous, "shadow": station.runs.get("shadow", live)}
        _reassign(engine, station, runs, event, source)


def discard(engine: Engine, station: Station, role: Role, source: str) -> None:
    with engine.lock:
        event = say("service.discarded", number=in_role(station, role).version.number)
        _reassign(
            engine, station, {own: run for own, run in station.runs.items() if own != role}, event, source
        )


def in_role(station: Station, role: Role) -> Run:
    if role not in station.runs:
        raise Conflict(f"service.no_{role}", name=station.name)
    return station.runs[role]


def _reassign(engine: Engine, station: Station, runs: dict[Role, Run], event: Message, source: str) -> None:
    now = engine.clock.now()
    # A page is all issued or all not, so new ones begin.
    with engine.fleet.saving([*station.runs.values()], now, turn_pages=True):
        engine.fleet.versions.assign(station.name, runs)
        engine.store.audit(now, station.name, source, event)
    _take_roles(engine, station, runs)


def _take_roles(engine: Engine, station: Station, runs: dict[Role, Run]) -> None:
    before = live_run(station)
    if (after := runs["live"]) is not before:
        # Until its next row, the estimate that stands is the one that was issued.
        alike = {*after.sensor.targets} == {*before.sensor.targets}
        after.last, after.interruption = before.last if alike else None, before.interruption
    station.runs = runs
    for role, run in runs.items():
        run.is_live = role == "live"
    engine.fleet.enlist(run for each in engine.stations.values() for run in each.runs.values())
    engine.fleet.unassessed[station.name] = None
