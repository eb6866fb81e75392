"""An OPC UA client: it subscribes to the tags, and writes estimates to the nodes that the site file names."""

import logging
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from softassay.errors import InputError
from softassay.live.connectors.link import Link, in_thread
from softassay.live.connectors.opcua.settings import OpcUaSettings
from softassay.live.hub import Hub
from softassay.recipe.recipe import validated


@contextmanager
def connect(table: Mapping[str, Any], hub: Hub, folder: Path) -> Iterator[None]:
    settings = validated(OpcUaSettings, table, "[[opcua]]").for_sensors(hub.targets(), hub.reading_tags())
    load_asyncua()
    from softassay.live.connectors.opcua.client import OpcUaClient
    from softassay.live.connectors.opcua.security import Credentials

    credentials = Credentials(settings, folder)
    with in_thread(settings.title, OpcUaClient(settings, credentials, Link(hub, settings.title)).run):
        yield


def load_asyncua() -> None:
    if not find_spec("asyncua"):
        raise InputError("connections.no_asyncua")
    # Each fault is told once in the service's own words, and at its lower levels the library logs logins.
    logging.getLogger("asyncua").setLevel(logging.CRITICAL + 1)
