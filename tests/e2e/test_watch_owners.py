"""`soak watch` on a program and its library: whose death it is, and what a known leak covers."""
import shutil
import subprocess

import pytest

from harness import require
from watched import FOLDER, place_of, watch


@pytest.fixture(scope="module")
def program(tmp_path_factory):
    require(shutil.which("g++"), "g++ is not installed")
    folder = tmp_path_factory.mktemp("with_library")
    compiler = ["g++", "-g", FOLDER / "with_library.cpp"]
    library = folder / "libkit.so"
    subprocess.run([*compiler, "-DLIBRARY", "-shared", "-fPIC", "-o", library], check=True)
    subprocess.run([*compiler, "-o", folder / "app", library, "-pthread", "-lOpenCL"], check=True)
    return folder / "app"


@pytest.mark.parametrize("place", ["main", "thread"])
@pytest.mark.parametrize("habit, owner", [
    ("library-faults", "library"), ("library-aborts", "library"),
    ("bad-copy", "program"), ("throws", "program")])
def test_a_death_outside_the_driver_has_its_owner_in_any_thread(soak, program, habit, owner, place):
    result = watch(soak, program, habit, place)
    assert result.finding["owner"] == owner and result.finding["between_calls"]
    assert "vendor" not in result.stderr
    if habit == "throws":
        assert place_of("the bad index", "with_library.cpp") in result.stderr


def test_a_refused_call_points_to_its_arguments_first(soak, program):
    result = watch(soak, program, "bad-argument")
    assert result.finding["kind"] == "api_error"
    assert result.stderr.index("what the program gave it") < result.stderr.index("vendor")


def test_a_librarys_leak_names_the_rank(soak, program):
    report = watch(soak, "env", "RANK=3", program, "library-heap").report
    assert report["summary"].startswith("The library libkit.so in rank 3 leaks ")


def watch_knowing(soak, lines, *command):
    (soak.folder / "known.txt").write_text("".join(f"app {line}\n" for line in lines))
    return watch(soak, *command, options=["--known", "known.txt"])


@pytest.mark.parametrize("lines, habits, status", [
    (["leak objects 1.5"], ["events"], 0),
    (["leak objects 1.5"], ["events", "heap"], 4),
    (["leak objects 1.5", "leak heap 800"], ["events", "heap"], 0),
    (["leak objects 1.5", "leak heap 800"], ["events", "heap", "library-heap"], 4),
    (["leak objects 1.5"], ["buffers"], 0),
    (["leak objects 1.5"], ["buffers", "pages"], 1),
    (["leak objects 1.5"], ["events", "rare-buffers", "pages"], 1),
    (["leak heap 800"], ["heap"], 0),
    (["leak heap 800"], ["heap", "commits"], 1),
    (["leak heap 800"], ["heap", "library-heap"], 1),
    (["leak heap libkit.so 400"], ["heap", "library-heap"], 1),
    (["leak heap 1200"], ["heap", "library-heap"], 0)])
def test_a_known_leak_hides_no_other(soak, program, lines, habits, status):
    result = watch_knowing(soak, lines, program, *habits)
    assert result.status == status
    assert result.report["summary"].startswith("No new leak") == (status == 0)


@pytest.mark.parametrize("habit, metric, rate", [
    ("pages", "rss_anon", 2048), ("descriptors", "fds", 1 / 40), ("threads", "threads", 1 / 40)])
def test_known_objects_cover_nothing_that_they_cannot_hold(soak, program, habit, metric, rate):
    finding = watch_knowing(soak, ["leak objects 1.5"], program, "events", habit).finding
    assert (finding["metric"], finding["per_iteration"]) == (metric, pytest.approx(rate, rel=0.2))


@pytest.mark.parametrize("habits", [
    ["events", "heap"], ["events", "descriptors"], ["heap", "library-heap"]])
def test_the_file_written_from_a_watch_covers_its_like(soak, program, habits):
    first = watch(soak, program, *habits)
    soak("report", first.folder, "--write-known", "known.txt", out=False)
    again = watch(soak, program, *habits, options=["--known", "known.txt"])
    assert (first.status, again.status) == (1, 0)


def test_a_known_crash_is_no_pass_and_is_not_called_nothing(soak, program):
    result = watch_knowing(soak, ["crash SIGABRT"], program, "throws")
    assert result.status == 4 and "Nothing new was found" in result.report["summary"]


def test_a_marker_that_is_never_called_leads_the_summary(soak, program):
    report = watch(soak, program, options=["--marker", "clFinish"]).report
    assert "did not keep calling clFinish" in report["summary"]
