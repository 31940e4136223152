"""The installed program works for an ordinary user, from any prefix and from the .deb."""
import json
import os
import shutil
import subprocess
import tempfile
from pathlib import Path

import pytest

import drivers
from harness import BUILD, require

NOBODY = 65534


@pytest.fixture
def folder():
    """Unlike pytest's own folders, one that any user may enter."""
    with tempfile.TemporaryDirectory() as name:
        os.chmod(name, 0o777)
        yield Path(name)


def run_as_user(folder, *command):
    vendors = shutil.copytree(drivers.pocl()["OCL_ICD_VENDORS"], folder / "vendors",
                              dirs_exist_ok=True)
    user = {"user": NOBODY, "group": NOBODY, "extra_groups": []} if os.geteuid() == 0 else {}
    env = {"PATH": "/usr/bin:/bin", "HOME": str(folder), "OCL_ICD_VENDORS": str(vendors)}
    return subprocess.run(command, cwd=folder, env=env, text=True, capture_output=True, **user)


def assert_soaks(folder, prefix):
    done = run_as_user(folder, prefix / "bin/soak", "--backend", "opencl", "--iters", "5000",
                       "--json")
    assert done.returncode == 0, done.stderr
    assert json.loads(done.stdout)["iterations"]["completed"] == 5000
    for name in ("share/man/man1/soak.1", "share/bash-completion/completions/soak",
                 "share/doc/soak/docs/soak.md", "share/soak/report.schema.json"):
        assert (prefix / name).stat().st_size > 0


def test_an_installation_can_be_moved(folder):
    subprocess.run(["cmake", "--install", BUILD, "--prefix", folder / "first"], check=True)
    assert_soaks(folder, (folder / "first").rename(folder / "moved here"))


def test_the_deb_names_its_libraries_and_runs(folder):
    require(shutil.which("dpkg-shlibdeps"), "dpkg-dev is not installed")
    subprocess.run(["cpack", "-B", folder / "packages"], cwd=BUILD, check=True)
    package, = (folder / "packages").glob("soak_*.deb")
    depends = subprocess.check_output(["dpkg-deb", "--field", package, "Depends"], text=True)
    assert all(name in depends for name in ("libc6", "libjansson4", "libproc"))
    assert "opencl" not in depends and "cuda" not in depends
    subprocess.run(["dpkg-deb", "--extract", package, folder / "root"], check=True)
    assert_soaks(folder, folder / "root/usr")
