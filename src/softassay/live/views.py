"""What the service answers, over HTTP and MQTT. Messages are worded when a view is made."""

import math
from datetime import datetime, tzinfo
from typing import Literal, Self

from pydantic import BaseModel, ConfigDict

from softassay.live.clock import moment_of
from softassay.live.hub import Change, Issued
from softassay.live.payloads import Quality
from softassay.messages import Message
from softassay.results import Status

Role = Literal["live", "shadow", "previous"]
QUALITIES: dict[int, Quality] = {Status.GOOD: "good", Status.UNCERTAIN: "uncertain", Status.BAD: "bad"}


class View(BaseModel):
    model_config = ConfigDict(use_attribute_docstrings=True)


def finite(number: float | None) -> float | None:
    return number if number is not None and math.isfinite(number) else None


class Said(View):
    code: str
    text: str

    @classmethod
    def of(cls, message: Message) -> Self:
        return cls(code=message.code, text=str(message))


class Band(View):
    estimate: float | None
    low: float | None
    high: float | None


class EstimateView(View):
    sensor: str
    time: datetime | None
    """Of its row, with the site's offset."""
    targets: dict[str, Band]
    status: Quality
    reasons: list[Said]
    grade: str | None
    grade_probability: float | None
    stale: bool
    """It does not describe the plant now."""

    @classmethod
    def of(cls, issued: Issued, zone: tzinfo | None) -> Self:
        return cls(
            sensor=issued.sensor,
            time=None if issued.time is None else moment_of(issued.time, zone),
            targets={
                name: Band(estimate=finite(estimate), low=finite(low), high=finite(high))
                for name, (estimate, low, high) in issued.values.items()
            },
            status=QUALITIES[issued.status],
            reasons=[Said.of(reason) for reason in issued.reasons],
            grade=issued.grade,
            grade_probability=finite(issued.grade_probability),
            stale=issued.stale,
        )


class Accuracy(View):
    """Of the estimates that were made, before they were known, for the latest lab results."""

    count: int
    rmse: float | None
    mean_error: float | None
    """Estimate minus lab."""
    coverage: float | None
    validated_rmse: float


class TargetView(View):
    name: str
    tag: str
    unit: str
    spec_low: float | None
    spec_high: float | None
    skill: bool
    uses_lab: bool
    bias: float | None
    frozen: bool
    accuracy: Accuracy


class InputView(View):
    name: str
    tag: str
    unit: str
    value: float | str | None
    """In the last row."""


class SensorView(EstimateView):
    """The last estimate, with the status that it has now."""

    about: list[TargetView]
    alarms: list[Said]
    level: float | None
    """Of the intervals, such as 0.9."""
    step_seconds: float | None
    simulated: bool
    forecast_steps: int
    """How far it can forecast. 0 if it cannot."""


class VersionView(View):
    role: Role
    number: int
    since: datetime
    origin: Said
    verdicts: list[Said]
    accuracy: dict[str, Accuracy]
    """By target, on the lab results that every version made an estimate for."""


class SensorDetail(SensorView):
    inputs: list[InputView]
    versions: list[VersionView]
    refitting: bool


class ConnectionView(View):
    name: str
    connected: bool
    since: datetime
    reason: Said | None


class Overview(View):
    time: datetime
    speed: float
    """Of the service's clock: 1 except in the demo."""
    simulated: bool
    sensors: list[SensorView]
    connections: list[ConnectionView]
    alarms: list[Said]
    """Of the service as a whole."""


class AssayView(View):
    id: int
    target: str
    sample: str | None
    value: float | None
    sampled: datetime
    reported: datetime | None
    withdrawn: bool
    confirmed: bool
    fate: str
    """Such as waiting, used, held, rejected, too_late or withdrawn, and unknown once it is old."""
    estimate: float | None
    """What was issued for the moment of sampling."""


class Series(View):
    estimate: list[float | None]
    low: list[float | None]
    high: list[float | None]


class Forecast(View):
    times: list[datetime] | None
    """None if the time between rows is not known."""
    targets: dict[str, Series]


class Trend(View):
    times: list[datetime]
    status: list[Quality]
    targets: dict[str, Series]
    thinned: bool
    """Of each stretch, only the rows with the least and greatest estimate and the worst status are given."""
    assays: list[AssayView]
    forecast: Forecast | None


class AssayTaken(View):
    id: int
    change: Change


class ReceiptView(View):
    """All but what is listed under `refused` is on disk."""

    estimates: list[EstimateView]
    assays: list[AssayTaken]
    refused: list[Said]
    unknown_tags: list[str]
    late: int
    """How often a sensor passed over a row that it had seen, or that was older than its last."""


class AuditView(View):
    time: datetime
    sensor: str | None
    source: str
    event: Said


class Health(View):
    status: Literal["ok", "degraded", "failing"]
    """Degraded: a sensor is bad or a connection is down. Failing: nothing can be stored."""
    sensors: dict[Quality, int]
    reasons: list[Said]
