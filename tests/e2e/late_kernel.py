"""A workload of four kernels, of which the third writes out of bounds at one iteration."""

OPENCL_C = """
kernel void first(global uint *n) { *n += 1; }
kernel void second(global uint *n) { *n += 1; }
kernel void third(global uint *n, uint bad) { *n += 1; if (*n == bad) n[1UL << 44] = 1; }
kernel void fourth(global uint *n) { *n += 1; }
"""


def write(folder, iteration):
    (folder / "four.cl").write_text(OPENCL_C)
    kernels = "".join(f"  kernel {each} from=four.cl\n"
                      for each in ("first", "second", "third", "fourth"))
    path = folder / "four.soak"
    path.write_text(f"""soak 1
setup:
  buffer n size=4 zeroed
{kernels}
loop:
  launch first global=1 args=n
  launch second global=1 args=n
  launch third global=1 args=n,{4 * iteration - 1}
  launch fourth global=1 args=n
  read n expect=4*iteration
""")
    return path
