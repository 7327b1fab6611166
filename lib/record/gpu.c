#include "lib/record/gpu.h"

#include <string.h>

#include "lib/base/number.h"
#include "lib/base/text.h"

/* Readers take a longer list than we write, since a later release may raise the cap. */
enum { MAX_PROGRAMS_READ = 256 };

static const struct field gpu_program_fields[] = {
    TEXT_FIELD(struct gpu_program, label),
    NUMBER_FIELD(struct gpu_program, peak_held_bytes),
};
static const struct shape gpu_program_shape = SHAPE(struct gpu_program, gpu_program_fields);

static void add_program(void *gpu, const void *program)
{
    gpu_offer_program(gpu, program);
}

#define NUMBER(member, ...) FIELD_OF(struct gpu, member, .kind = FIELD_NUMBER, __VA_ARGS__)
#define TEXT(member)                                                                               \
    FIELD_OF(struct gpu, member, .kind = FIELD_TEXT, .size = GPU_TEXT_SIZE, .merge = MERGE_LAST)

static const struct field gpu_fields[] = {
    TEXT(uuid),
    TEXT(name),
    NUMBER(total_bytes, .merge = MERGE_LAST),
    NUMBER(peak_held_bytes, .merge = MERGE_LARGEST),
    NUMBER(peak_time_ms, .merge = MERGE_ALONG,
           .leader_offset = offsetof(struct gpu, peak_held_bytes)),
    NUMBER(held_bytes, .merge = MERGE_DERIVED),
    NUMBER(peak_used_bytes, .merge = MERGE_LARGEST),
    NUMBER(last_used_bytes, .merge = MERGE_LAST),
    NUMBER(unobserved_ms, .merge = MERGE_SUM),
    FIELD_OF(struct gpu, programs, .kind = FIELD_LIST, .shape = &gpu_program_shape,
             .size = MAX_PROGRAMS_READ, .group = FIELDS_LISTS, .merge = MERGE_ITEMS,
             .add_item = add_program),
};
const struct shape gpu_shape = SHAPE(struct gpu, gpu_fields);

struct gpu *gpu_find(const gpu_list *gpus, const char *uuid)
{
    LIST_EACH (gpu, gpus)
        if (text_equal(gpu->uuid, uuid))
            return gpu;
    return NULL;
}

struct gpu *gpu_find_or_add(gpu_list *gpus, const char *uuid)
{
    struct gpu *gpu = gpu_find(gpus, uuid);
    if (!gpu && gpus->count < RECORD_MAX_GPUS && (gpu = LIST_ADD(gpus))) {
        fields_init(&gpu_shape, gpu);
        TEXT_SET(gpu->uuid, uuid);
    }
    return gpu;
}

void gpu_offer_program(struct gpu *gpu, const struct gpu_program *program)
{
    size_t at = 0;
    while (at < gpu->programs.count && !text_equal(gpu->programs.items[at].label, program->label))
        at++;
    bool added = at == gpu->programs.count && at < GPU_MAX_PROGRAMS && LIST_ADD(&gpu->programs);
    if (at == gpu->programs.count && !at--)
        return;
    struct gpu_program *programs = gpu->programs.items;
    if (!added && programs[at].peak_held_bytes >= program->peak_held_bytes)
        return;
    for (; at > 0 && programs[at - 1].peak_held_bytes < program->peak_held_bytes; at--)
        programs[at] = programs[at - 1];
    programs[at] = *program;
}

void gpu_merge(gpu_list *gpus, const struct gpu *later)
{
    struct gpu *gpu = gpu_find_or_add(gpus, later->uuid);
    if (!gpu)
        return;
    struct gpu earlier = *gpu;
    *gpu = *later;
    memset(&gpu->programs, 0, sizeof gpu->programs);
    LIST_EACH (program, &later->programs)
        gpu_offer_program(gpu, program);
    fields_merge(&gpu_shape, gpu, &earlier);
    fields_free(&gpu_shape, &earlier);
}
