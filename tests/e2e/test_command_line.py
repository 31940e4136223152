"""Bad options and files exit 2, and what cannot run exits 3: each with cause and remedy."""
import json
import subprocess

import pytest

import drivers
from drivers import fault, planted
from harness import FAULTS

pytestmark = pytest.mark.sanitize


@pytest.mark.parametrize("arguments, words", [
    (["--iters", "many"], ["--iters", "'many'", "1e6"]),
    (["--iters", "0"], ["at least 1"]),
    (["--iters", "-5"], ["'-5'"]),
    (["--iters", "1.5"], ["whole"]),
    (["--iters", "1e30"], ["too large"]),
    (["--iters"], ["needs a value"]),
    (["--itres", "5"], ["Did you mean --iters"]),
    (["--duration", "5 fortnights"], ["--duration", "90s"]),
    (["--depth", "1e9"], ["at most 65,536"]),
    (["--backend", "vulkan"], ["vulkan", "opencl"]),
    (["--workload", "readbak"], ["Did you mean 'readback'"]),
    (["--set", "sise=4"], ["no parameter 'sise'", "size"]),
    (["--set", "size"], ["NAME=VALUE"]),
    (["--set", "size=big"], ["--set size=big"]),
    (["--set", "size=6"], ["readback.soak:", "multiple of 4"]),
    (["--driver-shell", "ssh mic0"], ["--driver-process"]),
    (["run", "extra"], ["unexpected argument 'extra'"]),
    (["devcies"], ["soak devices"]),
    (["report"], ["needs DIR"]),
    (["report", "nowhere"], ["nowhere/journal.jsonl"]),
])
def test_a_bad_command_line_exits_2_and_leaves_nothing(soak, tmp_path, arguments, words):
    result = soak(*arguments, out=False)
    assert (result.status, result.stdout) == (2, "")
    assert all(word in result.stderr for word in words)
    assert not list(tmp_path.iterdir())


def test_an_earlier_run_is_never_overwritten(soak, tmp_path):
    (tmp_path / "empty").mkdir()
    first = soak("--backend", "null", "--iters", "1e5", out=tmp_path / "empty")
    before = first.assert_passed()
    second = soak("--backend", "null", "--iters", "2e5", out=first.folder)
    assert second.status == 2 and "not empty" in second.stderr
    assert first.report == before


def test_a_bad_workload_gives_file_line_and_cause(soak, tmp_path):
    (tmp_path / "w.soak").write_text("soak 1\nsetup:\n  buffer data size=4\nloop:\n  read dta\n")
    result = soak("--workload", "w.soak")
    assert result.status == 2
    assert "w.soak:5: nothing named 'dta'" in result.stderr and "'data'" in result.stderr


def test_a_kernel_that_does_not_compile_gives_the_compilers_log(soak, tmp_path):
    (tmp_path / "k.cl").write_text("__kernel void k(void) { undeclared_name = 1; }\n")
    (tmp_path / "w.soak").write_text(
        "soak 1\n# a comment\n\nsetup:\n  kernel k from=k.cl\nloop:\n  launch k global=1\n")
    result = soak("--workload", "w.soak", env=drivers.pocl())
    assert result.status == 2
    assert "w.soak:5: clBuildProgram" in result.stderr and "undeclared_name" in result.stderr


@pytest.mark.parametrize("arguments, words", [
    (["--device", "gpu"], ["--device gpu", "soak devices"]),
    (["--device", "7"], ["--device 7"]),
    (["--driver-process", "no-such-process"], ["no-such-process", "--driver-shell"]),
    (["--driver-process", "4194999"], ["pid 4194999"]),
    (["--expect-devices", "2"], ["--expect-devices 2", "there is 1"]),
    (["--expect-driver", "999.1"], ["--expect-driver 999.1"]),
    (["--set", "size=1024G"], ["readback.soak:7", "largest allocation"]),
])
def test_what_cannot_run_exits_3(soak, arguments, words):
    result = soak("--backend", "opencl", "--json", *arguments, env=drivers.pocl())
    assert result.status == 3
    assert all(word in result.stderr for word in words)
    assert json.loads(result.stdout)["verdict"] == result.report["verdict"] == "error"


@pytest.mark.parametrize("arguments, cause", [
    (["run", "--device", "nonesuch"], "no device matches"),
    (["suite", "--device", "nonesuch"], "no device matches"),
    (["run", "--driver-process", "nonesuch"], "no process named"),
])
def test_a_cause_is_on_standard_error_and_never_twice_in_one_place(soak, arguments, cause):
    arguments = *arguments, "--backend", "null"
    assert soak(*arguments).stderr.count(cause) == 1
    assert soak(*arguments, "--json").stderr.count(cause) == 1
    assert soak(*arguments, stderr=subprocess.STDOUT).stdout.count(cause) == 1


def test_a_driver_that_refuses_a_context_exits_3(soak):
    result = soak(env=planted(fault("error", "clCreateContext", amount=-2)))
    assert result.status == 3
    assert "clCreateContext failed with CL_DEVICE_NOT_AVAILABLE" in result.stderr


def test_a_machine_without_drivers_is_told_what_to_install(soak, tmp_path):
    result = soak("--backend", "opencl", env={"OCL_ICD_VENDORS": tmp_path}, out=False)
    assert result.status == 3 and "pocl-opencl-icd" in result.stderr


@pytest.fixture
def broken_drivers(tmp_path):
    """PoCL, beside drivers that crash, hang and do not load."""
    env = drivers.pocl()
    vendors = tmp_path / "vendors"
    vendors.mkdir()
    (vendors / "pocl.icd").write_text((env["OCL_ICD_VENDORS"] / "pocl.icd").read_text())
    for name in ("crashing", "hanging", "missing"):
        (vendors / f"{name}.icd").write_text(f"{FAULTS}/broken_icd/lib{name}_icd.so\n")
    return {**env, "OCL_ICD_VENDORS": vendors}


def test_devices_survives_drivers_that_crash_or_hang(soak, broken_drivers):
    result = soak("devices", "--list-timeout", "4s", out=False, env=broken_drivers)
    assert result.status == 0
    assert "Portable Computing Language" in result.stdout
    assert "crashing.icd: the driver crashed" in result.stdout
    assert "hanging.icd: the driver hangs" in result.stdout
    assert "missing.icd: its library does not load" in result.stdout


def test_devices_says_that_a_platform_has_none(soak):
    env = drivers.system_driver("rusticl", "mesa-opencl-icd")
    result = soak("devices", "--backend", "opencl", out=False, env=env)
    assert result.status == 0 and "rusticl has no devices" in result.stdout


def test_a_broken_driver_is_no_reason_to_fall_back_to_the_cpu(soak, broken_drivers):
    (broken_drivers["OCL_ICD_VENDORS"] / "hanging.icd").unlink()
    result = soak("--backend", "opencl", "--iters", 2000, env=broken_drivers)
    assert result.status == 3
    assert "crashing.icd" in result.stderr and "--device cpu" in result.stderr
    chosen = soak("--device", "cpu", "--iters", 2000, env=broken_drivers)
    assert chosen.report["iterations"]["completed"] == 2000


def test_help_lists_the_contracts_options(soak):
    result = soak("--help", out=False)
    assert result.status == 0
    for option in ("backend device iters duration workload set depth threads procs "
                   "driver-process driver-shell hang-timeout out json").split():
        assert f"--{option} " in result.stdout
