"""`soak watch`: the end of every process is evidence, and a death has an owner."""
import json
import os
import re
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from drivers import conda, pocl
from harness import wait_until
from processes import descendants, state
from watched import loop, mishap, watch, watch_under_mpirun

FATAL = 3001


def assert_not_for_the_vendor(soak, result):
    assert result.finding["owner"] == "program"
    assert "Oclgrind" in result.stderr and "vendor" not in json.dumps(result.report["next"])
    refused = soak("repro", result.folder, env=pocl())
    assert refused.status == 2 and "the program's own" in refused.stderr


@pytest.mark.parametrize("name, ended_by", [("abort", "SIGABRT"), ("kill", "SIGKILL")])
def test_a_death_behind_a_script_that_goes_on(soak, name, ended_by):
    death = watch(soak, "sh", "-c", '"$@"; echo done', "sh", *mishap(name)).finding
    assert (death["kind"], death["iteration"]) == ("crash", FATAL)
    assert death.get("signal", ended_by) == ended_by


def test_an_expected_error_hides_no_later_signal(soak):
    death = watch(soak, *mishap("expected-errors")).finding
    assert (death["kind"], death["signal"], death["iteration"]) == ("crash", "SIGABRT", FATAL)


def test_a_fault_in_the_programs_kernel_names_it(soak):
    result = watch(soak, *mishap("wild"))
    assert result.finding["caused_by"]["kernel"] == "wild" and result.finding["backtrace"]
    assert_not_for_the_vendor(soak, result)


def test_the_use_of_a_released_buffer_is_the_programs(soak):
    result = watch(soak, *mishap("released"))
    assert result.finding["released_use"]["type"] == "cl_mem"
    assert_not_for_the_vendor(soak, result)


@pytest.mark.parametrize("name, kind", [("wild", "crash"), ("helper", "leak")])
def test_a_finding_under_mpirun_has_its_rank(soak, name, kind):
    finding = watch_under_mpirun(soak, *mishap(name, 20000)).finding
    assert (finding["kind"], finding["rank"]) == (kind, 1)
    assert "Rank 1" in finding["message"] and "watched_mishaps" in finding["command"]


def test_a_program_that_fell_back_to_the_cpu_cannot_pass(soak):
    result = watch(soak, *mishap("fallback"))
    assert result.status == 4 and "never launched" in result.report["summary"]


def test_a_program_that_could_not_start_its_work_is_not_said_to_have_fallen_back(soak):
    report = watch_under_mpirun(soak, "./missing").report
    assert report["verdict"] == "inconclusive" and "exited with status" in report["summary"]


@pytest.mark.parametrize("device, status", [("gpu", 3), ("cpu", 0)])
def test_the_device_that_is_expected(soak, device, status):
    assert watch(soak, *loop(10000), options=["--expect-device", device]).status == status


@pytest.mark.parametrize("options, is_doubted", [([], True), (["--accept-status", "1,4"], False)])
def test_a_status_that_is_an_ordinary_end(soak, options, is_doubted):
    report = watch(soak, "sh", "-c", '"$@"; exit 4', "sh", *loop(5000), options=options).report
    assert ("process_end" in report["doubt_rules"]) == is_doubted


def folder_of_traces(started):
    settings = b"".join(Path(f"/proc/{pid}/environ").read_bytes()
                        for pid in descendants(started.pid) if state(pid))
    return Path(re.search(rb"SOAK_WATCH_FOLDER=([^\0]+)", settings)[1].decode())


@pytest.mark.quiet
@pytest.mark.parametrize("habit, owners", [("forget", ["program"]), ("results", [])])
def test_a_watch_that_is_killed_is_judged_as_one_that_was_stopped(soak, habit, owners):
    for number in signal.SIGKILL, signal.SIGINT:
        started = soak.start("watch", "--", *loop(16000, habit, "pause"), env=pocl(),
                             start_new_session=True)
        assert started.stdout.readline() == "pausing\n"
        journal = started.folder / "journal.jsonl"
        wait_until(lambda: '"i":1' in journal.read_text() and any(
            json.loads(line).get("i", 0) > 12000 for line in journal.read_text().splitlines()[:-1]),
            "the samples")
        traces = folder_of_traces(started)
        assert traces.is_dir()
        os.killpg(started.pid, number)
        started.finish()
        wait_until(lambda: not traces.exists(), "the removal of the traces")
        report = soak.report(started.folder).report
        assert [each["owner"] for each in report["findings"]] == owners
        assert report["verdict"] == ("fail" if owners else "inconclusive")


def test_a_callback_that_signals_is_captured(soak):
    result = watch(soak, *mishap("gate", 2000), env=conda("pocl-6.0"))
    text = (result.folder / result.report["capture"]["file"]).read_text()
    assert [line for line in text.splitlines() if "signal" in line and "after=" in line]


@pytest.mark.parametrize("name, status", [("child-killed", 4), ("child-aborts", 4),
                                          ("kills-child", 0)])
def test_the_death_of_a_child_that_made_no_call_is_a_doubt(soak, name, status):
    assert watch(soak, *mishap(name)).status == status


@pytest.mark.parametrize("name", ["released-event", "bad-copy"])
def test_the_programs_own_mistake_is_not_for_the_vendor(soak, name):
    result = watch(soak, *mishap(name))
    assert result.finding["owner"] == "program" and "vendor" not in result.stderr


def test_a_running_job_whose_working_child_goes_cannot_pass(soak):
    script = '"$0" -c "import time; held = b\'x\' * 50_000_000; time.sleep(2)"; exec sleep 60'
    with subprocess.Popen(["sh", "-c", script, sys.executable]) as job:
        result = soak("watch", "--pid", job.pid, "--duration", "4s")
        job.kill()
    assert result.status == 4 and "could not learn how" in result.report["summary"]


def test_a_helper_that_the_program_kills_hides_no_other_death(soak):
    script = '"$@"; sleep 60 & kill -9 $!; wait; sh -c \'kill -9 $$\'; true'
    assert watch(soak, "sh", "-c", script, "sh", *mishap("none")).status == 4


def test_a_pool_may_end_its_workers(soak):
    watch(soak, *mishap("pool")).assert_passed()


@pytest.mark.parametrize("accepted, status", [("124", 4), ("124,143", 0)])
def test_an_end_by_sigterm_may_be_accepted(soak, accepted, status):
    assert watch(soak, "timeout", "3", *loop(10**9),
                 options=["--accept-status", accepted]).status == status
