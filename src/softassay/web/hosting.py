"""Running an application on a port."""

import errno
import socket
from contextlib import suppress
from pathlib import Path

import uvicorn
from fastapi import FastAPI

from softassay.errors import InputError
from softassay.web.access import Access

Tls = tuple[Path, Path]
"""The PEM files of a certificate and its key."""


def listen(access: Access, port: int) -> socket.socket:
    """Take the port before anything else starts. Port 0 takes any that is free."""
    family = socket.AF_INET6 if ":" in access.host else socket.AF_INET
    try:
        listener = socket.create_server((access.host, port), family=family)
    except (OSError, OverflowError, TypeError) as error:
        if getattr(error, "errno", None) == errno.EADDRINUSE:
            raise InputError("web.port_in_use", port=port) from error
        raise InputError("web.cannot_listen", host=access.host, port=port, cause=str(error)) from error
    # asyncio sets this only on sockets of its own making. Without it each answer waits 40 ms.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def address_of(listener: socket.socket, tls: Tls | None = None) -> str:
    """As it is typed into a browser."""
    host, port = listener.getsockname()[:2]
    host = socket.gethostname() if host in ("0.0.0.0", "::") else f"[{host}]" if ":" in host else host
    return f"{'https' if tls else 'http'}://{host}:{port}"


def server_for(app: FastAPI, tls: Tls | None = None) -> uvicorn.Server:
    certificate, key = tls or (None, None)
    config = uvicorn.Config(
        app,
        ws="none",
        log_level="warning",
        access_log=False,
        server_header=False,
        proxy_headers=False,
        # Longer than a page or a client waits between polls, so that neither writes to a closing connection.
        timeout_keep_alive=75,
        timeout_graceful_shutdown=5,
        ssl_certfile=certificate,
        ssl_keyfile=key,
    )
    try:
        config.load()
    except OSError as error:
        raise InputError(
            "web.bad_tls", certificate=str(certificate), key=str(key), cause=str(error)
        ) from error
    return uvicorn.Server(config)


def serve(app: FastAPI, listener: socket.socket, tls: Tls | None = None) -> None:
    """Until Ctrl-C. A stop by the system ends the process just after the lifespan, so clean up in that."""
    with listener, suppress(KeyboardInterrupt):
        server_for(app, tls).run([listener])
