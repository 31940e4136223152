"""A user's PyOpenCL loop. Usage: pyopencl_loop.py ITERATIONS [keep|log|svm]"""
import sys

import numpy
import pyopencl as cl

SOURCE = "__kernel void count(__global uint *c) { c[0] += 1; }"


def main(iterations: str, habit: str = "") -> None:
    context = cl.Context(cl.get_platforms()[0].get_devices()[:1])
    queue = cl.CommandQueue(context)
    result = numpy.zeros(1, numpy.uint32)
    counter = cl.Buffer(context, cl.mem_flags.COPY_HOST_PTR, hostbuf=result)
    kernel = cl.Program(context, SOURCE).build().count
    kept = []
    for _ in range(int(iterations)):
        event = kernel(queue, (1,), None, counter)  # the launch
        if habit == "keep":
            kept.append(event)
        elif habit == "log":
            kept.append({"loss": len(kept) / 2})  # the log
        elif habit == "svm":
            cl.SVMAllocation(context, 64, 0, cl.svm_mem_flags.READ_WRITE).enqueue_release(queue)
        cl.enqueue_copy(queue, result, counter)
    print(result[0])


if __name__ == "__main__":
    main(*sys.argv[1:])
