"""`soak watch` on what C++ and Python bring to a program's heap."""
import shutil
import subprocess

import pytest

from harness import FAULTS, require
from watched import FOLDER, python_with

RUNTIME = FAULTS / "watched/wheels/nvidia/cuda_runtime/lib/libcudart.so"


@pytest.mark.parametrize("flags, printed", [
    ([], "1 0\n"), (["-DOWN"], "1 4\n"), (["-DOWN_MALLOC"], "1 4\n")],
    ids=["the library's", "its own", "its own malloc"])
def test_operator_new_behaves_as_it_does_unwatched(soak, tmp_path, flags, printed):
    require(shutil.which("g++"), "g++ is not installed")
    program = tmp_path / "operators"
    subprocess.run(["g++", "-std=c++17", *flags, "-o", program, FOLDER / "operators.cpp"],
                   check=True)
    assert subprocess.run([program], capture_output=True, text=True).stdout == printed
    assert soak("watch", "--", program).stdout == printed


@pytest.mark.parametrize("core, front, owner", [
    ("libkit_core.so", "libkit_python.so", "program"),
    ("libkit_core.so", "libkit_front.so", "library"),
    ("_vendor.so", "libkit_python.so", "library"),
    ("lib_vendor.so", "libkit_python.so", "library")])
def test_a_scripts_objects_are_its_own_outside_a_wheel_too(soak, tmp_path, core, front, owner):
    sources = {core: "void *malloc(unsigned long); void *make() {return malloc(200);}",
               front: "void *make(); void *tensor() {return make();}"}
    for count, (name, source) in enumerate(sources.items()):
        subprocess.run(["cc", "-shared", "-fPIC", "-o", tmp_path / name, "-xc", "-", "-xnone",
                        *[tmp_path / core] * count],
                       input=source, text=True, check=True)
    script = f"""import ctypes
runtime, kit = ctypes.CDLL('{RUNTIME}'), ctypes.CDLL('{tmp_path / front}')
for _ in range(100000):
    kit.tensor()
    runtime.cudaLaunchKernel(b'kernel')
    runtime.cudaMemcpy(None, None, 4, 2)
"""
    assert soak("watch", "--", python_with("ctypes"), "-c", script).finding["owner"] == owner
