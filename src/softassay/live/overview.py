"""The present state of the sensors and of the service, as views."""

from collections import Counter

from softassay.live.accuracy import Finder, accuracy_of, to_score
from softassay.live.cells import category_of, number_of
from softassay.live.chores import reassess
from softassay.live.clock import SECOND, moment_of
from softassay.live.engine import Engine
from softassay.live.pages import Record
from softassay.live.run import Run
from softassay.live.station import Station
from softassay.live.views import (
    QUALITIES,
    Accuracy,
    ConnectionView,
    EstimateView,
    Health,
    InputView,
    Overview,
    Said,
    SensorDetail,
    SensorView,
    TargetView,
    VersionView,
    finite,
)
from softassay.messages import Message, say
from softassay.results import Status


def overview(engine: Engine) -> Overview:
    sensors = [sensor_view(engine, station) for station in engine.stations.values()]
    with engine.lock:
        connections = [
            ConnectionView(
                name=name,
                connected=each.fault is None,
                since=moment_of(each.since, engine.zone),
                reason=Said.of(each.fault) if each.fault else None,
            )
            for name, each in engine.connections.items()
        ]
        alarms = _service_alarms(engine)
    return Overview(
        time=moment_of(engine.clock.now(), engine.zone),
        speed=engine.clock.speed,
        simulated=any(view.simulated for view in sensors),
        sensors=sensors,
        connections=connections,
        alarms=[Said.of(alarm) for alarm in alarms],
    )


def health(engine: Engine) -> Health:
    """It needs no token, so it names no tag, file or address."""
    with engine.lock:
        counts = Counter(each.status for each in engine.current())
        down = sum(each.fault is not None for each in engine.connections.values())
        troubled = sum(map(len, engine.troubles.values()))
        reasons = [engine.store.fault] if engine.store.fault else []
    failing = bool(reasons)
    for code, count in (
        ("bad_sensors", counts[Status.BAD]),
        ("connections_down", down),
        ("troubles", troubled),
    ):
        reasons += [say(f"service.{code}", count=count)] * bool(count)
    return Health(
        status="failing" if failing else "degraded" if reasons else "ok",
        sensors={name: counts[Status(status)] for status, name in QUALITIES.items()},
        reasons=[Said.of(reason) for reason in reasons],
    )


def sensor_view(engine: Engine, station: Station) -> SensorView:
    with engine.lock:
        run, (present,) = station.live, engine.present([station])
        about = _targets(station, run) if run else []
        alarms = station.alarms()
    return SensorView(
        **dict(EstimateView.of(present, engine.zone)),
        about=about,
        alarms=[Said.of(alarm) for alarm in alarms],
        level=run.sensor.result.level if run else None,
        step_seconds=run.wiring.step / SECOND if run and run.wiring.step else None,
        simulated=run is not None and run.sensor.result.simulated,
        forecast_steps=_forecast_steps(run) if run else 0,
    )


def sensor_detail(engine: Engine, station: Station) -> SensorDetail:
    with engine.lock:
        reassess(engine, station)
        accuracy = _side_by_side(engine, station)
        versions = [
            VersionView(
                role=role,
                number=run.version.number,
                since=moment_of(run.version.since, engine.zone),
                origin=Said.of(run.version.origin),
                verdicts=[
                    Said.of(m) for each in run.sensor.result.verdicts for m in (each.headline, each.verdict)
                ],
                accuracy=accuracy[run],
            )
            for role, run in sorted(station.runs.items())
        ]
        inputs = _inputs(station.live) if station.live else []
        view = sensor_view(engine, station)
    return SensorDetail(**dict(view), inputs=inputs, versions=versions, refitting=station.refitting)


def _service_alarms(engine: Engine) -> list[Message]:
    troubles = [
        say("service.trouble", name=name, why=why) for name, own in engine.troubles.items() for why in own
    ]
    return [engine.store.fault, *troubles] if engine.store.fault else troubles


def _targets(station: Station, run: Run) -> list[TargetView]:
    views = []
    for (tag, target), result in zip(run.wiring.targets.items(), run.sensor.result.targets, strict=False):
        name = target.name
        low, high = run.wiring.specs.get(name, (None, None))
        views.append(
            TargetView(
                name=name,
                tag=tag,
                unit=target.unit,
                spec_low=finite(low),
                spec_high=finite(high),
                skill=result.skill,
                uses_lab=target.feedback,
                bias=finite(run.runner.bias(name)),
                frozen=run.runner.is_frozen(name),
                accuracy=station.assessment.accuracy.get(name) or accuracy_of(run, name, []),
            )
        )
    return views


def _forecast_steps(run: Run) -> int:
    layout = run.sensor.layout
    measured = min((outlook.measured for outlook in run.sensor.outlooks), default=0)
    return measured if layout.ordered and not layout.heats else 0


def _inputs(run: Run) -> list[InputView]:
    cells = run.last_row.cells if run.last_row else [None] * len(run.wiring.tags)
    return [
        InputView(
            name=column.name,
            tag=tag,
            unit=column.unit,
            value=category_of(cell) if column.levels else finite(number_of(cell)),
        )
        for column, tag, cell in zip(run.sensor.layout.columns, run.wiring.tags, cells, strict=True)
    ]


def _side_by_side(engine: Engine, station: Station) -> dict[Run, dict[str, Accuracy]]:
    accuracy: dict[Run, dict[str, Accuracy]] = {run: {} for run in station.runs.values()}
    live = station.live
    for tag, target in live.wiring.targets.items() if live else ():
        assert live
        results = to_score(live, engine.book, tag)
        pairs = {
            run: Finder(run, Record(engine.store.db, run.name, run.page, run.version.number)).pairs(results)
            for run in accuracy
            if tag in run.wiring.targets
        }
        shared = set.intersection(*({pair.result for pair in own} for own in pairs.values()))
        for run, own in pairs.items():
            accuracy[run][target.name] = accuracy_of(run, target.name, [p for p in own if p.result in shared])
    return accuracy
