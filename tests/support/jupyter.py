"""Kernels and servers that start whatever else is running on the machine.

Jupyter finds free TCP ports, lets them go, and has the kernel bind them a second later. Meanwhile
the system may hand one to a browser or to another kernel. Unix sockets have no such gap.
"""

import socket
import tempfile
import time
from contextlib import contextmanager

from nbclient import NotebookClient
from traitlets.config import Config

# Below the ports that the system hands out unasked, and away from Jupyter's 8888.
_QUIET_PORTS = range(20_000, 30_000)


@contextmanager
def own_sockets():
    """Jupyter's settings for a kernel. pytest's folders are too deep for the path of a socket."""
    with tempfile.TemporaryDirectory() as folder:
        yield {"KernelManager": {"transport": "ipc", "ip": f"{folder}/k"}}


def execute(notebook, folder, **options):
    with own_sockets() as settings:
        client = NotebookClient(notebook, config=Config(settings), timeout=600, **options)
        client.execute(cwd=folder)


def quiet_port():
    for port in _QUIET_PORTS:
        try:
            socket.create_server(("127.0.0.1", port)).close()
        except OSError:
            continue
        return port
    raise OSError(f"no port is free in {_QUIET_PORTS}")


def wait_until_it_listens(server, port):
    """Jupyter gives out its address before it listens there."""
    deadline = time.monotonic() + 120
    while True:
        with socket.socket() as probe:
            if probe.connect_ex(("127.0.0.1", port)) == 0:
                return
        assert server.poll() is None, "the server has ended"
        assert time.monotonic() < deadline, "the server does not listen"
        time.sleep(0.2)
