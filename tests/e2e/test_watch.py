"""`soak watch`: whose leak it is, and where the program died."""
import re
import shutil
import subprocess

import pytest

from drivers import LAUNCH, READ, WRITE, conda, fault, mic_server, planted
from harness import BUILD, require
from schema import assert_valid
from watched import FOLDER, loop, place_of, python_with, sum_of, watch

N = 5000


def assert_nothing_found(result):
    report = result.assert_passed()
    exact = [each["verdict"] for each in report["readings"]
             if each["role"] == "judged" and each["metric"] == "objects"]
    assert exact and set(exact) == {"clean"}
    return report


@pytest.mark.sanitize
def test_a_clean_loop_passes_despite_start_up_and_extra_calls(soak):
    result = watch(soak, *loop(20000, "pool", "extras"))
    report = result.assert_passed()
    assert result.stdout == sum_of(20000)
    assert report["iterations"]["completed"] == 20000
    phase = report["workers"][-1]
    assert (phase["marker"], phase["calls_per_iteration"]) == (READ, 6)
    assert report["backend"] == "opencl" and "pocl" in report["device"]["library"]
    assert any("libpocl" in each["path"] and each["build_id"]
               for each in report["environment"]["libraries"])


def test_several_extra_calls_in_every_tenth_iteration_are_occasional(soak):
    result = watch(soak, *loop(N, "log", "forget"))
    assert result.report["iterations"]["completed"] == N
    assert result.finding["per_iteration"] == pytest.approx(1, rel=0.01)


@pytest.mark.sanitize
def test_a_forgotten_event_is_the_programs(soak):
    result = watch(soak, *loop(N, "forget"))
    leak = result.finding
    assert (leak["owner"], leak["metric"]) == ("program", "objects")
    assert leak["per_iteration"] == pytest.approx(1, rel=0.01)
    assert "heap" in leak["also_in"]
    assert (f"1 cl_event an iteration, from {WRITE} at {place_of('the write')}, never released"
            in result.report["summary"])
    assert soak.report(result.folder).finding == leak
    assert "as it ends" not in result.stderr


def test_events_that_are_released_only_at_the_end_are_said_to_be(soak):
    result = watch(soak, *loop(N, "release-at-end"))
    assert (result.finding["owner"], result.finding["metric"]) == ("program", "objects")
    assert "The program does as it ends" in result.stderr


def test_the_mended_program_over_a_leaking_driver_has_the_driver_blamed(soak):
    leak = watch(soak, *loop(N), env=planted(fault("leak", LAUNCH, amount=104))).finding
    assert (leak["owner"], leak["metric"], leak["sites"][0]["call"]) == ("driver", "heap", LAUNCH)
    assert leak["per_iteration"] == pytest.approx(4 * 104, rel=0.05)


@pytest.mark.parametrize("habit", ["hoard", "hoard-in-thread"])
def test_the_programs_own_allocations_are_its_own(soak, habit):
    leak = watch(soak, *loop(3000, habit)).finding
    assert (leak["owner"], leak["metric"]) == ("program", "heap")
    assert leak["sites"][0]["location"] == place_of("the hoard")


def test_the_place_of_an_allocation_is_outside_the_c_library(soak):
    leak = watch(soak, *loop(3000, "strings")).finding
    assert leak["sites"][0]["location"] == place_of("the string")


@pytest.mark.parametrize("habit, planting, owner", [
    ("pages", fault("leak", READ, amount=24), "program"),
    ("strings", fault("mmap", READ, amount=16384), "driver"),
    ("strings", fault("fd", READ, every=10), None),
])
def test_a_small_heap_leak_does_not_decide_whose_another_is(soak, habit, planting, owner):
    findings = watch(soak, *loop(N, habit), env=planted(planting)).report["findings"]
    leak, = (each for each in findings if each["metric"] != "heap")
    assert leak.get("owner") == owner and "sites" not in leak


def test_when_both_leak_each_has_its_share(soak):
    result = watch(soak, *loop(N, "hoard"), env=planted(fault("leak", READ, amount=600)))
    drivers, own = result.report["findings"]
    assert (drivers["owner"], own["owner"]) == ("driver", "program")
    assert drivers["drivers_share"] == pytest.approx(0.75, abs=0.05)
    assert drivers["per_iteration"] == pytest.approx(600, rel=0.1)
    assert place_of("the hoard") in own["message"]
    assert_valid(result.folder)


def test_a_leak_that_begins_just_before_the_end_cannot_pass(soak):
    result = watch(soak, *loop(10000, "late"))
    assert result.status == 4 and "worker" not in result.report["summary"]


def test_loading_data_with_a_kernel_is_start_up(soak):
    assert_nothing_found(watch(soak, *loop(4000, "tables")))


