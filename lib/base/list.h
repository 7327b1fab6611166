/* A growable array of any type. A zeroed list is empty. */
#pragma once

#include <stddef.h>

#define LIST_OF(type)                                                                              \
    struct {                                                                                       \
        type *items; /* NOLINT(bugprone-macro-parentheses) */                                      \
        size_t count, capacity;                                                                    \
    }

/* Adds a zeroed item and returns it, or NULL when memory is short. Earlier items may move. */
#define LIST_ADD(list) ((__typeof__((list)->items))list_add((list), sizeof *(list)->items))

/* Removes the item at `index`; the rest keep their order. */
#define LIST_REMOVE(list, index) list_remove((list), sizeof *(list)->items, (index))

#define LIST_SORT(list, compare) list_sort((list), sizeof *(list)->items, (compare))

/* With __auto_type, gcc before 11 would give `item` the const of a constant list. */
/* NOLINTBEGIN(bugprone-macro-parentheses) */
#define LIST_EACH(item, list)                                                                      \
    for (__typeof__(*(list)->items) *item = (list)->items;                                         \
         item && item < (list)->items + (list)->count; item++)
/* NOLINTEND(bugprone-macro-parentheses) */

void *list_add(void *list, size_t item_bytes);
void list_remove(void *list, size_t item_bytes, size_t index);
void list_sort(void *list, size_t item_bytes, int (*compare)(const void *, const void *));

/* Frees the items and leaves the list empty. */
void list_free(void *list);
#define AUTO_LIST __attribute__((cleanup(list_free)))

/* Any LIST_OF, for code that knows the item's size and not its type. */
struct __attribute__((may_alias)) any_list {
    char *items;
    size_t count, capacity;
};
