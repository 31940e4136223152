import subprocess

import pytest

from harness import BUILD, Soak


@pytest.fixture
def soak(tmp_path):
    runner = Soak(tmp_path)
    yield runner
    runner.end_all()


def pytest_exception_interact(node, report):
    """pytest soon deletes its folders, and a rare failure's journal is the only evidence."""
    folder = getattr(node, "funcargs", {}).get("tmp_path")
    if folder:
        kept = BUILD / "failed" / folder.parent.name
        kept.mkdir(parents=True, exist_ok=True)
        subprocess.run(["cp", "-a", folder, kept])
        report.sections.append(("The test's folder is kept in", str(kept / folder.name)))
