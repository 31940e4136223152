"""soak suite: selection, faults, time, known findings, resume and qualification."""
import json
import re
import signal
import xml.etree.ElementTree as ElementTree

import pytest

import drivers
from drivers import READ, WRITE, fault, planted
from harness import wait_until
from schema import assert_valid

NULL = ("suite", "--backend", "null")
OWN = 'soak 1\nabout "<b>mine</b>"\nsetup:\n  buffer data size=4\nloop:\n  fill data value=1\n'


def entries(result):
    return {entry["name"]: entry for entry in assert_valid(result.folder)["workloads"]}


def junit(result):
    """Each case's name, with "failure", "error", "skipped", or None if it is green."""
    cases = ElementTree.parse(result.folder / "junit.xml").iter("testcase")
    return {case.get("name"): next((each.tag for each in case if each.tag != "system-out"), None)
            for case in cases}


def listed(soak, *arguments, env=None):
    result = soak("suite", "--list", *arguments, out=False, env=env)
    assert result.status == 0, result
    return [line.split()[0] for line in result.stdout.splitlines()]


def again(soak, folder, *arguments, env=None):
    result = soak(*arguments, folder, out=False, env=env)
    result.folder = folder
    return result


@pytest.mark.sanitize
def test_each_workload_has_a_process_and_a_folder(soak, tmp_path):
    (tmp_path / "my own.soak").write_text(OWN)
    result = soak(*NULL, "readback,simulation", "my own.soak", "--iters", 20000, "--json")
    assert json.loads(result.stdout) == result.assert_passed()
    assert junit(result) == {"readback": None, "simulation": None, "my_own": None}
    runs = [json.loads((result.folder / name / "report.json").read_text())
            for name in entries(result)]
    assert [run["iterations"]["completed"] for run in runs] == [20000] * 3
    assert len({run["workers"][0]["pid"] for run in runs}) == 3
    assert "<b>mine" not in (result.folder / "report.html").read_text()

    before = result.report
    (result.folder / "report.json").unlink()
    assert soak.report(result.folder).report["workloads"] == before["workloads"]


def test_selection(soak):
    env = drivers.pocl()
    everything = listed(soak, env=env)
    assert {"readback", "cl-svm-free"} <= set(everything)
    assert "unreleased-event" not in everything
    assert not [name for name in everything if name.startswith("cu-")]
    assert listed(soak, "CL-SVM-F*", "--exclude", "*fi*", env=env) == ["cl-svm-free"]
    assert listed(soak, "--tag", "LOAD", "--exclude", "burn", env=env) == [
        "compute", "memory-pattern"]
    assert listed(soak, "compute", "readback", "readback", env=env) == ["readback", "compute"]


@pytest.mark.sanitize
@pytest.mark.parametrize("arguments, cause", [
    (["raedback"], "readback"), (["zz*"], "no workload matches"), (["--tag", "lode"], "lode"),
    (["--exclude", "zz"], "zz"), (["readback", "--exclude", "core"], "leaves no workload"),
    (["--set", "colour=1"], "colour"), (["--preset", "x"], "qualification"),
    (["--known", "missing.txt"], "missing.txt"), (["--resume", "nowhere"], "nowhere")])
def test_bad_input_is_refused_before_anything_runs(soak, tmp_path, arguments, cause):
    result = soak(*NULL, *arguments, out=False)
    assert result.status == 2 and cause in result.stderr
    assert not (tmp_path / "soak-runs").exists()


def test_what_the_device_lacks_is_skipped_with_the_reason(soak):
    result = soak("suite", "cl-pipe", "cl-sampler", "--iters", 20000, env=drivers.pocl())
    result.assert_passed()
    assert "pipes" in entries(result)["cl-pipe"]["reason"]
    assert junit(result) == {"cl-pipe": "skipped", "cl-sampler": None}
    assert soak("suite", "cl-pipe", env=drivers.pocl()).status == 3


