"""Our declarations of CUDA and the committed PTX, against what they were made from."""
import shutil
import subprocess

from harness import SOURCE, require
from mock_cuda import toolkit

# Drivers keep these older symbols, which are all that old drivers have.
OLDER_ON_PURPOSE = {"cuCtxCreate", "cuMemAdvise", "cuMemPrefetchAsync", "cuEventElapsedTime"}


def compiler(*arguments, **settings):
    return subprocess.run(["cc", "-I", SOURCE, "-isystem", toolkit("include/cuda.h").parent,
                           *arguments], capture_output=True, text=True, **settings)


def test_types_constants_and_prototypes_match_the_toolkit():
    done = compiler("-fsyntax-only", "-DWITH_TOOLKIT",
                    SOURCE / "tests/faults/mock_cuda/declarations.c")
    assert done.returncode == 0, done.stderr


def test_symbols_are_the_versions_that_the_toolkit_picks():
    text = compiler("-E", "-P", "-", check=True, input="""
        #include <cuda.h>
        #include "backends/cuda/declarations.h"
        #define X(call, suffix, version, parameters) @ #call #suffix call
        CUDA_CALLS(X)""").stdout
    rows = [row.replace('"', "").split() for row in text.split("@")[1:]]
    assert len(rows) > 100
    differing = {row[0] for row in rows if "".join(row[:-1]) != row[-1]}
    assert differing <= OLDER_ON_PURPOSE


def test_the_ptx_is_current(tmp_path):
    require(shutil.which("clang-14"), "clang-14 is not installed")
    subprocess.run([SOURCE / "ci/make-ptx", tmp_path], check=True)
    made = {file.name: file.read_text() for file in tmp_path.iterdir()}
    committed = {file.name: file.read_text() for file in (SOURCE / "kernels/ptx").glob("*.ptx")
                 if "by ci/make-ptx" in file.read_text()}
    assert "count.ptx" in made and made == committed, "run ci/make-ptx"
    assert all(".version 3.2\n.target sm_30\n" in text for text in made.values())
