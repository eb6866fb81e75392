"""Schemathesis sends what the OpenAPI document allows, and what it does not."""

import subprocess
import sys

import httpx
from mill import mill_table, post, rows_of
from serving import serving

from softassay.live.service import running
from softassay.web.service.app import create_app

SETTINGS = """
[parameters]
"path.name" = "mill"
"""


def test_no_request_causes_a_server_error_or_an_undocumented_answer(site, tmp_path):
    (tmp_path / "schemathesis.toml").write_text(SETTINGS)
    with running(site()) as engine, serving(create_app(engine)) as address:
        with httpx.Client(base_url=address, timeout=120) as client:
            post(client, rows=[{"values": row["values"]} for row in rows_of(mill_table(20))])
        checks = (
            "not_a_server_error,status_code_conformance,content_type_conformance,response_schema_conformance"
        )
        options = (
            f"--checks {checks} --phases coverage,fuzzing --max-examples 15 --seed 1 --request-timeout 120"
        )
        # A refit starts a process, which would make each example take seconds.
        options += " --exclude-path-regex refit$ --suppress-health-check all --generation-database none"
        command = [
            sys.executable,
            "-m",
            "schemathesis.cli",
            "run",
            f"{address}/openapi.json",
            *options.split(),
        ]
        run = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert run.returncode == 0 and "Tested: 2" in run.stdout, run.stdout + run.stderr
