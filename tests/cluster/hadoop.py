"""HDFS and YARN, as Hadoop's own daemons on the loopback address."""

from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
from xml.sax.saxutils import escape

import pyspark

from tests.cluster.processes import LOOPBACK, free_port, is_listening, jars, run, started, wait_for

_SPARK_JARS = f"{pyspark.__path__[0]}/jars/*"
"""They hold the logging that Hadoop's jars leave out."""
_DAEMONS = {
    "namenode": "hdfs.server.namenode.NameNode",
    "resourcemanager": "yarn.server.resourcemanager.ResourceManager",
    "datanode": "hdfs.server.datanode.DataNode",
    "nodemanager": "yarn.server.nodemanager.NodeManager",
}
_ADDRESSES = (
    "dfs.namenode.rpc-address",
    "dfs.namenode.http-address",
    "dfs.datanode.address",
    "dfs.datanode.http.address",
    "dfs.datanode.ipc.address",
    "yarn.resourcemanager.address",
    "yarn.resourcemanager.scheduler.address",
    "yarn.resourcemanager.resource-tracker.address",
    "yarn.resourcemanager.admin.address",
    "yarn.resourcemanager.webapp.address",
    "yarn.nodemanager.address",
    "yarn.nodemanager.localizer.address",
    "yarn.nodemanager.webapp.address",
)


@dataclass
class Hadoop:
    folder: Path
    env: dict
    """For a client."""

    def java(self, name, *arguments):
        path = ":".join([self.env["HADOOP_CONF_DIR"], _SPARK_JARS, *jars("hadoop")])
        opened = "--add-opens=java.base/java.lang=ALL-UNNAMED"
        return ["java", "-Xmx512m", opened, "-cp", path, f"org.apache.hadoop.{name}", *arguments]

    def fs(self, *arguments):
        return run(self.java("fs.FsShell", *arguments), self.env, self.folder)


@contextmanager
def yarn(folder, env, passed_on):
    """Containers inherit the variables of `env` that `passed_on` names."""
    ports = {name: free_port() for name in _ADDRESSES}
    settings = {name: f"{LOOPBACK}:{port}" for name, port in ports.items()} | {
        "fs.defaultFS": f"hdfs://{LOOPBACK}:{ports['dfs.namenode.rpc-address']}",
        "hadoop.tmp.dir": folder / "data",
        "dfs.replication": 1,
        "dfs.datanode.hostname": LOOPBACK,
        "yarn.nodemanager.log-dirs": folder / "logs",
        "yarn.nodemanager.resource.memory-mb": 8192,
        "yarn.nodemanager.env-whitelist": ",".join(["PATH", "JAVA_HOME", *passed_on]),
        "yarn.nodemanager.disk-health-checker.enable": "false",
        "yarn.resourcemanager.am.max-attempts": 1,
        "yarn.scheduler.capacity.root.queues": "default",
        "yarn.scheduler.capacity.root.default.capacity": 100,
        "yarn.scheduler.capacity.maximum-am-resource-percent": 0.5,
    }
    properties = "".join(
        f"<property><name>{name}</name><value>{escape(str(value))}</value></property>"
        for name, value in settings.items()
    )
    (folder / "conf").mkdir()
    for name in ("core-site", "hdfs-site", "yarn-site", "capacity-scheduler"):
        (folder / f"conf/{name}.xml").write_text(f"<configuration>{properties}</configuration>")
    (folder / "conf/log4j2.properties").write_text(
        "appender.out.type=Console\nappender.out.name=out\n"
        "rootLogger.level=warn\nrootLogger.appenderRef.out.ref=out\n"
    )
    hadoop = Hadoop(folder, env | {"HADOOP_CONF_DIR": str(folder / "conf")})
    run(hadoop.java(_DAEMONS["namenode"], "-format"), hadoop.env, folder)
    with ExitStack() as stack:
        for daemon, name in _DAEMONS.items():
            log = folder / f"{daemon}.log"
            process = stack.enter_context(started(hadoop.java(name), hadoop.env, folder, log))
            own = [port for address, port in ports.items() if f".{daemon}." in address]
            wait_for(lambda own=own: all(map(is_listening, own)), process, log)
        yield hadoop
