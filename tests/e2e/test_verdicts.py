"""Leaks and look-alikes planted in a real driver get the right verdict, metric and rate."""
import fcntl
import json

import pytest

from drivers import READ, fault, mic_server, planted

MIB = 1 << 20


def run(soak, *faults, iters=20_000):
    return soak("--backend", "opencl", "--iters", iters, env=planted(*faults))


@pytest.mark.parametrize("plant, metric, rate", [
    (fault("leak", READ, amount=24, every=24), "heap", 1),
    (fault("leak", READ, amount=3000, every=3000), "heap", 1),
    (fault("mmap", READ, amount=4096, every=50), "rss_anon", 4096 / 50),
    (fault("shm", READ, amount=4096, every=50), "rss_shmem", 4096 / 50),
    (fault("fd", READ, every=200), "fds", 1 / 200),
    (fault("thread", READ, every=500), "threads", 1 / 500),
])
def test_a_leak_is_one_finding_with_its_rate(soak, plant, metric, rate):
    leak = run(soak, plant).finding
    assert (leak["kind"], leak["process"], leak["metric"]) == ("leak", "worker", metric)
    assert leak["per_iteration"] == pytest.approx(rate, rel=0.05)
    assert leak["onset_iteration"] < 3000


def test_a_late_leak_has_its_onset(soak):
    leak = run(soak, fault("leak", READ, amount=104, start=15_000)).finding
    assert leak["per_iteration"] == pytest.approx(104, rel=0.05)
    assert leak["onset_iteration"] == pytest.approx(15_000, rel=0.02)


def test_a_cache_that_fills_and_a_single_step_pass(soak):
    report = run(soak, fault("leak", READ, amount=1000, until=8000),
                 fault("leak", READ, amount=2 * MIB, at=15_000)).assert_passed()
    heap = next(reading for reading in report["readings"] if reading["metric"] == "heap")
    assert heap["could_miss"] > 0


def test_growth_that_has_only_just_begun_asks_for_more(soak):
    result = run(soak, fault("leak", READ, amount=1000, start=18_500))
    assert result.status == 4
    heap = next(reading for reading in result.report["readings"] if reading["metric"] == "heap")
    assert heap["more_iterations"] >= 2000


def test_a_run_that_dies_early_still_has_its_leak(soak):
    result = soak("--backend", "opencl", "--iters", 1_000_000, env=planted(fault("fd", READ)),
                  prefix=["prlimit", "--nofile=1024:1024"])
    assert result.status == 1
    leak = next(each for each in result.report["findings"] if each["kind"] == "leak")
    assert (leak["metric"], leak["per_iteration"]) == ("fds", pytest.approx(1, rel=0.05))
    assert leak["limit"]["iteration"] == pytest.approx(1020, rel=0.02)


def look_during(soak, result, iteration):
    """The report that a look at that iteration of the run would have given."""
    folder = soak.folder / f"look{iteration}"
    folder.mkdir()
    with open(folder / "journal.jsonl", "w") as journal:
        for line in (result.folder / "journal.jsonl").read_text().splitlines(keepends=True):
            entry = json.loads(line)
            if entry["type"] == "sample" and entry["i"] > iteration:
                break
            journal.write(line)
        journal.flush()
        fcntl.flock(journal, fcntl.LOCK_EX)
        return soak.report(folder).report


def test_a_servers_leak_shows_early_and_its_death_is_forecast(soak):
    with mic_server(leak_from=80_000, leak=2048, name="forecast_server") as (server, env):
        limit = (544_000 - 80_000) * 2048
        result = soak("--backend", "opencl", "--iters", 160_000, "--driver-process", server.pid,
                      "--memory-limit", limit, env=env)
    leak = result.finding
    assert leak["process"] == "forecast_server" and "provisional" not in leak
    assert leak["per_iteration"] == pytest.approx(2048, rel=0.05)
    assert leak["limit"]["iteration"] == pytest.approx(544_000, rel=0.05)

    for iteration in range(10_000, 80_001, 10_000):
        assert look_during(soak, result, iteration)["findings"] == []
    early, = look_during(soak, result, 100_000)["findings"]
    assert (early["process"], early["provisional"]) == ("forecast_server", True)
    assert early["onset_iteration"] == pytest.approx(80_000, rel=0.05)


@pytest.mark.quiet
def test_calls_that_take_ever_longer_are_a_slowdown(soak):
    result = run(soak, fault("slow", READ, amount=1000), iters=3000)
    load = [y for reading in result.report["readings"] if reading["metric"] == "others_cpu"
            for y in reading["points"]["y"]]
    assert load and all(0 <= percent <= 100 for percent in load)
    assert result.finding["kind"] == "slowdown"
    assert result.finding["factor"] > 1.4
    assert result.finding["per_iteration"] == pytest.approx(1e-6, rel=0.5)
