#include "collect/format/error.h"

#include <stdarg.h>
#include <stdio.h>

void format_error_set(struct format_error *error, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(error->text, sizeof error->text, format, arguments);
    va_end(arguments);
}
