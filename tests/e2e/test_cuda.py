"""The CUDA backend on the mock driver: devices, the main loop, faults and users' kernels."""
import json
import subprocess
from collections import Counter

import pytest

import mock_cuda
from harness import SOURCE
from mock_cuda import toolkit

ADD_SOURCE = """
__global__ void add(unsigned *data, unsigned amount)
{
    data[blockIdx.x * blockDim.x + threadIdx.x] += amount * FACTOR;
}
"""
ADD_PTX = (SOURCE / "kernels/ptx/add.ptx").read_text()


@pytest.fixture
def cuda(soak, tmp_path):
    def run(*arguments, **settings):
        return soak("--backend", "cuda", *arguments,
                    env=mock_cuda.environment(tmp_path, **settings))
    return run


def workload(folder, kernel="kernel add", launch="global=4 args=data,1", size=16):
    file = folder / "mine.soak"
    file.write_text(f"soak 1\nsetup:\n  buffer data size={size} zeroed\n  {kernel}\n"
                    f"loop:\n  launch add {launch}\n  read data expect=iteration\n")
    return file


def completed(result):
    return result.assert_too_short()["iterations"]["completed"]


def test_without_a_driver_it_says_what_is_missing(soak):
    if "libcuda.so" in subprocess.check_output(["/sbin/ldconfig", "-p"], text=True):
        pytest.skip("this machine has a libcuda")
    result = soak("--backend", "cuda", env={"LD_LIBRARY_PATH": ""})
    assert result.status == 3
    assert "libcuda.so.1 is missing" in result.stderr


def test_the_toolkits_stub_is_named(soak, tmp_path):
    (tmp_path / "libcuda.so.1").symlink_to(toolkit("lib64/stubs/libcuda.so"))
    result = soak("--backend", "cuda", env={"LD_LIBRARY_PATH": tmp_path})
    assert result.status == 3
    assert "stub" in result.stderr


@pytest.mark.parametrize("settings, words", [
    ({"gpu_count": 0}, "finds no GPU"),
    ({"CUDA_VISIBLE_DEVICES": ""}, "CUDA_VISIBLE_DEVICES=''"),
    ({"fault": "cuInit:1:error:803"}, "differ in version"),
    ({"fault": "cuInit:1:error:12345"}, "cuInit returned CUDA error 12345"),
])
def test_no_usable_device_is_explained(cuda, settings, words):
    result = cuda(**settings)
    assert result.status == 3
    assert words in result.stderr


def test_a_broken_driver_is_not_passed_over_for_the_cpu(soak, tmp_path):
    result = soak("--iters", 10, env=mock_cuda.environment(tmp_path, fault="cuInit:1:error:999"))
    assert result.status == 3
    assert "CUDA_ERROR_UNKNOWN" in result.stderr


@pytest.mark.parametrize("settings, uuid, driver, api", [
    ({}, "a0a0a002", "580.0.1", "CUDA 13.0"),
    ({"gpu_mig": 1}, "b0b0b002", "580.0.1", "CUDA 13.0"),
    ({"old": True}, "a0a0a002", "440.33.01", "CUDA 10.2"),
])
def test_the_device_is_described(cuda, settings, uuid, driver, api):
    result = cuda("--iters", 10, gpu_count=3, gpu_mode="exclusive", CUDA_VISIBLE_DEVICES="2,0",
                  **settings)
    assert completed(result) == 10
    expected = {"type": "gpu", "uuid": f"{uuid}-1111-2222-3333-abcdefabcdef", "memory": 16 << 30,
                "pci": "0000:1c:00.0", "driver_version": driver, "api_version": api,
                "compute_mode": "exclusive", "compute_capability": "9.0"}
    assert {key: result.report["device"][key] for key in expected} == expected


@pytest.mark.sanitize
def test_readback_is_one_launch_and_one_copy(cuda, tmp_path):
    report = cuda("--iters", 20000, trace=tmp_path / "trace").assert_passed()
    assert "device_memory" in [reading["metric"] for reading in report["readings"]]
    calls = Counter(call for call in mock_cuda.calls(tmp_path / "trace")
                    if call[0].startswith(("cuLaunch", "cuMemcpy")))
    assert calls == {("cuLaunchKernel", 1): 20000, ("cuMemcpyDtoH", 4): 20000}


