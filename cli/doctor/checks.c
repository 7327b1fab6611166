#include "cli/doctor/checks.h"

#include <stdarg.h>
#include <stdio.h>

#include "cli/command.h"
#include "lib/base/text.h"

void checkup_add(struct checkup *checkup, const char *check, enum grade grade, const char *remedy,
                 const char *format, ...)
{
    struct finding *finding = allocated(LIST_ADD(&checkup->findings));
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(finding->message, sizeof finding->message, format, arguments);
    va_end(arguments);
    TEXT_SET(finding->message, finding->message);
    TEXT_SET(finding->check, check);
    TEXT_SET(finding->remedy, remedy ?: "");
    finding->grade = grade;
}
