"""The installed program works for an ordinary user, from any prefix and from the .deb."""
import os
import shutil
import subprocess
import tempfile
from pathlib import Path

import pytest

import drivers
from harness import BUILD, SOURCE, require

NOBODY = 65534


@pytest.fixture
def folder():
    """Unlike pytest's own folders, one that any user may enter."""
    with tempfile.TemporaryDirectory() as name:
        os.chmod(name, 0o777)
        yield Path(name)


def as_user_without_the_source():
    """A prefix for commands. Only root can become another user and hide folders."""
    if os.geteuid() != 0:
        return []
    hide = 'mount -t tmpfs none "$0" && mount -t tmpfs none "$1" && shift && exec "$@"'
    return ["unshare", "--mount", "sh", "-c", hide, BUILD, SOURCE,
            "setpriv", f"--reuid={NOBODY}", f"--regid={NOBODY}", "--clear-groups"]


def assert_works(folder, prefix):
    vendors = shutil.copytree(drivers.pocl()["OCL_ICD_VENDORS"], folder / "vendors")
    use = shutil.copy(SOURCE / "tests/install/use", folder)
    program = shutil.copy(SOURCE / "tests/faults/watched/loop.c", folder)
    env = {"PATH": "/usr/bin:/bin", "HOME": str(folder), "OCL_ICD_VENDORS": str(vendors)}
    subprocess.run([*as_user_without_the_source(), use, prefix / "bin/soak", program], cwd=folder,
                   env=env, check=True)
    for name in ("share/man/man1/soak.1", "share/bash-completion/completions/soak",
                 "share/doc/soak/docs/soak.md", "share/soak/report.schema.json"):
        assert (prefix / name).stat().st_size > 0


def test_an_installation_can_be_moved(folder):
    subprocess.run(["cmake", "--install", BUILD, "--prefix", folder / "first"], check=True)
    assert_works(folder, (folder / "first").rename(folder / "moved here"))


def test_the_deb_names_its_libraries_and_runs(folder):
    require(shutil.which("dpkg-shlibdeps"), "dpkg-dev is not installed")
    subprocess.run(["cpack", "-B", folder / "packages"], cwd=BUILD, check=True)
    package, = (folder / "packages").glob("soak_*.deb")
    depends = subprocess.check_output(["dpkg-deb", "--field", package, "Depends"], text=True)
    assert all(name in depends for name in ("libc6", "libjansson4", "libproc"))
    assert "opencl" not in depends and "cuda" not in depends
    subprocess.run(["dpkg-deb", "--extract", package, folder / "root"], check=True)
    assert_works(folder, folder / "root/usr")
