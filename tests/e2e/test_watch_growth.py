"""`soak watch`: all growth is accounted for, and has its owner and its line."""
import ctypes.util
import shutil
import subprocess

import pytest

from drivers import READ, conda, fault, planted
from harness import require
from watched import FOLDER, loop, loops, mishap, place_of, watch, watch_under_mpirun


def compiled(soak, compiler, source, *flags):
    require(shutil.which(compiler), f"{compiler} is not installed")
    program = soak.folder / "program"
    subprocess.run([compiler, "-g", "-D_GNU_SOURCE", "-o", program, FOLDER / source, *flags,
                    "-lOpenCL"], check=True)
    return program


@pytest.mark.parametrize("name, status", [
    ("memfd", 1), ("mapped-file", 1), ("last-moment", 4), ("late-pages", 4),
    ("late-descriptors", 4), ("after-the-loop", 4), ("second-loop", 4)])
def test_growth_outside_the_usual_readings_cannot_pass(soak, name, status):
    assert watch(soak, *mishap(name)).status == status


def test_a_leak_in_a_child_that_makes_no_call_cannot_pass(soak):
    result = watch(soak, *mishap("loader-leaks", 20000))
    assert (result.status, result.report["doubt_rules"]) == (4, ["helpers_grow"])


def test_children_that_come_and_go_with_their_memory_pass(soak):
    assert watch(soak, *mishap("loaders-come-and-go", 20000)).status == 0


def test_a_leak_by_mmap_does_not_hide_behind_one_of_the_heap(soak):
    env = planted(fault("leak", READ, amount=500), fault("mmap", READ, amount=4096, every=10))
    leaks = soak("--iters", 50000, env=env).report["findings"]
    assert [each["per_iteration"] for each in leaks] == pytest.approx([500, 410], rel=0.15)


@pytest.mark.parametrize("name, rates", [("heap-and-pages", [410, 2008]),
                                         ("heap-and-buffers", [0.01, 2008])])
def test_a_programs_two_leaks_are_two_findings(soak, name, rates):
    leaks = watch(soak, *mishap(name, 20000)).report["findings"]
    assert sorted(each["per_iteration"] for each in leaks) == pytest.approx(rates, rel=0.2)
    assert {each["owner"] for each in leaks} == {"program"}


def test_what_a_kept_kernel_holds_is_not_the_drivers_leak(soak):
    report = watch(soak, *mishap("programs", 2000), options=["--marker", "tidy"]).report
    assert [each["owner"] for each in report["findings"] if each["kind"] == "leak"] == ["program"]


def test_a_few_kept_events_hide_no_leak_in_the_making_of_buffers(soak):
    env = planted(fault("leak", "clCreateBuffer", amount=600))
    report = watch(soak, *mishap("buffers-and-events"), env=env).report
    assert sorted(each["owner"] for each in report["findings"]) == ["driver", "program"]


def test_the_leaks_of_two_processes_keep_their_owners(soak):
    first, second = (" ".join(map(str, words)) for words in (loop(5000, "hoard"), mishap("none")))
    leaky = planted(fault("leak", READ, amount=200))
    result = watch(soak, "sh", "-c", f"PLANTED_FAULTS= {first}; {second}", env=leaky)
    assert sorted(each["owner"] for each in result.report["findings"]) == ["driver", "program"]


@pytest.mark.parametrize("iterations", [25000, 30000])
def test_batches_that_beat_with_the_samples_are_no_leak(soak, iterations):
    watch(soak, *mishap("batches", iterations)).assert_passed()


@pytest.mark.parametrize("level", ["-O0", "-O2"])
def test_the_stack_is_that_of_the_caller_that_leaks(soak, level):
    result = watch(soak, compiled(soak, "cc", "mishaps.c", level), "helper", 10000)
    leak = result.finding
    assert place_of("the rare buffer", "mishaps.c") in result.stderr
    places = [f"{frame['file'].rpartition('/')[2]}:{frame['line']}"
              for frame in leak["sites"][0]["stack"] if "line" in frame]
    assert place_of("the rare buffer", "mishaps.c") in places


def test_a_few_kept_events_do_not_clear_the_driver(soak):
    result = watch(soak, *mishap("svm"), env=conda("pocl-6.0"))
    leaks = {each["owner"]: each["per_iteration"] for each in result.report["findings"]
             if each["kind"] == "leak"}
    assert leaks == pytest.approx({"program": 0.01, "driver": 580}, rel=0.15)
    made = soak("repro", result.folder, "--tries", 1, env=conda("pocl-6.0"))
    assert made.status == 0 and "clEnqueueSVMFree" in (made.folder / "repro.c").read_text()


@pytest.mark.parametrize("allocator", ["jemalloc", "tcmalloc_minimal"])
def test_another_allocators_operator_new_is_counted(soak, allocator):
    library = ctypes.util.find_library(allocator)
    require(library, f"lib{allocator} is not installed")
    program = compiled(soak, "g++", "nodes.cpp", "-O2", "-Wl,--no-as-needed", f"-l:{library}")
    leak = watch(soak, program, 60000, "leak").finding
    assert leak["per_iteration"] == pytest.approx(0.48, rel=0.2)
    assert leak["sites"][0]["location"] == place_of("the node", "nodes.cpp")
    assert watch(soak, program, 60000, "balanced").report["findings"] == []


def test_a_librarys_leak_has_its_name_and_entry_point(soak):
    require(ctypes.util.find_library("clFFT"), "libclfft-dev is not installed")
    result = watch(soak, compiled(soak, "cc", "fft_plans.c", "-O2", "-lclFFT"), 2000)
    leak = result.finding
    assert "by the program itself" not in result.stderr
    assert leak["owner"] == "library" and "clFFT" in leak["library"]
    assert leak["entry_point"].startswith("clfft")


def test_a_known_leak_and_a_budget_for_growth(soak, tmp_path):
    env = planted(fault("leak", READ, amount=2000))
    first = watch(soak, *loop(10**9), options=["--max-growth", "20M"], env=env)
    assert first.report["end"]["reason"] == "budget" and first.finding["kind"] == "leak"
    soak("report", first.folder, "--write-known", "known.txt", out=False)
    again = watch(soak, *loop(10000), options=["--known", "known.txt"], env=env)
    assert again.report["findings"] == [] and len(again.report["known_findings"]) == 1


def test_a_kernels_name_may_be_the_marker(soak):
    report = watch(soak, *mishap("none", 4000), options=["--marker", "tidy"]).report
    assert report["iterations"]["completed"] == 4000


def test_ffmpeg_raises_no_alarm(soak):
    require(shutil.which("ffmpeg"), "ffmpeg is not installed")
    result = watch(soak, *"ffmpeg -loglevel error -init_hw_device opencl=cl -filter_hw_device cl "
                   "-f lavfi -i testsrc=size=64x64 -frames 3000 -vf format=yuv420p,hwupload,"
                   "avgblur_opencl,hwdownload,format=yuv420p -f null -".split())
    assert result.report["findings"] == [] and result.report["iterations"]["completed"] >= 2999


def test_clpeak_under_mpirun_raises_no_alarm(soak):
    require(shutil.which("clpeak"), "clpeak is not installed")
    report = watch_under_mpirun(soak, "clpeak", "--kernel-latency").report
    assert report["findings"] == [] and {each["rank"] for each in loops(report)} == {0, 1}
