#include "lib/base/error.h"

#include <stdarg.h>
#include <stdio.h>

#include "lib/base/text.h"

int error_set(struct error *error, int code, const char *format, ...)
{
    char raw[sizeof error->text];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(raw, sizeof raw, format, arguments);
    va_end(arguments);
    TEXT_SET(error->text, raw);
    return code;
}
