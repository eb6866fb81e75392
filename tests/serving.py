"""A real server on a free loopback port, for as long as a test needs it."""

import threading
from contextlib import contextmanager

from softassay.web.access import Access
from softassay.web.hosting import address_of, listen, server_for


@contextmanager
def serving(app):
    """Yields its address. The port is open already, so the first request simply waits for the start."""
    with listen(Access(), 0) as listener:
        server = server_for(app)
        address = address_of(listener)
        thread = threading.Thread(target=server.run, args=([listener],))
        thread.start()
        try:
            yield address
        finally:
            server.should_exit = True
            thread.join()
