"""Which runs each tag goes to."""

from collections import defaultdict
from collections.abc import Iterable

from softassay.history.matching import folded
from softassay.live.run import Run
from softassay.signals.expressions import Expression
from softassay.signals.layout import Target


class Routes:
    def __init__(self, runs: Iterable[Run]) -> None:
        self.readers: dict[str, list[Run]] = {}
        self.learners: dict[str, list[Run]] = {}
        self.targets: dict[str, Target] = {}
        self.measured: dict[str, int] = {}
        """Targets that have a value on every row, as an analyser's does, with the time between rows."""
        derived: dict[str, tuple[str, Expression, dict[str, str]]] = {}
        for run in runs:
            wiring = run.wiring
            for tag in wiring.all_tags:
                self.readers.setdefault(tag, []).append(run)
            for tag in wiring.labs:
                self.learners.setdefault(tag, []).extend([run] * (tag in wiring.targets))
            for tag, target in wiring.targets.items():
                self.targets.setdefault(tag, target)
                if target.interval <= wiring.sensor.layout.timebase.step:
                    self.measured[tag] = wiring.step or 0
            for name, formula in wiring.formulas.items():
                tag = wiring.tag_of(name)
                derived[tag] = tag, formula, {part: wiring.tag_of(part) for part in formula.names}
        self.derived: dict[str, list[tuple[str, Expression, dict[str, str]]]] = defaultdict(list)
        """By the tag of a part: each target that is worked out from it, with its formula and parts."""
        for entry in derived.values():
            for part in {*entry[2].values()} - derived.keys():
                self.derived[part].append(entry)
        self._spellings: dict[str, set[str]] = defaultdict(set)
        for tag in (*self.readers, *self.learners):
            self._spellings[folded(tag)].add(tag)

    def tag_called(self, name: str) -> str | None:
        """As in a file, letter case, spacing and full-width forms make no difference."""
        if name in self.readers or name in self.learners:
            return name
        alike = self._spellings.get(folded(name), ())
        return next(iter(alike)) if len(alike) == 1 else None
