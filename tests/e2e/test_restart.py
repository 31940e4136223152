"""New workers after deaths and by design, and workers side by side."""
import contextlib
import os
import tempfile
import threading

import pytest

import mock_cuda
from drivers import READ, fault, mic_server, planted, pocl
from harness import require
from schema import assert_valid

OPENCL, CUDA = ("--backend", "opencl"), ("--backend", "cuda")


@pytest.mark.sanitize
def test_numbers_go_on_until_all_iterations_are_done(soak, tmp_path):
    env = mock_cuda.environment(tmp_path, bad_kernel="count:100")
    result = soak(*CUDA, "--iters", 350, "--restart", 5, env=env)
    assert result.stdout.count("The error is sticky") == 1
    assert "happens again" not in result.stdout
    report = result.report
    assert [finding["iteration"] for finding in report["findings"]] == [100, 199, 298]
    assert [finding["caused_by"]["iteration"] for finding in report["findings"]] == [100, 199, 298]
    assert [worker["first_iteration"] for worker in report["workers"]] == [1, 100, 199, 298]
    assert (report["iterations"]["completed"], report["end"]["reason"]) == (350, "done")
    assert report["deaths"] == {"count": 3, "restarts": 3, "pattern": "same_iteration"}
    assert_valid(soak.started[0].folder)


@pytest.mark.quiet
def test_restarts_run_out_and_deaths_by_time_are_recognised(soak):
    env = planted(fault("segv", READ, after=700))
    report = soak(*OPENCL, "--iters", "1e9", "--restart", 2, env=env).report
    assert [finding["kind"] for finding in report["findings"]] == ["crash"] * 3
    assert report["end"]["reason"] == "death"
    assert all(finding["worker_seconds"] >= 0.69 for finding in report["findings"])
    # At a steady rate the iterations may agree even better than the times.
    lives = [finding["worker_iteration"] for finding in report["findings"]]
    assert report["deaths"]["pattern"] == "same_time" or min(lives) >= 0.99 * max(lives)


def test_each_process_restarts_on_its_own(soak, tmp_path):
    env = mock_cuda.environment(tmp_path, fault="cuMemcpyDtoH:200:crash")
    report = soak(*CUDA, "--iters", 300, "--procs", 2, "--restart", 2, env=env).report
    assert [finding["iteration"] for finding in report["findings"]] == [200, 200]
    assert (report["iterations"]["completed"], len(report["workers"])) == (300, 4)


def test_a_driver_process_that_stays_dead_ends_the_restarts(soak):
    with mic_server(die_at=50, name="restart_server") as (server, env):
        report = soak(*OPENCL, "--driver-process", server.pid, "--restart", 5, env=env).report
    [finding] = report["findings"]
    assert (finding["kind"], finding["iteration"]) == ("driver_exit", 50)
    assert report["deaths"]["restarts"] == 1


def test_shares_of_processes_and_threads(soak):
    report = soak(*OPENCL, "--iters", 2000, "--procs", 2, "--threads", 2, env=pocl()).report
    assert report["findings"] == [] and report["iterations"]["completed"] == 2000
    assert [[thread["completed"] for thread in worker["threads"]]
            for worker in report["workers"]] == [[2000, 2000]] * 2
    assert_valid(soak.started[0].folder)
    [sharing] = report["sharing"]
    rates = sharing["each_per_second"]
    assert len(rates) == 4 and sharing["per_second"] == pytest.approx(sum(rates))
    assert sharing["fairness"] == pytest.approx(sum(rates) ** 2 / 4 / sum(r * r for r in rates),
                                                abs=1e-3)


@pytest.mark.parametrize("ending", [(), ("--churn-kill",)])
def test_clean_churn_passes(soak, tmp_path, ending):
    trace = tmp_path / "trace"
    report = soak(*CUDA, "--iters", 2050, "--churn", 100, *ending,
                  env=mock_cuda.environment(tmp_path, trace=trace)).assert_passed()
    assert report["iterations"]["completed"] == 2050
    assert [worker["processes"] for worker in report["workers"]] == [21]
    assert trace.read_text().count("cuLaunchKernel") == 2050
    assert trace.read_text().count("cuMemFree") == (0 if ending else 21)


@contextlib.contextmanager
def shared_memory_file():
    require(os.path.isdir("/dev/shm") and os.statvfs("/dev/shm").f_bavail > 15000,
            "/dev/shm has too little room")
    with tempfile.NamedTemporaryFile(dir="/dev/shm") as file:
        yield file


@pytest.mark.quiet
def test_memory_that_outlives_workers_is_found(soak):
    with shared_memory_file() as file:
        env = planted(fault("file", READ, at=1, path=file.name, amount=2 << 20))
        finding = soak(*OPENCL, "--iters", 2800, "--churn", 100, env=env).finding
    assert (finding["kind"], finding["process"], finding["metric"]) == ("leak", "system", "shmem")
    assert_valid(soak.started[0].folder)
    assert finding["per_process"] == pytest.approx(2 << 20, rel=0.2)
    assert finding["per_iteration"] == pytest.approx(finding["per_process"] / 100)


def test_a_neighbour_that_grows_is_no_finding(soak, tmp_path):
    with shared_memory_file() as file:
        done = threading.Event()

        def grow():
            while not done.wait(0.002) and file.tell() < 56 << 20:
                file.write(bytes(64 << 10))

        neighbour = threading.Thread(target=grow)
        neighbour.start()
        try:
            result = soak(*CUDA, "--iters", 2200, "--churn", 100,
                          env=mock_cuda.environment(tmp_path))
        finally:
            done.set()
            neighbour.join()
    result.assert_passed()


def test_too_few_workers_cannot_pass(soak):
    result = soak("--backend", "null", "--iters", 3000, "--churn", 1000)
    assert result.status == 4 and "and there were 3" in result.stdout


@pytest.mark.parametrize("setting", [{"CUDA_CACHE_DISABLE": 1}, {}])
def test_a_cuda_cache_that_is_switched_off(soak, tmp_path, setting):
    env = mock_cuda.environment(tmp_path, jit_ms=300, **setting)
    report = soak(*CUDA, "--iters", 300, "--churn", 100, env=env).report
    assert report["startup"]["first_compile"] >= 0.29
    assert len(report["findings"]) == len(setting)
    assert_valid(soak.started[0].folder)
    for finding in report["findings"]:
        assert (finding["kind"], finding["metric"]) == ("slowdown", "startup")
        words = finding["explanation"][0]
        assert "CUDA_CACHE_DISABLE=1" in words and "CUDA_CACHE_MAXSIZE is not set" in words


def test_pocls_cache_that_is_switched_off(soak):
    env = {**planted(fault("sleep", "clBuildProgram", amount=200)), "POCL_KERNEL_CACHE": 0}
    finding = soak(*OPENCL, "--iters", 200, "--churn", 100, env=env).finding
    assert "POCL_KERNEL_CACHE=0 switches it off" in finding["explanation"][0]
