"""What can be checked of the container files without a Docker engine."""

import json
import re
import shutil
import subprocess
import sys

import pytest
import yaml

from tests.service.support import ROOT, Server


def test_compose_is_valid_and_publishes_only_on_loopback():
    if not (compose := shutil.which("docker-compose")):
        pytest.skip("docker-compose is not installed")
    command = [compose, "--profile", "cluster", "config"]
    services = yaml.safe_load(subprocess.check_output(command, cwd=ROOT))["services"]
    assert {name for name, service in services.items() if "profiles" not in service} == {"modeplan"}
    ports = [port for service in services.values() for port in service.get("ports", ())]
    # Compose 1 prints a port as text, and later versions as a record.
    hosts = [port.partition(":")[0] if isinstance(port, str) else port["host_ip"] for port in ports]
    assert hosts == ["127.0.0.1", "127.0.0.1"]


def test_the_images_health_check_tells_a_live_server_from_a_dead_one(tmp_path):
    _, *check = json.loads(
        re.search(r"HEALTHCHECK.*?CMD (\[.*?\])\n", (ROOT / "Dockerfile").read_text(), re.S)[1]
    )

    def status(port):
        return subprocess.run(
            [sys.executable, *check], env={"MODEPLAN_PORT": str(port)}, capture_output=True
        ).returncode

    with Server(tmp_path, "--workers", 1) as server:
        assert status(server.address[1]) == 0
    assert status(server.address[1]) == 1
