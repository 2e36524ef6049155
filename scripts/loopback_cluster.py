"""Run a command beside a two-node Ray cluster at 127.0.0.1:6379, cut off from every network (Linux only).

Usage: python scripts/loopback_cluster.py COMMAND...

Ray listens on every interface and probes other addresses, so it gets a network namespace that has only
loopback. It also gets a process namespace, which ends all of Ray with the command.
Exits with 77 where no such namespaces can be made.
"""

import os
import secrets
import shutil
import socket
import subprocess
import sys
import tempfile
from pathlib import Path

ADDRESS = "127.0.0.1:6379"
CANNOT = 77
_UNSHARE = ["unshare", "--map-root-user", "--net", "--pid", "--fork", "--mount-proc", "--kill-child"]
_LOOPBACK_UP = [shutil.which("ip") or "/sbin/ip", "link", "set", "lo", "up"]
_NODE = ["--num-cpus=1", "--object-store-memory=500000000", "--disable-usage-stats"]


def is_cut_off() -> bool:
    return [name for _, name in socket.if_nameindex()] == ["lo"]


def _outside(command: list[str]) -> int:
    if not shutil.which("unshare") or subprocess.run([*_UNSHARE, *_LOOPBACK_UP]).returncode:
        return CANNOT
    with tempfile.TemporaryDirectory(prefix="ray") as folder:  # a short path: it will hold sockets
        settings = {**os.environ, "RAY_TMPDIR": folder, "RAY_USAGE_STATS_ENABLED": "0"}
        settings |= {"RAY_AUTH_MODE": "token", "RAY_AUTH_TOKEN": secrets.token_hex(32)}
        return subprocess.run(
            [*_UNSHARE, sys.executable, __file__, "--inside", *command], env=settings
        ).returncode


def _inside(command: list[str]) -> int:
    if not is_cut_off():
        return CANNOT
    subprocess.run(_LOOPBACK_UP, check=True)
    start = [Path(sys.executable).with_name("ray"), "start", "--node-ip-address=127.0.0.1", *_NODE]
    for role in (["--head", "--port=6379", "--include-dashboard=false"], [f"--address={ADDRESS}"]):
        subprocess.run([*start, *role], check=True, stdout=subprocess.DEVNULL)
    return subprocess.run(command).returncode


if __name__ == "__main__":
    sys.exit(_inside(sys.argv[2:]) if sys.argv[1] == "--inside" else _outside(sys.argv[1:]))
