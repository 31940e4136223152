"""Runs the built program as a user would."""
import json
import os
import subprocess
import time
from dataclasses import dataclass
from pathlib import Path

import pytest

SOURCE = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ.get("SOAK_BUILD", SOURCE / "build")).resolve()
SOAK = BUILD / "soak"
FAULTS = BUILD / "tests" / "faults"


def require(condition, reason):
    """Skips aloud on a developer's machine, and fails in CI, which installs everything."""
    if not condition:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(reason)


def wait_until(condition, what, seconds=60):
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, f"gave up waiting for {what}"
        time.sleep(0.02)
    return value


@dataclass
class Result:
    status: int
    stdout: str
    stderr: str
    folder: Path

    @property
    def report(self):
        return json.loads((self.folder / "report.json").read_text())

    @property
    def finding(self):
        """The only finding of a failed run."""
        assert self.status == 1, self
        findings = self.report["findings"]
        assert len(findings) == 1, self
        return findings[0]

    def assert_passed(self):
        assert self.status == 0, self
        assert self.report["verdict"] == "pass"
        assert self.report["findings"] == []
        return self.report

    def assert_too_short(self):
        """It ran to its end without a fault, but a pass takes more iterations."""
        assert (self.status, self.report["findings"]) == (4, []), self
        return self.report

    def __repr__(self):
        return f"exit status {self.status}\n{self.stdout[-3000:]}\n{self.stderr[-3000:]}"


class Started(subprocess.Popen):
    folder = None

    def finish(self, timeout=240):
        stdout, stderr = self.communicate(timeout=timeout)
        result = Result(self.returncode, stdout or "", stderr or "", self.folder)
        print(result)
        assert "Sanitizer" not in result.stderr and "runtime error:" not in result.stderr
        return result


class Soak:
    def __init__(self, folder):
        self.folder = folder
        self.started = []

    def start(self, *arguments, env=None, out=True, prefix=(), **popen):
        """Starts soak. `out` is a folder for --out, True for a new one, or False for none."""
        words = [str(word) for word in arguments]
        folder = self.folder / f"out{len(self.started)}" if out is True else out or None
        if folder:
            at = words.index("--") if "--" in words else len(words)
            words[at:at] = ["--out", str(folder)]
        settings = dict(stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, stderr=subprocess.PIPE,
                        cwd=self.folder, text=True, errors="replace")
        variables = {name: str(value) for name, value in {**os.environ, **(env or {})}.items()}
        process = Started([*prefix, SOAK, *words], env=variables, **{**settings, **popen})
        process.folder = folder
        self.started.append(process)
        return process

    def __call__(self, *arguments, timeout=240, **settings):
        return self.start(*arguments, **settings).finish(timeout)

    def report(self, folder):
        """Runs `soak report` on a folder."""
        result = self("report", folder, out=False)
        result.folder = folder
        return result

    def end_all(self):
        for process in self.started:
            if process.poll() is None:
                process.kill()
                process.wait()
