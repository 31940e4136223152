"""Runs the commands that the docs show. Only durations and the names of a user's site change."""
import json
import os
import re
import shutil
import subprocess
from pathlib import Path

import pytest

import drivers
import mock_cuda
import slurm
from drivers import LAUNCH, conda, fault, mic_server, planted, pocl
from harness import SOAK, SOURCE
from logs import nvidia_smi_log
from watched import FOLDER, loop, python_with

SERVER = f"docs{os.getpid()}"  # other tests run a mic_server too
PASSES, FAILS, SUCCEEDS = {0}, {1}, {0}
# Of a command that only time ends. Cut to seconds, it has too little of it to owe a verdict.
FINDS_NOTHING = {0, 4}
# These install software or take many minutes: tests/install/fresh-root runs the first two.
NOT_HERE = {"README.md", "install.md", "performance.md"}


def blocks_of(page):
    blocks = []
    for language, text in re.findall(r"^ *```(\w*)\n(.*?)^ *```", page.read_text(), re.M | re.S):
        prompted = "\n".join(re.findall(r"^\$ (.*)", text, re.M))
        blocks += [text] if language == "sh" else [prompted] if prompted else []
    return blocks


class Reader:
    """Types a page's blocks into a shell, in one folder."""

    def __init__(self, folder, page):
        self.folder, self.blocks = folder, blocks_of(SOURCE / "docs" / page)
        (folder / "bin").mkdir()
        (folder / "bin/soak").symlink_to(Path(__file__).with_name("shortened_soak.py"))

    def has_program(self, path, *command):
        words = " ".join(f"'{word}'" for word in command)
        (self.folder / path).write_text(f"#!/bin/sh\nexec {words}\n")
        (self.folder / path).chmod(0o755)

    def type(self, script, env, expected, names={}, prefix=()):
        for name, ours in names.items():
            assert name in script
            script = script.replace(name, str(ours))
        log = self.folder / "statuses"
        log.write_text("")
        variables = {**os.environ, **env, "REAL_SOAK": SOAK, "STATUS_LOG": log,
                     "PATH": f"{self.folder}/bin:{os.environ['PATH']}"}
        # The statuses of soak are checked below. Any other command must succeed.
        script = f'soak() {{ command soak "$@" || true; }}\n{script}'
        subprocess.run([*prefix, "bash", "-ec", script], cwd=self.folder, check=True, timeout=240,
                       env={name: str(value) for name, value in variables.items()})
        statuses = [int(line) for line in log.read_text().split()]
        assert len(statuses) == len(expected), script
        assert all(status in fits for status, fits in zip(statuses, expected)), (script, statuses)

    def next(self, *arguments, **settings):
        self.type(self.blocks.pop(0), *arguments, **settings)

    def last(self, *arguments, **settings):
        self.next(*arguments, **settings)
        assert self.blocks == [], "the page has commands that its test does not run"


@pytest.fixture
def reader(request, tmp_path):
    """Of the page that the test is named after."""
    return Reader(tmp_path, request.node.name[len("test_"):].replace("_", "-") + ".md")


def test_no_page_with_commands_lacks_a_test():
    pages = [page.name for page in [SOURCE / "README.md", *SOURCE.glob("docs/*.md")]
             if blocks_of(page) and "test_" + page.stem.replace("-", "_") not in globals()]
    assert set(pages) == NOT_HERE


def test_soak(reader):
    with mic_server(name=SERVER) as (_, env):
        reader.last(env, [SUCCEEDS, PASSES, PASSES, PASSES],
                    {"mic_server": SERVER, "20261225-101500": "*"})


def test_workloads(reader):
    reader.last(pocl(), [SUCCEEDS, SUCCEEDS, PASSES], {"size=4M": "size=4K"})


def test_cuda(reader):
    reader.last(mock_cuda.environment(reader.folder), [PASSES, PASSES])


def test_analyze(reader):
    reader.has_program("bin/nvidia-smi", "cat", nvidia_smi_log(reader.folder / "sample"))
    reader.has_program("bin/pidstat", "cat", SOURCE / "tests/data/logs/pidstat.txt")
    reader.last({}, [FAILS])


def test_prometheus(reader):
    reader.last(pocl(), [PASSES], {"/var/lib/prometheus/node-exporter": reader.folder})
    assert "soak_verdict" in (reader.folder / "soak.prom").read_text()


