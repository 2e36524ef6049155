"""Schemathesis makes requests from the OpenAPI schema, good and bad."""

import subprocess
import sys

import pytest

CHECKS = "not_a_server_error,status_code_conformance,content_type_conformance,response_schema_conformance"


def test_schemathesis_finds_no_server_error(serve, tmp_path):
    pytest.importorskip("schemathesis")
    client = serve()
    command = [sys.executable, "-m", "schemathesis.cli", "run", str(client.base_url.join("/openapi.json"))]
    command += ["--checks", CHECKS, "--phases", "coverage,fuzzing", "--max-examples", "40", "--seed", "7"]
    done = subprocess.run(command, capture_output=True, text=True, timeout=600, cwd=tmp_path)
    assert done.returncode == 0, done.stdout + done.stderr
    assert client.metric('bhava_request_seconds_count{route="/v1/predict"}') >= 40
