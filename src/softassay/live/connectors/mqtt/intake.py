"""Which topics to take, and which of their messages may be believed."""

import hashlib
from collections.abc import Sequence

from paho.mqtt.client import MQTTMessage, topic_matches_sub

from softassay.errors import InputError
from softassay.live.connectors.link import Link
from softassay.live.connectors.mqtt.messages import assays_in, readings_in, rows_in
from softassay.live.connectors.mqtt.settings import MqttSettings, is_topic
from softassay.live.payloads import Batch, Reading
from softassay.messages import Message, say

_REMEMBERED_TOPICS = 5000


class Intake:
    def __init__(self, settings: MqttSettings, link: Link, for_lab: bool) -> None:
        self._settings, self._link, self._for_lab = settings, link, for_lab
        self._filters = settings.assays if for_lab else settings.rows
        self._tags: dict[str, list[str]] = {}
        self._inputs: set[str] = set()
        self._last_taken: dict[str, str] = link.notes().get("taken", {})
        """By topic, a digest of its last lab results. The broker repeats those that it retains."""

    def topics(self) -> dict[str, int]:
        """Each with its quality of service. At 1, the broker keeps its messages while we are away."""
        hub, self._tags, self._inputs = self._link.hub, {}, self._link.hub.reading_tags()
        for tag, topic in ({} if self._for_lab else self._settings.places(self._inputs)).items():
            if is_topic(topic):
                self._tags.setdefault(topic, []).append(tag)
            else:
                self._link.trouble(topic, say("connections.bad_topic", topic=topic))
        lab = hub.lab_tags()
        by_tag = {topic: int(not lab.isdisjoint(tags)) for topic, tags in self._tags.items()}
        return by_tag | dict.fromkeys(self._filters, 1)

    def take(self, messages: Sequence[MQTTMessage], behind: bool) -> list[Message]:
        """All that is sound is on disk when it returns. Returns why the rest was refused."""
        batch, refused, taken = Batch(), [], dict[str, str]()
        for message in messages:
            try:
                part = self._believed(message, self._read(message), behind)
            except InputError as fault:
                refused.append(fault.message)
                # The tag's last value must not go on standing for one that could not be read.
                tags = self._tags.get(message.topic, ())
                part = Batch(readings=[Reading(tag=tag, value=None, quality="bad") for tag in tags])
            if part.assays:
                digest = hashlib.sha256(message.payload).hexdigest()[:16]
                if message.retain and digest in (
                    self._last_taken.get(message.topic),
                    taken.get(message.topic),
                ):
                    continue
                taken[message.topic] = digest
            batch.rows += part.rows
            batch.readings += part.readings
            batch.assays += part.assays
        refused += self._link.submit(batch.rows, batch.readings, batch.assays, self._settings.on_change)
        if taken:
            earlier = [pair for pair in self._last_taken.items() if pair[0] not in taken]
            self._last_taken = dict([*earlier, *taken.items()][-_REMEMBERED_TOPICS:])
            self._link.note("taken", self._last_taken)
        return refused

    def _read(self, message: MQTTMessage) -> Batch:
        settings, topic, payload = self._settings, message.topic, bytes(message.payload)
        # An empty message only clears the one that was retained.
        if not payload or self._is_ours(topic):
            return Batch()
        if topic in self._tags:
            return readings_in(topic, payload, self._tags[topic])
        # A wildcard may reach the other session's topics, and the broker remembers those of old site files.
        for_lab = any(topic_matches_sub(each, topic) for each in settings.assays)
        if for_lab != self._for_lab or not any(topic_matches_sub(each, topic) for each in self._filters):
            return Batch()
        return (assays_in if for_lab else rows_in)(topic, payload)

    def _is_ours(self, topic: str) -> bool:
        start = self._settings.publish
        return bool(start) and (
            topic in (f"{start}/status", f"{start}/refused") or topic.startswith(f"{start}/estimates/")
        )

    def _believed(self, message: MQTTMessage, batch: Batch, behind: bool) -> Batch:
        """What was retained or kept waiting, and does not tell its time, would pass for new."""
        if message.retain or behind:
            batch.rows = [row for row in batch.rows if row.time]
            stands = self._settings.on_change and message.topic in self._tags
            batch.readings = [
                each for each in batch.readings if each.time or (stands and each.tag in self._inputs)
            ]
        return batch
