"""Logs of the kinds that were once misjudged: episodes, late growth, and the tools' own formats."""
import datetime
import random

import pytest
from pytest import approx

from harness import SOURCE

CASES = SOURCE / "tests/data/logs/cases"
MIB, HOUR = 1 << 20, 3600
pytestmark = pytest.mark.sanitize


def analyze(soak, name):
    untimed = ["--interval", "1s"] * (name in ("pmon.log", "dcgmi.log"))
    return soak("analyze", CASES / name, *untimed)


@pytest.mark.parametrize("name, process, mib_a_second, hours_to_limit", [
    ("smi-fills-then-restarts.csv", "GPU 1", 0.324, 66), ("smi-dies-at-20h.csv", "GPU 1", 1.07, 20),
    ("leak-then-level-job.csv", "GPU", 1.17, 3.42), ("leak-then-restart.csv", "GPU", 1.17, 3.42),
    ("leak-then-idle.csv", "GPU", 1.17, 3.42), ("nul-run.csv", "GPU", 1.17, 3.42),
    ("unjudged-column.csv", "log", 5, None), ("top-subsecond.log", "mysrv", 6.8, None),
    ("h200-table.log", "python3", 317, None), ("h200-pmon.log", "python3", 317, None),
    ("dcgmi.log", "GPU 1", 15, None), ("tegrastats.log", "log", 4, None),
    ("gpustat.log", "GPU 0", 0.5, None), ("mprof.dat", "log", 5, None),
    ("apps-comma.log", "python3", 0.4, None)])
def test_a_leak_has_its_rate_and_forecast(soak, name, process, mib_a_second, hours_to_limit):
    leak = analyze(soak, name).finding
    assert process in leak["process"] and leak["unit"] == "bytes"
    assert leak["per_second"] == approx(mib_a_second * MIB, rel=0.02)
    if hours_to_limit:
        assert leak["limit"]["seconds"] == approx(hours_to_limit * HOUR, rel=0.02)


@pytest.mark.parametrize("name, onset, mib_a_second, grown", [
    ("growth-in-all.csv", 60, 2, 758), ("top-with-date.log", 240, 51, 28160)])
def test_the_onset_belongs_to_the_rate(soak, name, onset, mib_a_second, grown):
    leak = analyze(soak, name).finding
    assert (leak["onset_seconds"], leak["per_second"], leak["growth"]) == approx(
        (onset, mib_a_second * MIB, grown * MIB), rel=0.01)


@pytest.mark.parametrize("name, status", [
    ("late.csv", 4), ("six-rows.csv", 4), ("jobs-then-idle.csv", 0), ("pmon.log", 0)])
def test_the_verdict(soak, name, status):
    assert analyze(soak, name).status == status


def test_a_lost_gpu_is_a_finding(soak):
    assert analyze(soak, "gpu-lost.log").finding["kind"] == "device_fault"


def clock(second):
    return f"{10 + second // HOUR}:{second // 60 % 60:02}:{second % 60:02}"


def rocm_smi(second, mib):
    return "".join(f"GPU[{gpu}]\t\t: VRAM Total Memory (B): {64 << 30}\n"
                   f"GPU[{gpu}]\t\t: VRAM Total Used Memory (B): {used * MIB}\n"
                   for gpu, used in enumerate([300, mib]))


def free(second, mib):
    return ("               total        used        free      shared  buff/cache   available\n"
            f"Mem:        65000000 {mib << 10:11} 1000000 2000 300000 {60000000 - (mib << 10)}\n"
            "Swap:              0           0           0\n\n")


def dmon(second, mib):
    head = "# gpu     fb   bar1   ccpm\n# Idx     MB     MB     MB\n" * (second % 200 == 0)
    return f"{head}    0    300      5      0\n    1 {mib:6}      5      0\n"


def top_threads(second, mib):
    rows = "".join(f"   {tid} ada       20   0 9000000 {mib << 10:7}   9000 S   5.0   1.0   "
                   "0:01.00 solver\n" for tid in (4100, 4101, 4102))
    return (f"top - {clock(second)} up 3 days,  2:11,  1 user,  load average: 0.10, 0.20, 0.30\n"
            "Threads:   3 total,   0 running,   3 sleeping,   0 stopped,   0 zombie\n\n"
            "    PID USER      PR  NI    VIRT    RES    SHR S  %CPU  %MEM     TIME+ COMMAND\n"
            f"{rows}\n")


def german_pidstat(second, mib):
    head = ("Linux 6.1.0 (knoten) \t05.01.2024 \t_x86_64_\t(8 CPU)\n\n"
            f"{clock(0)}      UID       PID  minflt/s  majflt/s     VSZ     RSS   %MEM  Command\n")
    row = f"{clock(second + 1)}     1000      4100     12,50      0,00 9000000 {mib << 10} 1,25  x"
    return head * (second == 0) + row + "\n"


