import subprocess
import sys
from pathlib import Path

import pytest
from support import ROOT


def test_on_a_two_node_cluster():
    """Runs `cluster_checks.py` beside a real cluster, in a network namespace that has only loopback."""
    checks = Path(__file__).with_name("cluster_checks.py")
    command = [sys.executable, "-m", "pytest", "-p", "no:cacheprovider", checks]
    launcher = [sys.executable, ROOT / "scripts" / "loopback_cluster.py"]
    done = subprocess.run([*launcher, *command], capture_output=True, text=True, timeout=600, cwd=ROOT)
    if done.returncode == 77:
        pytest.skip("no network namespace can be made here")
    assert done.returncode == 0, done.stdout + done.stderr
