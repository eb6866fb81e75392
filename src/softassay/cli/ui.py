"""`softassay ui`."""

import sys
from pathlib import Path
from typing import Annotated

from typer import Option

from softassay.cli import options
from softassay.cli.terminal import outcome, print_json, show
from softassay.messages import language, say


def ui(
    port: Annotated[int, Option(metavar="N", min=0, max=65535, help="0 takes any free one.")] = 8470,
    folder: Annotated[Path, Option("--folder", metavar="FOLDER", help="Where the work is kept.")] = Path(
        "softassay-workbench"
    ),
    host: Annotated[
        str, Option(metavar="ADDRESS", help="Any but this computer's own needs SOFTASSAY_TOKEN.")
    ] = "127.0.0.1",
    browser: Annotated[bool, Option(help="Open the page, if started from a terminal.")] = True,
    json: options.Json = False,
) -> None:
    """Open the workbench: from files to a tested sensor, in a browser."""
    with outcome(json):
        import threading
        import webbrowser

        from softassay.web.access import Access
        from softassay.web.hosting import address_of, listen, serve

        access = Access.from_environment(host)
        listener = listen(access, port)
        from softassay.web.workbench.app import workbench

        app, address = workbench(folder, access), address_of(listener)
        if json:
            print_json({"address": address, "folder": str(folder.resolve())})
        else:
            show(say("workbench.serving", address=address), "green")
            show(say("workbench.kept_in", folder=str(folder.resolve())))
        sys.stdout.flush()
        if browser and not json and sys.stdout.isatty():
            # Opening may wait for the browser to close.
            page = f"{address}/?lang=zh" if language() == "zh" else address
            threading.Thread(target=webbrowser.open, args=(page,), daemon=True).start()
        serve(app, listener)
