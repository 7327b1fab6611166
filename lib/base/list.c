#include "lib/base/list.h"

#include <stdlib.h>
#include <string.h>

void *list_add(void *list, size_t item_bytes)
{
    struct any_list *any = list;
    if (any->count == any->capacity) {
        /* Each job has many lists, and most of them hold one item. */
        size_t capacity = any->capacity ? any->capacity * 2 : 1;
        char *items = reallocarray(any->items, capacity, item_bytes);
        if (!items)
            return NULL;
        any->items = items;
        any->capacity = capacity;
    }
    return memset(any->items + any->count++ * item_bytes, 0, item_bytes);
}

void list_remove(void *list, size_t item_bytes, size_t index)
{
    struct any_list *any = list;
    char *item = any->items + index * item_bytes;
    memmove(item, item + item_bytes, (--any->count - index) * item_bytes);
}

void list_sort(void *list, size_t item_bytes, int (*compare)(const void *, const void *))
{
    struct any_list *any = list;
    if (any->count > 1)
        qsort(any->items, any->count, item_bytes, compare);
}

void list_free(void *list)
{
    struct any_list *any = list;
    free(any->items);
    *any = (struct any_list){0};
}
