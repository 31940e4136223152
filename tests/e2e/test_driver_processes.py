"""Leaks and deaths of a driver's own process."""
import os
import re
import signal
import subprocess

import pytest

import drivers
from drivers import READ, fault, mic_server, planted
from processes import await_loop

UNIQUE = f"server{os.getpid()}"


def by_kind(result):
    assert result.status == 1, result
    findings = {finding["kind"]: finding for finding in result.report["findings"]}
    assert len(findings) == len(result.report["findings"]), result
    return findings


def test_the_xeon_phi_case(soak):
    with mic_server(leak_from=80_000, leak=2048, die_at=544_000) as (server, env):
        result = soak("--iters", "1e6", "--driver-process", server.pid, env=env, timeout=550)
    findings = by_kind(result)
    assert set(findings) == {"leak", "driver_exit"}
    leak, death = findings["leak"], findings["driver_exit"]
    assert leak["process"] == death["process"] == "mic_server"
    assert leak["per_iteration"] == pytest.approx(2048, rel=0.05)
    assert leak["onset_iteration"] == pytest.approx(80_000, rel=0.05)
    assert (death["iteration"], death["call"]) == (544_000, READ)
    assert result.report["iterations"]["completed"] == 543_999
    # The pid is added if another test runs a mic_server meanwhile.
    assert re.search(r"mic_server (\(pid \d+\) )?leaks 2.0 KiB per iteration", result.stdout)
    assert f"544,000 during {READ}" in result.stdout


def soak_pocld(soak, iterations, spare_kib=0):
    return soak("--backend", "opencl", "--iters", iterations, "--hang-timeout", "10s",
                **drivers.beside_pocld(spare_kib))


def test_real_pocld_leaks(soak):
    leak = soak_pocld(soak, "20K").finding
    assert (leak["kind"], leak["process"]) == ("leak", "pocld")
    # 672 B between the steps that it takes at each doubling, and about 700 B across them.
    assert leak["per_iteration"] == pytest.approx(690, rel=0.05)
    assert leak["onset_iteration"] < 2500, "a step is not the onset"


def test_real_pocld_fails_at_its_limit(soak):
    """Out of memory, it mostly aborts while the client hangs. Now and then a read is stale."""
    result = soak_pocld(soak, "1e6", spare_kib=8192)
    findings = by_kind(result)
    leak = findings.pop("leak")
    assert leak["process"] == "pocld"
    death, = findings.values()
    assert (death["kind"], death["process"]) in [("driver_exit", "pocld"),
                                                 ("wrong_result", "worker")]
    assert death["iteration"] == result.report["iterations"]["completed"] + 1
    assert death["iteration"] == pytest.approx(leak["limit"]["iteration"], rel=0.05)


@pytest.mark.parametrize("depth", [1, 64])
@pytest.mark.parametrize("client_hangs", [False, True])
def test_a_servers_exit_has_its_exact_iteration(soak, client_hangs, depth):
    with mic_server(die_at=3210, client_hangs=client_hangs, name=UNIQUE) as (_, env):
        death = soak("--iters", 5000, "--depth", depth, "--driver-process", UNIQUE, env=env).finding
    assert (death["kind"], death["process"]) == ("driver_exit", UNIQUE)
    assert (death["iteration"], death["call"]) == (3210, READ)
    assert death["worker_outcome"] == ("hang" if client_hangs else "api_error")


@pytest.mark.sanitize
def test_a_known_process_that_serves_us_is_judged_unasked(soak):
    with mic_server(leak=2048) as (server, env):
        leak = soak("--iters", 10_000, env=env).finding
    assert (leak["process"], leak["pid"]) == ("mic_server", server.pid)


def test_a_known_process_is_judged_if_the_driver_connects_late(soak):
    with mic_server(leak=2048) as (server, env):
        env["PLANTED_FAULTS"] = "late_" + env["PLANTED_FAULTS"]
        leak = soak("--iters", 3000, env=env).finding
    assert (leak["process"], leak["pid"]) == ("mic_server", server.pid)


@pytest.mark.parametrize("action, kind, where", [
    ("segv", "crash", ()), ("kill", "crash", ()), ("flip", "wrong_result", ()),
    ("error", "api_error", ()), ("abort", "crash", ("--driver-shell", "sh -c"))])
def test_a_server_that_leaves_with_its_client_is_not_blamed(soak, monkeypatch, action, kind, where):
    monkeypatch.setenv("MIC_SERVER_ONCE", "1")
    with mic_server(name=UNIQUE) as (_, env):
        env["PLANTED_FAULTS"] += ";" + fault(action, READ, at=100)
        death = soak("--driver-process", UNIQUE, *where, "--no-diagnosis", env=env).finding
    assert (death["kind"], death["process"], death["iteration"]) == (kind, "worker", 100)


@pytest.mark.parametrize("action", ["segv", "kill"])
def test_each_workers_own_server_may_end_with_it(soak, action):
    env = planted(fault("own_server", "clCreateContext", path=UNIQUE),
                  fault("hang_up", "clReleaseContext"), fault(action, READ, at=100))
    report = soak("--iters", 150, "--procs", 2, "--restart", 2, "--driver-process", UNIQUE,
                  "--no-diagnosis", env=env).report
    assert [finding["kind"] for finding in report["findings"]] == ["crash", "crash"]
    assert report["iterations"]["completed"] == 150


def test_a_hang_names_a_server_that_is_stopped(soak):
    with mic_server(name=UNIQUE) as (server, env):
        server.send_signal(signal.SIGSTOP)
        env["PLANTED_FAULTS"] += " from=10"
        hang = soak("--driver-process", UNIQUE, "--hang-timeout", 1, "--no-diagnosis",
                    env=env).finding
    assert hang["kind"] == "hang"
    assert f"{UNIQUE} (pid {server.pid}) has been stopped" in hang["explanation"][0]


def test_a_known_process_that_serves_another_run_is_not_our_finding(soak):
    with mic_server(leak=4096) as (server, env):
        theirs = soak.start("--iters", "1e9", env=env)
        await_loop(theirs)
        ours = soak("--iters", 20_000, env=drivers.pocl())
        theirs.send_signal(signal.SIGINT)
        assert theirs.finish().finding["process"] == "mic_server"
    shown = [reading for reading in ours.assert_passed()["readings"]
             if reading.get("pid") == server.pid]
    assert shown and all(reading["role"] == "context" for reading in shown)


def test_a_name_longer_than_the_kernel_keeps_is_found(soak):
    name = f"a-driver-process-with-a-long-name-{os.getpid()}"
    with mic_server(leak=2048, name=name) as (_, env):
        assert soak("--iters", 5000, "--driver-process", name, env=env).finding["process"] == name
        assert soak("--iters", 5000, "--driver-process", name + "x", env=env).status == 3


def test_losing_a_named_process_is_never_a_pass_even_if_the_loop_goes_on(soak):
    with subprocess.Popen(["sleep", "600"]) as process:
        run = soak.start("--iters", "1e9", "--driver-process", process.pid, env=drivers.pocl())
        try:
            await_loop(run)
        finally:
            process.kill()
        death = run.finish().finding
    assert (death["kind"], death["process"]) == ("driver_exit", "sleep")
    assert death["worker_outcome"] == "unaffected"
    assert 0 < death["iteration"] <= soak.report(run.folder).report["iterations"]["completed"]
