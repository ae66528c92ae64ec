"""docker-compose.yml is checked and its commands are run, without containers."""

import json

import pytest

from tests.cluster.processes import CACHE, ROOT, environment, run
from tests.cluster.servers import START

pytestmark = pytest.mark.cluster


@pytest.fixture
def services(tmp_path):
    compose = [CACHE / "tools/bin/docker-compose", "--file", ROOT / "docker-compose.yml"]
    return json.loads(run([*compose, "config", "--format", "json"], environment(), tmp_path))[
        "services"
    ]


def test_the_file_is_valid_and_publishes_on_loopback_only(services):
    commands = {name: service["command"][0] for name, service in services.items()}
    assert commands == {
        "master": "master",
        "worker-1": "worker",
        "worker-2": "worker",
        "demo": "submit",
    }
    ports = [port for service in services.values() for port in service.get("ports", [])]
    assert {port["host_ip"] for port in ports} == {"127.0.0.1"}
    for name, service in services.items():
        assert service["environment"] == {"MASTER_HOST": "master", "NODE_HOST": name}
        assert name == "demo" or service["healthcheck"]["test"][-1] == "healthy"


def test_the_demo_service_runs_on_the_cluster(services, cluster, tmp_path):
    command = [word.replace("/results", str(tmp_path)) for word in services["demo"]["command"]]
    run([START, *command], cluster.env, tmp_path)
    assert (tmp_path / "demo/report.html").stat().st_size > 10_000
    executors = [log for worker in cluster.workers for log in worker.folder.glob("work/*/*/stderr")]
    assert executors, "The demo ran in the driver alone."
