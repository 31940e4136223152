"""Faults that depend on a size."""
import pytest

from drivers import WRITE, fault, planted
from schema import assert_valid

WORKLOAD = """soak 1
param size = 64
setup:
  buffer data size=$size
loop:
  write data data=iteration+index
  read data expect=iteration+index
"""


@pytest.fixture
def sweep(soak, tmp_path):
    (tmp_path / "copy.soak").write_text(WORKLOAD)
    return lambda *words, **settings: soak("--workload", "copy.soak", *words, **settings)


def test_a_threshold_is_found_exactly(soak, sweep):
    result = sweep("--backend", "opencl", "--iters", 5, "--sweep", "size=1K..1M", "--bisect",
                   env=planted(fault("segv", WRITE, size=2564)))
    report = result.report
    assert (report["sweep"]["smallest_failing"], report["sweep"]["largest_passing"]) == (2564, 2560)
    assert result.finding["kind"] == "crash"
    assert "The smallest size that fails is 2564" in result.stdout
    assert len(report["sweep"]["runs"]) <= 12
    for run in report["sweep"]["runs"]:
        assert run["fails"] == (int(run["value"]) >= 2564)
        assert (result.folder / run["folder"] / "report.html").exists()
    assert_valid(result.folder)
    assert soak.report(result.folder).report["sweep"] == report["sweep"]


@pytest.mark.sanitize
@pytest.mark.parametrize("values, expected", [
    ("1K, 8,64", ["8", "64", "1K"]), ("4..20", ["4", "8", "16", "20"]),
    ("8..24+8", ["8", "16", "24"]), ("4..400x10", ["4", "40", "400"])])
def test_every_value_is_run(sweep, values, expected):
    report = sweep("--backend", "null", "--sweep", f"size={values}").assert_passed()
    assert [run["value"] for run in report["sweep"]["runs"]] == expected
    assert "smallest_failing" not in report["sweep"]


@pytest.mark.sanitize
@pytest.mark.parametrize("words, cause", [
    (["--sweep", "size"], "parameter's name"), (["--sweep", "width=4,8"], "width"),
    (["--sweep", "size=8..4"], "lower end"), (["--sweep", "size=4..8+0"], "at least 1"),
    (["--sweep", "size=4..8x1"], "above 1"), (["--sweep", "size=4..1T+4"], "more than 1000"),
    (["--sweep", "size=4,,8"], "empty"), (["--sweep", "size=4,7"], "size=7"),
    (["--sweep", "size=4*4,8", "--bisect"], "whole numbers"), (["--bisect"], "needs --sweep"),
    (["--churn-kill"], "needs --churn")])
def test_bad_values_are_refused_before_anything_runs(sweep, words, cause):
    result = sweep("--backend", "null", *words)
    assert result.status == 2 and cause in result.stderr
    assert not result.folder.exists()
