/* The Khronos headers, with every call from 1.0 to 3.0. */
#pragma once

#define CL_TARGET_OPENCL_VERSION 300
#define CL_USE_DEPRECATED_OPENCL_1_0_APIS
#define CL_USE_DEPRECATED_OPENCL_1_1_APIS
#define CL_USE_DEPRECATED_OPENCL_1_2_APIS
#define CL_USE_DEPRECATED_OPENCL_2_2_APIS
#include <CL/cl_icd.h>

/* The tracer asks for a queue's device and a kernel's name with this odd size of buffer, by which
 * the capture layer below it knows that the program did not ask. */
enum { OPENCL_OWN_QUERY_SIZE = 509 };
