/* Flux with sdexec: [imp-]shell-RANK-ID.service, somewhere below the flux account's
 * user@UID.service. An id is a 64-bit number, written in decimal or in base 58 after an "f" or a
 * "ƒ". The record has the spelling with "f". Users do not ask Flux for memory. */
#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "lib/base/text.h"
#include "lib/sched/parse.h"

#define HOOKED_F "\xc6\x92"
#define BASE_58 "123456789ABCDEFGHJKLMNPQRSTUVWXYZabcdefghijkmnopqrstuvwxyz"

static bool parse_id(const char *text, uint64_t *id)
{
    const char *digits =
        skip_text(&text, "f") || skip_text(&text, HOOKED_F) ? BASE_58 : "0123456789";
    *id = 0;
    for (const char *at = text; *at; at++) {
        const char *digit = strchr(digits, *at);
        if (!digit || __builtin_mul_overflow(*id, strlen(digits), id) ||
            __builtin_add_overflow(*id, digit - digits, id))
            return false;
    }
    return *text != '\0';
}

static void spell_id(uint64_t id, char job_id[ID_SIZE], char alias[ID_SIZE])
{
    char text[16] = "", *start = text + sizeof text - 1;
    do
        *--start = BASE_58[id % 58];
    while (id /= 58);
    snprintf(job_id, ID_SIZE, "f%s", start);
    snprintf(alias, ID_SIZE, HOOKED_F "%s", start);
}

static bool flux_match(const char *path, struct job_match *match)
{
    struct path_name unit = path_from_end(path, 0);
    const char *cursor = unit.text;
    uint64_t id = 0;
    if (!strstr(path, "/user@") || !path_name_strip(&unit, ".service"))
        return false;
    skip_text(&cursor, "imp-");
    if (!skip_text(&cursor, "shell-") || !skip_number(&cursor) || !skip_text(&cursor, "-") ||
        *cursor != 'f' || !parse_id(cursor, &id))
        return false;
    spell_id(id, match->job_id, match->alias);
    return true;
}

static bool flux_describe(const json_t *fields, struct record *record)
{
    uint64_t id = 0;
    if (parse_id(record->job_id, &id)) {
        char decimal[ID_SIZE];
        snprintf(decimal, sizeof decimal, "%" PRIu64, id);
        record_add_alias(record, decimal);
    }
    if (!field_text(fields, "FLUX_JOB_ID"))
        return false;
    record->node_count = field_number(fields, "FLUX_JOB_NNODES");
    return true;
}

static bool flux_read_hook(const struct hook_input *input, struct hook_facts *facts)
{
    const char *text = input->variable("FLUX_JOB_ID");
    uint64_t id = 0;
    if (!text || !parse_id(text, &id))
        return false;
    spell_id(id, facts->job_id, facts->alias);
    facts->uid = text_number(input->variable("FLUX_JOB_USERID"));
    return true;
}

static const char *const environment_keys[] = {"FLUX_JOB_ID", "FLUX_JOB_NNODES", NULL};

const struct scheduler flux_scheduler = {
    .name = "flux",
    .layout = "[imp-]shell-RANK-ID.service below the flux account's user@UID.service",
    .match = flux_match,
    .environment_keys = environment_keys,
    .describe = flux_describe,
    .read_hook = flux_read_hook,
    .own_user = "flux",
    .jobs_are_delegated = true,
};
