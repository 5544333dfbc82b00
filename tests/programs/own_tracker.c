/* Tracks its own threads, many times over, while two others create and join. Prints the counts of each round. */
#include <grapnel/report.h>
#include <grapnel/threads.h>

#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#define CHECK(call) ((call) == GRAPNEL_OK ? (void)0 : (fprintf(stderr, "%s\n", error.message), exit(1)))

static struct grapnel_error error;
static atomic_bool is_over;

static void *leave(void *unused)
{
    return unused;
}

static void *stay(void *unused)
{
    pause();
    return unused;
}

static void *churn(void *unused)
{
    for (pthread_t thread; !is_over && pthread_create(&thread, NULL, leave, NULL) == 0;)
        pthread_join(thread, NULL);
    return unused;
}

static void leak(int count, const char *name)
{
    for (pthread_t thread; count-- > 0 && pthread_create(&thread, NULL, stay, NULL) == 0;)
        pthread_setname_np(thread, name);
}

static void print_counts(struct grapnel_threads *tracker, const char *matrix_path)
{
    struct grapnel_threads_snapshot *snapshot = NULL;
    struct grapnel_report *report = NULL;
    size_t size = 0;
    CHECK(grapnel_threads_take_snapshot(tracker, &snapshot, &error));
    const void *bytes = grapnel_threads_snapshot_bytes(snapshot, &size);
    if (grapnel_report_open(bytes, size - 1, &report, NULL) != GRAPNEL_BAD_FORMAT)
        exit(2);
    CHECK(grapnel_report_open(bytes, size, &report, &error));
    struct grapnel_report_counts counts = grapnel_report_count(report);
    printf("%d %d\n", (int)counts.running, (int)counts.missed);
    fflush(stdout);
    CHECK(grapnel_report_write(report, "matrix", matrix_path, &error));
    grapnel_report_close(report);
    grapnel_threads_snapshot_free(snapshot);
}

int main(void)
{
    pthread_t churners[2];
    for (int i = 0; i < 2; i++)
        pthread_create(&churners[i], NULL, churn, NULL);
    const struct grapnel_threads_options options = {sizeof options, "kept-*"};
    struct grapnel_threads *tracker = NULL;
    struct grapnel_threads *second = NULL;
    for (int round = 0; round < 8; round++) {
        CHECK(grapnel_threads_start(&options, &tracker, &error));
        if (grapnel_threads_start(NULL, &second, NULL) == GRAPNEL_OK)
            return 3;
        leak(round, "kept-1");
        leak(1, "other");
        print_counts(tracker, "parent.matrix");
        grapnel_threads_stop(tracker);
    }
    is_over = 1;
    for (int i = 0; i < 2; i++)
        pthread_join(churners[i], NULL);

    CHECK(grapnel_threads_start(NULL, &tracker, &error));
    leak(5, "parent");
    if (fork() == 0) {
        leak(2, "child");
        print_counts(tracker, "child.matrix");
        return 0;
    }
    int status = 0;
    wait(&status);
    return status != 0;
}
