/* Makes a call, and prints "FUNCTION SYMBOL LINE" for it. */
#pragma once

#include <mpi.h>
#include <stdio.h>

#define TOLD(function, ...) (function(__VA_ARGS__), printf("%s %s %d\n", #function, __func__, __LINE__))
