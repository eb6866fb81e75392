"""The folder of results, with a receipt for each sensor that says what it was made from."""

import hashlib
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

from pydantic import TypeAdapter

from softassay import api
from softassay.batch.job import Product
from softassay.batch.library import Order
from softassay.batch.outcomes import Brief, Outcome, State
from softassay.files import replacing
from softassay.messages import Language, Message

RECEIPTS = ".softassay"


@dataclass(frozen=True)
class _Receipt:
    fingerprint: str
    sensor_digest: str
    report_digest: str
    language: Language
    targets: tuple[Brief, ...]
    simulated: bool


_CODEC = TypeAdapter(_Receipt)


@dataclass(frozen=True)
class Shelf:
    folder: Path
    language: Language

    def find(self, order: Order, fingerprint: str) -> Outcome | None:
        """An earlier run's sensor, if it is intact and fitting again would give the same."""
        sensor, report, record = self._paths(order.name)
        with suppress(OSError, ValueError):
            receipt = _CODEC.validate_json(record.read_bytes())
            if (receipt.fingerprint, receipt.sensor_digest) == (fingerprint, _digest(sensor)):
                if receipt.language != self.language or receipt.report_digest != _digest(report):
                    api.write_report(api.load(sensor), report)
                    self._record(
                        order, replace(receipt, report_digest=_digest(report), language=self.language)
                    )
                return self._outcome(order, "unchanged", receipt)
        return None

    def put(self, order: Order, fingerprint: str, product: Product) -> Outcome:
        sensor, report, _ = self._paths(order.name)
        with replacing(sensor) as sensor_scratch, replacing(report) as report_scratch:
            sensor_scratch.write_bytes(product.sensor)
            report_scratch.write_bytes(product.report)
        # The receipt comes last, so that whatever an interruption cuts short is done again.
        receipt = _Receipt(
            fingerprint, _digest(sensor), _digest(report), self.language, product.targets, product.simulated
        )
        self._record(order, receipt)
        return self._outcome(order, "fitted", receipt)

    def failure(self, name: str, recipe: Path, error: Message) -> Outcome:
        sensor, report = (path if path.is_file() else None for path in self._paths(name)[:2])
        return Outcome(name, recipe, "failed", sensor, report, error=error)

    def _paths(self, name: str) -> tuple[Path, Path, Path]:
        folder = self.folder
        return folder / f"{name}.sensor", folder / f"{name}.html", folder / RECEIPTS / f"{name}.json"

    def _record(self, order: Order, receipt: _Receipt) -> None:
        with replacing(self._paths(order.name)[2]) as scratch:
            scratch.write_bytes(_CODEC.dump_json(receipt))

    def _outcome(self, order: Order, state: State, receipt: _Receipt) -> Outcome:
        sensor, report, _ = self._paths(order.name)
        return Outcome(order.name, order.path, state, sensor, report, receipt.targets, receipt.simulated)


def _digest(path: Path) -> str:
    return hashlib.sha256(path.read_bytes()).hexdigest() if path.is_file() else ""
