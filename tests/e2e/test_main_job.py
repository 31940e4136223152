"""Clean runs on real drivers."""
import json
import os
import pty
import select
from pathlib import Path

import pytest

import drivers
from drivers import LAUNCH, READ, WRITE, fault, planted


def test_a_million_iterations_pass_on_pocl(soak):
    result = soak("--backend", "opencl", "--iters", "1e6", env=drivers.pocl(), timeout=550)
    report = result.assert_passed()
    assert report["iterations"]["requested"] == report["iterations"]["completed"] == 1_000_000
    assert report["device"]["name"] in result.stdout.splitlines()[0]
    assert "could have missed" in result.stdout
    assert "device memory is the heap" in result.stdout
    judged = {reading["metric"]: reading for reading in report["readings"]
              if reading["role"] == "judged" and reading["process"] == "worker"}
    assert set(judged) >= {"heap", "rss_anon", "rss_shmem", "virtual", "fds", "threads", "mappings"}
    assert 0 < judged["heap"]["could_miss"] < 1
    assert {reading["metric"] for reading in report["readings"]
            if reading["process"] == "system"} >= {"available", "shmem", "slab"}
    assert {path.name for path in result.folder.iterdir()} >= {
        "journal.jsonl", "report.json", "report.html", "junit.xml"}


@pytest.mark.parametrize("driver, workload, depth", [
    ("pocl", "readback", 1), ("pocl", "simulation", 64),
    ("intel", "readback", 1), ("intel", "simulation", 64),
    ("rusticl", "readback", 1), ("rusticl", "readback", 64),
])
def test_a_clean_loop_of_20000_iterations_passes(soak, driver, workload, depth):
    env = drivers.conda(driver) if driver == "intel" else getattr(drivers, driver)()
    report = soak("--device", 0, "--backend", "opencl", "--workload", workload, "--depth", depth,
                  "--iters", "20K", env=env).assert_passed()
    assert report["iterations"]["completed"] == 20_000


@pytest.mark.parametrize("depth", [1, 64])
@pytest.mark.parametrize("workload, calls", [("readback", {LAUNCH: 1, READ: 1, WRITE: 0}),
                                             ("simulation", {LAUNCH: 4, READ: 1, WRITE: 1})])
def test_the_driver_sees_the_workloads_calls_and_no_others(soak, workload, calls, depth):
    for call, each in calls.items():
        last = 1000 * each
        env = planted(fault("print", call, start=max(last, 1)))
        report = soak("--workload", workload, "--depth", depth, "--iters", 1000, env=env).report
        assert report["driver_output"] == ([f"planted line {last}"] if each else [])


def test_the_environment_names_the_drivers_libraries(soak):
    env = {**drivers.pocl(), "POCL_MAX_PTHREAD_COUNT": 1, "POCL_API_TOKEN": "hunter2"}
    result = soak("--iters", 1000, env=env)
    environment = result.report["environment"]
    assert "libOpenCL" in environment["loader"]
    pocl = next(each for each in environment["libraries"] if "libpocl.so" in each["path"])
    assert bytes.fromhex(pocl["build_id"]) in Path(pocl["path"]).read_bytes()[:4096]
    assert len(pocl["build_id"]) == 40
    assert environment["variables"]["POCL_MAX_PTHREAD_COUNT"] == "1"
    assert os.uname().release in environment["kernel"]
    assert "--iters 1000" in environment["command"]
    assert "hunter2" not in (result.folder / "journal.jsonl").read_text()


@pytest.mark.sanitize
def test_json_is_all_that_standard_output_holds(soak):
    result = soak("--iters", 2000, "--json", env=planted(fault("print", READ)))
    assert json.loads(result.stdout) == result.report
    assert result.report["driver_output"][-1] == "planted line 2000"
    assert result.stderr.startswith("Device: ")


@pytest.mark.sanitize
def test_report_gives_the_same_report_again(soak):
    result = soak("--backend", "null", "--iters", "1e6")
    first = result.assert_passed()
    for name in ("report.json", "report.html", "junit.xml"):
        (result.folder / name).unlink()
    assert soak.report(result.folder).assert_passed() == first


def test_a_duration_ends_the_run_before_its_count(soak):
    report = soak("--backend", "null", "--iters", "1e15", "--duration", "500ms").assert_passed()
    assert report["iterations"]["requested"] == 10**15
    assert 0 < report["iterations"]["completed"] < 10**15
    assert report["iterations"]["seconds"] >= 0.45


def test_a_few_iterations_prove_nothing(soak):
    result = soak("--iters", 3, env=drivers.pocl())
    assert (result.status, result.report["verdict"]) == (4, "inconclusive")
    assert result.report["iterations"]["completed"] == 3


def test_a_users_workload_and_kernel_run_from_any_folder(soak, tmp_path):
    folder = tmp_path / "my files"
    folder.mkdir()
    (folder / "step.cl").write_bytes(
        b"\xef\xbb\xbf__kernel void advance(__global uint *out, uint n, float f)\r\n"
        b"{ out[get_global_id(0)] = n * (uint)f + get_global_id(0); }\r\n")
    (folder / "mine.soak").write_text(
        "soak 1\nparam words = 8\nsetup:\n  buffer out size=$words*4\n  kernel mine from=step.cl"
        " entry=advance\nloop:\n  launch mine global=$words args=out,iteration,float:3\n"
        "  read out expect=3*iteration+index\n")
    report = soak("--workload", folder / "mine.soak", "--set", "words=1K", "--iters", 5000,
                  "--depth", 7, env=drivers.pocl()).assert_passed()
    assert report["workload"]["name"] == "mine"
    assert report["workload"]["parameters"] == {"words": "1K"}


def test_a_printed_workload_runs_as_a_file(soak, tmp_path):
    (tmp_path / "copy.soak").write_text(soak("workloads", "simulation", out=False).stdout)
    report = soak("--workload", "copy.soak", "--iters", 2000, env=drivers.pocl()).assert_passed()
    described = json.loads(soak("workloads", "copy.soak", "--json", out=False).stdout)
    assert described["text"] == report["workload"]["text"]


def test_a_terminal_gets_one_live_line_and_a_log_plain_lines(soak):
    arguments = ("--backend", "null", "--duration", "2.5s")
    log = soak.start(*arguments)
    ours, theirs = pty.openpty()
    live = soak.start(*arguments, stdout=theirs, env={"TERM": "xterm"})
    os.close(theirs)
    shown = b""
    while b"Report:" not in shown and select.select([ours], [], [], 60)[0]:
        shown += os.read(ours, 4096)
    os.close(ours)
    live.finish().assert_passed()
    assert shown.count(b"\r\x1b[Kiteration ") >= 2
    assert b" left, memory level" in shown
    plain = log.finish().stdout
    assert "\niteration " in plain and "\x1b" not in plain and "\r" not in plain
