"""A two-node Ray cluster on 127.0.0.1, and the command line in a process of its own."""

import os
import socket
import subprocess
import sys
import time
from contextlib import contextmanager

from cluegym.evaluation.ray_session import environment, on_this_machine

PATIENCE_SECONDS = 300
_FAIR_SHARE = {"RAY_worker_niceness": "0"}
"""Ray lowers its workers' priority, so beside other tests they would hardly get a core."""


@contextmanager
def two_nodes():
    """One CPU each."""
    from ray.cluster_utils import Cluster

    with on_this_machine(), environment(**_FAIR_SHARE):
        cluster = Cluster(initialize_head=True, head_node_args={"num_cpus": 1, "include_dashboard": False})
        try:
            cluster.add_node(num_cpus=1)
            yield cluster
        finally:
            cluster.shutdown()


@contextmanager
def closed_port():
    """Bound, so that nothing else can take it, but not listening."""
    with socket.socket() as held:
        held.bind(("127.0.0.1", 0))
        yield f"127.0.0.1:{held.getsockname()[1]}"


@contextmanager
def started(folder, *arguments):
    """`cluegym ...` with one Ray worker, in a process group of its own as under a terminal."""
    command = [sys.executable, "-m", "cluegym", *map(str, arguments)]
    variables = os.environ | _FAIR_SHARE | {"CLUEGYM_THREADS": "1"}
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen(command, cwd=folder, env=variables, start_new_session=True, **pipes) as process:
        try:
            yield process
        finally:
            process.kill()


def wait_for(condition):
    deadline = time.monotonic() + PATIENCE_SECONDS
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)
