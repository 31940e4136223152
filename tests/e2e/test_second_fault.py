"""A leak that is known, or that both drivers have, hides no second fault."""
import pytest

from drivers import LAUNCH, READ, fault, planted
from watched import loop, watch

KNOWN = fault("leak", READ, amount=200)
ITERATIONS = 20000
LATE = {"faster": fault("leak", LAUNCH, amount=4000, start=18500),
        "descriptors": fault("fd", LAUNCH, every=20, start=19300),
        "pages": fault("mmap", LAUNCH, amount=65536, start=19300)}


def suite(soak, *faults):
    (soak.folder / "known.txt").write_text("readback leak heap 250\n")
    return soak("suite", "readback", "--iters", ITERATIONS, "--known", "known.txt",
                env=planted(KNOWN, *faults))


@pytest.mark.parametrize("name", LATE)
def test_one_that_has_just_begun_keeps_a_suite_and_a_comparison_from_passing(soak, name):
    old, new = suite(soak), suite(soak, LATE[name])
    assert (old.status, new.status) == (0, 4)
    compared = soak("compare", old.folder / "readback", new.folder / "readback",
                    "--speed-tolerance", 10000)
    assert compared.status == 4 and "has a doubt" in compared.stdout


def test_mapped_pages_are_told_from_a_heap_that_fills_its_free_space(soak):
    """A suite's kernel cache is cold, so the compiler leaves much of the heap free."""
    leak = suite(soak, fault("mmap", LAUNCH, amount=4096, every=18)).finding
    assert (leak["metric"], leak["per_iteration"]) == ("rss_anon", pytest.approx(228, rel=0.1))


def test_workers_that_leak_side_by_side_share_the_ram(soak):
    env = planted(fault("leak", READ, amount=1000))
    limit = soak("--iters", 5000, "--procs", 3, env=env).finding["limit"]
    assert limit["iteration"] < limit["value"] / 1000 / 2


def test_an_old_doubt_excuses_only_its_like(soak):
    old, same, other = (soak("--iters", ITERATIONS, env=planted(KNOWN, LATE[name])).folder
                        for name in ("descriptors", "descriptors", "faster"))
    assert [soak("compare", old, new, "--speed-tolerance", 10000).status
            for new in (same, other)] == [0, 4]


def test_processes_that_run_in_turn_do_not_share_the_ram(soak):
    command = " ".join(map(str, loop(10000, "hoard")))
    leak = watch(soak, "sh", "-c", f"{command}; {command}; {command}").report["findings"][0]
    assert leak["limit"]["iteration"] > leak["limit"]["value"] / leak["per_iteration"] / 2
