"""Crashes, hangs and wrong results on a real driver: where they were, and what else is known."""
import ctypes
import json
import os
import random
import resource
import signal
import subprocess
from pathlib import Path

import pytest

from drivers import LAUNCH, READ, fault, planted, pocl
from harness import FAULTS, require, wait_until
from processes import journal_text
from random_faults import Plant, check
from schema import assert_valid

OPENCL = ("--backend", "opencl")


def functions(backtrace):
    return [frame.get("function") for frame in backtrace]


def facts(run, key):
    """The values that a run which is still going on has written for this key."""
    lines = journal_text(run).splitlines(keepends=True)
    entries = [json.loads(line) for line in lines if line.endswith("\n")]
    return [entry["value"] for entry in entries if entry.get("key") == key]


def worker_of(process):
    return wait_until(lambda: facts(process, "workers"), "the loop")[0][0]["pid"]


def require_unshare(*flags):
    prefix = ["unshare", *flags]
    require(subprocess.run([*prefix, "true"], capture_output=True).returncode == 0,
            "this user cannot make namespaces")
    return prefix


@pytest.mark.parametrize("action", ["segv", "kill", "error", "flip", "hang"])
def test_a_fault_in_a_call_is_exact_at_depth_64(soak, action):
    assert "iteration_range" not in check(soak, Plant(action, READ, 211, 64))


def test_a_sample_of_random_faults(soak):
    generator = random.Random(5)
    for _ in range(4):
        check(soak, Plant.at_random(generator))


@pytest.mark.sanitize
def test_a_crash_has_its_backtrace(soak):
    finding = soak(*OPENCL, env=planted(fault("segv", READ, at=9))).finding
    assert finding["crashed_thread"] == "caller"
    assert functions(finding["backtrace"])[0] == "segfault"
    assert finding["backtrace"][0]["library"].endswith("libplanted_faults.so")
    assert "planted_clEnqueueReadBuffer" in functions(finding["backtrace"])


@pytest.mark.parametrize("amount, thread", [(0, "caller"), (1, "driver")])
def test_a_stack_overflow_has_its_backtrace(soak, amount, thread):
    finding = soak(*OPENCL, "--no-diagnosis",
                   env=planted(fault("overflow", READ, at=9, amount=amount))).finding
    assert (finding["signal"], finding["crashed_thread"]) == ("SIGSEGV", thread)
    assert functions(finding["backtrace"])[-1].startswith("recurse")


def test_a_drivers_own_handler_does_not_hide_the_crash(soak):
    env = planted(fault("catch", READ, at=2), fault("segv", READ, at=9))
    finding = soak(*OPENCL, env=env).finding
    assert (finding["signal"], finding["exit_status"]) == ("SIGSEGV", signal.SIGSEGV)
    assert functions(finding["backtrace"])[0] == "segfault"


def test_a_fault_that_the_driver_survives_is_none(soak):
    env = planted(fault("survive", READ, at=8), fault("exit", READ, at=9, amount=7))
    finding = soak(*OPENCL, env=env).finding
    assert (finding["iteration"], finding["exit_status"]) == (9, 7)
    assert "signal" not in finding and "backtrace" not in finding


@pytest.mark.parametrize("call, phase", [("clCreateContext", "start"), ("clBuildProgram", "setup"),
                                         ("clReleaseMemObject", "teardown")])
def test_a_crash_outside_the_loop(soak, call, phase):
    finding = soak(*OPENCL, "--iters", 200, env=planted(fault("segv", call))).finding
    assert (finding["kind"], finding["phase"], finding["call"]) == ("crash", phase, call)
    assert functions(finding["backtrace"])[0] == "segfault"


def test_a_hang_shows_each_thread_and_what_ended_it(soak):
    env = planted(fault("stubborn", READ, at=1), fault("hang", "clReleaseContext"))
    finding = soak(*OPENCL, "--iters", 200, "--hang-timeout", "1s", env=env).finding
    assert (finding["kind"], finding["phase"], finding["ended_by"]) == (
        "hang", "teardown", "SIGKILL")
    assert "planted_clReleaseContext" in functions(finding["backtrace"])
    assert_valid(soak.started[0].folder)
    caller, *others = finding["threads"]
    assert caller["state"] == "sleeping"
    assert any("libpocl" in frame["library"] for frame in others[0]["backtrace"])


