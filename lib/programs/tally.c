#include "lib/programs/tally.h"

#include <stdlib.h>

#include "lib/base/text.h"
#include "lib/programs/shares.h"
#include "lib/programs/tally_state.h"

enum {
    /* Long enough for an exit record, a label or the kernel log to catch up with a sample. */
    CREST_MS = 3000,
    LATE_CLAIM_MS = 500,
};

struct tally *tally_new(void)
{
    struct tally *tally = calloc(1, sizeof *tally);
    if (tally)
        tally->total_bytes[CREST] = tally->total_bytes[PEAK] = UNKNOWN;
    return tally;
}

void tally_free(struct tally *tally)
{
    if (!tally)
        return;
    accounts_free(&tally->accounts);
    free(tally);
}

static void raise_peak(struct tally *tally, struct account *account, int64_t bytes)
{
    account->peak_bytes = max_of(account->peak_bytes, bytes);
    if (account->peak_bytes > account->told_peak_bytes + max_of(MIB, account->peak_bytes / 50)) {
        account->told_peak_bytes = account->peak_bytes;
        tally->news = true;
    }
}

static void copy_moment(struct tally *tally, enum moment from, enum moment to)
{
    LIST_EACH (account, &tally->accounts.list)
        account->bytes[to] = account->bytes[from];
    tally->accounts.others_bytes[to] = tally->accounts.others_bytes[from];
    tally->tmpfs_bytes[to] = tally->tmpfs_bytes[from];
    tally->kernel_bytes[to] = tally->kernel_bytes[from];
}

void tally_fit(struct tally *tally, enum moment moment, int64_t total_bytes)
{
    int64_t *kernel_bytes = &tally->kernel_bytes[moment],
            *tmpfs_bytes = &tally->tmpfs_bytes[moment];
    tally->total_bytes[moment] = total_bytes;
    *kernel_bytes = min_of(*kernel_bytes, total_bytes);
    *tmpfs_bytes = min_of(*tmpfs_bytes, total_bytes - *kernel_bytes);
    int64_t room_bytes = total_bytes - *kernel_bytes - *tmpfs_bytes;
    int64_t sum_bytes = accounts_sum_bytes(&tally->accounts, moment);
    if (sum_bytes <= room_bytes)
        return;
    LIST_EACH (account, &tally->accounts.list)
        account->bytes[moment] = shares_scale(account->bytes[moment], room_bytes, sum_bytes);
    tally->accounts.others_bytes[moment] =
        shares_scale(tally->accounts.others_bytes[moment], room_bytes, sum_bytes);
}

int64_t tally_unattributed_bytes(const struct tally *tally, enum moment moment)
{
    return tally->total_bytes[moment] - accounts_sum_bytes(&tally->accounts, moment) -
           tally->tmpfs_bytes[moment] - tally->kernel_bytes[moment];
}

/* What a program had before an inferred crest and not after, it may have let go before it. A claim
 * of its own does not say when it held that, so it stands only against smaller ones. */
static int64_t doubtful_bytes(const struct tally *tally, const struct account *account,
                              const struct account *claimant)
{
    return tally->crest_is_inferred && account->crest_claim_bytes < claimant->crest_claim_bytes
               ? max_of(account->bytes[CREST] - account->bytes[LATEST], 0)
               : 0;
}

static void grant(struct tally *tally, struct account *claimant)
{
    int64_t wanted_bytes = claimant->crest_claim_bytes - claimant->bytes[CREST];
    int64_t free_bytes = tally_unattributed_bytes(tally, CREST), loose_bytes = 0;
    /* Up to the noise, a claim is too high by the files that its process had mapped. */
    int64_t least_bytes = wanted_bytes - tally_noise_bytes(claimant->crest_claim_bytes);
    LIST_EACH (account, &tally->accounts.list)
        loose_bytes += least_bytes > free_bytes ? doubtful_bytes(tally, account, claimant) : 0;
    if (wanted_bytes <= 0 || least_bytes > free_bytes + loose_bytes ||
        wanted_bytes > 2 * (free_bytes + loose_bytes))
        return;
    int64_t kept_bytes = max_of(free_bytes + loose_bytes - wanted_bytes, 0);
    LIST_EACH (account, &tally->accounts.list) {
        int64_t bytes = loose_bytes ? doubtful_bytes(tally, account, claimant) : 0;
        account->bytes[CREST] -= bytes - shares_scale(bytes, kept_bytes, loose_bytes);
    }
    claimant->bytes[CREST] += min_of(wanted_bytes, tally_unattributed_bytes(tally, CREST));
}

