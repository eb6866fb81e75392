"""Starting and stopping a whole site."""

import logging
import sqlite3
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from importlib import import_module
from pathlib import Path

from pydantic import ValidationError

from softassay.errors import InputError
from softassay.live.chores import doing_chores
from softassay.live.clock import Clock
from softassay.live.engine import Engine
from softassay.live.hub import StoreError
from softassay.live.site import CONNECTORS, read_site
from softassay.live.startup import SERVICE
from softassay.live.store import Store
from softassay.messages import say

_log = logging.getLogger(__name__)


@contextmanager
def running(site_path: Path, clock: Clock | None = None) -> Iterator[Engine]:
    """The site's sensors and connections run for as long as the block does."""
    site, folder = read_site(site_path), site_path.parent
    with ExitStack() as stack:
        store = stack.enter_context(closing(Store(folder / (site.store.path))))
        try:
            engine = Engine(site, site_path, store, clock or Clock())
        except (sqlite3.DatabaseError, ValidationError) as error:
            raise InputError(
                "service.store_unusable", path=str(store.path), cause=str(error)[:200]
            ) from error
        stack.callback(_save_all, engine)
        stack.enter_context(doing_chores(engine))
        for kind in CONNECTORS:
            for table in getattr(site, kind):
                connector = import_module(f"softassay.live.connectors.{kind}")
                stack.enter_context(connector.connect(table, engine, folder))
        yield engine


def _save_all(engine: Engine) -> None:
    """This only spares the next start a replay."""
    now = engine.clock.now()
    try:
        with engine.lock:
            with engine.store.writing():
                engine.store.audit(now, None, SERVICE, say("service.stopped"))
            engine.fleet.save_all(now)
    except StoreError as error:
        _log.warning("%s", error)
    with engine.lock:
        engine.store.close()
