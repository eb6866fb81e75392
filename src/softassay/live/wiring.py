"""How one sensor is joined to the plant: its tags, and the pace of its rows. Spans are microseconds."""

from collections import Counter
from collections.abc import Mapping
from functools import cached_property
from typing import TypeVar

from softassay.errors import InputError, unknown_column
from softassay.history.matching import find_name, lookup, resolve
from softassay.live.clock import SECOND
from softassay.live.events import LabResult
from softassay.live.site import SensorEntry
from softassay.recipe.spans import microseconds
from softassay.sensor.sensor import Sensor
from softassay.signals.expressions import Expression
from softassay.signals.timing import Timing

_HOUR = 3600 * SECOND
Setting = TypeVar("Setting")


class Wiring:
    def __init__(self, sensor: Sensor, entry: SensorEntry) -> None:
        self.sensor, self.entry, layout = sensor, entry, sensor.layout
        self.formulas = {each.name: Expression(each.formula) for each in layout.targets if each.formula}
        results = [*sensor.targets, *(name for formula in self.formulas.values() for name in formula.names)]
        per = entry.bias.per if entry.bias else None
        self._renamed = _by_own_names(entry.tags, [*sensor.inputs, *results])

        self.tags = [self.tag_of(name) for name in sensor.inputs]
        self.labs = {self.tag_of(name): name for name in results}
        """For the targets, and for what derived ones are worked out from."""
        self.targets = {self.tag_of(each.name): each for each in layout.targets}
        self.trigger = self._own_or_other(entry.trigger) if entry.trigger else None
        self.product = self._own_or_other(per) if per else None
        self.all_tags = list(dict.fromkeys(filter(None, [*self.tags, self.trigger, self.product])))

        columns = dict(zip(self.tags, layout.columns, strict=True))
        main = layout.files[0].columns if layout.files and not layout.heats else ()
        self.paced = {tag for tag, column in columns.items() if find_name(column.name, main)} or {*columns}
        """The inputs of the table whose rows were estimated in the fit."""
        self.shift = layout.rows_known_after
        self.slow = {
            tag: column
            for tag, column in columns.items()
            if tag not in self.paced or column.known_after != self.shift
        }

        natural = layout.timebase.step if layout.timed else None if layout.ordered else SECOND
        self.step = None if self.trigger else microseconds(entry.every) or natural
        """None if rows do not come by the clock."""
        self.scan = min(SECOND // 2, (self.step or _HOUR) // 10)
        """Readings of several tags that are no further apart than this were taken together."""
        self.stale_after = microseconds(entry.stale_after) or self._usual_patience()
        self.hold = microseconds(entry.hold) or max(_HOUR, 10 * (self.step or 0))

    def tag_of(self, name: str) -> str:
        return self._renamed.get(name, self.entry.prefix + name)

    def sampled(self, result: LabResult) -> int:
        """When the sample was complete. A daily composite is stamped with the start of its day."""
        after = self.targets[result.tag].sampled_after
        return result.sampled + (after if result.stamped else max(after, 0))

    def timing(self, tag: str) -> Timing:
        return self.sensor.estimators[self.sensor.targets.index(self.labs[tag])].tracker.timing

    def reach(self, tag: str) -> int:
        """How long before a sample its row may have been read."""
        return self.timing(tag).tolerance or self.stale_after

    @cached_property
    def specs(self) -> dict[str, tuple[float, float]]:
        stated = (self.sensor.recipe.spec, self.entry.spec)
        return {
            name: limits
            for each in stated
            for name, limits in _by_own_names(each, self.sensor.targets).items()
        }

    def check(self) -> None:
        """Names in the site file must be the file's own. A refitted sensor may have dropped some."""
        place = self.entry.file
        verdicts = self.sensor.result.verdicts
        dropped = [str(each.name) for verdict in verdicts for each in verdict.dropped_columns]
        fitted = [name for kind in self.sensor.layout.files for name in kind.columns]
        for name in self.entry.tags:
            resolve(name, [*self.sensor.inputs, *self.labs.values(), *dropped, *fitted], place)
        for name in self.entry.spec:
            resolve(name, self.sensor.targets, place)
        bias = self.entry.bias
        for sizes in (bias.clamp, bias.rate) if bias else ():
            if stranger := isinstance(sizes, dict) and next(
                iter(sizes.keys() - {*self.sensor.targets}), None
            ):
                raise unknown_column(stranger, self.sensor.targets, place)
        tag, count = Counter([*self.tags, *map(self.tag_of, self.sensor.targets)]).most_common(1)[0]
        if count > 1:
            raise InputError("service.same_tag", name=self.entry.title, tag=tag)

    def _own_or_other(self, name: str) -> str:
        own = find_name(name, self.sensor.inputs)
        return self.tag_of(own) if own else name

    def _usual_patience(self) -> int:
        layout = self.sensor.layout
        if self.step and (self.entry.every or layout.evenly_timed):
            return max(3 * self.step, 10 * SECOND)
        return max(layout.timebase.gap, 10 * SECOND) if layout.timed else _HOUR


def _by_own_names(settings: Mapping[str, Setting], names: list[str] | tuple[str, ...]) -> dict[str, Setting]:
    return {own: setting for name, setting in settings.items() if (own := lookup(name, names))}
