/* A unit test that fails if the code under test leaks a thread. With an argument, that code does.
 *
 *     cc -g no_leaks_test.c $(pkg-config --cflags --libs grapnel grapnel-inspect) */
#include <grapnel/report.h>
#include <grapnel/threads.h>

#include <pthread.h>
#include <stdbool.h>
#include <stdlib.h>

static void *flush_cache(void *cache)
{
    return cache;
}

static void close_cache(bool forgets_to_join)
{
    pthread_t flusher;
    if (pthread_create(&flusher, NULL, flush_cache, NULL) == 0 && !forgets_to_join)
        pthread_join(flusher, NULL);
}

static struct grapnel_error error;

static void check(enum grapnel_status status)
{
    if (status != GRAPNEL_OK) {
        fprintf(stderr, "%s\n", error.message);
        exit(2);
    }
}

static bool has_leaks(struct grapnel_threads *tracker)
{
    struct grapnel_threads_snapshot *snapshot = NULL;
    check(grapnel_threads_take_snapshot(tracker, &snapshot, &error));
    size_t size = 0;
    const void *bytes = grapnel_threads_snapshot_bytes(snapshot, &size);
    struct grapnel_report *report = NULL;
    check(grapnel_report_open(bytes, size, &report, &error));
    grapnel_threads_snapshot_free(snapshot);

    struct grapnel_report_counts counts = grapnel_report_count(report);
    bool leaks = counts.running || counts.unjoined || counts.missed;
    if (leaks) {
        check(grapnel_report_print(report, "text", stderr, &error));
        check(grapnel_report_write(report, "json", "leaks.json", &error));
    }
    grapnel_report_close(report);
    return leaks;
}

int main(int count, char **arguments)
{
    (void)arguments;
    struct grapnel_threads *tracker = NULL;
    check(grapnel_threads_start(NULL, &tracker, &error));
    close_cache(count > 1);
    bool leaks = has_leaks(tracker);
    grapnel_threads_stop(tracker);
    puts(leaks ? "FAIL" : "ok");
    return leaks;
}