def test_a_call_too_rare_to_be_among_the_latest_is_named(soak):
    omitted = watch(soak, *loop(14000, "rare")).report["capture"]["omitted"]
    assert "clEnqueueBarrierWithWaitList is left out where it comes only now and then." in omitted


@pytest.mark.parametrize("habit", ["pool", "upload"])
def test_a_pool_with_hardly_a_loop_after_it_is_no_leak_and_no_pass(soak, habit):
    result = watch(soak, *loop(2, habit))
    assert result.status == 4 and result.report["findings"] == []


def test_an_upload_is_start_up_however_long_it_takes(soak):
    report = watch(soak, *loop(600, "upload")).report
    assert report["findings"] == [] and report["iterations"]["completed"] == 600


def test_a_leak_of_buffers_says_how_large_they_are(soak):
    leak = watch(soak, *loop(1000, "buffers")).finding
    assert leak["sites"][0]["bytes_each"] == 4096 and "(4.0 KiB each)" in leak["message"]


def test_a_retain_without_a_release_is_named(soak):
    site, = watch(soak, *loop(1000, "retain")).finding["sites"]
    assert (site["call"], site["location"]) == ("clRetainMemObject", place_of("the retain"))


def test_a_loop_of_one_launch_is_judged(soak):
    leak = watch(soak, *loop(N, "launches", "forget")).finding
    assert (leak["owner"], leak["sites"][0]["call"]) == ("program", LAUNCH)


def test_a_backlog_is_not_blamed_on_the_driver(soak):
    result = watch(soak, *loop(N, "launches", "gated"))
    assert result.report["findings"] == [] and result.report["iterations"]["completed"] == N


def test_filling_an_array_is_no_leak(soak):
    assert watch(soak, *loop(3000, "results")).report["findings"] == []


def test_kernels_compiled_for_new_sizes_are_no_leak(soak):
    result = watch(soak, *loop(6000, "sizes"))
    assert result.status == 4 and "libraries as it went" in " ".join(result.report["doubts"])


@pytest.mark.parametrize("planting, metric", [(fault("leak", READ, amount=100), "heap"),
                                              (fault("fd", READ, every=20), "fds")])
def test_new_sizes_hide_no_larger_leak(soak, planting, metric):
    assert watch(soak, *loop(6000, "sizes"), env=planted(planting)).finding["metric"] == metric


def test_libraries_that_pile_up_while_programs_are_built_and_released_are_a_leak(soak):
    report = watch(soak, *loop(6000, "sizes", "builds")).report
    # A library shows in heap, mappings and resident memory, and any of them may lead.
    assert {each["kind"] for each in report["findings"]} == {"leak"}
    assert "libraries as it went" not in " ".join(report.get("doubts", []))


def test_a_crash_between_calls_is_not_said_to_be_in_one(soak):
    crash = watch(soak, *loop(N, "abort")).finding
    assert "SIGABRT at iteration 500, after clReleaseEvent had returned" in crash["message"]


def test_the_phase_that_leaked_is_captured_and_not_the_last(soak):
    result = watch(soak, *loop(N, "reads-after"), env=planted(fault("leak", LAUNCH, amount=104)))
    assert result.finding["owner"] == "driver"
    assert "launch" in result.report["workload"]["text"]


def test_a_leak_in_a_later_phase_is_found_at_its_own_rate(soak):
    leak = watch(soak, *loop(2000, "second-phase")).finding
    assert leak["per_iteration"] == pytest.approx(1, rel=0.01)
    assert leak["sites"][0]["call"] == "clEnqueueMarkerWithWaitList"


@pytest.mark.parametrize("wrapper", [["env", "-u", "OPENCL_LAYERS"], ["env", "-u", "LD_PRELOAD"]],
                         ids=["no layers", "no preloading"])
def test_either_way_in_is_enough(soak, wrapper):
    result = watch(soak, *wrapper, *loop(2000, "forget"))
    assert result.report["iterations"]["completed"] == 2000
    assert result.finding["sites"][0]["location"] == place_of("the write")


def test_a_child_that_its_launcher_leaves_behind_is_followed(soak):
    result = watch(soak, "sh", "-c", '"$@" &', "sh", *loop(2000, "forget"))
    assert result.finding["owner"] == "program" and result.stdout == sum_of(2000)


def test_the_user_may_name_the_marker_and_ask_for_an_end(soak):
    report = watch(soak, *loop(10**9, "forget"),
                   options=["--marker", LAUNCH, "--iters", "10K"]).report
    assert [each["per_iteration"] for each in report["findings"]] == [pytest.approx(0.25, rel=0.02)]
    assert report["end"]["reason"] == "done" and report["program"]["signal"] == "SIGTERM"


@pytest.mark.parametrize("wrapper", [[], ["sh", "-c", '"$@"; exit $?', "sh"]],
                         ids=["own", "script"])
