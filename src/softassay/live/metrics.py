"""Figures for Prometheus."""

from collections.abc import Iterator

from prometheus_client import CollectorRegistry, Counter, Histogram, ProcessCollector, generate_latest
from prometheus_client.core import GaugeMetricFamily, Metric

from softassay.live.events import Arrival
from softassay.live.hub import Receipt
from softassay.live.views import QUALITIES, Overview

_GAUGES = {
    "status": ("0 good, 1 uncertain, 2 bad", ["sensor"]),
    "alarms": ("Alarms that stand", ["sensor"]),
    "estimate_age_seconds": ("Since the row of the last estimate", ["sensor"]),
    "estimate": ("The estimate, while it is current", ["sensor", "target"]),
    "bias": ("The correction from lab results", ["sensor", "target"]),
    "rmse": ("Against the latest lab results", ["sensor", "target"]),
    "connected": ("1 while a source is connected", ["source"]),
    "store_bytes": ("In use in the store", []),
    "store_writable": ("0 while the store cannot be written", []),
}


class Meters:
    def __init__(self) -> None:
        self._registry = registry = CollectorRegistry()
        ProcessCollector(registry=registry)
        self.estimates = Counter("softassay_estimates", "Estimates issued", registry=registry)
        self._readings, self._assays, self._refused, self._late = (
            Counter(f"softassay_{name}", meaning, ["source"], registry=registry)
            for name, meaning in (
                ("readings", "Readings stored"),
                ("assays", "Lab results stored or changed"),
                ("refused", "Rows, readings and results that were refused"),
                ("late_rows", "Rows that a sensor passed over as repeated or out of order"),
            )
        )
        self._seconds = Histogram(
            "softassay_batch_seconds", "From a batch to its estimates", registry=registry
        )

    def count(self, arrival: Arrival, receipt: Receipt, seconds: float) -> None:
        self._readings.labels(arrival.source).inc(sum(len(moment.values) for moment in arrival.moments))
        self._assays.labels(arrival.source).inc(len(arrival.results))
        self._refused.labels(arrival.source).inc(len(receipt.refused))
        self._late.labels(arrival.source).inc(receipt.late)
        self._seconds.observe(seconds)

    def text(self, overview: Overview, store_bytes: int, writable: bool) -> bytes:
        gauges = _Gauges()
        gauges.set("store_bytes", store_bytes)
        gauges.set("store_writable", writable)
        for connection in overview.connections:
            gauges.set("connected", connection.connected, connection.name)
        for view in overview.sensors:
            name = view.sensor
            gauges.set("status", list(QUALITIES.values()).index(view.status), name)
            gauges.set("alarms", len(view.alarms), name)
            gauges.set(
                "estimate_age_seconds",
                (overview.time - view.time).total_seconds() if view.time else None,
                name,
            )
            for target in view.about:
                estimate = None if view.stale else view.targets[target.name].estimate
                for gauge, value in (
                    ("estimate", estimate),
                    ("bias", target.bias),
                    ("rmse", target.accuracy.rmse),
                ):
                    gauges.set(gauge, value, name, target.name)
        return generate_latest(self._registry) + generate_latest(gauges)


class _Gauges:
    def __init__(self) -> None:
        self._families = {
            name: GaugeMetricFamily(f"softassay_{name}", meaning, labels=labels)
            for name, (meaning, labels) in _GAUGES.items()
        }

    def set(self, name: str, value: float | None, *labels: str) -> None:
        if value is not None:
            self._families[name].add_metric(labels, value)

    def collect(self) -> Iterator[Metric]:
        return iter(self._families.values())
