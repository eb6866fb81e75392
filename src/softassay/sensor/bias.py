"""A plain bias filter after a sensor. It is a small estimator of its own, whose input is the
sensor's estimate. So late, corrected and implausible results are treated just as the sensor treats them."""

from dataclasses import replace

import numpy as np

from softassay.models.bend import Bend
from softassay.models.bias import BiasHead
from softassay.recipe.bias import USUAL_GAIN, BiasRules, size_for
from softassay.sensor.blend import Blend
from softassay.sensor.combining import Learned, Mode
from softassay.sensor.difficulty import Difficulty
from softassay.sensor.estimator import Estimator
from softassay.sensor.members import Member, Stage
from softassay.signals.conditioning import Conditioning
from softassay.signals.lab_log import LabInputs
from softassay.signals.tracker import CONSTANT, Tracker

MOST_PRODUCTS = 500
_ESTIMATE, _PRODUCT, _FIRST_MARK = 1, 2, 3
_NEVER_STALE = 2**60


def without_feedback(estimator: Estimator) -> Estimator:
    """It runs on its inputs alone, and does not miss the lab."""
    modes = estimator.learned.modes
    return replace(estimator, learned=replace(estimator.learned, modes=modes[:1] * len(modes)))


def bias_filter(sensor: Estimator, target: str, rules: BiasRules) -> Estimator:
    """Its inputs are the sensor's estimate and the product's number."""
    own, none, alone = sensor.tracker, np.empty(0, np.int64), sensor.learned.modes[0].interval
    (low, high), ends = sensor.extremes, np.full(2, 1e15)
    conditioning = Conditioning(
        ("estimate", "product"),
        -ends,
        ends,
        np.column_stack([-ends, ends]),
        np.zeros(2, np.int64),
        np.arange(2),
        np.full(2, -1),
        np.array([own.centre, 0]),
        np.array([own.scale, 1]),
        np.zeros(2),
        np.eye(2),
    )
    # Results may differ as widely as they did in training where the product changes, or no rhythm is known.
    jump = own.lab.jump if own.lab and not rules.per else high - low
    lab = LabInputs(none.reshape(0, 2), none, 1, _NEVER_STALE, _NEVER_STALE, 1.0, jump, low, high)
    windows = np.array([[0, 0, 1], [1, 0, 1]])
    tracker = Tracker(own.timebase, conditioning, windows, own.timing, lab, own.centre, own.scale)

    stages: tuple[Stage, ...] = ()
    marks = np.array([CONSTANT])
    if rules.per:
        numbers = np.arange(MOST_PRODUCTS)
        peaks = Bend(
            numbers[:, None] + [-1.0, 0, 1], np.tile([0.0, 1, 0], (len(numbers), 1)), np.zeros(len(numbers))
        )
        stages, marks = (Stage(np.full(len(numbers), _PRODUCT), peaks),), _FIRST_MARK + numbers
    rate, clamp = (size_for(target, size) / own.scale for size in (rules.rate, rules.clamp))
    head = BiasHead(np.zeros(len(marks)), rules.gain or USUAL_GAIN, rate, clamp)
    plain = Member("plain", np.array([_ESTIMATE]), none, False)
    even = Difficulty.even(np.ones(1))
    modes = tuple(
        Mode(Blend.fitted(np.array([index]), np.empty((0, 1)), 1.0), even, replace(alone, agile=True))
        for index in range(2)
    )
    members = plain, replace(plain, name="biased", adaptive=marks)
    learned = Learned((None, head), modes)
    return Estimator(tracker, stages, members, learned, sensor.seen[:0], never_negative=sensor.never_negative)
