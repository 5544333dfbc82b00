/* snapshots COUNT: tracks COUNT threads that it never joins, and reports them as JSON, all through the libraries. */
#include <grapnel/report.h>
#include <grapnel/threads.h>

#include <pthread.h>
#include <stdlib.h>

static void *nothing(void *unused)
{
    return unused;
}

int main(int count, char **arguments)
{
    struct grapnel_threads *tracker = NULL;
    if (count != 2 || grapnel_threads_start(NULL, &tracker, NULL) != GRAPNEL_OK)
        return 1;
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, 64 << 10);
    pthread_attr_setguardsize(&attributes, 0);
    pthread_t thread;
    for (long left = strtol(arguments[1], NULL, 10); left > 0; left--)
        if (pthread_create(&thread, &attributes, nothing, NULL) != 0)
            return 1;

    struct grapnel_threads_snapshot *snapshot = NULL;
    struct grapnel_report *report = NULL;
    size_t size = 0;
    if (grapnel_threads_take_snapshot(tracker, &snapshot, NULL) != GRAPNEL_OK)
        return 1;
    const void *bytes = grapnel_threads_snapshot_bytes(snapshot, &size);
    return grapnel_report_open(bytes, size, &report, NULL) != GRAPNEL_OK ||
           grapnel_report_print(report, "json", stdout, NULL) != GRAPNEL_OK;
}
