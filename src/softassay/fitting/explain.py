"""What the final sensor's estimate depends on, found by moving one input at a time."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from softassay.arrays import Floats, Ints
from softassay.fitting.design import FIRST_BAND
from softassay.fitting.planning import on_clock
from softassay.fitting.scaling import conditioned
from softassay.fitting.scores import rmse
from softassay.fitting.training import Trained
from softassay.messages import Message, say
from softassay.models.dynamic import RESTART
from softassay.results import Influence
from softassay.sensor.estimator import Estimator

_QUANTILES = np.linspace(0.03, 0.97, 9)
_NEGLIGIBLE = 0.02
_WARM = 0.3
"""A cold start is over once it costs less than this share of the sensor's error."""


@dataclass(frozen=True)
class _Probe:
    levels: tuple[float, ...] | tuple[str, ...]
    moves: Floats
    """Levels by sample rows: how the estimate differs from its mean over the levels."""


def influences(trained: Trained, estimator: Estimator, error: float) -> tuple[tuple[Influence, ...], float]:
    """For each input, and the share of recent lab results."""
    probes = {name: _probe(trained, estimator, index) for index, name in enumerate(estimator.inputs)}
    sizes = {name: rmse(probe.moves) for name, probe in probes.items()}
    from_lab = _lab_movement(trained, estimator)
    total = sum(sizes.values()) + from_lab + 1e-300
    units = {column.name: column.unit for column in trained.study.layout.columns}
    # Chance alone gives an input about this much effect.
    negligible = max(
        _NEGLIGIBLE * estimator.tracker.scale, 2.5 * error / np.sqrt(min(len(trained.design.y), 200))
    )
    found = []
    for index, (name, probe) in enumerate(probes.items()):
        response, (near, far) = probe.moves.mean(axis=1), _main_window(trained, index)
        found.append(
            Influence(
                name=name,
                unit=units.get(name, ""),
                share=sizes[name] / total,
                direction=_direction(probe, response, sizes[name] > negligible),
                timing=_timing(trained, name, near, far),
                lags=tuple(range(near, far)),
                levels=probe.levels,
                response=tuple(response.tolist()),
                delay_scan=_scan(trained, name),
            )
        )
    return tuple(sorted(found, key=lambda each: -each.share)), from_lab / total


def warm_up(trained: Trained, estimator: Estimator, error: float) -> int:
    """How many lags of history the estimate really needs."""
    tracker, study = estimator.tracker, trained.study
    if not study.layout.ordered:
        return 0
    at, windows = trained.sample_rows, tracker.windows[: len(trained.design.kinds)]
    history = conditioned(study, tracker.conditioning, slice(int(at.max()) + 1))
    warm, reaches = estimator.settled(trained.sample), np.unique(tracker.windows[:, 2] - 1).tolist()
    for reach in [0, *reaches]:
        cold = trained.sample.copy()
        cold[:, 1 : 1 + len(windows)] = history.window_means(tracker.timebase.step, windows, at, reach)
        if simulator := tracker.simulator:
            rows = np.maximum(at[:, None] - np.arange(reach + 1)[::-1], 0).ravel()
            steps = np.tile([RESTART, *[1] * reach], len(at))
            outputs = simulator.run(simulator.start(), history.channels[:, rows], steps)[1]
            cold[:, len(tracker.windows)] = outputs[reach :: reach + 1]
        if rmse(estimator.settled(cold) - warm) <= _WARM * error:
            return int(reach)
    return int(reaches[-1])


def _own_windows(trained: Trained, channel: int) -> Ints:
    return np.flatnonzero(trained.design.tracker.windows[:, 0] == channel)


def _main_window(trained: Trained, column: int) -> tuple[int, int]:
    """The one that was found, if any, or else the present one."""
    tracker = trained.design.tracker
    own = _own_windows(trained, int(np.searchsorted(tracker.conditioning.column, column)))
    _, near, far = tracker.windows[own[trained.design.kinds[own] < FIRST_BAND][-1]]
    return int(near), int(far)


