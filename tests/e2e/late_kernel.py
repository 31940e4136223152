"""A workload of four kernels, of which the third writes out of bounds at one iteration."""

OPENCL_C = """
kernel void first(global uint *n) { *n += 1; }
kernel void second(global uint *n) { *n += 1; }
kernel void third(global uint *n, uint bad) { *n += 1; if (*n == bad) n[1UL << 44] = 1; }
kernel void fourth(global uint *n) { *n += 1; }
"""

CUDA_C = (OPENCL_C.replace("kernel void", 'extern "C" __global__ void').replace("global uint", "uint")
          .replace("uint", "unsigned"))


def write(folder, iteration, source=OPENCL_C, name="four.cl"):
    (folder / name).write_text(source)
    kernels = "".join(f"  kernel {each} from={name}\n"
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
