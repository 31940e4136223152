"""soak compare, on written journals and on real drivers."""
import json

import pytest

import drivers
from drivers import READ, fault, planted
from journals import MIB, Journal
from schema import assert_valid


def run(completed=100_000, heap=lambda _: 0, rate=9500):
    journal = Journal(completed, rate=rate)
    journal.series("heap", lambda at: 38 * MIB + heap(at))
    journal.series("rate", journal.noisy(rate, rate / 10), unit="per_second", role="timing")
    return journal.series("latency_min", journal.noisy(0.8 / rate, 0.1 / rate), unit="seconds",
                          role="timing")


def leaking(rate, onset=0, completed=100_000):
    return run(completed, lambda at: rate * max(0, at - onset))


def dying(iteration):
    return run(iteration - 1).finding("crash", iteration=iteration, call=READ, signal="SIGSEGV")


def dying_by_chance(*ages):
    journal, before = run(sum(ages)), 0
    for age in ages:
        journal.finding("crash", iteration=(before := before + age), worker_iteration=age,
                        phase="loop", call=READ, signal="SIGABRT")
    return journal.fact("deaths", {"count": len(ages), "restarts": len(ages) - 1,
                                   "pattern": "random" if len(set(ages)) > 1 else "same_iteration"})


def dying_once(iteration, outcome):
    return run(iteration - 1).finding("crash", iteration=iteration, phase="loop", call=READ,
                                      signal="SIGABRT", replay={"outcome": outcome})


def busy(journal, percent):
    return journal.series("others_cpu", lambda _: percent, process="system", unit="percent",
                          role="context")