def test_slow_starts_hangs_in_set_up_and_an_unkillable_worker(soak):
    """These take their time, so they take it together."""
    def start(*faults, iterations=200):
        return soak.start(*OPENCL, "--iters", iterations, "--hang-timeout", "0.5s",
                          "--no-diagnosis", env=planted(*faults))

    compiling = start(fault("compile", "clBuildProgram", amount=16500), iterations=1)
    stuck_in_build = start(fault("hang", "clBuildProgram"))
    stuck_in_context = start(fault("hang", "clCreateContext"))
    unkillable = start(fault("sleep", READ, amount=10), fault("hang", READ, at=200))
    # A process cannot be reaped while a tracer neglects one of its threads.
    pid = worker_of(unkillable)
    thread = max(int(task.name) for task in Path(f"/proc/{pid}/task").iterdir())
    seize = 0x4206
    require(ctypes.CDLL(None).ptrace(seize, thread, None, None) == 0, "ptrace is not allowed")

    assert unkillable.finish().finding["unkillable"] is True
    every_thread = 0x40000000
    while os.WIFSTOPPED(os.waitpid(thread, every_thread)[1]):
        pass
    # A stall is counted in ticks of at most 0.25 s, however late they come.
    assert 5 <= stuck_in_context.finish().finding["stalled_seconds"] <= 5.3
    finding = stuck_in_build.finish().finding
    assert (finding["kind"], finding["call"]) == ("hang", "clBuildProgram")
    report = compiling.finish().report
    assert report["findings"] == [] and report["iterations"]["completed"] == 1
    assert report["startup"]["build"] >= 16.5


@pytest.mark.parametrize("planting, outcome", [(fault("flip", READ, at=9, amount=4), "correct"),
                                               (fault("skip", LAUNCH, at=9), "same")])
def test_a_wrong_result_is_read_again(soak, planting, outcome):
    finding = soak(*OPENCL, env=planted(planting)).finding
    assert (finding["offset"], finding["expected"], finding["reread"]) == (0, 9, outcome)
    assert finding["actual"] == {"correct": 9 ^ 16, "same": 8}[outcome]
    assert finding["last_calls"][-1] == {"iteration": 9, "call": READ}
    assert finding["last_calls"][-2]["call"] == LAUNCH


@pytest.mark.parametrize("kills", [0, 1])
def test_a_kill_for_lack_of_memory_is_told_from_another(soak, tmp_path, kills):
    vmstat = tmp_path / "vmstat"
    vmstat.write_text("oom_kill 4\n")
    prefix = [*require_unshare("-rm"), "sh", "-c", 'mount --bind "$0" /proc/vmstat && exec "$@"',
              vmstat]
    process = soak.start("--backend", "null", "--duration", "1m", prefix=prefix)
    pid = worker_of(process)
    vmstat.write_text(f"oom_kill {4 + kills}\n")
    os.kill(pid, signal.SIGKILL)
    finding = process.finish().finding
    assert (finding["signal"], finding["out_of_memory"]) == ("SIGKILL", bool(kills))


def test_an_abort_has_its_backtrace_and_the_last_of_the_output(soak):
    env = planted(fault("print", READ), fault("abort", READ, at=3000))
    result = soak(*OPENCL, env=env)
    assert "abort_process" in functions(result.finding["backtrace"])
    lines = result.report["driver_output"]
    assert len(lines) == 51
    assert (lines[0], lines[10], lines[-2]) == (
        "planted line 1", "[2951 lines left out]", "planted line 3000")


def test_only_a_first_small_core_is_dumped(soak, tmp_path):
    require(Path("/proc/sys/kernel/core_pattern").read_text().startswith("core") and
            resource.getrlimit(resource.RLIMIT_CORE)[1] == resource.RLIM_INFINITY,
            "cores do not go to the working folder here")
    prefix = ["sh", "-c", 'ulimit -c unlimited && exec "$@"', "sh"]
    env = planted(fault("segv", READ, at=9))
    assert "core_dumped" not in soak(*OPENCL, "--core-limit", "1M", env=env, prefix=prefix).finding
    assert not list(tmp_path.glob("core*"))
    findings = soak(*OPENCL, "--restart", 1, env=env, prefix=prefix).report["findings"]
    assert [finding.get("core_dumped") for finding in findings] == [True, None]
    [core] = tmp_path.glob("core*")
    core.unlink()


