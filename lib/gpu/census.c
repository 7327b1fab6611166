#include "lib/gpu/census.h"

#include <stdarg.h>
#include <stdio.h>

#include "lib/base/text.h"

static const struct field holder_fields[] = {
    NUMBER_FIELD(struct gpu_holder, pid),
    NUMBER_FIELD(struct gpu_holder, bytes),
};
static const struct shape holder_shape = SHAPE(struct gpu_holder, holder_fields);

static const struct field device_fields[] = {
    TEXT_FIELD(struct gpu_device, uuid),
    TEXT_FIELD(struct gpu_device, name),
    NUMBER_FIELD(struct gpu_device, total_bytes),
    NUMBER_FIELD(struct gpu_device, used_bytes),
    FLAG_FIELD(struct gpu_device, listed),
    LIST_FIELD(struct gpu_device, holders, holder_shape, CENSUS_MAX_HOLDERS, FIELDS_SUMMARY),
};
static const struct shape device_shape = SHAPE(struct gpu_device, device_fields);

static const struct field census_fields[] = {
    LIST_FIELD(struct gpu_census, devices, device_shape, CENSUS_MAX_DEVICES, FIELDS_SUMMARY),
    TEXT_FIELD(struct gpu_census, error),
};
const struct shape census_shape = SHAPE(struct gpu_census, census_fields);

void census_free(struct gpu_census *census)
{
    fields_free(&census_shape, census);
    *census = (struct gpu_census){0};
}

void census_fail(struct gpu_census *census, const char *format, ...)
{
    char text[NAME_SIZE];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    if (!*census->error)
        TEXT_SET(census->error, text);
}

struct gpu_device *census_find(const struct gpu_census *census, const char *uuid)
{
    LIST_EACH (device, &census->devices)
        if (text_equal(device->uuid, uuid))
            return device;
    return NULL;
}

struct gpu_device *census_add_device(struct gpu_census *census, const char *uuid)
{
    struct gpu_device *device =
        census->devices.count < CENSUS_MAX_DEVICES ? LIST_ADD(&census->devices) : NULL;
    if (!device) {
        census_fail(census, "there is room for only %zu devices", census->devices.count);
        return NULL;
    }
    *device = (struct gpu_device){.total_bytes = UNKNOWN, .used_bytes = UNKNOWN, .listed = true};
    TEXT_SET(device->uuid, uuid);
    return device;
}

void census_add_holder(struct gpu_census *census, struct gpu_device *device,
                       struct gpu_holder holder)
{
    if (!device->listed)
        return;
    LIST_EACH (old, &device->holders)
        if (old->pid == holder.pid) {
            old->bytes = max_of(old->bytes, holder.bytes);
            return;
        }
    size_t count = 0;
    LIST_EACH (each, &census->devices)
        count += each->holders.count;
    struct gpu_holder *added = count < CENSUS_MAX_HOLDERS ? LIST_ADD(&device->holders) : NULL;
    if (added) {
        *added = holder;
        return;
    }
    census_fail(census, "there is room for only %zu processes", count);
    census_unlist(device);
}

void census_unlist(struct gpu_device *device)
{
    device->listed = false;
    device->used_bytes = UNKNOWN;
    list_free(&device->holders);
}

void census_unlist_all(struct gpu_census *census)
{
    LIST_EACH (device, &census->devices)
        census_unlist(device);
}
