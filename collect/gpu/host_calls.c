/* Timing for every function of the two APIs. The lists are made from their headers. */
#include "collect/gpu/gpu.h"

#define LIBRARY "libOpenCL.so.1"
#include "opencl_calls.h"
#undef LIBRARY

#define LIBRARY "libze_loader.so.1"
#include "level_zero_calls.h"
