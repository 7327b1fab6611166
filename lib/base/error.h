/* The library neither logs nor exits: it returns a negative errno and explains it here. */
#pragma once

struct error {
    char text[512];
};

/* Writes the reason, made safe to print, and returns `code`. */
__attribute__((format(printf, 3, 4))) int error_set(struct error *error, int code,
                                                    const char *format, ...);
