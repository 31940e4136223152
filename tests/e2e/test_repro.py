"""`soak repro` on planted and real faults: what it shrinks to, and what the program then does."""
import signal

import pytest

import mock_cuda
from bundles import growth, operations, reproduce, run, unpack_and_build
from drivers import LAUNCH, READ, WRITE, conda, fault, mic_server, planted, pocl
from schema import assert_valid

SIMULATION = ("--workload", "simulation", "--iters", 2000)
NEEDED = {READ: ["buffer", "read"], WRITE: ["buffer", "write"], LAUNCH: ["kernel", "launch"]}


@pytest.mark.parametrize("call", [READ, LAUNCH, WRITE])
def test_a_leak_shrinks_to_its_call(soak, call):
    env = planted(fault("leak", call, amount=2048))
    made = reproduce(soak, env, *SIMULATION)
    assert operations(made) == NEEDED[call]
    assert len((made.folder / "repro.c").read_text().splitlines()) <= 120
    report = (made.folder / "REPORT.md").read_text()
    assert report.startswith(f"# {call} leaks 2.0 KiB ")
    assert "libplanted_faults.so" in report.split("## Allocation sites")[1]
    assert assert_valid(made.folder)["repro"]["minimal"]
    program = unpack_and_build(made)
    failing = run(program, env)
    assert (failing.returncode, growth(failing)) == (1, pytest.approx(2048, rel=0.05))
    assert run(program, pocl()).returncode == 0


def test_a_crash_loses_its_depth_and_processes_too(soak):
    env = planted(fault("segv", WRITE, at=777))
    made = reproduce(soak, env, *SIMULATION, "--depth", 8, "--procs", 2, tries=2)
    repro = made.report["repro"]
    assert operations(made) == NEEDED[WRITE]
    assert (repro["after"]["depth"], repro["after"]["procs"]) == (1, 1)
    assert repro["lines"] <= 120
    assert "failed in 2 of 2 tries" in made.stdout
    program = unpack_and_build(made)
    assert run(program, env).returncode == -signal.SIGSEGV
    assert run(program, pocl()).returncode == 0
    assert soak("--workload", made.folder / "repro.soak", env=env).finding["iteration"] == 777


def test_it_follows_the_greater_of_two_leaks(soak):
    env = planted(fault("leak", READ, amount=2048), fault("leak", WRITE, amount=1024))
    assert operations(reproduce(soak, env, *SIMULATION)) == NEEDED[READ]


def test_a_cache_that_fills_faster_is_not_followed(soak):
    env = planted(fault("leak", READ, amount=104), fault("leak", LAUNCH, amount=4088, until=8000))
    assert operations(reproduce(soak, env, "--iters", 20000)) == NEEDED[READ]


def test_a_size_that_the_fault_needs_stays(soak):
    env = planted(fault("error", WRITE, start=50, size=512, amount=-5))
    made = reproduce(soak, env, *SIMULATION)
    assert made.report["workload"]["parameters"] == {"size": "512"}
    program = unpack_and_build(made)
    assert run(program, env).returncode == 1
    assert run(program, planted(fault("error", WRITE, at=50, amount=-6))).returncode == 2


@pytest.mark.parametrize("planted_fault, left", [
    (fault("flip", READ, at=300), ["buffer", "write", "read"]),
    (fault("fd", WRITE, every=10), NEEDED[WRITE]),
    (fault("thread", WRITE, every=20), NEEDED[WRITE]),
    (fault("mmap", WRITE, amount=8192), NEEDED[WRITE]),
    (fault("exit", WRITE, at=40, amount=0), NEEDED[WRITE]),
    (fault("hang", WRITE, at=40), NEEDED[WRITE]),
], ids=lambda value: value.split()[0] if isinstance(value, str) else "")
def test_the_program_sees_each_symptom_itself(soak, tmp_path, planted_fault, left):
    workload = tmp_path / "echo.soak"
    workload.write_text("soak 1\nsetup:\n buffer b size=4\nloop:\n"
                        " write b data=iteration\n flush\n read b expect=iteration\n")
    patience = "1s" if planted_fault.startswith("hang") else "60s"
    made = reproduce(soak, planted(planted_fault), "--workload", workload, "--iters", 2000,
                     "--hang-timeout", patience)
    assert operations(made) == left
    assert run(unpack_and_build(made), pocl()).returncode == 0


def test_a_wrong_result_of_a_kernel_keeps_the_kernel(soak):
    made = reproduce(soak, planted(fault("skip", LAUNCH, at=50)), "--iters", 100)
    assert operations(made) == ["buffer", "kernel", "launch", "read"]
    assert run(unpack_and_build(made), pocl()).returncode == 0


def test_a_driver_process_is_measured_through_its_shell(soak):
    with mic_server(leak_from=1500, leak=4096, name="repro_server") as (server, env):
        made = reproduce(soak, env, "--iters", 4000, "--driver-process", server.pid,
                         "--driver-shell", "sh -c")
    assert operations(made) == NEEDED[READ]
    program = unpack_and_build(made)
    with mic_server(leak_from=1500, leak=4096, name="repro_server") as (server, env):
        failing = run(program, {**env, "DRIVER_PID": server.pid})
    assert (failing.returncode, growth(failing)) == (1, pytest.approx(4096, rel=0.2))
    with mic_server(name="repro_server") as (server, env):
        assert run(program, {**env, "DRIVER_PID": server.pid}).returncode == 0
    assert run(program, {**pocl(), "DRIVER_PID": server.pid}).returncode == 2


def test_the_svm_leak_of_pocl_6_is_gone_in_7(soak):
    options = ("--workload", "cl-svm-free", "--iters", 5000)
    good = soak(*options, env=conda("pocl-7.1"))
    made = reproduce(soak, conda("pocl-6.0"), *options, repro=("--last-good", good.folder))
    assert operations(made) == ["svm", "svm_free"]
    assert "did not have this fault with driver 7.1" in (made.folder / "REPORT.md").read_text()
    program = unpack_and_build(made)
    assert run(program, conda("pocl-6.0")).returncode == 1
    assert run(program, conda("pocl-7.1")).returncode == 0


def test_a_cuda_kernels_bad_write_shrinks_to_its_launch(soak, tmp_path):
    env = mock_cuda.environment(tmp_path, bad_kernel="mirror:300")
    made = reproduce(soak, env, "--backend", "cuda", *SIMULATION)
    assert operations(made) == ["buffer", "buffer", "kernel", "launch"]
    assert "nvidia-bug-report.sh" in (made.folder / "REPORT.md").read_text()


def test_device_memory_is_measured_by_the_program(soak, tmp_path):
    env = mock_cuda.environment(tmp_path, fault="cuLaunchKernel:1:leak_device:65536")
    made = reproduce(soak, {**env, "LIBRARY_PATH": mock_cuda.LIBRARY}, "--backend", "cuda",
                     "--duration", "1s", "--iters", 50000, repro=("--finding", "device_memory"))
    assert operations(made) == NEEDED[LAUNCH]
    assert "bytes of device memory" in made.report["repro"]["output"][-2]
