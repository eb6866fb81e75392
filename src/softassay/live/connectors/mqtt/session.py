"""One connection to a broker, driven by the thread that uses it. Nothing of it outlives a fault."""

import math
import socket
import ssl
import time
from collections.abc import Mapping
from typing import Any, cast
from urllib.parse import urlsplit

from paho.mqtt.client import Client, ConnectFlags, MQTTMessage, error_string
from paho.mqtt.enums import CallbackAPIVersion, MQTTErrorCode
from paho.mqtt.reasoncodes import ReasonCode

from softassay.errors import InputError
from softassay.live.connectors.mqtt.settings import MqttSettings

_MOST_MESSAGES = 2000
_TOPICS_AT_ONCE = 100
_WAIT_SECONDS = 0.02


class Session:
    """The broker keeps it under the client's id, with what was not acknowledged, while we are away."""

    def __init__(
        self, settings: MqttSettings, client_id: str, tls: ssl.SSLContext | None, password: str | None
    ) -> None:
        self._url, self._timeout = urlsplit(settings.url), settings.timeout.total_seconds()
        self.paho = paho = Client(
            CallbackAPIVersion.VERSION2, client_id, clean_session=False, manual_ack=True
        )
        paho.connect_timeout = self._timeout
        paho.username_pw_set(settings.user, password)
        if tls:
            paho.tls_set_context(tls)
        self._messages: list[MQTTMessage] = []
        self._answers: dict[int | None, list[ReasonCode]] = {}
        self._verdict: ReasonCode | None = None
        self.behind = False
        """What arrives may have waited at the broker for any length of time."""
        paho.on_connect = self._on_connect
        paho.on_message = lambda _, __, message: self._messages.append(message)
        paho.on_subscribe = paho.on_unsubscribe = lambda _, __, number, codes, ___: self._answers.update(
            {number: codes}
        )

    def open(self) -> None:
        try:
            # Paho gives up on a silent broker after two of these periods.
            self.paho.connect(str(self._url.hostname), self._url.port or 0, math.ceil(self._timeout / 2))
        except ssl.SSLCertVerificationError as error:
            raise InputError("connections.broker_untrusted", cause=error.verify_message) from None
        # Acknowledgements and estimates are small, and would otherwise wait for one another.
        cast(socket.socket, self.paho.socket()).setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self._answer(None)

    def subscribe(self, qualities: Mapping[str, int]) -> set[str]:
        """Returns the topics that the broker refused."""
        wanted, refused = list(qualities.items()), set()
        for first in range(0, len(wanted), _TOPICS_AT_ONCE):
            part = wanted[first : first + _TOPICS_AT_ONCE]
            codes = self._answer(self.paho.subscribe(part)[1])
            refused |= {topic for (topic, _), code in zip(part, codes, strict=True) if code.is_failure}
        return refused

    def check_backlog(self) -> None:
        """With all acknowledged, a broker that answers a request before any message has none waiting."""
        if self.behind:
            self._answer(self.paho.unsubscribe("softassay/nothing")[1])
            self.behind = bool(self._messages)

    def receive(self) -> list[MQTTMessage]:
        """All that has arrived, after a short wait if nothing has."""
        count = -1
        while count < len(self._messages) < _MOST_MESSAGES:
            count = len(self._messages)
            self._turn(0 if count else _WAIT_SECONDS)
        messages, self._messages = self._messages, []
        return messages

    def close(self) -> None:
        """Without a goodbye, so that the broker publishes the last will however the session ends."""
        if sock := self.paho.socket():
            sock.close()

    def _on_connect(self, _: Client, __: Any, flags: ConnectFlags, verdict: ReasonCode, ___: Any) -> None:
        self._verdict, self.behind = verdict, flags.session_present
        self._answers[None] = [verdict]

    def _answer(self, request: int | None) -> list[ReasonCode]:
        deadline = time.monotonic() + self._timeout
        while request not in self._answers:
            if time.monotonic() > deadline:
                raise TimeoutError
            self._turn(_WAIT_SECONDS)
        return self._answers.pop(request)

    def _turn(self, seconds: float) -> None:
        outcome = self.paho.loop(seconds)
        if self._verdict is not None and self._verdict.is_failure:
            is_login = self._verdict.getName() in ("Not authorized", "Bad user name or password")
            code = "connections.login_refused" if is_login else "connections.refused"
            raise InputError(code, status=self._verdict.getName())
        if outcome != MQTTErrorCode.MQTT_ERR_SUCCESS:
            if self._verdict is None:
                raise InputError("connections.broker_hung_up")
            raise ConnectionError(error_string(outcome).removesuffix("."))
