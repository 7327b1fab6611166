/* Runs a command and samples its process tree until it exits. */
#pragma once

#include "lib/record/record.h"

/* Signals sent to us are passed on. Fills `record`, with its curve, and returns the command's exit
 * status as a shell reports it. Exits with 126 or 127 if the command cannot be run. */
int follow_command(char **command, struct record *record);