def grafana(second, mib):
    head = '"Time","gpu0 memory used (MiB)","gpu1 memory used (MiB)"\n' * (second == 0)
    return f"{head}2024-01-05 {clock(second)},300,{'null' if second % 170 == 90 else mib}\n"


def spring_clock_change(second, mib):
    hour, rest = divmod(second + HOUR - 500, HOUR)
    return ("timestamp, memory.used [MiB]\n" * (second == 0)
            + f"2024/03/31 {1 + 2 * hour:02}:{rest // 60:02}:{rest % 60:02}.000, {mib} MiB\n")


def stamped(writer):
    def write(second, mib):
        return "".join(f"2024-01-05T{clock(second)} {line}\n"
                       for line in writer(second, mib).splitlines() if line)
    write.__name__ = f"stamped {writer.__name__}"
    return write


@pytest.mark.parametrize("writer", [
    rocm_smi, free, dmon, top_threads, german_pidstat, grafana, spring_clock_change,
    stamped(rocm_smi), stamped(free), stamped(dmon)], ids=lambda writer: writer.__name__)
@pytest.mark.parametrize("mib_a_second", [0, 2])
def test_each_tools_format(soak, tmp_path, writer, mib_a_second):
    (tmp_path / "log").write_text("".join(writer(second, 1000 + mib_a_second * second)
                                          for second in range(0, 1000, 10)))
    untimed = ["--interval", "10s"] * (writer in (rocm_smi, free, dmon))
    result = soak("analyze", "log", *untimed)
    if mib_a_second:
        assert result.finding["per_second"] == approx(mib_a_second * MIB, rel=0.02)
    else:
        result.assert_passed()


def test_a_terminals_own_log_of_top(soak, tmp_path):
    (tmp_path / "log").write_text("".join(
        f"[20240105 {clock(second)}.500]{line}\n" for second in range(0, 1000, 10)
        for line in top_threads(second, 1000 + 2 * second).splitlines()))
    assert soak("analyze", "log").finding["per_second"] == approx(2 * MIB, rel=0.02)


def test_a_process_that_has_ended_needs_no_longer_log(soak, tmp_path):
    (tmp_path / "log").write_text("time,pid,rss_kb\n" + "".join(
        f"{i},7,9000\n" + f"{i},8,{9000 + 3 ** max(0, i - 88)}\n" * (i < 99) for i in range(100)))
    result = soak("analyze", "log")
    assert result.status == 4 and "Go on logging" not in result.stdout


def test_rows_that_do_not_fit_the_header_are_refused(soak, tmp_path):
    (tmp_path / "log").write_text("time,rss_mb\n" + "".join(f"{i},5,6,7\n" for i in range(99)))
    result = soak("analyze", "log")
    assert result.status == 2 and "header" in result.stderr


