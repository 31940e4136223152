"""`soak analyze`, from a file to its verdict. tests/unit/test_logs.c has the many dialects."""
import csv
import json

import pytest

from harness import SOURCE
from logs import nvidia_smi_log
from schema import assert_valid

DATA = SOURCE / "tests" / "data"
with open(DATA / "series" / "labels.csv") as labels:
    LABELS = list(csv.DictReader(labels))


@pytest.mark.parametrize("label", LABELS, ids=lambda label: label["file"])
def test_series_of_real_drivers(soak, label):
    result = soak("analyze", DATA / "series" / label["file"])
    if label["label"] == "clean":
        assert result.status == 0
    else:
        rate = float(label["bytes_per_iteration"])
        assert result.finding["per_iteration"] == pytest.approx(rate, rel=0.1)
        assert result.finding["unit"] == "bytes"


@pytest.mark.sanitize
@pytest.mark.parametrize("name, metric", [
    ("top.txt", "RES"), ("pidstat.txt", "RSS"), ("pidstat-human.txt", "RSS")])
def test_logs_of_real_tools(soak, name, metric):
    finding = soak("analyze", DATA / "logs" / name).finding
    assert "leaky" in finding["process"] and finding["metric"] == metric
    assert finding["per_second"] == pytest.approx(1_024_000, rel=0.05)
    soak("analyze", DATA / "logs" / name, "--process", "steady").assert_passed()


@pytest.mark.sanitize
def test_only_the_leaking_gpu_is_blamed(soak, tmp_path):
    result = soak("analyze", nvidia_smi_log(tmp_path / "gpu.csv"), "--json")
    assert json.loads(result.stdout) == assert_valid(result.folder)
    finding = result.finding
    assert (finding["process"], finding["metric"]) == ("GPU 1", "memory.used [MiB]")
    assert finding["per_second"] == pytest.approx(2**21 / 10, rel=0.02)
    assert finding["limit"]["seconds"] == pytest.approx((8192 - 700) * 5, rel=0.02)


def test_standard_input_and_a_given_limit(soak, tmp_path):
    log = tmp_path / "log"
    log.write_text("step\tRSS (KiB)\n" + "".join(f"{i}\t{1024 + i}\n" for i in range(20_000)),
                   encoding="utf-16")
    with open(log) as piped:
        finding = soak("analyze", "-", "--limit", "101M", stdin=piped).finding
    assert finding["limit"]["iteration"] == pytest.approx(102_400, rel=0.01)


def test_three_rows_do_not_pass(soak, tmp_path):
    (tmp_path / "log").write_text("step,rss_kb\n1,5\n2,5\n3,5\n")
    result = soak("analyze", "log")
    assert result.status == 4 and "Go on logging" in result.stdout


@pytest.mark.sanitize
@pytest.mark.parametrize("content, words", [
    (None, "No such file"),
    (b"PK\x03\x04\x14\x00\x00\x00\x08", "Save a workbook as CSV"),
    (b"step;RSS (MB)\n1;1,500\n2;2,500\n", "--decimal"),
    (b"1," * 5000 + b"\n", "limit of 1023 columns"),
], ids=["missing", "workbook", "ambiguous", "wide"])
def test_a_refused_file_leaves_no_folder(soak, tmp_path, content, words):
    if content:
        (tmp_path / "log").write_bytes(content)
    result = soak("analyze", "log")
    assert result.status == 2 and words in result.stderr
    assert not result.folder.exists()


def test_columns_of_one_leak_are_one_finding_and_of_two_leaks_two(soak, tmp_path):
    log = tmp_path / "log.csv"
    log.write_text("step,server_rss_kb,client_rss_kb,client_memory_kb\n" + "".join(
        f"{i},{9000 + 40 * i},{9000 + 400 * i},{12000 + 400 * i}\n" for i in range(200)))
    findings = soak("analyze", log).report["findings"]
    assert [(each["metric"], round(each["per_iteration"])) for each in findings] == [
        ("server_rss_kb", 40 * 1024), ("client_rss_kb", 400 * 1024)]
