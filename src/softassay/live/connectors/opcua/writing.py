"""Estimates written back, each in the data type of its node."""

import asyncio
import math
import time
from collections.abc import Collection, Sequence
from datetime import datetime
from typing import Any

import numpy as np
from asyncua import ua
from asyncua.common.ua_utils import data_type_to_variant_type

from softassay.live.clock import moment_of
from softassay.live.connectors.link import Link
from softassay.live.connectors.opcua.reading import RETRY_SECONDS
from softassay.live.connectors.opcua.session import Session
from softassay.live.connectors.opcua.settings import Output
from softassay.live.hub import Issued
from softassay.messages import say
from softassay.results import Status

# The qualities of OPC DA. A controller that has lost its memory then reads "bad".
_STATUS_NUMBERS = {Status.GOOD: 192, Status.UNCERTAIN: 64, Status.BAD: 0}
_WHOLE = {
    **{ua.VariantType[name]: np.iinfo(name.lower()) for name in ("Int16", "Int32", "Int64")},
    **{ua.VariantType[name]: np.iinfo(name.lower()) for name in ("UInt16", "UInt32", "UInt64")},
    ua.VariantType.SByte: np.iinfo("int8"),
    ua.VariantType.Byte: np.iinfo("uint8"),
}
_LARGEST = {ua.VariantType.Float: float(np.finfo("float32").max), ua.VariantType.Double: math.inf}
_USUAL_KINDS = {"grade": ua.VariantType.String, "time": ua.VariantType.DateTime}


class Writer:
    """All is written again each second, because a controller behind a gateway may restart unseen."""

    def __init__(self, outputs: Sequence[Output], session: Session, link: Link) -> None:
        self._outputs = [(output, output.nodes) for output in outputs]
        self._session, self._link = session, link
        self._typed: dict[str, tuple[ua.NodeId, ua.VariantType]] = {}
        self._beat = 0

    async def run(self) -> None:
        loop, news, changed = asyncio.get_running_loop(), asyncio.Event(), set[str]()
        sensors = {output.sensor for output, _ in self._outputs}

        def hear(estimates: Sequence[Issued]) -> None:
            if names := sensors.intersection(each.sensor for each in estimates):
                loop.call_soon_threadsafe(changed.update, names)
                loop.call_soon_threadsafe(news.set)

        retry_at = beat_at = 0.0
        with self._link.hub.listening(hear):
            while True:
                if time.monotonic() > retry_at:
                    await self._learn_types()
                    retry_at = time.monotonic() + RETRY_SECONDS
                if beating := time.monotonic() >= beat_at:
                    self._beat, beat_at = self._beat + 1, time.monotonic() + 1
                due = sensors if beating else set(changed)
                changed.clear()
                news.clear()
                await self._write(due)
                alarm = loop.call_later(beat_at - time.monotonic(), news.set)
                await news.wait()
                alarm.cancel()

    async def sign_off(self) -> None:
        await self._send([(output.status, Status.BAD) for output, _ in self._outputs])

    async def _write(self, sensors: Collection[str]) -> None:
        """The values go first, so that a good status never vouches for one that was not written."""
        current = {each.sensor: each for each in self._link.hub.current()}
        due = [(output, nodes) for output, nodes in self._outputs if output.sensor in sensors]
        said = [_values(current[output.sensor], output.target, nodes) for output, nodes in due]
        failed = await self._send([pair for values in said for pair in (values or {}).items()])
        statuses: list[tuple[str, Any]] = [
            (
                output.status,
                Status.BAD if values is None or failed & values.keys() else current[output.sensor].status,
            )
            for (output, _), values in zip(due, said, strict=True)
        ]
        await self._send(statuses + [(output.heartbeat, self._beat) for output, _ in due if output.heartbeat])

    async def _send(self, values: Sequence[tuple[str, Any]]) -> set[str]:
        """Returns the nodes that did not take their value."""
        ready: dict[str, tuple[ua.NodeId, ua.Variant]] = {}
        for node, value in (pair for pair in values if pair[0] in self._typed):
            address, kind = self._typed[node]
            if (fitted := as_kind(value, kind)) is None:
                self._link.trouble(node, say("connections.wrong_type", node=node, kind=kind.name))
            else:
                ready[node] = (address, ua.Variant(fitted, kind))
        answers = zip(ready, await self._session.write([*ready.values()]), strict=True)
        return {node for node, _ in values} - {node for node, status in answers if self._took(node, status)}

    def _took(self, node: str, status: ua.StatusCode) -> bool:
        if status.is_good():
            self._link.trouble(node, None)
            return True
        self._link.trouble(node, say("connections.unwritable_node", node=node, status=status.name))
        # Its type may have changed with the controller's program.
        self._typed.pop(node, None)
        return False

    async def _learn_types(self) -> None:
        roles = {node: role for _, nodes in self._outputs for role, node in nodes.items()}
        addresses = {node: self._session.node(node) for node in roles if node not in self._typed}
        declared = await self._session.read([*addresses.values()], ua.AttributeIds.DataType)
        present = await self._session.read([*addresses.values()])
        for (node, address), data_type, now in zip(addresses.items(), declared, present, strict=True):
            if data_type.StatusCode.is_bad():
                self._took(node, data_type.StatusCode)
                continue
            kind = await data_type_to_variant_type(self._session.client.get_node(data_type.Value.Value))
            if kind == ua.VariantType.Variant:
                usual = _USUAL_KINDS.get(roles[node], ua.VariantType.Double)
                kind = usual if now.Value.Value is None else now.Value.VariantType
            self._typed[node] = (address, kind)


def _values(issued: Issued, target: str, nodes: dict[str, str]) -> dict[str, Any] | None:
    """By node. None if there is nothing to vouch for."""
    if issued.stale or issued.status == Status.BAD or issued.time is None:
        return None
    band = dict(zip(("estimate", "low", "high"), issued.values.get(target, (math.nan,) * 3), strict=True))
    if any(not math.isfinite(band[role]) for role in band.keys() & nodes.keys()):
        return None
    said = band | {"grade": issued.grade or "", "time": moment_of(issued.time)}
    return {node: said[role] for role, node in nodes.items() if role in said}


def as_kind(value: Status | int | float | str | datetime, kind: ua.VariantType) -> Any:
    """As a node of this type holds it, or None if it cannot. A plain int is the heartbeat, which wraps."""
    if isinstance(value, Status):
        if kind in (ua.VariantType.String, ua.VariantType.Boolean):
            return value.name.lower() if kind == ua.VariantType.String else value == Status.GOOD
        value = float(_STATUS_NUMBERS[value])
    elif isinstance(value, int):
        if kind == ua.VariantType.Boolean:
            return bool(value % 2)
        value = float(value % min(2**15, _WHOLE[kind].max + 1 if kind in _WHOLE else math.inf))
    if kind == ua.VariantType.String:
        return f"{value:.7g}" if isinstance(value, float) else str(value)
    if not isinstance(value, float):
        return value if isinstance(value, datetime) and kind == ua.VariantType.DateTime else None
    if kind in _WHOLE:
        return round(value) if _WHOLE[kind].min <= round(value) <= _WHOLE[kind].max else None
    return value if abs(value) <= _LARGEST.get(kind, -1) else None
