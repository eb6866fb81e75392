"""One target's function block: its pins, the names of its signals, and its text."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from math import ceil

import numpy as np
from jinja2 import Environment, PackageLoader, StrictUndefined

from softassay.export.reducing import horizon_in_steps
from softassay.export.st_model import flattened
from softassay.export.st_text import Formulas, real, remark, signed
from softassay.messages import Message
from softassay.models import kalman
from softassay.models.networks import activations
from softassay.sensor import estimates, learning, status
from softassay.sensor.sensor import Sensor
from softassay.signals import cleaning, conditioning
from softassay.signals.layout import Column

_COARSE = 1e-4
"""Of a reading's spread. Where neighbouring REALs lie further apart, a second pin takes the last digits."""


@dataclass(frozen=True)
class Pin:
    column: Column
    stem: str
    origin: float
    """If not 0, the reading is coarse as a REAL, and is worked with as its distance from this."""


@dataclass(frozen=True)
class Signal:
    code: str
    meaning: str


class Block:
    """`sensor` has one target, and has been reduced to what a block holds. Indexes in the code start at 1."""

    def __init__(self, sensor: Sensor, name: str, stems: Mapping[str, str]) -> None:
        self.sensor, self.name, self.layout = sensor, name, sensor.layout
        self.target, self.estimator = sensor.layout.targets[0], sensor.estimators[0]
        self.tracker, self.model = self.estimator.tracker, flattened(self.estimator, self.target.name)
        self.pins = [Pin(each, stems[each.name], self._origin(each)) for each in self.layout.columns]
        self.places = {name: place for place, name in enumerate([*sensor.inputs, *self.layout.formulas], 1)}

        lab, windows, read = self.tracker.lab, self.tracker.windows, self.model.features - 1
        followed = lab.followed if lab else read[:0]
        self._changes = np.intersect1d(read - len(windows), np.arange(len(followed)))
        self.bands = np.intersect1d(
            read - len(windows) - len(followed), np.arange(len(lab.bands) if lab else 0)
        )
        self._telling = np.flatnonzero(self.tracker.effects)
        self._windows = np.unique([*read[read < len(windows)], *followed[self._changes], *self._telling])
        spans = {(near, far - 1) for _, near, far in windows[self._windows.astype(np.int64)].tolist()}
        self.spans = sorted(spans - {(0, 0)})
        self.followed = [self._window(window) for window in followed[self._changes]]

    @property
    def history(self) -> int:
        """The length of the lag buffers: the oldest lag, and room to look past absent rows."""
        timebase = self.layout.timebase
        absent = ceil(timebase.gap / timebase.step) if self.layout.evenly_timed else 0
        return max(last for _, last in self.spans) + absent + 2 if self.spans else 0

    @property
    def horizon(self) -> int:
        return horizon_in_steps(self.tracker)

    @property
    def awaited(self) -> int:
        """How many rows are kept for lab results to be set against."""
        timing = self.tracker.timing
        rows = max(timing.patience // self.layout.timebase.step, timing.delay_rows) + timing.horizon_rows + 2
        return rows if self.tracker.lab else 0

    @property
    def kilobytes(self) -> int:
        reals = 2 * self.history * len(self.tracker.conditioning.column) + self.awaited * (
            len(self.followed) + 2
        )
        return max(ceil(4 * reals / 1000), 1)

    def in_seconds(self, span: str) -> list[float]:
        """One of each column's spans. Without times it stays in rows."""
        return [getattr(each, span) / (1e6 if self.layout.timed else 1) for each in self.layout.columns]

    def text(self, notes: Sequence[Message]) -> str:
        values = {name: (f"reading[{at}]", (f"present[{at}]",)) for name, at in self.places.items()}
        for pin in (pin for pin in self.pins if pin.origin):
            code, present = values[pin.column.name]
            values[pin.column.name] = f"({code} {signed(pin.origin)})", present
        formulas, levels = Formulas(values), self.layout.levels
        derived = {
            f"{name} = {formula.text}": formulas.assigned(
                formula.term(levels), values[name][0], values[name][1][0]
            )
            for name, formula in self.layout.formulas.items()
        }
        rule = self.layout.stop_condition
        stop = formulas.assigned(rule.term(levels), "x", "usable") if rule else []
        return (
            _templates()
            .get_template("block.st")
            .render(
                block=self,
                layout=self.layout,
                tracker=self.tracker,
                scaling=self.tracker.conditioning,
                lab=self.tracker.lab,
                notes=notes,
                derived=derived,
                stop=stop,
                temporaries=formulas.temporaries,
                signals=dict(self._signals()),
                channels=self._channels(),
                doubts=self._doubts(),
            )
        )

    def _origin(self, column: Column) -> float:
        scaling = self.tracker.conditioning
        if column.levels or column.name not in scaling.names:
            return 0.0
        channel = int(np.searchsorted(scaling.column, scaling.names.index(column.name)))
        centre, spread = scaling.centre[channel], scaling.scale[channel]
        if np.spacing(np.float32(abs(centre))) < _COARSE * spread:
            return 0.0
        return float(np.float32(np.round(centre, -ceil(np.log10(spread)))))

    def _channels(self) -> dict[str, list[object]]:
        """The constants for each channel, and its label."""
        scaling, origins = self.tracker.conditioning, {pin.column.name: pin.origin for pin in self.pins}
        names = [scaling.names[column] for column in scaling.column]
        origin = np.array([origins.get(name, 0.0) for name in names])
        table = {
            "label": map(self._label, range(len(names))),
            "source": (self.places[name] for name in names),
            "centre": scaling.centre - origin,
            "low": scaling.low[scaling.column] - origin,
            "high": scaling.high[scaling.column] - origin,
            "usual_low": scaling.usual[scaling.column, 0] - origin,
            "usual_high": scaling.usual[scaling.column, 1] - origin,
            "stuck": scaling.stuck_after[scaling.column] / (1e6 if self.layout.timed else 1),
            "pulls": -scaling.precision / np.diag(scaling.precision)[:, None] + np.eye(len(names)),
        }
        return {name: list(values) for name, values in table.items()}

    def _label(self, channel: int) -> str:
        scaling = self.tracker.conditioning
        name, level = scaling.names[scaling.column[channel]], scaling.level[channel]
        return name if level < 0 else f"{name} is {self.layout.levels[name][level]}"

    def _window(self, window: int, now: str = "channel", earlier: str = "mean") -> Signal:
        channel, near, far = self.tracker.windows[window].tolist()
        if far == 1:
            return Signal(f"{now}[{channel + 1}]", self._label(channel))
        lags = f"lag {near}" if far == near + 1 else f"lags {near} to {far - 1}"
        span = self.spans.index((near, far - 1)) + 1
        return Signal(f"{earlier}[{channel + 1}, {span}]", f"{self._label(channel)}, {lags}")

    def _signals(self) -> Iterator[tuple[int, Signal]]:
        first_change = 1 + len(self.tracker.windows)
        yield from ((1 + window, self._window(window)) for window in self._windows)
        for place, (change, own) in enumerate(zip(self._changes, self.followed, strict=True), 1):
            yield first_change + change, Signal(f"change[{place}]", f"{own.meaning}, since the last sample")
        if lab := self.tracker.lab:
            for place, band in enumerate(self.bands, 1):
                near, far = lab.bands[band]
                which = f"result {far}" if far == near + 1 else f"results {near + 1} to {far}"
                yield (
                    first_change + len(lab.followed) + band,
                    Signal(f"labMean[{place}]", f"lab {which} back"),
                )
        for number, layer in enumerate(self.model.layers, 1):
            for unit, signal in enumerate(layer.outputs, 1):
                code = f"hidden{number}[{unit}]" if layer.hidden_only else f"network{number}"
                yield signal, Signal(code, "")

    def _doubts(self) -> dict[int, list[tuple[float, str]]]:
        """For each input, the variances that make up its doubt, with their weights."""
        scaling, found = self.tracker.conditioning, dict[int, list[tuple[float, str]]]()
        for window in self._telling.tolist():
            place = self.places[scaling.names[scaling.column[self.tracker.windows[window, 0]]]]
            weight = (self.tracker.effects[window] / self.tracker.scale) ** 2
            found.setdefault(place, []).append((weight, self._window(window, "unsure", "meanUnsure").code))
        return found


@cache
def _templates() -> Environment:
    environment = Environment(
        loader=PackageLoader("softassay.export"),
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {"real": real, "signed": signed, "remark": remark}
    # The block takes every rule's constant from the module that applies it in the sensor.
    rules = (activations, cleaning, conditioning, estimates, kalman, learning, status)
    environment.globals |= {module.__name__.rpartition(".")[2]: module for module in rules} | {"zip": zip}
    return environment