/* The largest claim goes first: smaller ones may be of programs that ran before or after it. */
static void judge_crest(struct tally *tally)
{
    if (!known(tally->total_bytes[CREST]))
        return;
    copy_moment(tally, SEEN, CREST);
    bool judged[MOST_PROGRAMS + MOST_WAITING] = {false};
    for (;;) {
        struct account *largest = NULL;
        LIST_EACH (account, &tally->accounts.list)
            if (!judged[account - tally->accounts.list.items] &&
                account->crest_claim_bytes > (largest ? largest->crest_claim_bytes : 0))
                largest = account;
        if (!largest)
            break;
        judged[largest - tally->accounts.list.items] = true;
        grant(tally, largest);
    }
    tally->crest_is_peak |= tally->total_bytes[CREST] > tally->total_bytes[PEAK];
    LIST_EACH (account, &tally->accounts.list) {
        if (account->bytes[CREST])
            raise_peak(tally, account, account->bytes[CREST]);
        if (tally->crest_is_peak)
            tally->news |=
                llabs(account->bytes[CREST] - account->bytes[PEAK]) > tally_noise_bytes(0);
    }
    if (tally->crest_is_peak) {
        copy_moment(tally, CREST, PEAK);
        tally->total_bytes[PEAK] = tally->total_bytes[CREST];
    }
}

static void begin_crest(struct tally *tally, int64_t bytes, bool inferred, int64_t now_ms)
{
    tally_fit(tally, SEEN, bytes);
    tally->total_bytes[CREST] = bytes;
    tally->crest_ms = now_ms;
    tally->crest_moment = inferred ? ++tally->moment_count : tally->latest_moment;
    tally->crest_is_inferred = inferred;
    tally->crest_was_swept = !inferred && tally->just_swept;
    tally->crest_is_peak = false;
}

static void drop_claims(struct tally *tally, int64_t before_ms)
{
    LIST_EACH (account, &tally->accounts.list)
        account->crest_claim_bytes = account->claim_ms >= before_ms ? account->claim_bytes : 0;
}

static bool crest_is_recent(const struct tally *tally, int64_t now_ms)
{
    return now_ms - tally->crest_ms <= CREST_MS + tally->interval_ms;
}

void tally_begin_sweep(struct tally *tally, int64_t mapped_shmem_bytes)
{
    LIST_EACH (account, &tally->accounts.list)
        account->bytes[SWEPT] = account->doubtful_bytes = account->process_count = 0;
    tally->accounts.others_bytes[SWEPT] = 0;
    tally->mapped_shmem_bytes = mapped_shmem_bytes;
    tally->just_swept = true;
}

void tally_add(struct tally *tally, const struct payee *payee, struct swept_process process)
{
    int64_t bytes = process.share_bytes;
    struct account *account = accounts_open(&tally->accounts, payee, bytes);
    tally->has_account = true;
    if (!account) {
        tally->accounts.others_bytes[SWEPT] += bytes;
        return;
    }
    account->bytes[SWEPT] += bytes;
    account->doubtful_bytes += process.doubtful_bytes;
    account->peak_process_bytes =
        max_of(account->peak_process_bytes, max_of(process.held_bytes, bytes));
    account->process_count += !process.has_left;
    account->most_process_count = max_of(account->most_process_count, account->process_count);
}

int64_t tally_swept_bytes(const struct tally *tally, const struct payee *payee)
{
    const struct account *account = *payee->label ? accounts_find(&tally->accounts, payee) : NULL;
    return account ? account->bytes[SWEPT] : 0;
}

/* Whether the job has stayed at a crest that was sampled without a sweep, which it has now had. */
static bool shows_crest(const struct tally *tally, int64_t before_bytes)
{
    int64_t crest_bytes = tally->total_bytes[CREST];
    int64_t least_bytes = crest_bytes - max_of(MIB, crest_bytes / 50);
    return tally->just_swept && !tally->crest_is_inferred && before_bytes >= least_bytes &&
           tally->total_bytes[LATEST] >= least_bytes &&
           (!tally->crest_was_swept || accounts_sum_bytes(&tally->accounts, LATEST) >
                                           accounts_sum_bytes(&tally->accounts, SEEN));
}

