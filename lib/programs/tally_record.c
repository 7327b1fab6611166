/* The tally as a record and its curve have it, and back. */
#include <stdlib.h>
#include <string.h>

#include "lib/programs/tally.h"
#include "lib/programs/tally_state.h"

static struct split split_of(const struct tally *tally, enum moment moment, int64_t name)
{
    struct split split = {.needed_bytes = tally->total_bytes[moment],
                          .moment = name,
                          .others_bytes = accounts_sum_bytes(&tally->accounts, moment)};
    int64_t least_bytes = max_of(MIB, tally->total_bytes[moment] / 100);
    const struct account *largest[RECORD_MAX_SERIES + 1];
    LIST_EACH (account, &tally->accounts.list) {
        if (account->bytes[moment] < least_bytes)
            continue;
        split.awaits_label |= account->payee.waiting_pid != 0;
        if (account->payee.waiting_pid)
            continue;
        size_t at = split.count;
        for (; at && largest[at - 1]->bytes[moment] < account->bytes[moment]; at--)
            largest[at] = largest[at - 1];
        largest[at] = account;
        split.count += split.count < RECORD_MAX_SERIES;
    }
    for (size_t i = 0; i < split.count; i++) {
        memcpy(split.parts[i].label, largest[i]->payee.label, LABEL_SIZE);
        split.others_bytes -= split.parts[i].bytes = largest[i]->bytes[moment];
    }
    return split;
}

struct split tally_latest(const struct tally *tally)
{
    bool is_crest = tally->latest_moment == tally->crest_moment;
    return split_of(tally, is_crest ? CREST : LATEST, tally->latest_moment);
}

struct split tally_crest(const struct tally *tally)
{
    return split_of(tally, CREST, tally->crest_moment);
}

static int compare_weights(const void *a, const void *b)
{
    const struct account *first = *(const struct account *const *)a;
    const struct account *second = *(const struct account *const *)b;
    return order_of(account_weight(second), account_weight(first))
               ?: strcmp(first->payee.label, second->payee.label);
}

static int compare_peaks(const void *a, const void *b)
{
    const struct program *first = a, *second = b;
    return order_of(second->peak_bytes, first->peak_bytes) ?: strcmp(first->label, second->label);
}

static struct program program_of(const struct account *account, int64_t job_peak_bytes,
                                 int64_t at_peak_bytes)
{
    int64_t most_bytes = min_of(account->peak_max_bytes, job_peak_bytes);
    bool is_floor = most_bytes - account->peak_bytes > tally_noise_bytes(most_bytes);
    int64_t process_bytes = min_of(account->peak_process_bytes, job_peak_bytes);
    struct program program = {.process_count = account->most_process_count,
                              .peak_bytes = min_of(account->peak_bytes, job_peak_bytes),
                              .at_peak_bytes = at_peak_bytes,
                              .needed_bytes = account->bytes[LATEST],
                              .peak_max_bytes = is_floor ? most_bytes : UNKNOWN,
                              .peak_process_bytes =
                                  account->most_process_count > 1 ? process_bytes : UNKNOWN};
    memcpy(program.label, account->payee.label, LABEL_SIZE);
    return program;
}

void tally_write(const struct tally *tally, struct record *record)
{
    int64_t peak_bytes = record->peak_needed_bytes;
    if (!tally->has_account || !known(peak_bytes))
        return;
    int64_t beyond_bytes = peak_bytes - tally->total_bytes[PEAK];
    bool is_of_peak = known(tally->total_bytes[PEAK]) && beyond_bytes >= 0 &&
                      beyond_bytes <= tally_noise_bytes(peak_bytes);
    int64_t rest_bytes =
        is_of_peak ? tally_unattributed_bytes(tally, PEAK) + beyond_bytes : peak_bytes;
    record->at_peak_unattributed_bytes = rest_bytes;
    record->at_peak_other_programs_bytes =
        is_of_peak ? accounts_sum_bytes(&tally->accounts, PEAK) : 0;
    record->at_peak_tmpfs_bytes = is_of_peak ? tally->tmpfs_bytes[PEAK] : 0;
    record->at_peak_kernel_bytes = is_of_peak ? tally->kernel_bytes[PEAK] : 0;
    record->program_count = max_of(tally->accounts.program_count, tally->earlier_program_count);

    const struct account *ranked[MOST_PROGRAMS];
    size_t count = 0;
    LIST_EACH (account, &tally->accounts.list)
        if (!account->payee.waiting_pid)
            ranked[count++] = account;
    qsort(ranked, count, sizeof(const struct account *), compare_weights);
    record->programs.count = 0;
    for (size_t i = 0; i < count && i < RECORD_MAX_PROGRAMS; i++) {
        const struct account *account = ranked[i];
        struct program *program = LIST_ADD(&record->programs);
        if (!program)
            break;
        /* What nobody was seen to hold, any program may have held in a brief process. */
        bool unsure =
            !is_of_peak || (!account->bytes[PEAK] && rest_bytes > tally_noise_bytes(peak_bytes));
        *program = program_of(account, peak_bytes, unsure ? UNKNOWN : account->bytes[PEAK]);
        record->at_peak_other_programs_bytes -= or_zero(program->at_peak_bytes);
    }
    LIST_SORT(&record->programs, compare_peaks);
}

void tally_take_earlier(struct tally *tally, const struct record *earlier)
{
    bool wins =
        known(earlier->peak_needed_bytes) && earlier->peak_needed_bytes >= tally->total_bytes[PEAK];
    if (wins) {
        tally_fit(tally, PEAK, 0);
        tally->crest_is_peak = false;
        tally->total_bytes[PEAK] = earlier->peak_needed_bytes;
        tally->accounts.others_bytes[PEAK] = or_zero(earlier->at_peak_other_programs_bytes);
        tally->tmpfs_bytes[PEAK] = or_zero(earlier->at_peak_tmpfs_bytes);
        tally->kernel_bytes[PEAK] = or_zero(earlier->at_peak_kernel_bytes);
    }
    tally->has_account |= known(earlier->program_count);
    tally->earlier_program_count = max_of(tally->earlier_program_count, earlier->program_count);
    LIST_EACH (program, &earlier->programs) {
        struct payee payee = {.waiting_pid = 0};
        memcpy(payee.label, program->label, LABEL_SIZE);
        struct account *account =
            accounts_open(&tally->accounts, &payee, or_zero(program->peak_bytes));
        if (wins)
            (account ? account->bytes : tally->accounts.others_bytes)[PEAK] +=
                or_zero(program->at_peak_bytes);
        if (!account)
            continue;
        account->peak_bytes = max_of(account->peak_bytes, program->peak_bytes);
        account->peak_max_bytes = max_of(account->peak_max_bytes, program->peak_max_bytes);
        account->peak_process_bytes =
            max_of(account->peak_process_bytes,
                   program->process_count > 1 ? program->peak_process_bytes : program->peak_bytes);
        account->most_process_count = max_of(account->most_process_count, program->process_count);
        if (!tally->latest_moment)
            account->bytes[LATEST] = or_zero(program->needed_bytes);
    }
    if (wins)
        tally_fit(tally, PEAK, earlier->peak_needed_bytes);
}
