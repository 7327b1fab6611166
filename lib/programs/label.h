/* What a user would call a process: its command, with the script, module, class or subcommand.
 *
 * Arguments can hold secrets. So a word is taken only from a command whose syntax is known, and
 * anything that is not understood leaves the bare command. `command` is the kernel's name for the
 * process, and is clean text. */
#pragma once

#include "lib/base/text.h"
#include "lib/record/record.h"

/* The label that takes no reading. It is never empty. */
void label_bare(char label[LABEL_SIZE], const char *command);

/* Whether the arguments could make a better one. */
bool label_needs_arguments(const char *command);

/* Whether this is a name that a library gives to whatever program has loaded it. */
bool label_is_thread_name(const char *command);

void label_from_arguments(char label[LABEL_SIZE], const char *command, struct word_block arguments);

/* Reads the arguments of /proc/PID, which is `dir_fd`, and so can block for ever. Returns 0, or a
 * negative errno; -ENODATA while the process is between two programs. */
int label_read(char label[LABEL_SIZE], int dir_fd, const char *command);