bool tally_sample(struct tally *tally, const struct job_sample *sample)
{
    int64_t before_bytes = tally->total_bytes[LATEST];
    tally->interval_ms = sample->interval_ms;
    tally->latest_moment = ++tally->moment_count;
    copy_moment(tally, SWEPT, LATEST);
    tally->kernel_bytes[LATEST] = sample->kernel_bytes;
    tally->tmpfs_bytes[LATEST] = max_of(sample->shmem_bytes - tally->mapped_shmem_bytes, 0);
    tally_fit(tally, LATEST, sample->needed_bytes);
    if (tally->just_swept) {
        int64_t free_bytes = tally_unattributed_bytes(tally, LATEST);
        LIST_EACH (account, &tally->accounts.list) {
            if (!account->process_count)
                continue;
            raise_peak(tally, account, account->bytes[LATEST]);
            account->peak_max_bytes =
                max_of(account->peak_max_bytes,
                       account->bytes[LATEST] + min_of(account->doubtful_bytes, free_bytes));
        }
    }

    if (sample->needed_bytes > tally->total_bytes[CREST] ||
        !crest_is_recent(tally, sample->time_ms)) {
        copy_moment(tally, LATEST, SEEN);
        /* The job is read before its processes, so their claims in this look can be of it. */
        drop_claims(tally, tally->just_swept ? sample->time_ms : NUMBER_MAX);
        begin_crest(tally, sample->needed_bytes, false, sample->time_ms);
    } else if (shows_crest(tally, before_bytes)) {
        copy_moment(tally, LATEST, SEEN);
        tally->crest_was_swept = true;
    }
    judge_crest(tally);
    bool swept = tally->just_swept;
    tally->just_swept = false;
    return swept;
}

void tally_rise(struct tally *tally, enum rise rise, int64_t bytes, int64_t now_ms)
{
    bool recent = crest_is_recent(tally, now_ms);
    if (bytes <= tally->total_bytes[rise == RISE_UNOBSERVED ? PEAK : CREST] &&
        (recent || rise == RISE_UNOBSERVED))
        return;
    if (rise == RISE_UNOBSERVED) {
        tally_fit(tally, SEEN, 0);
        drop_claims(tally, NUMBER_MAX);
    } else if (rise == RISE_BETWEEN_SAMPLES || !recent) {
        copy_moment(tally, LATEST, SEEN);
        drop_claims(tally, now_ms - tally->interval_ms - LATE_CLAIM_MS);
    }
    begin_crest(tally, bytes, true, now_ms);
    judge_crest(tally);
}

void tally_claim(struct tally *tally, const struct payee *payee, int64_t bytes, int64_t sure_bytes,
                 int64_t since_ms, int64_t now_ms)
{
    struct account *account = accounts_open(&tally->accounts, payee, max_of(bytes, sure_bytes));
    if (!account)
        return;
    tally->has_account = true;
    account->most_process_count = max_of(account->most_process_count, 1);
    raise_peak(tally, account, sure_bytes);
    if (bytes >= account->claim_bytes ||
        now_ms - account->claim_ms > tally->interval_ms + LATE_CLAIM_MS) {
        account->claim_bytes = bytes;
        account->claim_ms = now_ms;
    }
    if (tally->crest_ms < since_ms || bytes <= account->crest_claim_bytes)
        return;
    account->crest_claim_bytes = bytes;
    judge_crest(tally);
}

void tally_settle(struct tally *tally, int32_t waiting_pid, const char *label)
{
    struct payee payee = {.waiting_pid = waiting_pid};
    const struct account *found = accounts_find(&tally->accounts, &payee);
    struct account waiting = found ? *found : (struct account){.peak_bytes = UNKNOWN};
    TEXT_SET(payee.label, label);
    payee.waiting_pid = 0;
    struct account *account = accounts_open(&tally->accounts, &payee, account_weight(&waiting));
    int64_t nobodys_bytes[MOMENTS] = {0};
    if (account) {
        for (size_t moment = 0; moment < MOMENTS; moment++) {
            account->bytes[moment] += waiting.bytes[moment];
            if (moment != SWEPT && account->bytes[moment])
                raise_peak(tally, account, account->bytes[moment]);
        }
        raise_peak(tally, account, waiting.peak_bytes);
        account->peak_max_bytes = max_of(account->peak_max_bytes, waiting.peak_max_bytes);
        account->peak_process_bytes =
            max_of(account->peak_process_bytes, waiting.peak_process_bytes);
        account->process_count += waiting.process_count;
        account->most_process_count =
            max_of(max_of(account->most_process_count, account->process_count), 1);
        account->crest_claim_bytes = max_of(account->crest_claim_bytes, waiting.crest_claim_bytes);
        if (waiting.claim_ms > account->claim_ms) {
            account->claim_bytes = waiting.claim_bytes;
            account->claim_ms = waiting.claim_ms;
        }
        tally->news |= waiting.peak_bytes > MIB;
    }
    if (waiting.payee.waiting_pid)
        accounts_close(&tally->accounts, accounts_find(&tally->accounts, &waiting.payee),
                       account ? nobodys_bytes : tally->accounts.others_bytes);
}

bool tally_take_news(struct tally *tally)
{
    bool news = tally->news;
    tally->news = false;
    return news;
}

void tally_shift(struct tally *tally, int64_t shift_ms)
{
    tally->crest_ms += shift_ms;
    LIST_EACH (account, &tally->accounts.list)
        account->claim_ms += shift_ms;
}
