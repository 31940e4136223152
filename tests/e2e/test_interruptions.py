"""Whatever cuts a run short, no process is left, its readings are kept, and it does not pass."""
import json
import os
import signal
import subprocess
import time

import pytest

import drivers
from drivers import READ, fault, planted
from harness import require, wait_until
from processes import assert_all_gone, await_loop, state

ENDLESS = ("--iters", "1e12")


def assert_cut_short(result, reason):
    assert result.status == 4, result
    report = result.report
    assert (report["verdict"], report["end"]["reason"]) == ("inconclusive", reason)
    assert report["findings"] == []
    assert report["iterations"]["completed"] > 0
    assert any(len(reading["points"]["x"]) > 3 for reading in report["readings"])


def with_helper_process():
    return planted(fault("fork", "clCreateContext", at=1))


@pytest.mark.sanitize
@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP])
def test_a_signal_ends_the_run_in_good_order(soak, number):
    run = soak.start(*ENDLESS, env=with_helper_process())
    started = await_loop(run)
    run.send_signal(number)
    assert_cut_short(run.finish(), "interrupted")
    assert len(started) >= 2
    assert_all_gone(started)


def test_a_batch_system_signals_every_process_at_once(soak):
    run = soak.start(*ENDLESS, env=drivers.pocl())
    for pid in [*await_loop(run), run.pid]:
        os.kill(pid, signal.SIGTERM)
    assert_cut_short(run.finish(), "interrupted")


def test_ctrl_c_ends_a_run_whose_driver_is_stuck(soak):
    run = soak.start(*ENDLESS, "--hang-timeout", "1h", env=planted(fault("hang", READ, at=3000)))
    started = await_loop(run, samples=10)
    run.send_signal(signal.SIGINT)
    assert_cut_short(run.finish(timeout=60), "interrupted")
    assert_all_gone(started)


def test_an_interrupted_run_still_reports_its_leak(soak):
    run = soak.start(*ENDLESS, env=planted(fault("leak", READ, amount=1000)))
    await_loop(run, samples=250)
    run.send_signal(signal.SIGINT)
    assert run.finish().finding["per_iteration"] == pytest.approx(1000, rel=0.05)


def test_nohup_is_honoured(soak):
    run = soak.start("--duration", "2s", env=drivers.pocl(), prefix=["nohup"])
    await_loop(run, samples=5)
    run.send_signal(signal.SIGHUP)
    run.finish().assert_passed()


def test_sigkill_of_the_supervisor_leaves_nothing_behind(soak):
    run = soak.start(*ENDLESS, env=with_helper_process())
    started = await_loop(run)
    assert_cut_short(soak.report(run.folder), "running")
    run.kill()
    run.finish()
    assert_all_gone(started)
    assert_cut_short(soak.report(run.folder), "killed")


@pytest.mark.sanitize
@pytest.mark.parametrize("damage", [lambda text: text[:-9],
                                    lambda text: text[:len(text) * 3 // 4],
                                    lambda text: text + b'{"type":"sam',
                                    lambda text: text[:-200] + bytes(4096)])
def test_a_torn_journal_is_reported_and_does_not_pass(soak, damage):
    result = soak("--backend", "null", "--iters", "1e6")
    result.assert_passed()
    journal = result.folder / "journal.jsonl"
    torn = damage(journal.read_bytes())
    journal.write_bytes(torn)
    again = soak.report(result.folder)
    assert (again.status, again.report["verdict"]) == (4, "inconclusive")
    assert again.report["iterations"]["completed"] > 0
    assert journal.read_bytes() == torn


def test_a_full_disk_is_an_error_and_what_was_written_can_be_reported(soak, tmp_path):
    require(subprocess.run(["unshare", "-rm", "true"]).returncode == 0,
            "this user cannot make a mount namespace")
    (tmp_path / "disk").mkdir()
    script = ('mount -t tmpfs -o size=32k tmpfs disk || exit 99; "$@"; status=$?; '
              'cp -r disk/run kept; exit $status')
    result = soak(*ENDLESS, "--json", "--out", "disk/run", out=False, env=drivers.pocl(),
                  prefix=["unshare", "-rm", "sh", "-c", script, "sh"])
    assert result.status == 3
    assert "No space left on device" in result.stderr and "--out" in result.stderr
    assert json.loads(result.stdout)["verdict"] == "error"
    assert not list((tmp_path / "kept").glob("*.tmp"))
    again = soak.report(tmp_path / "kept")
    assert again.status == 4
    assert again.report["iterations"]["completed"] > 0


def test_a_closed_pipe_does_not_end_the_run(soak):
    run = soak.start("--backend", "null", "--duration", "2.2s")
    run.stdout.readline()
    run.stdout.close()
    assert run.wait(60) == 0
    assert json.loads((run.folder / "report.json").read_text())["verdict"] == "pass"


def test_closed_standard_streams_do_not_end_up_in_the_journal(soak):
    closed = ("sh", "-c", 'exec "$@" <&- >&- 2>&-', "sh")
    soak("--backend", "null", "--iters", 20_000, prefix=closed).assert_passed()


@pytest.mark.parametrize("whom", ["ctrl-z", "everybody", "supervisor", "worker"])
def test_a_pause_is_never_a_hang(soak, whom):
    run = soak.start(*ENDLESS, "--hang-timeout", "1s", env=drivers.pocl(),
                     preexec_fn=os.setpgrp)
    workers = await_loop(run)
    stopped = {"supervisor": [run.pid], "worker": workers}.get(whom, [run.pid, *workers])
    signalled = [run.pid] if whom == "ctrl-z" else stopped
    for pid in signalled:
        os.kill(pid, signal.SIGTSTP if whom == "ctrl-z" else signal.SIGSTOP)
    wait_until(lambda: all(state(pid) == "T" for pid in stopped), "the pause")
    time.sleep(2.5)
    for pid in signalled:
        os.kill(pid, signal.SIGCONT)
        time.sleep(0.3)
    wait_until(lambda: "T" not in map(state, stopped), "the end of the pause")
    run.send_signal(signal.SIGINT)
    assert_cut_short(run.finish(), "interrupted")


def test_two_soaks_at_once_keep_their_own_files_and_verdicts(soak, tmp_path):
    runs = [soak.start("--iters", "20K", "--json", out=False, env=env)
            for env in (drivers.pocl(), planted(fault("leak", READ, amount=4000)))]
    assert [json.loads(run.finish().stdout)["verdict"] for run in runs] == ["pass", "fail"]
    folders = list((tmp_path / "soak-runs").iterdir())
    assert sorted(soak.report(folder).status for folder in folders) == [0, 1]


def test_of_two_soaks_with_one_folder_only_one_runs(soak, tmp_path):
    runs = [soak.start("--backend", "null", "--iters", "1e6", out=tmp_path / "both")
            for _ in range(2)]
    assert sorted(run.finish().status for run in runs) == [0, 2]
    soak.report(tmp_path / "both").assert_passed()
