"""A standalone Spark cluster and an S3 server, on loopback addresses."""

import json
import subprocess
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path

from pyarrow.fs import FileSelector, S3FileSystem, copy_files

from tests.cluster.processes import (
    CACHE,
    LOOPBACK,
    ROOT,
    environment,
    free_port,
    is_listening,
    jars,
    started,
    wait_for,
)

START = ROOT / "cluster/start.sh"
KEY, SECRET, REGION = "test-key", "test-secret", "us-east-1"


@dataclass
class Node:
    host: str
    folder: Path
    pid: int


@dataclass
class Cluster:
    url: str
    env: dict
    """For a driver."""
    workers: list[Node]


@contextmanager
def standalone(folder, env):
    """A master and two workers, started and checked as docker-compose.yml does it."""
    port = free_port()
    env = env | {"MASTER_PORT": str(port), "WORKER_CORES": "1"}
    with ExitStack() as stack:

        def node(role, host):
            home = folder / host
            home.mkdir()
            own = env | {"NODE_HOST": host, "NODE_UI_PORT": str(free_port())}
            # Not even root can write below /dev/null.
            own |= {"WORKER_DIR": str(home / "work"), "HOME": "/dev/null/home"}
            own |= {"SPARK_LOCAL_DIRS": str(home / "spill")}

            def is_healthy():
                return (
                    subprocess.run([START, "healthy"], env=own, capture_output=True).returncode == 0
                )

            assert not is_healthy()
            process = stack.enter_context(started([START, role], own, home))
            wait_for(is_healthy, process, home / "log")
            return Node(host, home, process.pid)

        node("master", LOOPBACK)
        # Spark runs a speculative copy only on another host.
        workers = [node("worker", host) for host in ("127.0.0.2", "127.0.0.3")]
        yield Cluster(f"spark://{LOOPBACK}:{port}", env, workers)


@dataclass
class Bucket:
    endpoint: str
    files: S3FileSystem
    name: str = "calls"

    @property
    def spark_settings(self):
        s3a = {
            "endpoint": self.endpoint,
            "endpoint.region": REGION,
            "path.style.access": "true",
            "aws.credentials.provider": "org.apache.hadoop.fs.s3a.SimpleAWSCredentialsProvider",
            "access.key": KEY,
            "secret.key": SECRET,
        }
        paths = {
            f"spark.{part}.extraClassPath": ":".join(jars("s3")) for part in ("driver", "executor")
        }
        return paths | {f"spark.hadoop.fs.s3a.{key}": value for key, value in s3a.items()}

    @property
    def variables(self):
        return {
            "AWS_ENDPOINT_URL": self.endpoint,
            "AWS_REGION": REGION,
            "AWS_ACCESS_KEY_ID": KEY,
            "AWS_SECRET_ACCESS_KEY": SECRET,
            "AWS_EC2_METADATA_DISABLED": "true",
        }

    def uri(self, path):
        return f"s3a://{self.name}/{path}"

    def upload(self, folder, path):
        copy_files(str(folder), f"{self.name}/{path}", destination_filesystem=self.files)
        return self.uri(path)

    def download(self, path, folder):
        for file in self.list(path):
            target = Path(folder, file.path.removeprefix(f"{self.name}/{path}/"))
            target.parent.mkdir(parents=True, exist_ok=True)
            target.write_bytes(self.files.open_input_file(file.path).read())
        return folder

    def list(self, path):
        below = FileSelector(f"{self.name}/{path}", allow_not_found=True, recursive=True)
        return [file for file in self.files.get_file_info(below) if file.is_file]


@contextmanager
def seaweed(folder):
    identity = {"name": "test", "credentials": [{"accessKey": KEY, "secretKey": SECRET}]}
    identity["actions"] = ["Admin", "Read", "List", "Tagging", "Write"]
    (folder / "s3.json").write_text(json.dumps({"identities": [identity]}))
    parts = ("master", "volume", "filer", "s3")
    ports = {f"{part}.port{kind}": free_port() for part in parts for kind in ("", ".grpc")}
    flags = ports | {
        "ip": LOOPBACK,
        "ip.bind": LOOPBACK,
        "dir": folder,
        "master.telemetry": "false",
        "master.volumeSizeLimitMB": 64,
        "master.peers": "none",
        "volume.max": 32,
        "s3": "true",
        "s3.config": folder / "s3.json",
        "s3.port.iceberg": 0,
    }
    command = [CACHE / "tools/bin/weed", "server", *(f"-{k}={v}" for k, v in flags.items())]
    with started(command, environment(), folder) as process:
        wait_for(lambda: is_listening(ports["s3.port"]), process, folder / "log")
        endpoint = f"http://{LOOPBACK}:{ports['s3.port']}"
        files = S3FileSystem(
            access_key=KEY,
            secret_key=SECRET,
            region=REGION,
            endpoint_override=endpoint,
            allow_bucket_creation=True,
        )
        files.create_dir(Bucket.name)
        yield Bucket(endpoint, files)
