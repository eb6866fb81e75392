"""The subscription to the tags. The server's keep-alive messages tell steady tags from a dead server."""

import asyncio
import time
from datetime import UTC, datetime
from typing import Any

import numpy as np
from asyncua import ua

from softassay.errors import InputError
from softassay.live.connectors.link import Link
from softassay.live.connectors.opcua.session import Session
from softassay.live.connectors.opcua.settings import OpcUaSettings, node_id
from softassay.live.payloads import YEARS, Quality, Reading
from softassay.messages import say

RETRY_SECONDS = 10
"""A server that has just started may not have all its nodes yet, and a new sensor may need more."""
_SEVERITIES: tuple[Quality, ...] = ("good", "uncertain", "bad", "bad")
_QUEUED_CHANGES = 1000
_LONGEST_TEXT = 300


class Subscription:
    def __init__(self, settings: OpcUaSettings, session: Session, link: Link) -> None:
        self._settings, self._session, self._link = settings, session, link
        self._by_source = settings.times == "source"
        self._handles: dict[str, int] = {}
        self._watched: set[str] = set()
        self._results: asyncio.Queue[ua.PublishResult] = asyncio.Queue(maxsize=8)
        self._newest: datetime | None = None
        # The result that a lab's node shows when we first look is of unknown age, unless the server tells.
        self._undated = set() if self._by_source else link.hub.lab_tags() - link.hub.reading_tags()

    async def run(self) -> None:
        interval, timeout = self._settings.interval.total_seconds(), self._settings.timeout.total_seconds()
        quiet_reports = max(1, int(1 / interval))
        wanted = ua.CreateSubscriptionParameters(
            RequestedPublishingInterval=1000 * interval,
            RequestedLifetimeCount=max(3 * quiet_reports, int(60 / interval)),
            RequestedMaxKeepAliveCount=quiet_reports,
            PublishingEnabled=True,
        )
        made = await self._session.client.uaclient.create_subscription(wanted, self._results.put)
        longest_silence = made.RevisedPublishingInterval * made.RevisedMaxKeepAliveCount / 1000 + timeout
        retry_at, readings = 0.0, []
        while True:
            if time.monotonic() > retry_at:
                await self._session.learn()
                readings += await self._watch_the_rest(made.SubscriptionId)
                retry_at = time.monotonic() + RETRY_SECONDS
            async with asyncio.timeout(longest_silence):
                result = await self._results.get()
            readings += self._readings(result)
            if not result.MoreNotifications and self._results.empty():
                self._submit(readings)
                readings = []

    async def _watch_the_rest(self, subscription: int) -> list[Reading]:
        """Returns a bad reading for each tag whose node is refused for the first time."""
        places = self._settings.places(self._link.hub.reading_tags())
        wanted = {tag: node_id(node) for tag, node in places.items() if tag not in self._watched}
        new = wanted.keys() - self._handles.keys()
        items = [self._item(self._handles.setdefault(tag, len(self._handles)), wanted[tag]) for tag in wanted]
        for tag, status in zip(wanted, await self._session.monitor(subscription, items), strict=True):
            fault = say("connections.unreadable_node", tag=tag, node=wanted[tag], status=status.name)
            self._link.trouble(tag, fault if status.is_bad() else None)
            if not status.is_bad():
                self._watched.add(tag)
        return [Reading(tag=tag, value=None, quality="bad") for tag in sorted(new - self._watched)]

    def _item(self, handle: int, node: str) -> ua.MonitoredItemCreateRequest:
        # By its source time, the same value measured again is a new reading.
        anew = ua.DataChangeFilter(Trigger=ua.DataChangeTrigger.StatusValueTimestamp)
        return ua.MonitoredItemCreateRequest(
            ua.ReadValueId(NodeId=self._session.node(node), AttributeId=ua.AttributeIds.Value),
            ua.MonitoringMode.Reporting,
            ua.MonitoringParameters(
                ClientHandle=handle,
                SamplingInterval=1000 * self._settings.interval.total_seconds(),
                Filter=anew if self._by_source else ua.ExtensionObject(),
                QueueSize=_QUEUED_CHANGES if self._by_source else 1,
                DiscardOldest=True,
            ),
        )

    def _readings(self, result: ua.PublishResult) -> list[Reading]:
        tags, readings = list(self._handles), []
        for news in result.NotificationMessage.NotificationData or ():
            if isinstance(news, ua.StatusChangeNotification):
                raise InputError("connections.refused", status=news.Status.name)
            for item in news.MonitoredItems:
                reading = self._reading(tags[item.ClientHandle], item.Value)
                if reading.tag not in self._undated:
                    readings.append(reading)
                elif reading.value is not None:
                    self._undated.remove(reading.tag)
        return readings

    def _reading(self, tag: str, data: ua.DataValue) -> Reading:
        quality: Quality = _SEVERITIES[data.StatusCode.value >> 30] if data.StatusCode else "good"
        value = plain_value(data.Value)
        if quality != "bad":
            unusable = value is None and data.Value.Value is not None
            self._link.trouble(tag, say("connections.not_one_value", tag=tag) if unusable else None)
        stamp = data.SourceTimestamp if self._by_source else None
        # The year 1601 stands for no time.
        stamp = stamp.replace(tzinfo=UTC) if stamp and stamp.year in YEARS else None
        return Reading(tag=tag, value=value, time=stamp, quality="bad" if value is None else quality)

    def _submit(self, readings: list[Reading]) -> None:
        if stamps := [each.time for each in readings if each.time]:
            self._newest = max(stamps)
        if self._by_source and self._newest:
            for each in readings:
                # A failure often comes without a source time, and must stay on the source's clock.
                each.time = each.time or (self._newest if each.quality == "bad" else None)
            # The server lists its changes tag by tag.
            readings.sort(key=lambda each: each.time or datetime.max.replace(tzinfo=UTC))
        for fault in self._link.submit(readings=readings, subscribed=True):
            self._link.refuse(fault)


def plain_value(variant: ua.Variant) -> Any:
    """A number or a text, or else None."""
    value = variant.Value
    if isinstance(value, float) and variant.VariantType == ua.VariantType.Float:
        # A single-precision 7.2 is the 7.2 of the historian's export, and not 7.1999998.
        return float(str(np.float32(value)))
    if isinstance(value, int | float):
        return float(value)
    text = value.Text if isinstance(value, ua.LocalizedText) else value
    return text if isinstance(text, str) and len(text) <= _LONGEST_TEXT else None