@pytest.mark.parametrize("planting, expected", [
    (fault("segv", LAUNCH, at=4 * 700 + 2),
     {"kind": "crash", "signal": "SIGSEGV", "call": LAUNCH, "iteration": 701}),
    (fault("error", READ, at=900, amount=-5),
     {"kind": "api_error", "error": "CL_OUT_OF_RESOURCES", "call": READ, "iteration": 900}),
], ids=["crash", "error"])
def test_a_death_has_its_iteration_and_call(soak, wrapper, planting, expected):
    death = watch(soak, *wrapper, *loop(N), env=planted(planting)).finding
    assert {key: death[key] for key in expected} == expected


def test_a_hang_ends_the_program_if_the_user_asks_but_idling_does_not(soak):
    death = watch(soak, *loop(N, "idle"), env=planted(fault("hang", WRITE, at=600)),
                  options=["--hang-timeout", "2s"]).finding
    assert (death["kind"], death["call"], death["iteration"]) == ("hang", WRITE, 600)


def test_a_program_that_is_ended_in_a_stalled_call_cannot_pass(soak):
    result = watch(soak, *loop(N), env=planted(fault("hang", WRITE, at=300)),
                   options=["--duration", "5s"])
    assert result.status == 4
    assert any("ended inside an API call" in doubt for doubt in result.report["doubts"])


def test_a_drivers_process_is_judged_by_the_programs_iterations(soak):
    with mic_server(leak=2048, die_at=4000) as (server, env):
        result = watch(soak, *loop(N), env=env, options=["--driver-process", server.pid])
    leak, death = result.report["findings"]
    assert (leak["process"], leak["owner"]) == ("mic_server", "driver")
    assert leak["per_iteration"] == pytest.approx(2048, rel=0.1)
    assert (death["kind"], death["iteration"], death["call"]) == ("driver_exit", 4000, READ)


def pyopencl(*arguments):
    return [python_with("pyopencl"), FOLDER / "pyopencl_loop.py", *arguments]


def test_pyopencl_raises_no_alarm(soak):
    result = watch(soak, *pyopencl(N))
    assert_nothing_found(result)
    assert result.stdout == f"{N}\n"


def test_pyopencl_events_in_a_list_are_the_programs(soak):
    leak = watch(soak, *pyopencl(N, "keep")).finding
    assert (leak["owner"], leak["sites"][0]["call"]) == ("program", LAUNCH)
    assert f"at {place_of('the launch', 'pyopencl_loop.py')}, never" in leak["message"]


def test_python_objects_outside_the_heap_point_to_the_scripts_line(soak):
    findings = watch(soak, *pyopencl(60000, "log")).report["findings"]
    leaks = {each["metric"]: each for each in findings if each["kind"] == "leak"}
    line = place_of("the log", "pyopencl_loop.py")
    assert line in leaks["heap"]["message"] and line in leaks["rss_anon"]["explanation"][0]
    assert {leak["owner"] for leak in leaks.values()} == {"program"}


def test_pyopencl_over_a_real_leak_has_the_driver_blamed(soak):
    report = watch(soak, *pyopencl(N, "svm"), env=conda("pocl-6.0")).report
    # This leak also slows the driver down, which a run this short shows only when it is quiet.
    [leak] = [finding for finding in report["findings"] if finding["kind"] != "slowdown"]
    assert (leak["owner"], leak["metric"]) == ("driver", "heap")
    assert leak["per_iteration"] == pytest.approx(592, rel=0.2)


def test_clpeak_raises_no_alarm(soak):
    require(shutil.which("clpeak"), "clpeak is not installed")
    result = watch(soak, "clpeak", "--kernel-latency")
    assert_nothing_found(result)
    assert "Kernel launch latency" in result.stdout


@pytest.mark.parametrize("name", ["tracer", "capture"])
def test_our_layers_suit_khronos_loader(name):
    """From v2026.05.29 on it wants this function, and unloads layers at exit."""
    require(shutil.which("readelf"), "binutils is not installed")
    layer = BUILD / f"lib/soak/libsoak-{name}.so"
    text = subprocess.check_output(["readelf", "-d", "--dyn-syms", "--wide", layer], text=True)
    assert " clInitLayerWithProperties" in text and "NODELETE" in text
    relocations = subprocess.check_output(["readelf", "-r", "--wide", layer], text=True)
    assert "clInitLayer" not in relocations, "the other layer could be called in its place"


def test_the_tracer_needs_only_the_c_library():
    require(shutil.which("readelf"), "binutils is not installed")
    tracer = BUILD / "lib/soak/libsoak-tracer.so"
    dynamic = subprocess.check_output(["readelf", "-d", tracer], text=True)
    needed = set(re.findall(r"NEEDED.*\[(lib\w+)", dynamic))
    assert "libc" in needed
    assert needed <= {"libc", "libm", "libdl", "libpthread"}