def test_the_list_can_be_json(soak):
    result = soak("suite", "--list", "--json", "readback", "cl-pipe", out=False, env=drivers.pocl())
    assert {each["name"]: "skipped" in each for each in json.loads(result.stdout)} == {
        "readback": False, "cl-pipe": True}


def test_no_device_is_an_error_with_a_report(soak):
    result = soak(*NULL, "--device", "no such device")
    assert (result.status, result.report["verdict"]) == (3, "error")
    assert list(junit(result).values()) == ["error"]


def test_too_few_iterations_are_not_green(soak):
    result = soak(*NULL, "readback", "--iters", 10)
    assert result.status == 4
    assert junit(result) == {"readback": "error"}


def test_known_findings_fail_only_when_worse(soak, tmp_path):
    known = tmp_path / "known.txt"
    result = soak("suite", "cl-sampler", "write-read", "--iters", 5000, "--write-known", known,
                  env=planted(fault("leak", WRITE, amount=1000)))
    leak = result.finding
    assert leak["workload"] == "write-read"
    assert leak["per_iteration"] == pytest.approx(1000, rel=0.05)
    assert junit(result) == {"cl-sampler": None, "write-read": "failure"}

    accepted = again(soak, result.folder, "report", "--known", known)
    assert len(accepted.assert_passed()["known_findings"]) == 1
    assert junit(accepted) == {"cl-sampler": None, "write-read": None}

    worse = soak("suite", "write-read", "--iters", 5000, "--known", known,
                 env=planted(fault("leak", WRITE, amount=2000)))
    assert 1000 < worse.finding["highest_known"] < 2000


def test_a_known_crash_does_not_cover_one_by_another_signal(soak):
    suite = ["suite", "write-read", "--iters", 2000]
    soak(*suite, "--write-known", "known.txt", env=planted(fault("abort", WRITE, at=500)))
    soak(*suite, "--known", "known.txt", env=planted(fault("abort", WRITE, at=900))).assert_passed()
    other = soak(*suite, "--known", "known.txt", env=planted(fault("segv", WRITE, at=500)))
    assert other.finding["signal"] == "SIGSEGV"


def test_the_suite_goes_on_past_a_hang(soak):
    result = soak("suite", "write-read", "cl-sampler", "--iters", 2000, "--duration", "1m",
                  env=planted(fault("hang", WRITE, at=500)))
    assert (result.finding["kind"], result.finding["iteration"]) == ("hang", 500)
    run = json.loads((result.folder / "write-read/report.json").read_text())
    assert run["options"]["hang_timeout"] == 5
    assert entries(result)["cl-sampler"]["iterations"]["completed"] == 2000


def test_a_death_is_repeated_to_see_whether_it_comes_by_chance(soak):
    arguments = "suite", "write-read", "--iters", 1000
    certain = soak(*arguments, env=planted(fault("error", READ, at=300)))
    assert entries(certain)["write-read"]["recurrence"] == {
        "runs": 2, "deaths": 2, "iterations": 600, "comes_and_goes": False}
    # The server dies of its 300th request, and later runs of the lack of it.
    with drivers.mic_server(die_at=300, name="brief_server") as (_, env):
        fickle = soak(*arguments, env=env)
    assert fickle.finding["iteration"] == 300
    assert "it comes and goes" in fickle.finding["message"]
    assert entries(soak.report(fickle.folder))["write-read"]["recurrence"]["comes_and_goes"]


def test_metrics_keep_the_findings_of_earlier_workloads(soak, tmp_path):
    file = tmp_path / "soak.prom"
    started = soak.start("suite", "write-read", "cl-sampler", "--iters", "1e12", "--prometheus",
                         file, env=planted(fault("error", READ, at=1)))

    def without_run(text):
        return re.sub(r',?run="[^"]*",?', "", text)

    def second_runs():
        text = without_run(file.read_text()) if file.exists() else ""
        return 'soak_reading{workload="cl-sampler"' in text and text.splitlines()

    live = wait_until(second_runs, "the second workload")
    started.send_signal(signal.SIGINT)
    started.finish()
    failed = {'soak_findings{kind="api_error"} 1', 'soak_verdict{verdict="fail"} 1'}
    assert failed | {"soak_running{} 1"} <= set(live)
    assert failed | {"soak_running{} 0"} <= set(without_run(file.read_text()).splitlines())


