"""Keeping a session with one broker: take, store, acknowledge, publish."""

import re
import secrets
import ssl
import time
from collections import deque
from collections.abc import Sequence
from contextlib import ExitStack, closing
from threading import Event

from softassay.errors import InputError
from softassay.live.connectors.link import Link
from softassay.live.connectors.mqtt.intake import Intake
from softassay.live.connectors.mqtt.session import Session
from softassay.live.connectors.mqtt.settings import MqttSettings
from softassay.live.hub import Issued
from softassay.live.views import EstimateView, Said
from softassay.messages import say

MOST_WAITING = 100_000
_RETRY_SECONDS = 10


class Outbox:
    """Estimates go out unretained and at quality 0, so that nobody sends an old one later."""

    def __init__(self, settings: MqttSettings, session: Session, link: Link) -> None:
        self._settings, self._paho, self._zone = settings, session.paho, link.hub.zone
        self._waiting: deque[tuple[float, Issued]] = deque(maxlen=MOST_WAITING)

    def hear(self, estimates: Sequence[Issued]) -> None:
        now = time.monotonic()
        self._waiting.extend((now, issued) for issued in estimates)

    def send(self) -> None:
        # Paho's own queue has no bound, so it is given nothing while the socket is full.
        while self._waiting and not self._paho.want_write():
            self._check_delay()
            issued = self._waiting.popleft()[1]
            topic = f"{self._settings.publish}/estimates/{re.sub('[+#]', '_', issued.sensor)}"
            self._paho.publish(topic, EstimateView.of(issued, self._zone).model_dump_json())
        self._check_delay()

    def _check_delay(self) -> None:
        if self._waiting and time.monotonic() - self._waiting[0][0] > self._settings.timeout.total_seconds():
            raise InputError("connections.slow_broker")


class MqttClient:
    def __init__(
        self,
        settings: MqttSettings,
        tls: ssl.SSLContext | None,
        password: str | None,
        link: Link,
        for_lab: bool,
    ) -> None:
        self._settings, self._tls, self._password = settings, tls, password
        self._link, self._for_lab = link, for_lab

    def run(self, stopping: Event) -> None:
        while not stopping.is_set():
            try:
                with closing(
                    Session(self._settings, self._client_id(), self._tls, self._password)
                ) as session:
                    self._attend(session, stopping)
            except Exception as error:
                self._link.down(error)
                stopping.wait(self._link.pause())

    def _client_id(self) -> str:
        """The same after a restart, and unlike that of any other site."""
        if self._settings.client_id:
            return self._settings.client_id + "-lab" * self._for_lab
        if "client_id" not in self._link.notes():
            self._link.note("client_id", f"softassay{secrets.token_hex(7)}")
        return self._link.notes()["client_id"]

    def _attend(self, session: Session, stopping: Event) -> None:
        link, start = self._link, self._settings.publish
        intake, outbox = Intake(self._settings, link, self._for_lab), Outbox(self._settings, session, link)
        publishing = start and not self._for_lab
        if publishing:
            session.paho.will_set(f"{start}/status", "offline", qos=1, retain=True)
        session.open()
        subscribed = self._subscribe(session, intake.topics(), set())
        session.check_backlog()
        with ExitStack() as stack:
            if publishing:
                session.paho.publish(f"{start}/status", "online", retain=True)
                stack.enter_context(link.hub.listening(outbox.hear))
            link.up()
            retry_at = time.monotonic() + _RETRY_SECONDS
            while not stopping.is_set():
                self._take(session, intake)
                outbox.send()
                link.show_troubles()
                if time.monotonic() > retry_at:
                    subscribed = self._subscribe(session, intake.topics(), subscribed)
                    retry_at = time.monotonic() + _RETRY_SECONDS

    def _subscribe(self, session: Session, topics: dict[str, int], subscribed: set[str]) -> set[str]:
        wanted = {topic: quality for topic, quality in topics.items() if topic not in subscribed}
        refused = session.subscribe(wanted)
        for topic in wanted:
            self._link.trouble(
                topic, say("connections.topic_refused", topic=topic) if topic in refused else None
            )
        return topics.keys() - refused

    def _take(self, session: Session, intake: Intake) -> None:
        """If the store fails, nothing is acknowledged, and the next session gets it all again."""
        messages = session.receive()
        for fault in intake.take(messages, session.behind) if messages else ():
            self._link.refuse(fault)
            if self._settings.publish and not session.paho.want_write():
                said = Said.of(fault).model_dump_json()
                session.paho.publish(f"{self._settings.publish}/refused", said)
        for message in messages:
            session.paho.ack(message.mid, message.qos)
        session.check_backlog()