def test_a_disk_that_stalls_does_not_hide_a_hang(soak, tmp_path):
    stall = tmp_path / "stall"
    stall.touch()
    env = {**planted(fault("hang", READ, at=9)), "STALLED_DISK": stall,
           "LD_PRELOAD": FAULTS / "stalled_disk" / "libstalled_disk.so"}
    process = soak.start(*OPENCL, "--hang-timeout", "1s", env=env)
    wait_until(lambda: facts(process, "end"), "the end of the run")
    assert process.poll() is None
    stall.unlink()
    assert process.finish().finding["kind"] == "hang"


def test_running_killed_and_a_machine_that_went_down(soak):
    process = soak.start("--backend", "null", "--duration", "1m")
    wait_until(lambda: any(fact["completed"] for fact in facts(process, "iterations")),
               "an iteration in the journal")
    assert soak.report(process.folder).report["end"]["reason"] == "running"
    process.kill()
    process.wait()
    report = soak.report(process.folder).report
    assert report["end"]["reason"] == "killed"

    journal = process.folder / "journal.jsonl"
    boot_id = Path("/proc/sys/kernel/random/boot_id").read_text().strip()
    journal.write_text(journal.read_text().replace(boot_id, "an earlier boot") + "\0" * 4096)
    result = soak.report(process.folder)
    assert (result.status, result.report["end"]["reason"]) == (4, "machine_down")
    assert f"went down after iteration {report['iterations']['completed']:,}" in result.stdout

    host = json.dumps(report["environment"]["host"])
    journal.write_text(journal.read_text().replace(host, '"elsewhere"'))
    assert "on elsewhere can tell" in soak.report(process.folder).report["end"]["detail"]


def test_as_the_first_process_of_a_container_with_a_read_only_home(soak, tmp_path):
    (tmp_path / "home").mkdir()
    prefix = [*require_unshare("-rmpf", "--mount-proc", "--kill-child"), "sh", "-c",
              'mount -t tmpfs -o ro none "$HOME" && unset POCL_CACHE_DIR XDG_CACHE_HOME && '
              'exec "$@"', "sh"]
    env = {**planted(fault("fork", READ, at=1), fault("segv", READ, at=100)),
           "HOME": tmp_path / "home", "TMPDIR": tmp_path}
    process = soak.start(*OPENCL, "--duration", "1m", "--restart", 1000, prefix=prefix, env=env)
    wait_until(lambda: journal_text(process).count('"crash"') >= 4, "4 deaths")

    def children(pid):
        return Path(f"/proc/{pid}/task/{pid}/children").read_text().split()

    [first] = children(process.pid)
    wait_until(lambda: len(children(first)) == 1, "the orphans to be reaped")
    os.kill(int(first), signal.SIGTERM)
    result = process.finish()
    assert (result.status, result.report["end"]["reason"]) == (1, "interrupted")
    assert list(tmp_path.glob("soak-cache-*/POCL_CACHE_DIR/*"))


def test_each_part_of_a_start_is_timed(soak):
    env = planted(fault("sleep", "clCreateContext", amount=200),
                  fault("sleep", "clBuildProgram", amount=300),
                  fault("sleep", LAUNCH, at=1, amount=400), driver=pocl())
    startup = soak(*OPENCL, "--iters", 10, env=env).report["startup"]
    assert startup["context"] >= 0.2 and startup["build"] >= 0.3 and startup["first_launch"] >= 0.4
    parts = ("driver", "context", "build", "setup", "first_launch")
    assert 0.9 < sum(startup[part] for part in parts) <= startup["total"]


@pytest.mark.parametrize("call, at", [("clCreateContext", 1), (READ, 50)])
def test_a_driver_that_closes_every_descriptor_is_still_heard(soak, call, at):
    env = planted(fault("close", call, at=at), fault("error", READ, at=100))
    death = soak("--backend", "opencl", "--no-diagnosis", env=env).finding
    assert (death["kind"], death["iteration"], death["call"]) == ("api_error", 100, READ)
