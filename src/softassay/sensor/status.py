"""Whether each estimate can be relied on, and if not, why."""

from collections.abc import Sequence
from functools import lru_cache

import numpy as np

from softassay.arrays import Codes, Flags, Floats, Ints
from softassay.compiled import compiled
from softassay.messages import Message, say
from softassay.results import Status
from softassay.sensor.estimates import DOUBT, DOUBTED, LIMITED, OVERDUE, VALUE, WARMING_UP, Estimates
from softassay.sensor.estimator import Estimator
from softassay.signals.conditioning import Trouble

_MOST_NAMES = 5
SERIOUS_DOUBT = 0.7
"""Of the target's spread. An estimate this unsure says hardly more than the mean."""
_LAB_MATTERS = 1.5
FAR_OUT = 0.25
"""Of the range of the training assays. A model can run away on new readings, or follow a wrong lab."""
_UNUSABLE = Trouble.WILD.value
_DOWN, WITHHELD, _BAD, _WARMING_UP, _OVERDUE, _DOUBTED, _FAR, _LIMITED = (1 << bit for bit in range(8))
_BY_TARGET = {
    _DOUBTED: "status.doubted_assay",
    _OVERDUE: "status.no_recent_assay",
    _LIMITED: "status.limited",
}
Verdict = tuple[Status, tuple[Message, ...]]


class Judge:
    """A row's findings are a byte of flags for each estimator, and then each input's worst `Trouble`."""

    def __init__(self, names: Sequence[str], estimators: Sequence[Estimator]) -> None:
        self._names = names
        self._inputs = list(dict.fromkeys(name for each in estimators for name in each.inputs))
        place = {name: len(names) + index for index, name in enumerate(self._inputs)}
        self._places = [np.array([place[name] for name in each.inputs], np.int64) for each in estimators]
        self._limits = list(map(_limits, estimators))
        # Few patterns recur on many rows, so each is worked out once.
        self.verdict = lru_cache(maxsize=256)(self._verdict)

    def findings(self, results: Sequence[Estimates], down: Flags) -> Codes:
        """By rows."""
        found = np.zeros((len(down), len(self._names) + len(self._inputs)), np.uint8)
        for index, each in enumerate(results):
            _find(
                each.numbers,
                each.flags,
                each.trouble,
                down,
                self._limits[index],
                self._places[index],
                index,
                found,
            )
        return found

    def verdicts(self, findings: Codes) -> tuple[list[Verdict], Ints]:
        """The distinct ones, and which each row has. A row's status is the worst among its targets."""
        flagged, which = findings.any(axis=1), np.zeros(len(findings), np.int64)
        patterns, places = np.unique(
            findings[flagged].view(f"V{findings.shape[1]}").ravel(), return_inverse=True
        )
        which[flagged] = places + 1
        return [(Status.GOOD, ()), *(self.verdict(bytes(pattern)) for pattern in patterns)], which

    def _verdict(self, findings: bytes) -> Verdict:
        flags, troubles = findings[: len(self._names)], findings[len(self._names) :]
        if flags[0] & _DOWN:
            return Status.BAD, (say("status.down"),)

        def having(flag: int) -> list[str]:
            return [name for name, own in zip(self._names, flags, strict=True) if own & flag]

        reasons = [say("methods.far_out", names=name) for name in reversed(having(_FAR))]
        for trouble in reversed(list(Trouble)[1:]):
            if names := [name for name, own in zip(self._inputs, troubles, strict=True) if own == trouble]:
                shown = names[:_MOST_NAMES] + [f"… ({len(names)})"] * (len(names) > _MOST_NAMES)
                reasons.append(say(f"status.{trouble.name.lower()}", names=shown))
        reasons += [say(code, names=having(flag)) for flag, code in _BY_TARGET.items() if having(flag)]
        reasons += [say("status.warming_up")] * bool(having(_WARMING_UP))
        return Status.BAD if having(_BAD) else Status.UNCERTAIN if reasons else Status.GOOD, tuple(reasons)


def relies_on_lab(estimator: Estimator) -> bool:
    modes = estimator.learned.modes
    return bool(modes[0].interval.sizes[1] > _LAB_MATTERS * modes[-1].interval.sizes[1])


def _limits(estimator: Estimator) -> Floats:
    low, high = estimator.extremes
    margin = FAR_OUT * (high - low)
    return np.array(
        [low - margin, high + margin, SERIOUS_DOUBT * estimator.tracker.scale, relies_on_lab(estimator)]
    )


@compiled
def _find(
    numbers: Floats,
    flags: Flags,
    trouble: Codes,
    down: Flags,
    limits: Floats,
    places: Ints,
    own: int,
    found: Codes,
) -> None:
    for row in range(len(down)):
        if down[row]:
            found[row, own] = _DOWN | WITHHELD | _BAD
            continue
        troubled = unusable = 0
        for column in range(len(places)):
            found[row, places[column]] = max(found[row, places[column]], trouble[column, row])
            troubled += trouble[column, row] > 0
            unusable += trouble[column, row] >= _UNUSABLE
        bits = _WARMING_UP * flags[WARMING_UP, row] + _LIMITED * flags[LIMITED, row]
        if unusable == len(places):
            bits |= WITHHELD
        elif not limits[0] <= numbers[VALUE, row] <= limits[1]:
            bits |= _FAR
        if 2 * unusable > len(places) or (troubled and numbers[DOUBT, row] > limits[2]):
            bits |= _BAD
        if flags[DOUBTED, row]:
            bits |= _DOUBTED
        elif flags[OVERDUE, row] and limits[3]:
            bits |= _OVERDUE
        found[row, own] = bits
