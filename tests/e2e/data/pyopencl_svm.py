"""A PyOpenCL application with a temporary array in shared memory. Usage: SCRIPT ITERATIONS"""
import sys

import numpy
import pyopencl as cl

SOURCE = "kernel void twice(global int *data) { data[get_global_id(0)] *= 2; }"

context = cl.Context(cl.get_platforms()[0].get_devices()[:1])
queue = cl.CommandQueue(context)
twice = cl.Program(context, SOURCE).build().twice
numbers = numpy.arange(16, dtype=numpy.int32)
result = numpy.empty_like(numbers)
for _ in range(int(sys.argv[1])):
    array = cl.SVMAllocation(context, numbers.nbytes, 0, cl.svm_mem_flags.READ_WRITE, queue)
    cl.enqueue_copy(queue, array, numbers)
    twice(queue, numbers.shape, None, array)
    cl.enqueue_copy(queue, result, array)
    array.enqueue_release(queue)
    queue.finish()
print(result.sum())
