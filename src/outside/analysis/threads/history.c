#include "outside/analysis/threads/history.h"

#include "core/base/hash.h"
#include "core/base/macros.h"

enum {
    MAX_SAMPLES = 128
};

struct samples {
    VECTOR(struct site_sample) all;
};

static uint64_t hash_frame(const struct frame *frame, uint64_t hash)
{
    if (!frame->module)
        return hash;
    return hash_string(frame->module->path, hash_bytes(&frame->module_offset, sizeof frame->module_offset, hash));
}

uint64_t site_key(const struct site *site)
{
    uint64_t hash = hash_frame(&site->routine, hash_string(site->pool, 0));
    for (size_t i = 0; i < site->depth; i++) {
        const struct frame *frame = &site->stack[i];
        bool is_told_apart_by_address = !frame->module && !site->managed_depth;
        hash = is_told_apart_by_address ? hash_bytes(&frame->address, sizeof frame->address, hash)
                                        : hash_frame(frame, hash);
    }
    for (const struct managed_frame *at = site->managed_stack; at && at < site->managed_stack + site->managed_depth;
         at++)
        hash = hash_string(at->file, hash_string(at->function, hash + at->line));
    return hash;
}

static struct site_sample sample_of(const struct site *site, uint64_t time)
{
    return (struct site_sample){time, leak_count(site->counts), site->counts.created};
}

static bool has_same_counts(const struct site_sample *a, const struct site_sample *b)
{
    return a->held == b->held && a->created == b->created;
}

/* Drops the sample that leaves the smallest gap for its age. */
static void thin_out(struct samples *samples, uint64_t now)
{
    struct site_sample *all = samples->all.items;
    size_t dropped = 1;
    double least = 2;
    for (size_t i = 1; i + 1 < samples->all.count; i++) {
        double gap = (double)(all[i + 1].time - all[i - 1].time) / (double)(now - all[i - 1].time + 1);
        if (gap < least) {
            least = gap;
            dropped = i;
        }
    }
    memmove(&all[dropped], &all[dropped + 1], (--samples->all.count - dropped) * sizeof *all);
}

static bool add_sample(struct samples *samples, struct site_sample sample)
{
    size_t count = samples->all.count;
    if (count >= 2 && has_same_counts(&samples->all.items[count - 1], &sample) &&
        has_same_counts(&samples->all.items[count - 2], &sample))
        samples->all.count--;
    if (samples->all.count == MAX_SAMPLES)
        thin_out(samples, sample.time);
    return VECTOR_ADD(&samples->all, sample);
}

static struct samples *new_samples(struct history *history, uint64_t key)
{
    struct samples *samples = calloc(1, sizeof *samples);
    if (table_add(&history->sites, key, samples))
        return samples;
    free(samples);
    return NULL;
}

bool history_add(struct history *history, const struct process *process, uint64_t time_before, uint64_t time)
{
    VECTOR_FOR_EACH (site, &process->sites) {
        uint64_t key = site_key(*site);
        struct samples *samples = table_find(&history->sites, key);
        if (!samples &&
            !((samples = new_samples(history, key)) && add_sample(samples, (struct site_sample){.time = time_before})))
            return false;
        if (!add_sample(samples, sample_of(*site, time)))
            return false;
    }
    return true;
}

bool history_apply(const struct history *history, struct process *process, uint64_t time, struct arena *arena)
{
    VECTOR_FOR_EACH (entry, &process->sites) {
        struct site *site = *entry;
        const struct samples *samples = history->sites.count ? table_find(&history->sites, site_key(site)) : NULL;
        size_t count = samples ? samples->all.count : 0;
        if (!count)
            continue;
        if (!(site->samples = arena_allocate(arena, (count + 1) * sizeof *site->samples)))
            return false;
        memcpy(site->samples, samples->all.items, count * sizeof *site->samples);
        /* A process that has ended did so soon after its last sample, however long ago that was. */
        uint64_t last = site->samples[count - 1].time;
        site->samples[count] =
            sample_of(site, process->is_alive ? time : LESSER(time, last + LONGEST_SAMPLE_PERIOD_MS));
        site->samples[count].created = GREATER(site->counts.created, site->samples[count - 1].created);
        site->sample_count = count + 1;
        site->trend = trend_of(site->samples, site->sample_count);
        if (site->trend.kind == TREND_POOL && site->counts.unjoined)
            site->trend.kind = TREND_UNKNOWN;
    }
    return true;
}

struct written_head {
    uint64_t chunk, key, count;
};

void histories_write(const struct history *histories, FILE *stream)
{
    for (size_t chunk = 0; chunk < CHUNK_COUNT; chunk++) {
        const struct table *sites = &histories[chunk].sites;
        for (size_t i = 0; i < sites->capacity; i++) {
            const struct samples *samples = sites->entries[i].value;
            if (!samples)
                continue;
            fwrite(&(struct written_head){chunk, sites->entries[i].key, samples->all.count},
                   sizeof(struct written_head), 1, stream);
            fwrite(samples->all.items, sizeof *samples->all.items, samples->all.count, stream);
        }
    }
}

bool histories_read(struct history *histories, FILE *stream)
{
    for (struct written_head head; fread(&head, sizeof head, 1, stream) == 1;) {
        if (head.chunk >= CHUNK_COUNT || table_find(&histories[head.chunk].sites, head.key))
            break;
        struct samples *samples = new_samples(&histories[head.chunk], head.key);
        if (!samples)
            return false;
        for (struct site_sample sample; head.count-- && fread(&sample, sizeof sample, 1, stream) == 1;)
            if (!add_sample(samples, sample))
                return false;
    }
    return true;
}

static void samples_free(void *samples)
{
    free(((struct samples *)samples)->all.items);
    free(samples);
}

void history_free(struct history *history)
{
    table_free(&history->sites, samples_free);
    *history = (struct history){0};
}
