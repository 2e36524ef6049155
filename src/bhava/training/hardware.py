"""Names of the hardware, for results to record."""

import platform
import re
from pathlib import Path

import torch


def processor() -> str:
    listing = Path("/proc/cpuinfo")
    named = listing.exists() and re.search(r"model name\s*: (.+)", listing.read_text())
    return named[1] if named else platform.processor() or platform.machine()


def training_device() -> str:
    return torch.cuda.get_device_name() if torch.cuda.is_available() else processor()