@pytest.mark.sanitize
@pytest.mark.parametrize("options", ["--depth 64", "--depth 64 --pinned", "--threads 3",
                                     "--procs 2", "--graph --depth 64 --threads 2"])
def test_every_mode_verifies(cuda, options):
    assert completed(cuda("--workload", "simulation", "--iters", 70, *options.split())) == 70


def test_a_graph_is_recorded_once(cuda, tmp_path):
    result = cuda("--graph", "--depth", 50, "--iters", 1010, trace=tmp_path / "trace")
    assert result.assert_passed()["iterations"]["completed"] == 1010
    calls = Counter(call for call, _ in mock_cuda.calls(tmp_path / "trace"))
    assert calls["cuGraphInstantiateWithFlags"] == 1
    assert 50 * calls["cuGraphLaunch"] + calls["cuLaunchKernel"] - 50 == 1010
    assert calls["cuGraphLaunch"] >= 19


@pytest.mark.parametrize("call, depth", [("cuMemcpyDtoH", 1), ("cuMemcpyDtoHAsync", 64)])
def test_a_flipped_bit_is_found(cuda, call, depth):
    finding = cuda("--iters", 1000, "--depth", depth, fault=f"{call}:700:flip").finding
    assert (finding["kind"], finding["iteration"], finding["actual"]) == ("wrong_result", 700, 701)


@pytest.mark.parametrize("read", [1, 700, 1024, 1025, 1100])
def test_a_flipped_bit_in_a_graph_keeps_its_iteration(cuda, read):
    finding = cuda("--graph", "--depth", 1100, "--iters", 5000,
                   fault=f"cuMemcpyDtoDAsync:{read}:flip").finding
    assert (finding["kind"], finding["actual"]) == ("wrong_result", finding["iteration"] ^ 1)
    assert finding["iteration"] == read


def test_an_error_is_named_at_its_call(cuda):
    finding = cuda("--iters", 1000, fault="cuMemcpyDtoH:77:error:999").finding
    assert (finding["iteration"], finding["call"]) == (77, "cuMemcpyDtoH")
    assert finding["error"] == "CUDA_ERROR_UNKNOWN"


def test_a_buffer_that_is_never_freed(cuda):
    result = cuda("--workload", "cu-unreleased-buffer", "--iters", 100000)
    rates = {finding["metric"]: finding["per_iteration"] for finding in result.report["findings"]}
    assert rates == {"device_memory": pytest.approx(512, rel=0.1),
                     "heap": pytest.approx(1216, rel=0.1)}


@pytest.mark.parametrize("arguments, words", [
    (["--workload", "cu-pool"], "too old for cuMemAllocAsync"),
    (["--workload", "cu-library"], "too old for cuLibraryLoadData"),
    (["--workload", "cu-graph"], "too old for cuGraphInstantiateWithFlags"),
    (["--graph", "--depth", 2], "needs a driver for CUDA 11.4"),
])
def test_an_old_driver_is_not_asked_for_what_it_lacks(cuda, arguments, words):
    result = cuda("--iters", 10, *arguments, old=True)
    assert result.status == (2 if "--graph" in arguments else 3)
    assert words in result.stderr


@pytest.mark.parametrize("launch, status, words", [
    ("global=4 args=data", 2, "takes 2 arguments, and is given 1"),
    ("global=4 args=data,1,2", 2, "takes 2 arguments, and is given 3"),
    ("global=4 args=data,long:1", 2, "Argument 2 of 'add' must have 4 bytes, and has 8"),
    ("global=2048 local=2048 args=data,1", 3, "at most 1024 threads"),
])
def test_a_wrong_launch_is_not_the_drivers_fault(cuda, tmp_path, launch, status, words):
    result = cuda("--workload", workload(tmp_path, launch=launch, size="8K"))
    assert result.status == status
    assert words in result.stderr


def test_blocks_divide_any_range(cuda, tmp_path):
    for words, block in (1000, 250), (1009, 1), (4096, 256):
        trace = tmp_path / f"trace{words}"
        assert completed(cuda("--set", f"size={4 * words}", "--iters", 3, trace=trace)) == 3
        assert ("cuLaunchKernel", block) in mock_cuda.calls(trace)


