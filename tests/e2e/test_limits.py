"""The forecast of when a leak reaches a limit, and the guard that stops short of it."""
import contextlib
import os
from pathlib import Path

import pytest

from drivers import READ, fault, mic_server, planted
from harness import require

MIB = 1 << 20


def test_a_limit_that_the_user_gives_is_forecast(soak):
    with mic_server(leak=2048) as (server, env):
        leak = soak("--iters", "20K", "--driver-process", server.pid, "--memory-limit", "1G",
                    env=env).finding
    assert leak["limit"]["name"] == "--memory-limit"
    assert leak["limit"]["iteration"] == pytest.approx(1024 * MIB / 2048, rel=0.05)


def test_the_forecast_of_an_rlimit_comes_true(soak):
    settings = {"env": planted(fault("fd", READ, every=10)), "prefix": ["prlimit", "--nofile=1000"]}
    leak = soak("--iters", 3000, **settings).finding
    assert (leak["metric"], leak["limit"]["name"]) == ("fds", "RLIMIT_NOFILE")
    assert leak["descriptors"][0]["target"] == "/dev/zero"
    death = soak("--iters", "1e6", **settings).report["findings"][-1]
    assert death["kind"] == "api_error"
    assert leak["limit"]["iteration"] == pytest.approx(death["iteration"], rel=0.02)


@contextlib.contextmanager
def memory_cgroup(limit):
    """A new cgroup below our own. Gives the prefix that runs a command in it."""
    membership = dict(line.split(":", 2)[1:]
                      for line in Path("/proc/self/cgroup").read_text().splitlines())
    version_1 = "memory" in membership
    parent = "memory" + membership["memory"] if version_1 else "." + membership.get("", "")
    group = Path("/sys/fs/cgroup") / parent / f"soak-test-{os.getpid()}"
    try:
        try:
            group.mkdir()
            setting = "memory.limit_in_bytes" if version_1 else "memory.max"
            (group / setting).write_text(str(limit))
        except OSError as error:
            require(False, f"cannot make a memory cgroup: {error}")
        yield ["sh", "-c", 'echo $$ >"$0" && exec "$@"', group / "cgroup.procs"]
    finally:
        with contextlib.suppress(OSError):
            group.rmdir()


@pytest.mark.parametrize("amount", [32 << 10, MIB])
def test_the_run_stops_itself_before_a_leak_exhausts_its_memory(soak, amount):
    with memory_cgroup(700 * MIB) as prefix:
        result = soak("--iters", "1e9", env=planted(fault("leak", READ, amount=amount)),
                      prefix=prefix)
    assert result.report["end"]["reason"] == "guard"
    assert result.finding["per_iteration"] == pytest.approx(amount, rel=0.05)
    assert "cgroup" in result.finding["limit"]["name"]
    assert result.report["iterations"]["completed"] < result.finding["limit"]["iteration"]


def test_a_budget_for_growth_stops_the_run(soak):
    result = soak("--iters", "1e9", "--max-growth", "20M",
                  env=planted(fault("leak", READ, amount=2040)))
    assert result.report["end"]["reason"] == "budget"
    assert result.finding["kind"] == "leak"
    assert result.report["iterations"]["completed"] > 20 * MIB / 2048 * 0.9
