#include "lib/programs/accounts.h"

#include <limits.h>
#include <stdlib.h>

#include "lib/base/text.h"

enum { FORGOTTEN_BITS = 1 << 14 };

void accounts_free(struct accounts *accounts)
{
    list_free(&accounts->list);
    free(accounts->forgotten);
}

struct account *accounts_find(const struct accounts *accounts, const struct payee *payee)
{
    LIST_EACH (account, &accounts->list)
        if (account->payee.waiting_pid == payee->waiting_pid &&
            (payee->waiting_pid || (*account->payee.label == *payee->label &&
                                    text_equal(account->payee.label, payee->label))))
            return account;
    return NULL;
}

static size_t bit_of(const char *label)
{
    uint32_t hash = 2166136261U;
    for (; *label; label++)
        hash = (hash ^ (unsigned char)*label) * 16777619U;
    return (hash ^ hash >> 16) % FORGOTTEN_BITS;
}

/* Two labels can share a bit, so the count of programs errs low. */
static bool was_forgotten(const struct accounts *accounts, const char *label)
{
    return accounts->forgotten &&
           accounts->forgotten[bit_of(label) / CHAR_BIT] >> bit_of(label) % CHAR_BIT & 1;
}

static void forget(struct accounts *accounts, const char *label)
{
    if (accounts->forgotten || (accounts->forgotten = calloc(FORGOTTEN_BITS / CHAR_BIT, 1)))
        accounts->forgotten[bit_of(label) / CHAR_BIT] |=
            (unsigned char)(1 << bit_of(label) % CHAR_BIT);
}

/* Who held the job's peak matters most, and who holds it now more than who once did. */
int64_t account_weight(const struct account *account)
{
    int64_t held_bytes =
        max_of(max_of(account->bytes[SWEPT], account->bytes[LATEST]), account->crest_claim_bytes);
    return max_of(account->peak_bytes, max_of(4 * held_bytes, 16 * account->bytes[PEAK]));
}

void accounts_close(struct accounts *accounts, struct account *account,
                    int64_t heirs_bytes[MOMENTS])
{
    for (size_t moment = 0; moment < MOMENTS; moment++)
        heirs_bytes[moment] += account->bytes[moment];
    accounts->waiting_count -= account->payee.waiting_pid != 0;
    LIST_REMOVE(&accounts->list, (size_t)(account - accounts->list.items));
}

static bool make_room(struct accounts *accounts, int64_t newcomer_bytes)
{
    if (accounts->list.count - accounts->waiting_count < MOST_PROGRAMS)
        return true;
    struct account *lightest = NULL;
    LIST_EACH (account, &accounts->list)
        if (!account->payee.waiting_pid &&
            (!lightest || account_weight(account) < account_weight(lightest)))
            lightest = account;
    /* Equals would otherwise push each other out for ever. */
    if (!lightest || 3 * newcomer_bytes <= account_weight(lightest))
        return false;
    forget(accounts, lightest->payee.label);
    accounts_close(accounts, lightest, accounts->others_bytes);
    return true;
}

struct account *accounts_open(struct accounts *accounts, const struct payee *payee, int64_t bytes)
{
    struct account *account = *payee->label ? accounts_find(accounts, payee) : NULL;
    if (account || !*payee->label)
        return account;
    bool waits = payee->waiting_pid;
    accounts->program_count += !waits && !was_forgotten(accounts, payee->label);
    if (waits ? accounts->waiting_count < MOST_WAITING : make_room(accounts, bytes))
        account = LIST_ADD(&accounts->list);
    if (!account && !waits)
        forget(accounts, payee->label);
    if (!account)
        return NULL;
    *account = (struct account){.payee = *payee, .peak_bytes = UNKNOWN};
    accounts->waiting_count += waits;
    return account;
}

int64_t accounts_sum_bytes(const struct accounts *accounts, enum moment moment)
{
    int64_t bytes = accounts->others_bytes[moment];
    LIST_EACH (account, &accounts->list)
        bytes += account->bytes[moment];
    return bytes;
}
