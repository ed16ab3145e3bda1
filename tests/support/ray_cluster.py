"""A real Ray cluster on loopback that outlives the programs which connect to it."""

import os
import secrets
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from rocket_agent.pool.cluster import create_local_cluster_environment

_HEAD_NODE_SCRIPT = """
import ray, sys
context = ray.init("local", num_cpus=int(sys.argv[1]), include_dashboard=False, object_store_memory=10**8)
print(context.address_info["gcs_address"], flush=True)
sys.stdin.read()
ray.shutdown()
"""
# `ray start --address` refuses to join a cluster that is confined to loopback.
_WORKER_NODE_SCRIPT = """
import signal, sys
from ray._private.node import Node
from ray._private.parameter import RayParams
options = dict(node_ip_address="127.0.0.1", num_cpus=1, object_store_memory=10**8, include_log_monitor=False)
node = Node(RayParams(gcs_address=sys.argv[1], dashboard_agent_listen_port=0, **options), head=False)
print("started", flush=True)
signal.pause()
"""


@contextmanager
def start_ray_cluster(cpu_count: int = 2) -> Iterator[tuple[str, dict[str, str]]]:
    """Yield the cluster's address, and the variables that authenticate a client and keep it on loopback."""
    with tempfile.TemporaryDirectory() as home:
        variables = create_local_cluster_environment(Path(home)) | {"RAY_AUTH_TOKEN": secrets.token_hex()}
        with subprocess.Popen(
            [sys.executable, "-c", _HEAD_NODE_SCRIPT, str(cpu_count)],
            env=os.environ | variables | {"RAY_TMPDIR": home},
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
        ) as head:
            address = head.stdout.readline().strip()
            assert address.startswith("127.0.0.1:"), address
            yield address, {name: value for name, value in variables.items() if name.startswith("RAY_")}


@contextmanager
def start_ray_node(
    address: str, variables: dict[str, str], hidden_directory: Path
) -> Iterator[Callable[[], None]]:
    """Add a node with one CPU, in which `hidden_directory` is empty. Yield a function that kills the node."""
    ray_start = [sys.executable, "-c", _WORKER_NODE_SCRIPT, address]
    # Every process of a PID namespace dies with its first one, as on a machine that loses power.
    namespaces = ["unshare", "--map-root-user", "--mount", "--pid", "--fork", "--kill-child", "--mount-proc"]
    with (
        tempfile.TemporaryDirectory() as home,
        subprocess.Popen(
            [*namespaces, "sh", "-c", 'mount -t tmpfs none "$0" && exec "$@"', hidden_directory, *ray_start],
            env=os.environ
            | create_local_cluster_environment(Path(home))
            | variables
            | {"PYTHONUNBUFFERED": "1"},
            stdout=subprocess.PIPE,
            text=True,
        ) as node,
    ):
        try:
            assert any(line == "started\n" for line in node.stdout)
            yield node.kill
        finally:
            node.kill()


def can_create_namespaces() -> bool:
    return (
        bool(shutil.which("unshare"))
        and not subprocess.run(["unshare", "-rmpf", "--mount-proc", "true"]).returncode
    )
