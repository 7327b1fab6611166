/* One look at one vendor's GPUs: each device, and what each process holds on it. It is what the
 * GPU helper sends. */
#pragma once

#include "lib/record/record.h"

enum {
    CENSUS_MAX_DEVICES = 64,
    /* Over all devices. With these, a census fits a socket's default buffer. */
    CENSUS_MAX_HOLDERS = 2048,
    CENSUS_MAX_BYTES = 160 << 10,
};

struct gpu_holder {
    int64_t pid, bytes; /* UNKNOWN bytes if the driver gives no figure */
};

/* A sum that lacks a part is unknown. */
static inline int64_t census_sum(int64_t bytes, int64_t more_bytes)
{
    return known(bytes) && known(more_bytes) ? min_of(bytes + more_bytes, NUMBER_MAX) : UNKNOWN;
}

/* A card, or one MIG instance of a card. */
struct gpu_device {
    char uuid[GPU_TEXT_SIZE], name[GPU_TEXT_SIZE];
    int64_t total_bytes, used_bytes;
    bool listed; /* `holders` has every process that is on it */
    LIST_OF(struct gpu_holder) holders;
};

/* Zeroed at first. */
struct gpu_census {
    LIST_OF(struct gpu_device) devices;
    char error[NAME_SIZE]; /* the first reason why a device is missing or not listed */
};

extern const struct shape census_shape;

void census_free(struct gpu_census *census);
#define AUTO_CENSUS __attribute__((cleanup(census_free)))

/* Keeps the reason, unless there is one already. */
__attribute__((format(printf, 2, 3))) void census_fail(struct gpu_census *census,
                                                       const char *format, ...);

struct gpu_device *census_find(const struct gpu_census *census, const char *uuid);

/* Adds a listed device of unknown size, with no holders. NULL, and a reason, if it is full. */
struct gpu_device *census_add_device(struct gpu_census *census, const char *uuid);

/* A process that is reported twice counts once, with the larger figure. */
void census_add_holder(struct gpu_census *census, struct gpu_device *device,
                       struct gpu_holder holder);

/* Keeps what the device is, and forgets what is on it. */
void census_unlist(struct gpu_device *device);
void census_unlist_all(struct gpu_census *census);

enum { GPU_VENDOR_COUNT = 2 };

/* The latest censuses of all vendors, borrowed. */
struct gpu_view {
    const struct gpu_census *censuses[GPU_VENDOR_COUNT];
    size_t count;
    bool blind;   /* some GPU cannot be read */
    bool waiting; /* a vendor's first census is still to come */
};
