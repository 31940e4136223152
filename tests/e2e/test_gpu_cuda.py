"""The CUDA backend on a real NVIDIA GPU."""
import json
import re
import shutil
import subprocess

import pytest

from mock_cuda import WORKLOADS, small, toolkit

pytestmark = [pytest.mark.gpu,
              pytest.mark.skipif(not shutil.which("nvidia-smi"), reason="there is no NVIDIA GPU")]

CUDA = ("--backend", "cuda")
SOURCE = """
__global__ void step(unsigned *data, unsigned amount, float one, long long zero)
{
    data[blockIdx.x * blockDim.x + threadIdx.x] += amount * (unsigned)one + zero;
}
"""


def workload(folder, file, arguments="data,3,float:1,long:0"):
    path = folder / "mine.soak"
    path.write_text(f"soak 1\nsetup:\n  buffer data size=4000 zeroed\n  kernel step from={file}\n"
                    f"loop:\n  launch step global=1000 args={arguments}\n"
                    "  read data expect=3*iteration\n")
    return path


def run_emitted(soak, name, *options):
    emitted = soak("repro", "--emit", name, *CUDA, "--iters", 4, *options)
    subprocess.run(["make", "-s", "-C", emitted.folder], check=True)
    subprocess.run([emitted.folder / "repro"], check=True, timeout=60)


def assert_ran(result, iterations):
    assert result.status in (0, 4), result
    assert result.report["iterations"]["completed"] == iterations


def charted(folder):
    """The points of each line in the page's charts, by its label."""
    page = (folder / "report.html").read_text()
    charts = json.loads(re.search(r'id="chart-data">(.*?)</script>', page, re.DOTALL)[1])
    return {line["label"]: line["points"] for chart in charts for line in chart["series"]}


@pytest.mark.parametrize("backend", ["cuda", "opencl"])
def test_a_million_iterations(soak, backend):
    result = soak("--backend", backend, "--device", "gpu", "--iters", "1e6")
    readings = {reading["metric"]: reading for reading in result.assert_passed()["readings"]}
    assert readings["device_memory"]["verdict"] == "clean"
    points = charted(result.folder)["device memory"]
    assert max(points["x"]) > 900_000
    assert min(points["y"]) > 0


def test_a_buffer_that_is_never_freed(soak):
    result = soak(*CUDA, "--workload", "cu-unreleased-buffer", "--iters", "1e5")
    findings = result.report["findings"]
    assert {finding["metric"]: finding["per_iteration"] for finding in findings} == {
        "device_memory": pytest.approx(512, rel=0.1), "heap": pytest.approx(1200, rel=0.15)}


def test_churn_beside_a_growing_neighbour(soak):
    names = ["buffer-churn", "cu-stream", "cu-event", "cu-module", "cu-graph", "context-churn"]
    neighbour = soak.start(*CUDA, "--workload", "cu-unreleased-buffer", "--duration", "60s")
    runs = [soak.start(*CUDA, "--workload", name, "--duration", "25s") for name in names]
    for name, run in zip(names, runs):
        result = run.finish()
        assert result.report["findings"] == []
        # A context takes so long to create that a few dozen are too few for a verdict.
        assert result.status == 0 or (name, result.status) == ("context-churn", 4)
    # Left alone, it would wait while the driver takes back millions of buffers.
    neighbour.terminate()
    assert "device_memory" in [each.get("metric") for each in neighbour.finish().report["findings"]]


@pytest.mark.parametrize("name", WORKLOADS)
def test_the_catalogue_runs_through_and_so_does_its_c(soak, name):
    assert_ran(soak(*CUDA, "--workload", name, "--iters", 4, "--depth", 2, *small(name)), 4)
    run_emitted(soak, name, *small(name))


@pytest.mark.parametrize("form", ["cu", "ptx", "cubin"])
def test_a_users_kernel(soak, tmp_path, form):
    (tmp_path / "mine.cu").write_text(SOURCE)
    if form != "cu":
        subprocess.run([toolkit("bin/nvcc"), f"-{form}", "-arch=native", "mine.cu"], cwd=tmp_path,
                       check=True)
    assert_ran(soak(*CUDA, "--workload", workload(tmp_path, f"mine.{form}"), "--iters", 100), 100)
    run_emitted(soak, tmp_path / "mine.soak")
    result = soak(*CUDA, "--workload", workload(tmp_path, f"mine.{form}", "data,3,float:1,0"))
    assert result.status == 2
    assert "Argument 4 of 'step' must have 8 bytes" in result.stderr


def test_the_drivers_compiler_explains_bad_ptx(soak, tmp_path):
    (tmp_path / "mine.ptx").write_text(
        ".version 3.2\n.target sm_30\n.address_size 64\n.entry step() { nonsense; }\n")
    result = soak(*CUDA, "--workload", workload(tmp_path, "mine.ptx"))
    assert result.status == 2
    assert "line 4" in result.stderr


def test_a_bad_write_has_a_reproducer(soak, tmp_path):
    (tmp_path / "mine.cu").write_text(SOURCE)
    result = soak(*CUDA, "--workload", workload(tmp_path, "mine.cu", "long:8,3,float:1,long:0"))
    assert "CUDA_ERROR_ILLEGAL_ADDRESS" in [each.get("error") for each in result.report["findings"]]
    assert soak("repro", result.folder, "--budget", "10s", "--tries", 1).status == 0


@pytest.mark.parametrize("options", ["--depth 64 --pinned", "--graph --depth 64",
                                     "--graph --depth 64 --threads 4"])
def test_the_fast_modes_verify(soak, options):
    assert_ran(soak(*CUDA, "--workload", "simulation", "--iters", 1000, *options.split()), 1000)


@pytest.mark.parametrize("depth", [1, 64, 1030])
def test_a_graph_gathers_its_reads_and_so_does_its_c(soak, depth):
    options = ("--graph", "--depth", depth)
    assert_ran(soak(*CUDA, "--iters", 5000, *options), 5000)
    run_emitted(soak, "readback", *options)