def ramp(low, high, rows):
    return [low + (high - low) * i // (rows - 1) for i in range(rows)]


def lumps(seed, sizes, chance):
    draw, levels = random.Random(seed), [2000]
    while levels[-1] < 16000:
        levels.append(min(16380, levels[-1] + draw.choice(sizes) * (draw.random() < chance)))
    return levels


def analyze_gpu(soak, tmp_path, levels, seconds=60):
    start = datetime.datetime(2025, 3, 4, 10)
    (tmp_path / "log").write_text("timestamp, memory.used [MiB], memory.total [MiB]\n" + "".join(
        f"{start + datetime.timedelta(seconds=i * seconds):%Y/%m/%d %H:%M:%S}.120, {mib} MiB, "
        "16384 MiB\n" for i, mib in enumerate(levels)))
    return soak("analyze", "log")


IDLE = [0] * 100
EPISODES = {
    "lumps to the limit": (1, lumps(1, [20, 200, 400], 0.3) + IDLE),
    "large lumps to the limit": (1, lumps(2, [512, 1024, 2048], 0.05) + IDLE),
    "ever more slowly to the limit": (1, [2000 + int(1004 * i ** 0.5) for i in range(200)] + IDLE),
    "late and to the limit": (1, [2000] * 500 + ramp(2000, 16300, 20) + [0] * 3),
    "to the limit, then a slow fall": (1, ramp(2000, 16000, 200) + ramp(15000, 2000, 12) + IDLE),
    "to the limit like clockwork": (1, (ramp(2000, 16200, 30) + [0]) * 20),
    "to the limit in six rows": (1, ramp(2000, 16200, 6) * 40),
    "to the limit from near it": (1, ramp(15000, 16350, 200) * 4),
    "a step short of the limit": (1, (ramp(2000, 14500, 12) + [0]) * 10),
    "after a larger job": (1, [12000] * 300 + [0] * 5 + ramp(2000, 11000, 200)),
    "after many jobs": (1, ([3000] * 5 + [0] * 3) * 600 + ramp(2000, 16300, 300) + IDLE),
    "after jobs that load": (1, (ramp(400, 12000, 9) + [12000] * 90 + [0] * 5) * 3
                             + ramp(3000, 12000, 240)),
    "until one idle sample": (1, ramp(3000, 14000, 240) + [0] + [13000] * 300),
    "under dips, until it ends": (1, [mib if i % 40 else 500 for i, mib in enumerate(
        ramp(3000, 9000, 400))] + IDLE),
    "until a smaller job": (4, ramp(3000, 12000, 240) + [9000] * 300),
    "until a larger job": (4, ramp(3000, 9000, 240) + [14000] * 300),
    "under bursts, until the next job": (4, [mib + 2500 * (i % 40 > 34) for i, mib in enumerate(
        [2000] * 400 + ramp(2000, 5000, 800))] + [9000] * 900),
    "under teeth, until the next job": (4, [mib + 100 * (i % 23) for i, mib in enumerate(
        [4000] * 400 + ramp(4000, 7500, 400))] + [12000] * 700),
    "long teeth, then idle": (4, ramp(4000, 6300, 100) * 6 + IDLE),
    "lives of ten hours, then idle": (1, ramp(1000, 2770, 600) * 3 + IDLE),
    "ever larger jobs with teeth": (0, sum(([0] * 3 + ramp(low, low + 1500, 30) * 8
                                            for low in (3800, 4400, 10000)), [])),
    "what stays between jobs of any size": (1, sum(([100 + 90 * job] * 3 + [size] * 40 for job, size
                                                    in enumerate([6000, 13000, 9000] * 4)), [])),
    "the same after five jobs": (4, sum(([100 + 90 * job] * 3 + [size] * 40 for job, size
                                         in enumerate([6000, 13000, 9000] * 2)), [])),
    "over brief idle spells": (1, [9 * i + (100 if i % 15 < 3 else 6000) for i in range(150)]),
    "teeth alone, then the next job": (0, ramp(4000, 6300, 23) * 35 + [12000] * 700),
    "briefly after a larger job": (4, [12000] * 400 + [0] * 5 + ramp(2000, 5000, 30)),
    "stalls near the limit and dies": (4, ramp(2000, 15800, 100) + [15800] * 300 + IDLE),
    "hours, again and again": (4, ramp(500, 8000, 120) * 8),
    "ten hours by a sixth": (4, ramp(8000, 9400, 600) * 3),
    "steeply before a restart": (4, [100] * 500 + ramp(100, 9000, 6) + [100] * 3),
    "in the last row": (4, [100] * 500 + [9000]),
    "short teeth": (0, ramp(2000, 3000, 10) * 50),
    "ever larger jobs": (0, sum(([0] + [2000 * i] * 60 for i in range(1, 8)), [])),
    "forty teeth of two hours": (0, ramp(2000, 5000, 100) * 40),
    "warms up to the limit": (0, [16200 - 8000 // (1 + i // 4) for i in range(40)] + [16200] * 900),
    "loads to the limit and stays": (0, ramp(300, 16100, 5) + [16100] * 500 + IDLE),
}


@pytest.mark.parametrize("name", EPISODES)
def test_episodes(soak, tmp_path, name):
    status, levels = EPISODES[name]
    assert analyze_gpu(soak, tmp_path, levels).status == status


@pytest.mark.parametrize("levels", [
    [5000] * 1501 + [0] + [5000] * 3000, ([5000] * 16 + [7000] * 5) * 20,
    (ramp(5000, 6000, 10) + ramp(6000, 5000, 10)) * 20], ids=["dip", "bursts", "waves"])
def test_one_gpu_is_not_taken_for_several_in_turn(soak, tmp_path, levels):
    analyze_gpu(soak, tmp_path, levels, seconds=1).assert_passed()


@pytest.mark.parametrize("levels, samples", [
    ([30000, 30120, 30040, 30200], 300), ([30000, 30120, 30040, 30200], 3000),
    ([30000] * 8 + [4] * 8, 300)], ids=["short", "long", "half idle"])
def test_gpus_in_turn_are_told_apart_though_their_job_starts_late(soak, tmp_path, levels, samples):
    (tmp_path / "log").write_text("memory.used [MiB]\n" + "".join(
        f"{4 if sample < 3 else mib + (gpu == 1) * 150 * sample // samples} MiB\n"
        for sample in range(samples) for gpu, mib in enumerate(levels)))
    assert soak("analyze", "log").finding["process"] == "GPU 1"


@pytest.mark.parametrize("levels, grown", [
    (ramp(2000, 3000, 200) + ramp(3000, 9000, 100), 7000), (ramp(15000, 16350, 200) * 4, 1350),
    ([2000 + 50 * i + 400 * (i % 10) for i in range(210)] + IDLE, 10450)], ids=range(3))
def test_grown_by_is_what_was_measured(soak, tmp_path, levels, grown):
    assert analyze_gpu(soak, tmp_path, levels).finding["growth"] == approx(grown * MIB, rel=0.06)


@pytest.mark.parametrize("later, status", [
    ("{}, 1, [Unknown Error]\n", 1), ("No devices were found\n", 1), ("{}, 1, [N/A]\n", 4), ("", 4),
    ("{}, 1, 1000 MiB\n", 0)])
def test_a_gpu_whose_readings_stop_cannot_pass(soak, tmp_path, later, status):
    (tmp_path / "log").write_text("timestamp, index, memory.used [MiB]\n" + "".join(
        ("{0}, 0, 900 MiB\n" + ("{0}, 1, 1000 MiB\n" if i < 60 else later.replace("{}", "{0}")))
        .format(f"2025/03/04 {clock(5 * i)}.120") for i in range(120)))
    assert soak("analyze", "log").status == status


def test_a_lost_gpu_in_a_log_with_the_newest_row_first(soak, tmp_path):
    (tmp_path / "log").write_text("timestamp, index, memory.used [MiB]\n" + "".join(
        f"2025/03/04 {clock(5 * i)}.120, {gpu}, 900 MiB\n" for i in range(120, 0, -1)
        for gpu in range(1 + (i < 60))))
    assert soak("analyze", "log").status == 4


def test_memory_that_is_logged_every_tenth_step_passes(soak, tmp_path):
    (tmp_path / "log").write_text("step,rss_mb\n" + "".join(
        f"{i},{'' if i % 10 else 500}\n" for i in range(1000)))
    soak("analyze", "log").assert_passed()


def test_an_echoed_command_is_no_header(soak, tmp_path):
    (tmp_path / "log").write_text("".join(
        f"Tue Mar  4 {clock(i)} UTC 2025\n$ nvidia-smi --query-gpu=memory.free,memory.used "
        f"--format=csv\nmemory.free [MiB], memory.used [MiB]\n9 MiB, 900 MiB\n9 MiB, {i} MiB\n"
        for i in range(100)))
    assert soak("analyze", "log").finding["process"] == "GPU 1"


@pytest.mark.parametrize("column, status, listed", [
    ("gpu_used", 1, 0), ("gpu_mem_pct", 4, 1), ("max_rss_mb", 4, 1), ("cache_mb", 0, 1)])
def test_a_growing_column_is_judged_or_listed(soak, tmp_path, column, status, listed):
    (tmp_path / "log").write_text(f"seconds,rss_mb,{column}\n" + "".join(
        f"{i},500,{20 + i / 2}\n" for i in range(120)))
    result = soak("analyze", "log")
    assert (result.status, len(result.report["unjudged"])) == (status, listed)


def swapping_free(second):
    return free(second, 50000).replace("0           0           0", f"9999999 {second << 11} 5")


def swapping_tegrastats(second):
    return f"RAM 3800/3964MB (lfb 9x4MB) SWAP {2 * second}/9982MB (cached 0MB) CPU [4%@1400]\n"


def dcgmi_instance(second):
    return ("# Entity  FBUSD  SMACT\n      Id\n" * (second == 0)
            + f"    GPU 0  3000  0.5\n  GPU-I 0  {2000 + 2 * second}  0.5\n")


def date_then_csv(second):
    return f"Tue Mar  4 {clock(second)} UTC 2025\nindex, memory.used [MiB]\n0, {2 * second} MiB\n"


def restarting_process(second):
    return ("time,pid,rss_mb\n" * (second == 0)
            + f"{60 * second},1,9\n{60 * second},{9 + second // 150},{900 + second % 150 * 120}\n")


def unset_clock(second):
    day = "1970/01/01" if second < 100 else "2025/03/04"
    return ("timestamp, memory.used [MiB]\n" * (second == 0)
            + f"{day} {clock(second)}.000, {1000 + 2 * second} MiB\n")


@pytest.mark.parametrize("writer", [
    swapping_free, swapping_tegrastats, dcgmi_instance, date_then_csv, restarting_process,
    unset_clock], ids=lambda writer: writer.__name__)
def test_growth_that_is_easily_left_out(soak, tmp_path, writer):
    (tmp_path / "log").write_text("".join(map(writer, range(0, 1000, 10))))
    is_untimed = writer in (swapping_free, swapping_tegrastats, dcgmi_instance)
    leak = soak("analyze", "log", *["--interval", "10s"] * is_untimed).report["findings"][0]
    assert leak["per_second"] == approx(2 * MIB, rel=0.02)


def test_a_process_in_the_table_has_the_limit_of_its_gpu(soak):
    limit = analyze(soak, "h200-table.log").finding["limit"]
    assert limit["value"] == approx(143771 * MIB, rel=0.01)