def test_time_left_goes_into_longer_runs(soak):
    result = soak(*NULL, "readback", "simulation", "--duration", "4s")
    result.assert_passed()
    assert max(entry["runs"] for entry in entries(result).values()) > 1


def test_a_duration_ends_the_suite_before_its_count(soak):
    report = soak(*NULL, "readback", "--iters", "1e15", "--duration", "1s").report
    assert (report["end"]["reason"], report["findings"]) == ("done", [])


def test_a_warm_up_that_levels_off_is_no_leak(soak):
    result = soak("suite", "buffer-churn",
                  env=planted(fault("leak", "clCreateBuffer", amount=200, until=50000)))
    assert result.assert_passed()["iterations"]["completed"] > 50000


def test_each_suite_has_a_kernel_cache_of_its_own(soak, tmp_path):
    env = {**drivers.pocl(), "POCL_CACHE_DIR": tmp_path / "shared"}
    started = soak.start("suite", "readback", "--iters", "1e12", env=env)
    wait_until(lambda: list(started.folder.glob(".kernel-cache/*/*/program.bc")), "a build")
    started.send_signal(signal.SIGINT)
    assert started.finish().status == 4
    assert not list((tmp_path / "shared").glob("**/program.bc"))
    assert not (started.folder / ".kernel-cache").exists()


@pytest.mark.parametrize("how", [signal.SIGINT, signal.SIGKILL])
def test_resume_runs_only_what_is_left(soak, how):
    started = soak.start("suite", "buffer-churn", "write-read", "cl-sampler", "--iters", 2000,
                         env=planted(fault("hang", WRITE, at=1)))
    folder = started.folder
    wait_until((folder / "write-read" / "journal.jsonl").exists, "the second workload")
    assert "still running" in again(soak, folder, "suite", "--resume").stderr
    started.send_signal(how)
    started.finish()
    cut_off = soak.report(folder)
    assert cut_off.status == 4
    assert junit(cut_off) == {"buffer-churn": None, "write-read": "error", "cl-sampler": "error"}

    first = (folder / "buffer-churn" / "journal.jsonl").read_bytes()
    resumed = again(soak, folder, "suite", "--resume", env=drivers.pocl())
    resumed.assert_passed()
    assert (folder / "buffer-churn" / "journal.jsonl").read_bytes() == first
    assert {entry["iterations"]["completed"] for entry in entries(resumed).values()} == {2000}


def test_resume_refuses_another_driver(soak):
    folder = soak("suite", "buffer-churn", "--iters", 10, env=drivers.pocl()).folder
    result = again(soak, folder, "suite", "--resume", env=drivers.rusticl())
    assert result.status == 2 and "began on" in result.stderr


def test_qualification_goes_on_past_findings_and_states_the_load(soak):
    result = soak("suite", "--preset", "qualification", "buffer-churn", "--duration", "6s",
                  env=planted(fault("error", "clCreateBuffer", at=20000, amount=-5)))
    report = result.report
    assert result.status == 1 and len(report["findings"]) > 1
    assert {finding["workload"] for finding in report["findings"]} == {"buffer-churn"}
    load, = report["load"]
    assert load["iterations"] == report["iterations"]["completed"]
    assert 0 < load["loaded_share"] < 1
    assert "under verified load" in result.stdout


def test_qualification_fills_its_time_with_the_load_workloads(soak):
    result = soak(*NULL, "--preset", "qualification", "--duration", "3s")
    assert list(entries(result))[:2] == ["compute", "memory-pattern"]
    assert result.report["seconds"] > 1.9
