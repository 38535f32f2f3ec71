/* How the format code, which is free of GLib, reports a failure: a sentence that names file and cause. */
#pragma once

#include <stdbool.h>

struct format_error {
    char text[1024];
};

void format_error_set(struct format_error *error, const char *format, ...)
    __attribute__((format(printf, 2, 3)));

/* Sets the error and is false, for `return format_fail(...)`. */
#define format_fail(...) (format_error_set(__VA_ARGS__), false)