def stairs(completed):
    return run(completed, lambda at: MIB * (at // 10_000))


def starting(seconds):
    return run().fact("startup", {"driver": seconds, "context": 0.01, "total": seconds + 0.1})


@pytest.fixture
def compare(soak, tmp_path):
    def compare_journals(old, new, *arguments):
        name = len(soak.started)
        result = soak("compare", old.write(tmp_path / f"old{name}"),
                      new.write(tmp_path / f"new{name}"), *arguments)
        assert_valid(result.folder)
        return result
    return compare_journals


def changes(result):
    return [[each["change"] for each in result.report[key]] for key in ("findings", "fixed")]


@pytest.mark.sanitize
@pytest.mark.parametrize("old, new, worse, better", [
    (run, lambda: leaking(592), "new", "fixed"),
    (lambda: run(20_000), lambda: leaking(592, completed=10**6), "new", "fixed"),
    (lambda: leaking(500), lambda: leaking(700), "worse", "better"),
    (run, lambda: dying(50_000), "new", "fixed"),
    (lambda: dying(50_000), lambda: dying(2000), "worse", "better"),
    (run, lambda: dying_once(50_000, "reproduced"), "new", "fixed"),
    (run, lambda: run(rate=1000), "slower", "faster"),
    (lambda: starting(0.1), lambda: starting(4), "slower", "faster")])
def test_a_regression_one_way_is_a_fix_the_other(compare, old, new, worse, better):
    forwards, backwards = compare(old(), new()), compare(new(), old())
    assert (forwards.status, changes(forwards)) == (1, [[worse], []])
    assert 'failures="1"' in (forwards.folder / "junit.xml").read_text()
    assert (backwards.status, changes(backwards)) == (0, [[], [better]])


@pytest.mark.parametrize("old, new", [
    (run, run),
    (lambda: leaking(500), lambda: leaking(540, completed=40_000)),
    (lambda: dying(50_000), lambda: dying(30_000)),
    (lambda: dying(500), lambda: run(499).finding("api_error", iteration=500, call=READ)),
    (run, lambda: run(rate=4000)),
    (run, lambda: busy(run(rate=1500), 14)),
    (run, lambda: run(1200, rate=1500)),
    (lambda: dying_by_chance(*[200] * 6), lambda: dying_by_chance(*[200] * 6)),
    (lambda: dying_by_chance(9000, 200, 30_000), lambda: dying_by_chance(150, 4000, 2500)),
    (lambda: starting(0.1), lambda: starting(0.9)),
    (lambda: run(heap=lambda at: 300 * min(at, 5000)), lambda: leaking(300, completed=4000))])
def test_noise_is_no_change(compare, old, new):
    result = compare(old(), new())
    assert (result.status, changes(result)) == (0, [[], []])


@pytest.mark.parametrize("found, blind", [
    (lambda: leaking(2048, onset=80_000, completed=500_000), lambda: run(50_000)),
    (lambda: stairs(100_000), lambda: stairs(9000)),
    (lambda: leaking(16), lambda: run(20)),
    (lambda: dying(50_000), lambda: run(20_000)),
    (lambda: run().series("rss_anon", lambda at: MIB + 700 * at, process="pocld"), run),
    (lambda: leaking(592).fact("workload", {"text": "soak 1\nloop:\n  finish\n"}), run)])
def test_what_one_side_could_not_see_is_neither_new_nor_fixed(compare, found, blind):
    for result in compare(found(), blind()), compare(blind(), found()):
        assert (result.status, changes(result)) == (4, [[], []])
        assert len(result.report["undecided"]) == 1
        assert 'errors="0"' not in (result.folder / "junit.xml").read_text()


@pytest.mark.parametrize("before", [
    {"signal": "SIGABRT", "call": "clFinish", "phase": "loop"},
    {"signal": "SIGSEGV", "call": "clReleaseContext", "phase": "teardown"}])
def test_another_crash_does_not_excuse_a_new_one(compare, before):
    result = compare(run(999).finding("crash", iteration=1000, **before), dying(400))
    assert (result.finding["change"], result.finding["iteration"]) == ("new", 400)


def test_a_death_that_comes_and_goes_must_beat_chance(compare):
    ages = 700, 4000, 1300  # (6000 / (6000 + m)) ** 3 is 0.01 at m = 21,850
    for racy in dying_by_chance(*ages), dying_once(7000, "passed"):
        result = compare(run(21_000), racy)
        assert (result.status, changes(result)) == (4, [[], []])
        assert "comes and goes" in result.report["undecided"][0]["message"]
    assert changes(compare(run(23_000), dying_by_chance(*ages))) == [["new"] * 3, []]
    escaped = compare(dying_by_chance(*ages), run(21_000))
    assert (escaped.status, changes(escaped), len(escaped.report["undecided"])) == (0, [[], []], 3)


def test_a_slowdown_that_comes_with_a_leak_is_part_of_it(compare):
    def clogging():
        return leaking(592).finding("slowdown", onset_iteration=5000, from_seconds=1e-4,
                                    to_seconds=3e-4)
    worse = compare(run(20_000), clogging())
    assert (worse.finding["slows_down"], worse.report["undecided"]) == (True, [])
    for old, new, fixed in (clogging(), run(20_000), ["fixed"]), (leaking(592), clogging(), []):
        result = compare(old, new)
        assert (result.status, changes(result)) == (0, [[], fixed])


def test_options_for_bisecting_and_for_quiet_machines(compare):
    assert compare(dying(50_000), run(20_000), "--bisect").status == 125
    assert compare(run(), dying(50_000), "--bisect").status == 1
    assert compare(run(), run(rate=6000), "--speed-tolerance", 20).status == 1


def test_builds_of_one_version_are_told_apart(compare):
    def build(build_id):
        return run().fact("device", {"library": "/opt/libintelocl.so.2"}).fact(
            "environment", {"libraries": [{"path": "/opt/libintelocl.so.2", "build_id": build_id}]})
    result = compare(build("aa11"), build("bb22"))
    assert result.assert_passed()["differences"] == [
        {"what": "library libintelocl", "old": "build id aa11", "new": "build id bb22"}]
    assert "different builds" in result.stdout


@pytest.mark.sanitize
@pytest.mark.parametrize("text", [None, "", "{", "[]", '{"schema": 2, "findings": []}'])
def test_what_is_no_report_is_refused(soak, tmp_path, text):
    if text is not None:
        (tmp_path / "bad.json").write_text(text)
    result = soak("compare", run().write(tmp_path / "old"), "bad.json", out=False)
    assert result.status == 2 and "bad.json" in result.stderr


def test_suites_by_their_reports_alone(soak, tmp_path):
    arguments = "suite", "--iters", 3000, "write-read"
    old = soak(*arguments, "buffer-churn",
               env=planted(fault("leak", "clCreateBuffer", amount=99)))
    new = soak(*arguments, env=planted(fault("leak", READ, amount=300)))
    for name, result in ("old", old), ("new", new):
        (tmp_path / f"{name}.json").write_text("\ufeff" + json.dumps(result.report))
    result = soak("compare", "old.json", "new.json", "--speed-tolerance", 100_000)
    assert (result.finding["workload"], changes(result)) == ("write-read", [["new"], []])
    assert [each["workload"] for each in result.report["undecided"]] == ["buffer-churn"]


def test_the_svm_leak_of_pocl_6_comes_and_goes(soak):
    five, six, seven = (
        soak("suite", "cl-svm-free", "--iters", 3000, env=drivers.conda(f"pocl-{version}")).folder
        for version in ("5.0", "6.0", "7.1"))
    upgrade = soak("compare", five, six, "--speed-tolerance", 100_000)
    assert upgrade.finding["per_iteration"] == pytest.approx(592, rel=0.05)
    chart = upgrade.report["charts"][upgrade.finding["chart"]]
    assert chart["old"]["points"]["x"] and chart["new"]["points"]["x"]
    assert {"what": "device driver_version", "old": "5.0", "new": "6.0"} in (
        upgrade.report["differences"])
    fixed, = soak("compare", six, seven, "--speed-tolerance", 100_000).assert_passed()["fixed"]
    assert (fixed["workload"], fixed["kind"]) == ("cl-svm-free", "leak")
