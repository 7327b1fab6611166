#include "lib/advice/holders.h"

#include "lib/advice/evidence.h"
#include "lib/base/text.h"
#include "lib/record/series.h"

bool record_has_programs(const struct record *record)
{
    LIST_EACH (program, &record->programs)
        if (program->peak_bytes > 0)
            return true;
    return false;
}

const struct program *record_find_program(const struct record *record, const char *label)
{
    LIST_EACH (program, &record->programs)
        if (text_equal(program->label, label))
            return program;
    return NULL;
}

bool program_is_floor(const struct program *program)
{
    return program->peak_max_bytes > program->peak_bytes;
}

enum spread_over_processes program_spread(const struct program *program)
{
    int64_t bytes = program->at_peak_bytes, largest_bytes = program->peak_process_bytes;
    if (program->process_count <= 1 || !known(largest_bytes))
        return HELD_BY_UNKNOWN;
    if (largest_bytes >= bytes / 3 * 2)
        return HELD_BY_ONE;
    /* If all of them together fall short, the rest came between samples, and may be one's. */
    return largest_bytes >= percent_of(bytes, 90) / program->process_count ? HELD_BY_MANY
                                                                           : HELD_BY_UNKNOWN;
}

bool record_share_matters(const struct record *record, int64_t bytes)
{
    return bytes > 0 && bytes >= record->peak_needed_bytes / 50;
}

const struct program *record_main_program(const struct record *record)
{
    LIST_EACH (program, &record->programs)
        if (program->at_peak_bytes > max_of(record->peak_needed_bytes, 0) / 2)
            return program;
    return NULL;
}

/* The step that set the peak, then one with a kill, then any other. */
static int step_rank(const struct record *record, const struct step *step)
{
    const struct step *largest = record->steps.items;
    LIST_EACH (other, &record->steps)
        if (other->peak_needed_bytes > largest->peak_needed_bytes)
            largest = other;
    if (step == largest)
        return 0;
    LIST_EACH (kill, &record->oom_kills)
        if (text_equal(kill->step, step->name))
            return 1;
    return 2;
}

bool record_step_is_among(const struct record *record, const struct step *step, size_t most)
{
    size_t ahead = 0;
    int rank = step_rank(record, step);
    for (size_t i = 0; i < record->steps.count && ahead < most; i++) {
        const struct step *other = &record->steps.items[i];
        int64_t lead = rank - step_rank(record, other);
        lead = lead ? lead : other->peak_needed_bytes - step->peak_needed_bytes;
        ahead += lead > 0 || (lead == 0 && other < step);
    }
    return ahead < most;
}

bool processes_overstate(const process_list *processes, int64_t needed_bytes)
{
    int64_t bytes = 0;
    LIST_EACH (process, processes)
        bytes = min_of(bytes + or_zero(process->peak_rss_bytes), NUMBER_MAX);
    return processes->count > 1 && known(needed_bytes) &&
           bytes > needed_bytes + max_of(needed_bytes / 4, TRIFLE_BYTES);
}

int64_t record_remainder_at(const struct record *record, const struct point *point)
{
    int64_t bytes = point->needed_bytes;
    LIST_EACH (series, &record->series)
        if (series->kind == SERIES_PROGRAM && known(bytes))
            bytes = max_of(bytes - series_at(series, point->time_ms), 0);
    return bytes;
}

/* The curve does not say how much of its shared memory the programs mapped. So the remainder is
 * taken for files only in a job that is known to have had them. */
int64_t record_tmpfs_at(const struct record *record, const struct point *point)
{
    if (!record_share_matters(record, record->at_peak_tmpfs_bytes))
        return 0;
    return min_of(or_zero(record_remainder_at(record, point)), or_zero(point->shmem_bytes));
}
