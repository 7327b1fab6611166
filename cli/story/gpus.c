/* The part of a story that is about GPUs. For a job that used none, it adds nothing. */
#include <inttypes.h>

#include "cli/base/numbers.h"
#include "cli/story/parts.h"

static void add_peak(struct phrase *line, const struct gpu *gpu)
{
    phrase_add(line, "%s", size_phrase(gpu->peak_held_bytes).text);
    if (gpu->total_bytes > 0)
        phrase_add(line, " of %s (%" PRId64 "%%)", size_phrase(gpu->total_bytes).text,
                   share_percent(gpu->peak_held_bytes, gpu->total_bytes));
}

static void tell_held(struct story *story, const struct gpu_advice *advice, bool name_host)
{
    const struct gpu *gpu = advice->most.gpu;
    const struct record *record = advice->most.record;
    struct phrase *line = story_add_fact(story, advice->gpu_count > 1 ? "GPUs" : "GPU");
    if (known(gpu->peak_held_bytes)) {
        phrase_add(line, "held up to ");
        add_peak(line, gpu);
        phrase_add(line, " on ");
    } else {
        phrase_add(line, "held an unknown amount on ");
    }
    if (advice->gpu_count > 1)
        phrase_add(line, "one of %zu, ", advice->gpu_count);
    phrase_add(line, "%s%s", gpu_is_slice(gpu) ? "a slice of " : "", gpu_title(gpu));
    if (name_host)
        phrase_add(line, " in %s", record->host);
    if (record->state == STATE_RUNNING && known(gpu->held_bytes))
        phrase_add(line, "; %s now", size_phrase(gpu->held_bytes).text);
    if (advice->lacks_figure)
        phrase_add(line, "; the driver gives no figure for its processes%s",
                   known(gpu->peak_held_bytes) ? " on another" : "");
}

static void tell_programs(struct story *story, const struct gpu *gpu)
{
    struct phrase line = {0};
    LIST_EACH (program, &gpu->programs)
        if (program->peak_held_bytes > 0 && program < gpu->programs.items + GPU_MAX_PROGRAMS)
            phrase_add(&line, "; %s up to %s", program->label,
                       size_phrase(program->peak_held_bytes).text);
    if (*line.text)
        phrase_add(story_add_fact(story, "On GPU"), "%s", line.text + 2);
}

static void tell_unread(struct story *story, const struct execution *execution, bool used_one)
{
    const struct record *worst = NULL;
    int64_t most_ms = 0;
    LIST_EACH (node, &execution->nodes) {
        int64_t unread_ms = record_gpus_unread_ms(&node->record);
        if (unread_ms > most_ms && record_gpu_gap_matters(&node->record, unread_ms) &&
            (used_one || record_gpus_unread(&node->record))) {
            most_ms = unread_ms;
            worst = &node->record;
        }
    }
    if (!worst)
        return;
    phrase_add(story_add_fact(story, "GPU gaps"), "a GPU of %s could not be read for %s, so %s",
               execution->nodes.count > 1 ? worst->host : "the node", duration_text(most_ms).text,
               used_one ? "the job may have held more" : "the job may have used it unseen");
}

void story_add_gpus(struct story *story, const struct execution *execution)
{
    struct gpu_advice advice = {0};
    execution_add_to_gpu_advice(execution, &advice);
    if (advice.most.gpu) {
        tell_held(story, &advice, execution->nodes.count > 1);
        tell_programs(story, advice.most.gpu);
    }
    tell_unread(story, execution, advice.most.gpu != NULL);
}

static void advise_full(struct story *story, const struct gpu_use *full, const char *noun)
{
    const struct gpu *gpu = full->gpu;
    struct phrase *line = &story->advice;
    if (noun) {
        phrase_add(line, " The %s %s failed, and its GPU had been nearly full: ", noun,
                   record_label(full->record));
    } else {
        phrase_add(&story->headline, " A GPU that it used had been nearly full.");
        phrase_add(line, " Its %s had ", gpu_is_slice(gpu) ? "MIG slice" : "GPU");
    }
    phrase_add(line, "up to %s of %s in use", size_phrase(gpu_peak_in_use_bytes(gpu)).text,
               size_phrase(gpu->total_bytes).text);
    if (known(gpu->peak_held_bytes) && gpu_had_unexplained_use(gpu))
        phrase_add(line, ", of which this job was seen to hold no more than %s",
                   size_phrase(gpu->peak_held_bytes).text);
    phrase_add(line, ". If it ran out of GPU memory, only the job's own output says so.");
}

static void advise_card(struct phrase *line, const struct gpu_advice *advice, const char *noun)
{
    int64_t card_gb = gpu_advice_card_gb(advice);
    if (!known(card_gb) || advice->full.gpu)
        return;
    const char *subject = noun ? "each" : "it";
    if (advice->cut_short || advice->unobserved) {
        phrase_add(line, " Whether a smaller GPU would do is not known: %s.",
                   !advice->cut_short ? "part of the work was not observed"
                   : noun             ? "not all of the work ran to its end"
                                      : "the work did not run to its end");
        return;
    }
    phrase_add(line, " What %s %s on %s would fit in a card%s of %" PRId64 " GB", subject,
               advice->running ? "has held so far" : "held",
               noun                    ? "a GPU"
               : advice->gpu_count > 1 ? "each GPU"
                                       : "the GPU",
               gpu_is_slice(advice->most.gpu) ? " or MIG slice" : "", card_gb);
    if (advice->outcome_unknown && !advice->running)
        phrase_add(line, ", but the work may not have finished");
    phrase_add(line, ".");
    if (!gpu_card_fits(card_gb, advice->unexplained_used_bytes))
        phrase_add(line,
                   " But up to %s was in use there: by other jobs, or as this one's managed "
                   "memory, which is not counted.",
                   size_phrase(advice->unexplained_used_bytes).text);
}

static void advise_habit(struct phrase *line, enum gpu_habit habit)
{
    if (habit == GPU_HABIT_AT_ONCE)
        phrase_add(line,
                   " Most of the GPU was taken at once. JAX, TensorFlow and vLLM do that however "
                   "small the work: to see whether less will do, set "
                   "XLA_PYTHON_CLIENT_PREALLOCATE=false (JAX) or TF_FORCE_GPU_ALLOW_GROWTH=true "
                   "(TensorFlow), or lower --gpu-memory-utilization (vLLM).");
    else if (habit == GPU_HABIT_KEEPS)
        phrase_add(line, " GPU memory was only ever added. PyTorch looks like that, as it keeps "
                         "what it has freed: torch.cuda.max_memory_allocated() tells what its "
                         "tensors took, and torch.cuda.empty_cache() gives the rest back.");
}

void story_advise_gpus(struct story *story, const struct gpu_advice *advice, const char *noun)
{
    if (advice->full.gpu)
        advise_full(story, &advice->full, noun);
    /* A program that takes a share of any card tells nothing of the size that would do. */
    if (advice->habit != GPU_HABIT_AT_ONCE)
        advise_card(&story->advice, advice, noun);
    advise_habit(&story->advice, advice->habit);
}
