"""Every workload that CUDA can run is correct on the mock, and its C makes the same calls."""
import re

import pytest

import mock_cuda
from harness import SOURCE
from mock_cuda import FOLDER, WORKLOADS, small

ITERATIONS = 4


def without_asides(calls):
    """The backend also checks each launch once, and drains at its checkpoints."""
    return [call for call in calls
            if call[0] not in ("cuFuncGetParamInfo", "cuFuncGetAttribute", "cuStreamSynchronize",
                               "cuCtxPushCurrent", "cuCtxPopCurrent")]


def trace_both(soak, folder, workload, *options, iterations=ITERATIONS):
    common = ["--backend", "cuda", "--iters", iterations, *options]
    result = soak("--workload", workload, *common,
                  env=mock_cuda.environment(folder, trace=folder / "backend"))
    assert result.assert_too_short()["iterations"]["completed"] == iterations
    emitted = soak("repro", "--emit", workload, *common)
    assert emitted.status == 0
    mock_cuda.build_and_run(emitted.folder, mock_cuda.environment(folder, trace=folder / "emitted"))
    return mock_cuda.calls(folder / "backend"), mock_cuda.calls(folder / "emitted")


@pytest.mark.parametrize("name", WORKLOADS)
def test_workload(soak, tmp_path, name):
    text = (FOLDER / f"{name}.soak").read_text()
    backend, emitted = trace_both(soak, tmp_path, name, *small(name))
    leaks = re.search(r"^tags.*\bleaks\b", text, re.MULTILINE)
    assert backend[-1] == emitted[-1] == ("left", ITERATIONS if leaks else 0)
    order = sorted if len(re.findall(r"^loop\b", text, re.MULTILINE)) > 1 else list
    assert order(without_asides(backend)) == order(without_asides(emitted))


@pytest.mark.parametrize("options", ["--depth 2", "--graph --depth 2",
                                     "--threads 2"])
def test_modes(soak, tmp_path, options):
    backend, emitted = trace_both(soak, tmp_path, "simulation", *options.split())
    assert sorted(without_asides(backend)) == sorted(without_asides(emitted))


@pytest.mark.parametrize("depth, copies", [(1, 1), (3, 1), (1024, 1), (1030, 2)])
def test_a_graph_gathers_its_small_reads(soak, tmp_path, depth, copies):
    (tmp_path / "mine.soak").write_text(
        "soak 1\nsetup:\n  buffer data size=4K\nloop:\n  write data data=iteration+index\n"
        "  read data size=4 expect=iteration\n  read data expect=iteration+index\n"
        "  read data size=100 offset=8 expect=iteration+index+2\n")
    traces = trace_both(soak, tmp_path, tmp_path / "mine.soak", "--graph", "--depth", depth,
                        iterations=3 * depth)
    backend, emitted = ([call for call in trace if call[0].startswith(("cuMemcpy", "cuMemset"))]
                        for trace in traces)
    assert backend == emitted
    assert [call for call, _ in backend].count("cuMemcpy2DAsync") == 2 * copies
    assert traces[0][-1] == traces[1][-1] == ("left", 0)


def test_a_kernel_from_source_with_every_kind_of_argument(soak, tmp_path):
    mock_cuda.toolkit("lib64/libnvrtc.so")
    (tmp_path / "mine.cu").write_text(
        "__global__ void add(unsigned *data, unsigned amount) { *data += amount * ONE; }\n")
    (tmp_path / "mine.soak").write_text(
        "soak 1\nsetup:\n  buffer data size=4 zeroed\n  kernel add from=mine.cu options=-DONE=1\n"
        "loop:\n  launch add global=1 args=data,local:64,bytes:02000000\n"
        "  read data expect=2*iteration\n")
    backend, emitted = trace_both(soak, tmp_path, tmp_path / "mine.soak")
    assert without_asides(backend) == without_asides(emitted)
    assert ("cuLaunchKernel", 1 + 64) in backend


def test_the_catalogue_and_the_manual_have_every_operation():
    sources = "".join(file.read_text() for file in SOURCE.glob("backends/cuda/language/cuda_*.c"))
    operations = set(re.findall(r'\.name = "(\w+)"', sources))
    files = [*FOLDER.glob("cu-*.soak"), *SOURCE.glob("kernels/burn/workloads/*.soak")]
    used = "".join(file.read_text() for file in files)
    assert operations and operations <= set(re.findall(r"^ +(\w+)", used, re.MULTILINE))
    assert operations <= set(re.findall(r"`(\w+)", (SOURCE / "docs/cuda.md").read_text()))
