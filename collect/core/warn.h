/* The collector's only output: a line on standard error, which bypasses the program's stdio. */
#pragma once

void say(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* The same, unless another rank of this run on this node has already said these words. */
void warn(const char *format, ...) __attribute__((format(printf, 1, 2)));
