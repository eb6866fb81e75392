"""`softassay serve`."""

import sys
from contextlib import ExitStack
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from softassay.cli import options
from softassay.cli.terminal import outcome, print_json, progress_bar, show
from softassay.errors import InputError
from softassay.messages import say

_M_ARENA_MAX = -8


def _share_one_heap() -> None:
    """glibc gives each thread a heap. Any thread may update a sensor, so each heap would grow to hold all."""
    import ctypes
    import platform

    if platform.libc_ver()[0] == "glibc":
        ctypes.CDLL(None).mallopt(_M_ARENA_MAX, 1)


def serve(
    site: Annotated[Path | None, Argument(metavar="SITE.toml", help="The sensors and connections.")] = None,
    demo: Annotated[bool, Option("--demo", help="Run a simulated plant instead of a site.")] = False,
    port: Annotated[int, Option(metavar="N", min=0, max=65535, help="0 takes any free one.")] = 8750,
    host: Annotated[
        str, Option(metavar="ADDRESS", help="Any but this computer's own needs SOFTASSAY_TOKEN.")
    ] = "127.0.0.1",
    tls_cert: Annotated[Path | None, Option(metavar="FILE", help="A PEM certificate, for HTTPS.")] = None,
    tls_key: Annotated[Path | None, Option(metavar="FILE", help="Its key, if that is another file.")] = None,
    json: options.Json = False,
) -> None:
    """Run sensors live: readings in, estimates out, lab results fed back."""
    with outcome(json), ExitStack() as stack:
        if demo == (site is not None):
            raise InputError("service.site_or_demo")
        if site and site.suffix.casefold() == ".sensor":
            raise InputError("service.sensor_for_site", path=site.as_posix())
        if tls_key and not tls_cert:
            raise InputError("service.key_needs_certificate")
        _share_one_heap()
        import gc
        import logging
        import signal

        from fastapi import FastAPI

        from softassay.live.service import running
        from softassay.web import hosting
        from softassay.web.access import Access
        from softassay.web.service.app import create_app

        access, tls = Access.from_environment(host), (tls_cert, tls_key or tls_cert) if tls_cert else None
        if tls:
            # A bad certificate is refused before anything is connected or announced.
            hosting.server_for(FastAPI(), tls)
        logging.basicConfig(format="%(asctime)s %(levelname)s %(message)s")
        logging.getLogger("softassay").setLevel(logging.INFO)
        # A stop by the system then saves the sensors, as Ctrl-C does.
        signal.signal(signal.SIGTERM, signal.default_int_handler)
        listener = stack.enter_context(hosting.listen(access, port))
        if site:
            engine = stack.enter_context(running(site))
        else:
            from softassay.live.demo import demo as simulated

            with progress_bar() as progress:
                engine = stack.enter_context(simulated(progress))
        app, address = create_app(engine, access), hosting.address_of(listener, tls)
        faults = {name: each.file_fault for name, each in engine.stations.items() if each.file_fault}
        if json:
            paths = {"site": str(engine.site_path), "store": str(engine.store.path)}
            print_json({"address": address, "sensors": list(engine.stations), "faults": faults, **paths})
        else:
            for name, fault in faults.items():
                show(say("service.trouble", name=name, why=fault), "yellow")
            if demo:
                show(say("service.demo_site", path=str(engine.site_path), speed=f"{engine.clock.speed:g}"))
            show(say("service.serving", count=len(engine.stations), address=address), "green")
        sys.stdout.flush()
        # What has been loaded lasts to the end, and searching it for garbage would hold up the estimates.
        gc.collect()
        gc.freeze()
        gc.set_threshold(10_000)
        hosting.serve(app, listener, tls)
