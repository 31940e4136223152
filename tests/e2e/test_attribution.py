"""The call and the site of a heap leak, over real drivers."""
import re
import subprocess
from pathlib import Path

import pytest

from drivers import LAUNCH, READ, conda, fault, planted, pocl


def functions(site):
    return [frame.get("function") for frame in site["stack"]]


def test_pocl_6_leaks_in_enqueue_svm_free(soak):
    report = soak("--workload", "cl-svm-free", "--iters", 8000, env=conda("pocl-6.0")).report
    [leak] = [finding for finding in report["findings"] if finding["kind"] == "leak"]
    assert leak["owner"] == "driver"
    assert {site["call"] for site in leak["sites"]} == {"clSVMAlloc"}
    assert sum(site["bytes"] for site in leak["sites"]) == pytest.approx(leak["growth"], rel=0.25)
    frame = leak["sites"][0]["stack"][0]
    assert "libpocl" in Path(frame["library"]).name
    notes = subprocess.run(["readelf", "-n", frame["library"]], capture_output=True, text=True)
    assert frame["build_id"] == "".join(re.findall(r"Build ID: (\w+)", notes.stdout))


def test_one_small_block_in_100_iterations_gets_its_site(soak):
    leak = soak("--iters", 30000, env=planted(fault("leak", READ, amount=24, every=100))).finding
    [site] = leak["sites"]
    assert site["call"] == READ
    assert 250 <= site["blocks"] <= 300
    frame = site["stack"][0]
    assert (Path(frame["library"]).name, frame["function"]) == ("libplanted_faults.so", "leak_heap")
    source = subprocess.run(["addr2line", "-e", frame["library"], hex(frame["offset"] - 1)],
                            capture_output=True, text=True)
    assert "faults.c" in source.stdout


def test_warm_up_is_not_blamed_for_a_late_leak(soak):
    env = planted(fault("leak", LAUNCH, amount=2000, until=2000),
                  fault("leak", READ, amount=56, start=12000))
    leak = soak("--iters", 30000, "--depth", 64, env=env).finding
    assert [site["call"] for site in leak["sites"]] == [READ]
    assert leak["sites"][0]["sizes"][0]["size"] == 56


def test_a_worker_that_is_killed_has_sent_its_sites(soak):
    env = planted(fault("leak", LAUNCH, amount=200), fault("kill", READ, at=15000))
    report = soak("--iters", 20000, env=env).report
    found = {finding["kind"]: finding for finding in report["findings"]}
    assert found["leak"]["sites"][0]["call"] == LAUNCH
    assert "leak_heap" in functions(found["leak"]["sites"][0])


def test_a_workload_that_never_releases_is_the_owner(soak):
    leak = soak("--workload", "unreleased-event", "--iters", 10000, env=pocl()).finding
    assert leak["owner"] == "program"
