"""Whether each estimate can be relied on, and if not, why."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from softassay.arrays import Codes, Flags, Ints
from softassay.messages import Message, say
from softassay.results import Status
from softassay.sensor.estimator import Estimates, Estimator
from softassay.signals.conditioning import Trouble

_MOST_NAMES = 5
_SERIOUS_DOUBT = 0.7
"""Of the target's spread. An estimate this unsure says hardly more than the mean."""
_LAB_MATTERS = 1.5
_OVERDUE, _DOUBTED = 1, 2


@dataclass(frozen=True)
class Judgement:
    status: Codes
    reason: Ints
    """For each row, an index into `reasons`."""
    reasons: tuple[tuple[Message, ...], ...]


def withheld(estimates: Estimates, down: Flags) -> Flags:
    """The rows for which there is nothing to estimate from."""
    return down | (estimates.trouble >= Trouble.WILD).all(axis=0)


def judge(
    targets: Sequence[str], estimators: Sequence[Estimator], results: Sequence[Estimates], down: Flags
) -> Judgement:
    """One status for each row: the worst among its targets."""
    troubles: dict[str, Codes] = {}
    bad, warming_up, lab_faults = down.copy(), np.zeros_like(down), []
    for estimator, estimates in zip(estimators, results, strict=True):
        for name, trouble in zip(estimator.inputs, estimates.trouble, strict=True):
            troubles[name] = np.maximum(troubles.get(name, trouble), trouble)
        bad |= (estimates.trouble >= Trouble.WILD).mean(axis=0) > 0.5
        bad |= (estimates.doubt > _SERIOUS_DOUBT * estimator.tracker.scale) & estimates.trouble.any(axis=0)
        warming_up |= estimates.warming_up
        overdue = estimates.overdue & _relies_on_lab(estimator)
        lab_faults.append(np.where(estimates.doubted, _DOUBTED, overdue * _OVERDUE))

    findings = np.vstack([down, warming_up, *lab_faults, *troubles.values()]).astype(np.uint8)
    findings[1:, down] = 0
    flagged = findings.any(axis=0)
    # Few patterns recur on many rows, so each is put into words once.
    packed = np.ascontiguousarray(findings[:, flagged].T).view(f"V{len(findings)}").ravel()
    patterns, which = np.unique(packed, return_inverse=True)
    reasons = [_reasons(bytes(pattern), targets, list(troubles)) for pattern in patterns]
    reason = np.zeros(len(down), np.int64)
    reason[flagged] = which + 1
    status = np.select([bad, flagged], [Status.BAD, Status.UNCERTAIN], Status.GOOD).astype(np.uint8)
    return Judgement(status, reason, ((), *reasons))


def _relies_on_lab(estimator: Estimator) -> bool:
    modes = estimator.learned.modes
    return bool(modes[0].interval.sizes[1] > _LAB_MATTERS * modes[-1].interval.sizes[1])


def _reasons(pattern: bytes, targets: Sequence[str], inputs: Sequence[str]) -> tuple[Message, ...]:
    down, warming_up, *rest = pattern
    if down:
        return (say("status.down"),)
    reasons = []
    for trouble in reversed(list(Trouble)[1:]):
        if names := [name for name, own in zip(inputs, rest[len(targets) :], strict=True) if own == trouble]:
            shown = names[:_MOST_NAMES] + [f"… ({len(names)})"] * (len(names) > _MOST_NAMES)
            reasons.append(say(f"status.{trouble.name.lower()}", names=shown))
    for fault, code in ((_DOUBTED, "status.doubted_assay"), (_OVERDUE, "status.no_recent_assay")):
        if names := [name for name, own in zip(targets, rest, strict=False) if own == fault]:
            reasons.append(say(code, names=names))
    return (*reasons, say("status.warming_up")) if warming_up else tuple(reasons)
