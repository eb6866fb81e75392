"""An MQTT client: rows, readings and lab results in, estimates out."""

from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

from softassay.live.connectors.link import Link, in_thread
from softassay.live.connectors.mqtt.client import MqttClient
from softassay.live.connectors.mqtt.settings import MqttSettings
from softassay.live.hub import Hub
from softassay.recipe.recipe import validated


@contextmanager
def connect(table: Mapping[str, Any], hub: Hub, folder: Path) -> Iterator[None]:
    settings = validated(MqttSettings, table, "[[mqtt]]")
    tls, password = settings.tls(folder), settings.password()
    # Lab results get a session of their own, lest waiting rows crowd them out of the broker's queue.
    names = (
        {False: settings.title}
        if settings.rows or settings.tags or settings.pattern or settings.publish
        else {}
    )
    if settings.assays:
        names[True] = f"{settings.title} (lab)"
    with ExitStack() as threads:
        for for_lab, name in names.items():
            client = MqttClient(settings, tls, password, Link(hub, name), for_lab)
            threads.enter_context(in_thread(name, client.run))
        yield