def _probe(trained: Trained, estimator: Estimator, column: int) -> _Probe:
    """Step the input to each level, as of a moment that the last lab result cannot have felt yet."""
    tracker, conditioning, study = estimator.tracker, estimator.tracker.conditioning, trained.study
    name, channels = conditioning.names[column], np.flatnonzero(conditioning.column == column)
    levels: tuple[float, ...] | tuple[str, ...]
    if name in study.layout.levels:
        levels = tuple(study.layout.levels[name][code] for code in conditioning.level[channels])
        settings = np.eye(len(channels))
    else:
        values = study.rows.columns[name][study.pairs.row]
        values = values[(values >= conditioning.low[column]) & (values <= conditioning.high[column])]
        settings = np.quantile(values if len(values) else conditioning.low[column], _QUANTILES)[:, None]
        levels = tuple(settings[:, 0].tolist())
    near, far = _main_window(trained, column)
    waits = study.pairs.arrival - study.pairs.row
    unfelt = max(far, near + int(np.median(waits))) if tracker.lab else np.inf

    trials = np.tile(trained.sample, (len(settings), 1, 1))
    for channel, setting in zip(channels.tolist(), settings.T, strict=True):
        own = _own_windows(trained, channel)
        main = own[(tracker.windows[own, 1] == near) & (tracker.windows[own, 2] == far)][0]
        step = ((setting - conditioning.centre[channel]) / conditioning.scale[channel])[
            :, None
        ] - trained.sample[:, 1 + main]
        moved = 1 + own[tracker.windows[own, 1] < unfelt]
        if tracker.lab:
            moved = np.append(
                moved, 1 + len(tracker.windows) + np.flatnonzero(np.isin(tracker.lab.followed, own))
            )
        trials[:, :, moved] += step[:, :, None]
    if tracker.simulator:
        steady = np.zeros((len(conditioning.column), len(settings)))
        steady[channels] = ((settings - conditioning.centre[channels]) / conditioning.scale[channels]).T
        trials[:, :, len(tracker.windows)] += tracker.simulator.settled(steady)[:, None]
    estimates = estimator.settled(trials.reshape(-1, tracker.width)).reshape(len(settings), -1)
    moves = estimates - estimates.mean(axis=0)
    if name in study.layout.levels:
        return _Probe(levels, moves)
    # An input that mostly rests at one value has few distinct levels.
    distinct = np.unique(settings[:, 0], return_index=True)[1]
    return _Probe(tuple(settings[distinct, 0].tolist()), moves[distinct])


def _lab_movement(trained: Trained, estimator: Estimator) -> float:
    lab = estimator.tracker.lab
    if lab is None:
        return 0.0
    moved = trained.sample.copy()
    moved[:, -len(lab.bands) :] += 1
    return rmse(estimator.settled(moved) - estimator.settled(trained.sample))


def _direction(
    probe: _Probe, response: Floats, matters: bool
) -> Literal["up", "down", "mixed", "none", "category"]:
    steps = np.diff(response)
    if not (matters and steps.any()):
        return "none"
    if isinstance(probe.levels[0], str):
        return "category"
    balance = steps.sum() / np.abs(steps).sum()
    return "up" if balance > 0.6 else "down" if balance < -0.6 else "mixed"


def _timing(trained: Trained, name: str, near: int, far: int) -> Message | None:
    layout, finding = trained.study.layout, trained.design.findings.get(name)
    if not layout.ordered or name in layout.levels:
        return None
    if finding and finding.window is None:
        return say("verdict.no_delay_shown")
    # Lags count from the estimate, and delays from the sample, which is a horizon later.
    ahead = on_clock(trained.study.recipe.horizon or 0, layout.timebase) / layout.timebase.step
    newest, middle, oldest = (layout.spell_lags(lag + ahead) for lag in (near, (near + far - 1) / 2, far - 1))
    when = say("verdict.delayed", delay=middle) if far + ahead > 1 else say("verdict.at_once")
    if far - near > 1:
        when = say("verdict.averaged", when=when, newest=newest, oldest=oldest)
    if finding is None:
        return say("verdict.delay_stated", when=when)
    return when if finding.clear else say("verdict.delay_unclear", when=when)


def _scan(trained: Trained, name: str) -> tuple[tuple[float, float], ...]:
    layout, finding = trained.study.layout, trained.design.findings.get(name)
    if finding is None:
        return ()
    delays = trained.design.edges[:-1] * (layout.timebase.step / 1e6 if layout.timed else 1.0)
    return tuple(zip(delays.tolist(), finding.scan.round(5).tolist(), strict=True))
