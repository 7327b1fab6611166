/* DIR/<uid>/.index/folders, which index.c reads and indexer.c writes: a header, the cards, and two
 * hash tables that point at cards. It is a cache, so one of another version or byte order is
 * ignored. It has a directory of its own, since replacing it must not change the user's. */
#pragma once

#include <stdint.h>

#define INDEX_DIR ".index"
#define INDEX_FILE "folders"
#define INDEX_MAGIC UINT64_C(0x6a6d696e64657831)

/* Tables are at most half full and probed in order. These bound what a forged one can cost. */
enum { INDEX_MOST_SLOTS = 1 << 24, INDEX_MOST_PROBES = 256 };

/* A folder whose dumps make no card gets one of its name alone, and is listed under this id. */
#define INDEX_ANY_ID ""

struct index_slot {
    uint64_t hash; /* 0 in a free slot */
    int64_t card_offset;
};

struct index_table {
    int64_t offset, slot_count;
};

struct index_header {
    uint64_t magic;
    int64_t file_bytes;
    int64_t user_changed_ns; /* while the user's directory has this ctime, no folder is missing */
    struct index_table folders, ids;
};

/* FNV-1a. */
static inline uint64_t index_hash(const char *text)
{
    uint64_t hash = UINT64_C(0xcbf29ce484222325);
    for (; *text; text++)
        hash = (hash ^ (unsigned char)*text) * UINT64_C(0x100000001b3);
    return hash;
}

/* Many folders may have one id. Each is filed under the hash and its own number, from 0. */
static inline uint64_t index_slot_hash(uint64_t hash, uint64_t number)
{
    hash += number * UINT64_C(0x9e3779b97f4a7c15);
    hash = (hash ^ hash >> 32) * UINT64_C(0xd6e8feb86659fd93);
    return (hash ^ hash >> 32) ?: 1;
}
