"""`soak watch` mutes some of CUPTI's callbacks in a steady loop, and no fault passes by it."""
import math

import pytest

from harness import FAULTS
from mock_cuda import environment
from watched import loops

STEADY = FAULTS / "watched" / "watched_cuda_steady"
UNTIL_MUTED = 120  # seconds


def counts(result):
    """The loop's iterations, and those in which its launches had no callback of the runtime's."""
    return [int(word) for word in result.stdout.split()]


def test_a_muted_loop_is_still_one_loop_and_counted_in_full(soak):
    result = soak("watch", "--", STEADY, UNTIL_MUTED, "none")
    iterations, muted = counts(result)
    phase, = loops(result.assert_passed())
    assert muted > 0 and (phase["completed"], phase["calls_per_iteration"]) == (iterations, 3)


def test_a_fault_in_a_muted_launch_has_the_programs_call_and_the_kernels(soak):
    death = soak("watch", "--", STEADY, UNTIL_MUTED, "fault").finding
    assert (death["call"], death["owner"]) == ("cudaLaunchKernel", "program")
    assert [(each["call"], each["kernel"]) for each in death["kernels_in_flight"]] == [
        ("cudaLaunchKernel", "first"), ("cudaLaunchKernel", "second")]


def test_a_leak_that_begins_in_a_muted_call_is_the_drivers_and_has_that_call(soak, tmp_path):
    env = environment(tmp_path, fault="cuCtxSynchronize:1:leak:200")
    leak = soak("watch", "--", STEADY, UNTIL_MUTED, "ask", env=env).finding
    assert leak["owner"] == "driver" and leak["per_iteration"] == pytest.approx(200, rel=0.05)
    assert [site["call"] for site in leak["sites"]] == ["cudaFuncGetAttributes"]


def test_it_is_the_drivers_beside_an_older_leak_of_the_programs_too(soak, tmp_path):
    env = environment(tmp_path, fault="cuCtxSynchronize:1:leak:400")
    report = soak("watch", "--", STEADY, UNTIL_MUTED, "leak-and-ask", env=env).report
    calls = {leak["owner"]: [site["call"] for site in leak["sites"]] for leak in report["findings"]}
    assert calls.keys() == {"driver", "program"} and calls["driver"] == ["cudaFuncGetAttributes"]


def test_launches_that_the_runtime_begins_to_refuse_cannot_pass(soak):
    result = soak("watch", "--", STEADY, UNTIL_MUTED, "refused")
    assert result.status == 4 and "such as cudaLaunchKernel" in result.report["summary"]


@pytest.mark.parametrize("ender", [
    ["--duration", "18s", "--"],
    ["--accept-status", "124,143", "--", "timeout", "--foreground", 18]],
    ids=["by soak", "by an accepted signal"])
def test_a_silence_that_may_be_a_hang_in_a_muted_call_cannot_pass(soak, ender):
    result = soak("watch", *ender, STEADY, UNTIL_MUTED, "hang")
    assert result.status == 4 and "--hang-timeout" in result.report["summary"]


def test_a_new_kernel_brings_all_callbacks_back(soak):
    assert counts(soak("watch", "--", STEADY, UNTIL_MUTED, "new-kernel"))[1] == 0


def test_nothing_is_muted_where_it_would_be_missed(soak):
    # The control goes on as long again once it is muted, which sets how long the others get.
    control = soak("watch", "--", STEADY, UNTIL_MUTED, "none")
    assert counts(control)[1] > 0
    seconds = math.ceil(control.report["iterations"]["seconds"])
    for options, habit in [(["--hang-timeout", "1m"], "none"),
                           (["--marker", "cudaFuncGetAttributes"], "none"), ([], "two-ways")]:
        assert counts(soak("watch", *options, "--", STEADY, seconds, habit))[1] == 0, options
