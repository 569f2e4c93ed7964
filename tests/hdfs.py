"""A real NameNode and DataNode on loopback, from the Hadoop jars in conda-forge's pyspark."""

import shutil
import subprocess
from contextlib import ExitStack, suppress
from urllib.parse import urlsplit

import pyarrow.parquet as pq
from hdfs_native import Client
from hdfs_native.fsspec import HdfsFileSystem

from harness import until
from tamiz.ops.conda import fetched
from tamiz.ops.processes import child, free_port

_SERVER = "org.apache.hadoop.hdfs.server"
_QUICK_JAVA = ["-Xmx256m", "-XX:+UseSerialGC", "-XX:TieredStopAtLevel=1", "-XX:-UsePerfData"]


def find_hadoop():
    """Java, and the folder of jars."""
    java = shutil.which("java") or fetched("openjdk", "openjdk 17.*", print) / "bin" / "java"
    jars = next(fetched("hadoop", "pyspark ==2.4.6", print).rglob("hadoop-hdfs-*.jar")).parent
    return java, jars


def archived(url, topic):
    """The topic's rows, as plain pyarrow reads them from a folder or HDFS."""
    if not url.startswith("hdfs://"):
        return pq.read_table(f"{url}/{topic}")
    address = urlsplit(url)
    files = HdfsFileSystem(address.hostname, address.port, skip_instance_cache=True)
    return pq.read_table(f"{address.path}/{topic}", filesystem=files)


class Hdfs:
    def __init__(self, java, jars, folder):
        self.url, self._folder, self._stack = f"hdfs://127.0.0.1:{free_port()}", folder, ExitStack()
        addresses = ["namenode.http-address", "datanode.address", "datanode.ipc.address"]
        properties = {
            "fs.defaultFS": self.url,
            "hadoop.tmp.dir": folder,
            **{f"dfs.{name}": f"127.0.0.1:{free_port()}" for name in addresses},
            "dfs.datanode.http.address": "127.0.0.1:0",
            "dfs.datanode.hostname": "127.0.0.1",
            "dfs.replication": 1,
            "dfs.webhdfs.enabled": "false",
            "dfs.namenode.safemode.extension": 0,
            "dfs.heartbeat.interval": 1,
        }
        listed = (
            f"<property><name>{n}</name><value>{v}</value></property>"
            for n, v in properties.items()
        )
        (folder / "core-site.xml").write_text(f"<configuration>{''.join(listed)}</configuration>")
        shutil.copy(folder / "core-site.xml", folder / "hdfs-site.xml")
        for name in ("hdfs", "datanode", "static"):
            (folder / "webapps" / name).mkdir(parents=True)
        self._java = [str(java), *_QUICK_JAVA, "-cp", f"{folder}:{jars}/*"]
        formatting = [*self._java, f"{_SERVER}.namenode.NameNode", "-format", "-nonInteractive"]
        subprocess.run(formatting, check=True, capture_output=True)

    def start(self):
        daemons = [
            self._stack.enter_context(
                child([*self._java, f"{_SERVER}.{name}"], self._folder / f"{name}.log")
            )
            for name in ("namenode.NameNode", "datanode.DataNode")
        ]
        self._stack.callback(lambda: [daemon.process.kill() for daemon in daemons])

        def takes_files():
            assert not any(daemon.why_ended() for daemon in daemons), [d.log() for d in daemons]
            with suppress(OSError, RuntimeError):
                with (client := Client(self.url)).create(path := f"/trial-{free_port()}") as file:
                    file.write(b"trial")
                return client.delete(path)

        until(takes_files, 120)

    def administer(self, *arguments):
        command = [*self._java, "org.apache.hadoop.hdfs.tools.DFSAdmin", *arguments]
        subprocess.run(command, check=True, capture_output=True)

    def stop(self):
        """With kill -9."""
        self._stack.close()
