"""A watched folder of lab sheets. Its files are only ever read."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from softassay.live.connectors.folder.settings import FolderSettings
from softassay.live.connectors.folder.watcher import Watcher
from softassay.live.connectors.link import Link, in_thread
from softassay.live.hub import Hub
from softassay.recipe.recipe import validated


@contextmanager
def connect(table: Mapping[str, Any], hub: Hub, folder: Path) -> Iterator[None]:
    typed = {key.replace("-", "_"): value for key, value in table.items()}
    settings = validated(FolderSettings, typed, "[[folder]]").for_sensors(hub.targets())
    with in_thread(settings.title, Watcher(settings, folder / settings.path, Link(hub, settings.title)).run):
        yield
