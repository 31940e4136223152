"""Faults that surface in a later call, lost contexts, and devices that are shared or wedged."""
import pytest

import late_kernel
import mock_cuda
from drivers import LAUNCH, READ, fault, planted, pocl

SIMULATION = ("--backend", "opencl", "--workload", "simulation", "--iters", 1000)
ON_CUDA = ("--backend", "cuda", "--workload", "simulation", "--iters", 300)


def test_a_kernel_that_crashes_at_depth_64_is_narrowed(soak, tmp_path):
    finding = soak("--backend", "opencl", "--workload", late_kernel.write(tmp_path, 211),
                   "--depth", 64, env=pocl()).finding
    assert (finding["kind"], finding["iteration"]) == ("crash", 211)
    assert "iteration_range" not in finding
    assert finding["caused_by"]["operation"].startswith("launch third")
    assert (finding["caused_by"]["call"], finding["caused_by"]["iteration"]) == (LAUNCH, 211)
    assert "third" in finding["backtrace"][0]["function"]


@pytest.mark.parametrize("depth, sticky", [(1, False), (64, True)])
def test_a_late_error_is_traced_to_its_launch(soak, depth, sticky):
    env = planted(fault("late", LAUNCH, at=4 * 99 + 3, amount=int(sticky)))
    finding = soak(*SIMULATION, "--depth", depth, env=env).finding
    assert (finding["call"], finding["iteration"], finding["sticky"]) == (READ, 100, sticky)
    assert finding["caused_by"]["operation"].startswith("launch mirror")
    assert finding["new_process_works"] is True


def test_a_fault_that_the_replays_own_waits_set_off_blames_nothing(soak):
    env = planted(fault("error", "clFinish", at=9))
    finding = soak(*SIMULATION, "--depth", 64, env=env).finding
    assert finding["replay"]["outcome"] == "different" and "caused_by" not in finding
    first, last = finding["iteration_range"]
    assert last - first == 63


def test_a_replay_that_would_take_too_long_is_left_to_the_user(soak):
    env = planted(fault("late", LAUNCH, at=39), fault("sleep", READ, amount=50))
    finding = soak(*SIMULATION, "--replay-limit", "0.3s", env=env).finding
    assert finding["replay"]["outcome"] == "skipped" and "caused_by" not in finding
    command = finding["advice"][0]["command"]
    assert command.endswith(f"--replay-limit {finding['replay']['seconds_needed']}s")
    assert "0.3s" not in command and "--out" not in command


def test_no_diagnosis_makes_no_further_call(soak, tmp_path):
    trace = tmp_path / "trace"
    env = mock_cuda.environment(tmp_path, bad_kernel="mirror:3", trace=trace)
    finding = soak(*ON_CUDA, "--no-diagnosis", env=env).finding
    assert not {"sticky", "replay", "new_process_works"} & finding.keys()
    calls = [call for call, _ in mock_cuda.calls(trace)]
    assert calls.count("cuLaunchKernel") == 12 and calls[-1].startswith("cuMemcpyDtoH")


@pytest.mark.sanitize
@pytest.mark.parametrize("depth", [1, 64])
def test_a_bad_cuda_kernel_is_blamed_rather_than_the_read(soak, tmp_path, depth):
    env = mock_cuda.environment(tmp_path, bad_kernel="mirror:3")
    finding = soak(*ON_CUDA, "--depth", depth, env=env).finding
    assert (finding["error"], finding["iteration"]) == ("CUDA_ERROR_ILLEGAL_ADDRESS", 3)
    assert finding["caused_by"]["operation"].startswith("launch mirror")
    assert (finding["sticky"], finding["new_process_works"], finding["xid"]) == (True, True, 31)
    assert any(advice.get("command", "").startswith("compute-sanitizer ")
               for advice in finding["advice"])


def test_a_replay_that_does_not_fail_says_so(soak, tmp_path):
    # Only a batch is submitted without a wait in between, so the replay never makes this call.
    env = mock_cuda.environment(tmp_path, fault="cuGraphLaunch:2:sticky:700")
    finding = soak(*ON_CUDA, "--depth", 16, "--graph", env=env).finding
    assert finding["replay"]["outcome"] == "passed" and finding["iteration_range"] == [17, 32]
    assert "did not fail" in " ".join(finding["explanation"])


@pytest.mark.parametrize("wedge", ["fail", "hang"])
def test_a_wedged_device(soak, tmp_path, wedge):
    env = mock_cuda.environment(tmp_path, bad_kernel="mirror:3", wedge=wedge)
    finding = soak(*ON_CUDA, "--hang-timeout", "0.5s", env=env).finding
    assert (finding["sticky"], finding["new_process_works"]) == (True, False)
    assert "could not use the device" in " ".join(finding["explanation"])


def test_exclusive_mode_explains_a_refusal(soak, tmp_path):
    result = soak(*ON_CUDA, "--procs", 2, env=mock_cuda.environment(tmp_path, gpu_mode="exclusive"))
    assert result.status == 3
    assert "EXCLUSIVE_PROCESS" in result.stderr and "is held by" in result.stderr
