"""One fit, in a process of its own: only so can it be stopped at any moment, and its memory given back."""

import os
import signal
import threading
import time
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any

from softassay.errors import InputError
from softassay.messages import Message, say

_REPORT_SECONDS = 0.2
Curves = Mapping[str, list[float]]


@dataclass(frozen=True)
class Glimpse:
    """How far a fit has come."""

    share: float = 0.0
    doing: Message = field(default_factory=lambda: say("workbench.starting"))
    networks: int = 0
    """How many have begun to train."""
    curves: Curves = field(default_factory=dict)
    """Mean squared errors by epoch, of one of them."""


def fit_and_report(data: Path, settings: dict[str, Any], output: Path, pipe: Connection) -> None:
    """Sends glimpses and, if the input is at fault, the message. The sensor's file is the sign of success."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # The workbench hears Ctrl-C too, and ends this process.
    reporter = _Reporter(pipe)
    threading.Thread(target=reporter.keep_reporting, daemon=True).start()
    from softassay import api
    from softassay.models.trainers.loop import watchers

    watchers.append(reporter.watch)
    # The sensor then names its files just as one that is fitted in their folder from the command line.
    os.chdir(data)
    try:
        api.fit(settings.pop("files"), reporter.progress, **settings).save(output)
    except InputError as fault:
        reporter.send(fault.message)


class _Reporter:
    def __init__(self, pipe: Connection) -> None:
        self._pipe, self._sending = pipe, threading.Lock()
        self._glimpse, self._networks = Glimpse(), 0
        self._newest: Curves = {}

    def progress(self, share: float, doing: Message) -> None:
        self._glimpse = Glimpse(share, doing)

    def watch(self, curves: Curves) -> None:
        self._newest = curves
        self._networks += len(curves["training"]) == 2

    def send(self, news: Glimpse | Message) -> None:
        with self._sending:
            self._pipe.send(news)

    def keep_reporting(self) -> None:
        """Several networks train at once. One is followed to its end, so that its curve is seen to grow."""
        followed: Curves = {}
        sent: Curves = {}
        with suppress(OSError):
            while True:
                if followed == sent:
                    followed = self._newest
                sent = {name: curve.copy() for name, curve in followed.items()}
                self.send(replace(self._glimpse, networks=self._networks, curves=sent))
                time.sleep(_REPORT_SECONDS)
        # The workbench is gone, and nobody waits for this sensor.
        os._exit(1)