@pytest.mark.sanitize
@pytest.mark.parametrize("text", [ADD_PTX, "\ufeff" + ADD_PTX.replace("\n", "\r\n"),
                                  ADD_PTX.replace("entry add(", "entry _Z3addPjj(")])
def test_a_users_ptx(cuda, tmp_path, text):
    (tmp_path / "mine.PTX").write_bytes(text.encode())
    file = workload(tmp_path, "kernel add from=mine.PTX")
    assert completed(cuda("--workload", file, "--iters", 10)) == 10


def test_a_users_cubin_whole_and_cut_short(cuda, tmp_path):
    cubin = tmp_path / "mine.cubin"
    subprocess.run([toolkit("bin/ptxas"), "-arch=sm_90", "-o", cubin,
                    SOURCE / "kernels/ptx/add.ptx"], check=True)
    file = workload(tmp_path, "kernel add from=mine.cubin")
    assert completed(cuda("--workload", file, "--iters", 10)) == 10
    cubin.write_bytes(cubin.read_bytes()[:500])
    result = cuda("--workload", file)
    assert result.status == 2
    assert "not a whole cubin" in result.stderr


def test_a_users_source_and_the_compilers_log(cuda, tmp_path):
    toolkit("lib64/libnvrtc.so")
    (tmp_path / "mine.cu").write_text(ADD_SOURCE)
    file = workload(tmp_path, 'kernel add from=mine.cu options="-cl-mad-enable -DFACTOR=1"')
    assert completed(cuda("--workload", file, "--iters", 10)) == 10
    result = cuda("--workload", workload(tmp_path, "kernel add from=mine.cu"))
    assert result.status == 2
    assert "mine.cu(4)" in result.stderr and "FACTOR" in result.stderr


@pytest.mark.parametrize("name, text, status, words", [
    ("mine.ptx", ADD_PTX.replace("}", ""), 2, "Parsing error"),
    ("mine.ptx", "hello\n", 2, "neither PTX nor a cubin"),
    ("mine.ptx", ADD_PTX.replace("add", "other"), 2, "no kernel of that name"),
    ("mine.cl", "__kernel void add(void) {}\n", 3, "needs a .ptx, .cubin or .cu"),
])
def test_a_bad_kernel_file_is_explained(cuda, tmp_path, name, text, status, words):
    (tmp_path / name).write_text(text)
    result = cuda("--workload", workload(tmp_path, f"kernel add from={name}"))
    assert result.status == status
    assert words in result.stderr


@pytest.mark.parametrize("lines, words", [
    ("graph g:; _finish", "finish of line 4 cannot be recorded"),
    ("buffer b size=4; prefetch b", "not from allocate kind=managed"),
    ("buffer b size=4; host_function b", "not from allocate kind=pinned"),
    ("allocate b kind=pitched size=100", "needs width="),
    ("allocate b kind=pitched size=100 width=0", "whole rows"),
    ("reserve r size=4K", "multiple of 2M"),
    ("mark event=e; record e", "not a timer"),
    ("array a width=4 depth=4", "has a height"),
    ("reserve r size=2M; physical p size=4M; attach b of=p to=r", "too small"),
    ("load nothing", "no built-in CUDA kernel"),
])
def test_a_workload_that_cuda_would_refuse_is_refused_first(cuda, tmp_path, lines, words):
    file = tmp_path / "mine.soak"
    file.write_text("soak 1\nloop:\n" + "".join(
        "  " + line.replace("_finish", "  finish") + "\n" for line in lines.split("; ")))
    result = cuda("--workload", file)
    assert result.status == 2
    assert words in result.stderr


def test_devices_are_listed_in_the_visible_order(soak, tmp_path):
    env = mock_cuda.environment(tmp_path, gpu_count=3, CUDA_VISIBLE_DEVICES="GPU-a0a0a001,0")
    text = json.dumps(json.loads(soak("devices", "--backend", "cuda", "--json", env=env,
                                      out=False).stdout))
    assert text.index("0000:1b:00.0") < text.index("0000:1a:00.0")
    assert "0000:1c:00.0" not in text
