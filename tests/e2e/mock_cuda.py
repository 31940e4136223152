"""Selects the mock CUDA driver, whose settings tests/faults/mock_cuda/mock.h lists."""
import os
import re
import subprocess
from pathlib import Path

import pytest

from harness import FAULTS, SOURCE

LIBRARY = FAULTS / "mock_cuda"
FOLDER = SOURCE / "kernels/workloads"
# Those that CUDA can run.
WORKLOADS = sorted(file.stem for file in FOLDER.glob("*.soak")
                   if not re.search(r"^tags.*\bopencl\b", file.read_text(), re.MULTILINE))


def small(workload):
    """Options that make a workload quick."""
    sized = re.search(r"^param size\b", (FOLDER / f"{workload}.soak").read_text(), re.MULTILINE)
    return ["--set", "size=4K"] if sized else []


def environment(folder, old=False, **settings):
    """Variables for a machine that all runs given the same folder share.

    gpu_count=2 sets MOCK_GPU_COUNT, and fault="..." MOCK_CUDA_FAULT. Names in capitals stay as
    they are. `old` is a driver for CUDA 10.2, whose NVML lists every process under MPS.
    """
    libraries = [each / "old" if old else each for each in (LIBRARY, FAULTS / "mock_nvml")]
    variables = {"LD_LIBRARY_PATH": ":".join(map(str, libraries)),
                 "MOCK_GPU_STATE": str(folder / "gpu-state"),
                 "CUDA_CACHE_PATH": str(folder / "jit-cache")}
    for name, value in settings.items():
        prefix = "" if name.isupper() else "MOCK_" if name.startswith("gpu_") else "MOCK_CUDA_"
        variables[prefix + name.upper()] = str(value)
    return variables


def traced(folder, **settings):
    """The mock, as CUPTI sees it."""
    env = environment(folder, **settings)
    watched = FAULTS / "watched"
    folders = [watched / "driver", watched / "wheels/nvidia/cuda_cupti/lib", env["LD_LIBRARY_PATH"]]
    return {**env, "LD_LIBRARY_PATH": ":".join(map(str, folders))}


def build_and_run(folder, variables):
    """An emitted program, which must succeed."""
    env = {**os.environ, **variables, "LIBRARY_PATH": str(LIBRARY)}
    subprocess.run(["make", "-s", "-C", folder, "CFLAGS=-std=c99 -Wall -Wextra -Werror -pthread"],
                   env=env, check=True)
    subprocess.run([folder / "repro"], env=env, check=True, timeout=60)


def calls(trace):
    """The (call, size) pairs of a trace from the first context on, so without the listing's.

    The last is ("left", how many objects were never released).
    """
    pairs = [(call, int(size)) for call, size in map(str.split, trace.read_text().splitlines())]
    return pairs[pairs.index(("cuDevicePrimaryCtxRetain", 0)):]


def toolkit(path):
    """A file of the CUDA Toolkit. It is too large for CI to install, so its absence only skips."""
    file = Path(os.environ.get("CUDA_HOME", "/usr/local/cuda")) / path
    if not file.exists():
        pytest.skip(f"the CUDA Toolkit's {path} is not installed")
    return file
