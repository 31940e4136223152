"""A folder may come from someone else, or go to a vendor."""
import ctypes.util
import json
import shutil

import pytest

from bundles import reproduce, run, unpack_and_build
from drivers import READ, fault, mic_server, planted, pocl
from harness import require


@pytest.fixture
def sent(soak, tmp_path):
    """A colleague's suite whose stored --driver-shell leaves a mark. With their variables."""
    (tmp_path / "connect").write_text('touch "$MARK"; exec sh -c "$1"')
    shell = f"sh {tmp_path}/connect"
    with mic_server(leak=2048, name="sent_server") as (_, env):
        theirs = {**env, "XDG_STATE_HOME": tmp_path / "theirs", "MARK": tmp_path / "their-mark"}
        suite = soak("suite", "readback", "--iters", 10000, "--driver-process", "sent_server",
                     "--driver-shell", shell, env=theirs)
        assert suite.status == 1
        yield suite.folder, shell, theirs


@pytest.mark.parametrize("command",
                         [["suite", "--resume"], ["repro", "--budget", "1s", "--tries", 1]])
def test_a_stored_command_runs_only_for_whoever_gave_it(soak, tmp_path, sent, command):
    folder, shell, theirs = sent
    ours = {**theirs, "XDG_STATE_HOME": tmp_path / "ours", "MARK": tmp_path / "our-mark"}
    out = command[0] == "repro"
    refused = soak(*command, folder, env=ours, out=out)
    assert refused.status == 2 and shell in refused.stderr and "--driver-shell" in refused.stderr
    assert not ours["MARK"].exists()
    assert soak(*command, folder, "--driver-shell", shell, env=ours, out=out).status != 2
    assert soak(*command, folder, env=theirs, out=out).status != 2


def test_a_bundle_that_another_packs_has_no_name_of_the_first_user(soak, tmp_path):
    env = planted(fault("error", READ, at=50, amount=-5))
    first = {"USER": "zelda", "LOGNAME": "zelda", "HOME": tmp_path / "zelda",
             "POCL_NOTE": f"{tmp_path}/zelda/x by ZELDA"}
    result = soak("--iters", 100, env={**env, **first})
    made = soak("repro", result.folder, "--tries", 1,
                env={**env, **first, "USER": "link", "LOGNAME": "link", "HOME": tmp_path / "link"})
    assert made.status == 0
    for name in "REPORT.md", "report.json", "repro.c":
        assert "zelda" not in (made.folder / name).read_text().lower()


def test_the_vendors_report_says_what_became_of_the_rest_of_a_leak(soak, tmp_path):
    (tmp_path / "twice.soak").write_text(
        "soak 1\nsetup:\n  buffer data size=4\nloop:\n" + "  read data\n" * 2)
    made = reproduce(soak, planted(fault("leak", READ, amount=1000)), "--workload", "twice.soak",
                     "--iters", 5000)
    assert made.report["repro"]["after"]["loop_operations"] == 1
    assert "The other 1,000 B went with" in (made.folder / "REPORT.md").read_text()
    jemalloc = ctypes.util.find_library("jemalloc")
    require(jemalloc, "libjemalloc2 is not installed")
    blind = run(unpack_and_build(made), {**pocl(), "LD_PRELOAD": jemalloc})
    assert blind.returncode == 2 and "cannot tell" in blind.stdout


def test_a_workload_that_never_unmaps_is_not_sent_to_the_vendor(soak, tmp_path):
    (tmp_path / "mapped.soak").write_text(
        "soak 1\nsetup:\n  buffer data size=4K\nloop:\n  map data to=view mode=read\n")
    result = soak("--workload", "mapped.soak", "--iters", 5000, env=pocl())
    made = soak("repro", result.folder, "--tries", 1, "--budget", "3s", env=pocl())
    assert {each["owner"] for each in result.report["findings"]} == {"program"}
    assert "vendor" not in json.dumps(result.report["next"] + made.report["next"])


@pytest.mark.parametrize("stale", [lambda text: text[:200], lambda text: text.replace(
    '"verdict": "fail"', '"verdict": "pass"').replace('"findings"', '"gone"')],
    ids=["torn", "stale"])
def test_a_comparison_believes_the_journal(soak, stale):
    old = soak("--iters", 20000, env=pocl())
    new = soak("--iters", 20000, env=planted(fault("leak", READ, amount=1000)))
    report = new.folder / "report.json"
    report.write_text(stale(report.read_text()))
    for named in (new.folder, report):
        assert soak("compare", old.folder, named).finding["kind"] == "leak"


def test_two_journals_in_one_file_do_not_pass(soak):
    result = soak("--backend", "null", "--iters", "1e6")
    journal = result.folder / "journal.jsonl"
    journal.write_text(journal.read_text() * 2)
    assert soak.report(result.folder).status == 2


def test_a_sweep_that_was_killed_has_a_report(soak):
    result = soak("--sweep", "size=4,8", "--iters", 5000, env=planted(fault("error", READ, at=50)))
    for path in [*result.folder.glob("report.*"), *result.folder.glob("*/report.*")]:
        path.unlink()
    shutil.rmtree(sorted(path for path in result.folder.iterdir() if path.is_dir())[-1])
    assert soak.report(result.folder).finding["kind"] == "api_error"