def test_regression(reader):
    env = conda("pocl-7.1")
    reader.next(env, [PASSES] * 3)
    reader.next(env, [FINDS_NOTHING])
    (reader.folder / "ci").mkdir()
    (reader.folder / "ci/known.txt").write_text("cl-svm-free leak heap 740\n")
    reader.next(env, [PASSES], {"580": "7.1"})
    (reader.folder / "before").rename(reader.folder / "baseline")
    reader.next(env, [PASSES] * 2)

    reader.type("soak suite cl-svm-free --iters 20000 --out good", conda("pocl-5.0"), [SUCCEEDS])
    reader.has_program("bin/ninja", "true")
    reader.last({**conda("pocl-6.0"), "TMPDIR": reader.folder}, [FAILS, FAILS],
                {"/tmp/good": "good", "exec soak": "soak"})


def test_driver_findings(reader):
    reader.last(pocl(), [PASSES], {"NAME": "readback"})
    files = sorted((SOURCE / "docs/findings").glob("*.soak"))
    assert files
    for file in files:
        assert f"`{file.stem}`" in (SOURCE / "docs/driver-findings.md").read_text()
        subprocess.run([SOAK, "workloads", file], check=True, stdout=subprocess.DEVNULL)


def test_burn(reader):
    machine = {"folder": reader.folder, "gpu_memory": 300 << 20}
    reader.next(mock_cuda.environment(**machine), [FINDS_NOTHING] * 2)
    reader.has_program("bin/scontrol", "touch", "--", "drained")
    reader.last({**mock_cuda.environment(**machine, MOCK_NVML_LANES=8), "TMPDIR": reader.folder},
                [FAILS], {"if ! soak": "if ! command soak"})
    assert (reader.folder / "drained").exists()


def test_hunt(reader):
    env = mock_cuda.environment(reader.folder, fault="cuMemsetD32Async:1:leak:200")
    reader.last({**env, "LIBRARY_PATH": mock_cuda.LIBRARY}, [FAILS, FAILS, SUCCEEDS])


def test_reproduce(reader):
    reader.next(conda("pocl-6.0"), [FAILS, SUCCEEDS])
    reader.last(conda("pocl-6.0"), [SUCCEEDS],
                {"sudo systemctl restart mpss && sleep 60": "touch restarted"})
    assert (reader.folder / "restarted").exists()


def test_watch(reader):
    reader.has_program("simulate", *loop(3000, "forget"))
    reader.has_program("bin/python3", shutil.which(python_with("pyopencl")),
                       FOLDER / "pyopencl_loop.py", 10**9)
    with mic_server(name=SERVER):
        reader.last(pocl(), [FAILS, FINDS_NOTHING, FINDS_NOTHING], {"mic_server": SERVER})


def test_capture(reader):
    reader.has_program("simulation", *loop(3000))
    reader.last(planted(fault("leak", LAUNCH, amount=1000)), [FAILS, SUCCEEDS, FAILS])


def test_xeon_phi(reader):
    prefix = drivers.beside_sshd(reader.folder / "card")
    ssh = {"ssh ": f"ssh -F {reader.folder}/card/ssh_config "}
    reader.blocks = ["".join(reader.blocks)]  # sshd lasts for one script
    with mic_server(name=SERVER, leak=2048) as (_, env):
        reader.last(env, [FAILS], {**ssh, "accelerator": "cpu", "mic_server": SERVER},
                    prefix)


def test_fleet(reader):
    env = mock_cuda.environment(reader.folder, gpu_count=4, gpu_memory=300 << 20)
    with slurm.cluster() as cluster:
        for node, models in ("n1", 100), ("n2", 200):
            cluster.set_variables(node, {"MOCK_GPU_STATE": reader.folder / f"{node}.gpus",
                                         "MOCK_CUDA_MODELS": models})
        reader.last(env, [SUCCEEDS, SUCCEEDS, FINDS_NOTHING],
                    {"gpu[01-64]": "n[1-2]", "/shared/580": "fleet"}, cluster.prefix)
        reader.type("soak fleet collect --wait fleet", env, [FINDS_NOTHING], prefix=cluster.prefix)
    for node in "n1", "n2":
        report = json.loads((reader.folder / "fleet" / node / "report.json").read_text())
        assert [each["iterations"] > 0 for each in report["load"]] == [True] * 4
