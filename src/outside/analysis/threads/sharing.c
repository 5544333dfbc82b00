#include "outside/analysis/threads/sharing.h"

#include "core/base/error.h"
#include "core/base/hash.h"
#include "outside/control/handout.h"
#include "outside/support/files.h"

#include <errno.h>
#include <sys/mman.h>
#include <sys/stat.h>

struct history_head {
    uint64_t started;
    uint64_t name_hash; /* the counts are only of the threads that its --name keeps */
};

static struct history_head head_of(const struct monitor *monitor)
{
    return (struct history_head){monitor->started, hash_string(monitor->options->name, 0)};
}

void sharing_answer(int listener, int recording_fd, const struct monitor *monitor)
{
    AUTO_CLOSE int client = handout_accept(listener);
    FILE *stream = client >= 0 ? handout_open_file() : NULL;
    if (!stream)
        return;
    struct history_head head = head_of(monitor);
    fwrite(&head, sizeof head, 1, stream);
    histories_write(monitor->collector.histories, stream);
    if (fflush(stream) == 0 && !ferror(stream)) {
        handout_send(client, recording_fd);
        handout_send(client, fileno(stream));
    }
    fclose(stream);
}

/* Takes the descriptor. */
static bool read_history(int *fd, struct monitor *monitor)
{
    FILE *stream = fdopen(*fd, "r");
    if (!stream)
        return false;
    *fd = -1;
    struct history_head head;
    bool is_read =
        fseek(stream, 0, SEEK_SET) == 0 && fread(&head, sizeof head, 1, stream) == 1 &&
        (head.name_hash != head_of(monitor).name_hash || histories_read(monitor->collector.histories, stream));
    monitor->started = is_read ? head.started : monitor->started;
    fclose(stream);
    return is_read;
}

enum grapnel_status sharing_fetch(int pid, struct monitor *monitor, struct grapnel_error *error)
{
    char number[16];
    snprintf(number, sizeof number, "%d", pid);
    AUTO_CLOSE int connection = handout_connect(THREADS_TOPIC, pid);
    if (connection < 0)
        return GRAPNEL_OK;
    AUTO_CLOSE int recording_fd = handout_receive(connection);
    AUTO_CLOSE int history_fd = recording_fd >= 0 ? handout_receive(connection) : -1;
    if (history_fd < 0)
        return FAIL(error, GRAPNEL_DENIED, "the grapnel that runs process ", number,
                    errno == EAGAIN ? " does not answer\n" : " gave nothing\n",
                    "check that it is not stopped, and run as its user or as root");
    struct stat file;
    bool has_size = fstat(recording_fd, &file) == 0 && file.st_size == RECORDING_SIZE;
    void *memory = mmap(NULL, RECORDING_SIZE, PROT_READ | PROT_WRITE, MAP_PRIVATE, recording_fd, 0);
    if (memory == MAP_FAILED)
        return FAIL_NO_MEMORY(error);
    monitor->collector.recording = memory;
    if (!has_size || monitor->collector.recording->magic != RECORDING_MAGIC)
        return FAIL(error, GRAPNEL_UNSUPPORTED, "process ", number, " runs under another version of grapnel\n",
                    "take the snapshot with that one");
    return read_history(&history_fd, monitor) ? GRAPNEL_OK : FAIL_NO_MEMORY(error);
}

void sharing_release(struct monitor *monitor)
{
    if (monitor->collector.recording)
        munmap(monitor->collector.recording, RECORDING_SIZE);
    monitor->collector.recording = NULL;
}
