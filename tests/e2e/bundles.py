"""Makes a bundle with `soak repro`, and uses it as a vendor would."""
import os
import re
import subprocess
import tarfile


def reproduce(soak, env, *run, repro=(), tries=1):
    """Soaks until there is a finding, and returns the result of a `soak repro` that succeeded."""
    found = soak(*run, env=env)
    assert found.status == 1, found
    made = soak("repro", found.folder, "--tries", tries, *repro, env=env)
    assert made.status == 0, made
    return made


def unpack_and_build(made):
    """Builds from the archive alone, as strict C99 without warnings. Returns the program."""
    with tarfile.open(made.folder / "repro.tar.gz") as archive:
        archive.extractall(made.folder / "unpacked")
    folder = made.folder / "unpacked" / "repro"
    subprocess.run(["make", "-s", "-C", folder, "CFLAGS=-O1 -Werror -pedantic"], check=True)
    return folder / "repro"


def run(program, env, *arguments):
    variables = {name: str(value) for name, value in {**os.environ, **env}.items()}
    result = subprocess.run([program, *map(str, arguments)], env=variables, cwd=program.parent,
                            capture_output=True, text=True, timeout=240)
    print(result.stdout, result.stderr)
    return result


def growth(result):
    return float(re.search(r"^growth: (\S+)", result.stdout, re.M)[1])


def operations(made):
    """The names of the operations that are left."""
    return re.findall(r"^ +(\w+)", (made.folder / "repro.soak").read_text(), re.M)
