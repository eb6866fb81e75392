"""For each line that it is sent, this forks the real `softassay serve`, and prints the new process's id.

Loading the libraries once makes fifty starts affordable.
"""

import os
import sys
from pathlib import Path

import numpy as np

import softassay
import softassay.live.service
import softassay.web.service.app
from softassay.cli import app
from softassay.sensor.runner import Runner

site, port = sys.argv[1:]
runner = Runner(softassay.load(Path(site).with_name("mill.sensor")))
for minute in range(1, 30):
    runner.report("Size", 100, minute * 60_000_000)
    runner.push_row(minute * 60_000_000, np.array([50.0, 20.0, 0.0]))
Runner(runner.sensor, memory=runner.dump())

for _ in sys.stdin:
    if (child := os.fork()) == 0:
        sys.stdout = sys.stderr
        app(["serve", site, "--port", port])
    print(child, flush=True)
    print(os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]), flush=True)
