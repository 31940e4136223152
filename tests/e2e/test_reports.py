"""The words, report.json and junit.xml, from journals whose story is known."""
import re
import shlex
from xml.etree import ElementTree

import pytest

from journals import MIB, Journal, dying_server, leaking_server
from schema import assert_valid, schema_errors


@pytest.fixture
def publish(soak, tmp_path):
    def run(journal, *end, name="run"):
        result = soak.report(journal.write(tmp_path / name, *end))
        assert_valid(result.folder)
        return result
    return run


def commands(report):
    return [shlex.split(step["command"]) for step in report["next"] if "command" in step]


@pytest.mark.sanitize
def test_a_leak_and_a_death_make_one_sentence(publish):
    result = publish(dying_server(), "death", name="it's here")
    summary = result.report["summary"]
    assert re.fullmatch(r"mic_server leaks 2\.0 KiB per iteration from iteration (79|80),\d{3}; "
                        r"it died at iteration 544,000 during clEnqueueReadBuffer\.", summary)
    assert result.stdout.startswith(f"FAIL: {summary}\n")
    assert ["soak", "repro", str(result.folder)] in commands(result.report)
    failure = ElementTree.parse(result.folder / "junit.xml").find(".//failure")
    assert failure.get("message") == summary
    assert "The worker then hung" in failure.text


def test_the_pages_headlines_set_a_guilty_operation_as_code(publish):
    cause = {"call": "cuLaunchKernel", "operation": "launch <k>", "iteration": 5}
    journal = Journal(4).finding("api_error", iteration=5, call="a`b`", error="E", caused_by=cause)
    page = (publish(journal, "death").folder / "report.html").read_text()
    assert page.count("caused by <code>launch &#60;k&#62;</code> (it surfaced in a`b`)") == 2


def test_a_leak_forecasts_its_limit(publish):
    summary = publish(leaking_server(160_000)).report["summary"]
    assert re.search(r"reaches its limit of 1,006 MiB \(cgroup\) at iteration 54[34],", summary)


def test_a_pass_states_what_it_could_have_missed_and_not_measure(publish):
    journal = Journal(100_000).healthy_worker()
    journal.item("monitors", {"name": "NVML", "available": False, "reason": "no library"})
    result = publish(journal)
    assert "in 100,000 iterations of readback" in result.assert_passed()["summary"]
    assert "could have missed a leak of up to" in result.stdout
    assert commands(result.report)[0][:4] == ["soak", "suite", "--backend", "opencl"]
    assert "The NVML monitor was unavailable: no library." in result.stdout


def test_a_short_run_is_told_how_long_to_run(publish):
    arguments = ["--iters=20", "--set", "a=b c", "--out", "old", "--duration", "1s"]
    report = publish(Journal(20, arguments=arguments).healthy_worker()).report
    assert report["verdict"] == "inconclusive"
    assert "would settle it" in report["summary"]
    (*same, iterations), = commands(report)
    assert same == ["soak", "--set", "a=b c", "--iters"] and int(iterations) > 1000


@pytest.mark.parametrize("reason, verdict, words", [
    ("interrupted", "inconclusive", "Stopped. Nothing was found in 50,000 iterations"),
    (None, "inconclusive", "soak was killed"),
    ("error", "error", "could not go on after iteration 50,000: Stopped."),
])
def test_an_unfinished_run_says_why_and_is_not_green(publish, reason, verdict, words):
    result = publish(Journal(50_000).healthy_worker(), reason, "Stopped")
    assert result.report["verdict"] == verdict
    assert words in result.report["summary"]
    assert ElementTree.parse(result.folder / "junit.xml").find(".//error").get("type") == verdict


@pytest.mark.parametrize("kind, members, words", [
    ("crash", {"signal": "SIGSEGV"}, "The worker crashed with SIGSEGV at iteration 1,234 during f"),
    ("crash", {"exit_status": 3, "phase": "setup"}, "exited with status 3 in set-up during f"),
    ("hang", {"stalled_seconds": 60}, "no progress for 1 min 00 s"),
    ("hang", {"iteration_range": [1217, 1280]}, "with iterations 1,217 to 1,280 in flight"),
    ("api_error", {"error": "E_BAD"}, "got E_BAD at iteration 1,234 from f"),
    ("api_error", {"caused_by": {"call": "g", "operation": "launch k", "line": 9, "iteration": 3}},
     "caused by g, that is `launch k` on line 9 of the workload, at iteration 3."),
    ("api_error", {"caused_by": {"call": "g", "operation": "launch k"}},
     "at iteration 1,234, caused by `launch k` (it surfaced in f)."),
    ("crash", {"backtrace": [{"library": "/lib/x.so", "offset": 16}]}, "#0 x.so+0x10"),
    ("slowdown", {"metric": "startup", "compile_seconds": 4}, "again at every start (4 s)"),
    ("wrong_result", {"offset": 8, "expected": 255, "actual": 254},
     "offset 8 it read 0x000000fe and expected 0x000000ff"),
    ("device_fault", {"process": "device", "xid": 79}, "The device reported Xid 79 at iteration"),
    ("novelty", {"advice": [{"text": "Try this.", "command": "true"}]}, "Next: Try this."),
])
def test_each_kind_of_finding_has_its_words(publish, kind, members, words):
    journal = Journal(1233).finding(kind, **{"iteration": 1234, "call": "f", **members})
    assert words in publish(journal, "death").stdout


@pytest.mark.parametrize("metric, unit, rate, words", [
    ("fds", "count", 1, "1 file descriptor per iteration"),
    ("threads", "count", 0.02, "1 thread every 50 iterations"),
    ("device_memory", "bytes", 512, "512 B of device memory per iteration"),
])
def test_a_leak_names_what_leaks(publish, metric, unit, rate, words):
    journal = Journal(100_000).series(metric, lambda at: MIB + int(at * rate), unit=unit)
    assert f"The worker leaks {words}" in publish(journal).finding["message"]


@pytest.mark.sanitize
def test_control_characters_reach_neither_terminal_nor_xml(publish):
    hostile = "\x1b[2J\x07]]></failure>&\uffff"
    result = publish(Journal(5).finding("api_error", iteration=6, call="f", error=hostile), "death")
    assert "\x1b" not in result.stdout and "\x07" not in result.stdout
    failure = ElementTree.parse(result.folder / "junit.xml").find(".//failure")
    assert "]]></failure>&" in failure.text
    assert result.finding["error"] == hostile


def test_the_schema_allows_additions_but_no_changes(publish):
    report = publish(dying_server(), "death").report
    assert schema_errors({**report, "added": 1}) == []
    assert schema_errors({**report, "verdict": "pass"})
    del report["findings"][0]["interval"]
    assert schema_errors(report)


@pytest.mark.parametrize("name", ["journal.jsonl", "report.json", "report.html"])
def test_a_file_of_a_run_stands_for_its_folder(soak, publish, name):
    assert soak.report(publish(dying_server(), "death").folder / name).status == 1


def test_a_real_run_keeps_to_the_schema(soak):
    result = soak("--backend", "null", "--iters", "1e6", "--procs", "2")
    assert assert_valid(result.folder)["iterations"]["completed"] == 1_000_000
