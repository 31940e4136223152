"""Looks at the processes and the journal of a soak that is running."""
from pathlib import Path

from harness import wait_until


def state(pid):
    """R, S, T and so on; None if the process has gone or is a zombie."""
    try:
        letter = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[0]
    except (OSError, IndexError):
        return None
    return None if letter == "Z" else letter


def descendants(pid):
    found = []
    for listing in Path(f"/proc/{pid}/task").glob("*/children"):
        try:
            children = [int(word) for word in listing.read_text().split()]
        except OSError:
            continue
        for child in children:
            found += [child, *descendants(child)]
    return found


def journal_text(run):
    journal = run.folder / "journal.jsonl"
    return journal.read_text() if journal.exists() else ""


def await_loop(run, samples=30):
    """Waits until the run is well into its loop, and gives the processes that it has started."""
    def under_way():
        assert run.poll() is None, run.finish()
        return journal_text(run).count('"type":"sample"') >= samples

    wait_until(under_way, "the loop")
    return descendants(run.pid)


def assert_all_gone(pids):
    assert pids
    wait_until(lambda: not any(map(state, pids)), f"the end of {pids}")
