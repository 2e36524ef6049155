"""The device, and this process's place among those that `accelerate launch` started."""

import os
from typing import Any

import torch
from accelerate import Accelerator, PartialState
from accelerate.utils import DistributedDataParallelKwargs, broadcast_object_list

from bhava.parallel import usable_cores


def processes() -> PartialState:
    # Without a GPU, accelerate joins launched processes only when told that they run on the CPU.
    return PartialState(cpu=not torch.accelerator.is_available())


def accelerator() -> Accelerator:
    """On a GPU with mixed precision when there is one."""
    if "OMP_NUM_THREADS" not in os.environ:
        torch.set_num_threads(usable_cores())  # torch counts the host's cores, not the container's
    precision = "no"
    if torch.cuda.is_available():
        precision = "bf16" if torch.cuda.is_bf16_supported(including_emulation=False) else "fp16"
        torch.backends.cuda.enable_cudnn_sdp(False)  # it compiles a kernel for every new length
    return Accelerator(
        cpu=processes().device.type == "cpu",
        mixed_precision=precision,
        kwargs_handlers=[DistributedDataParallelKwargs(find_unused_parameters=True)],
    )


def from_first(value: Any) -> Any:
    """The first process's value, in every process."""
    return broadcast_object_list([value])[0] if processes().num_processes > 1 else value
