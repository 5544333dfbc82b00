#include "outside/control/recording_host.h"

#include "core/base/error.h"
#include "core/base/system.h"
#include "core/layout/call_rings.h"
#include "outside/support/files.h"
#include "outside/target/proc.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/futex.h>
#include <stdio.h>
#include <string.h>
#include <sys/eventfd.h>
#include <sys/mman.h>
#include <sys/random.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    LISTENER_STACK_SIZE = 256 << 10,
    LISTENER_PERIOD_MS = 1000,
    ANSWERS_AT_ONCE = 64
};

/* Has the kernel mark the recording when this thread dies, so that no agent waits for a command that was killed.
 * Unlike a robust mutex, this keeps the list's pointers out of the program's reach. */
static void vouch_for_recording(struct recording *recording)
{
    static _Thread_local struct robust_list_head head;
    static _Thread_local struct robust_list entry;
    entry.next = &head.list;
    head = (struct robust_list_head){{&entry}, (long)((uintptr_t)&recording->reader - (uintptr_t)&entry), NULL};
    SYSCALL(set_robust_list, &head, sizeof head);
    recording->reader = (uint32_t)gettid();
}

/* Agents keep no descriptor, so they ring a futex, which poll cannot wait for. */
static void *listen_for_rings(void *context)
{
    struct recording_host *host = context;
    vouch_for_recording(host->recording);
    for (uint32_t heard = 0; !host->is_closing;) {
        system_wait(&host->recording->doorbell, heard, LISTENER_PERIOD_MS);
        uint32_t rings = host->recording->doorbell;
        if (rings != heard)
            eventfd_write(host->bell_fd, 1);
        heard = rings;
    }
    return NULL;
}

static bool start_listener(struct recording_host *host)
{
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, LISTENER_STACK_SIZE);
    int result = pthread_create(&host->listener, &attributes, listen_for_rings, host);
    pthread_attr_destroy(&attributes);
    errno = result;
    return host->is_listening = result == 0;
}

static bool draw_secrets(struct invitation *invitation)
{
    char *letters = (char *)invitation;
    size_t count = offsetof(struct invitation, descriptor_path);
    if (getrandom(letters, count, 0) != (ssize_t)count)
        return false;
    for (size_t i = 0; i < count; i++)
        letters[i] = "0123456789abcdefghijklmnopqrstuv"[letters[i] & 31];
    const char recognisable[] = "grapnel-";
    memcpy(invitation->name, recognisable, sizeof recognisable - 1);
    return true;
}

static bool make_memory(struct recording_host *host)
{
    char name[sizeof host->invitation.name + 1] = "";
    memcpy(name, host->invitation.name, sizeof host->invitation.name);
    int fd = host->memory_fd = memfd_create(name, MFD_CLOEXEC | MFD_ALLOW_SEALING);
    if (fd < 0 || fchmod(fd, 0600) != 0 || ftruncate(fd, (off_t)host->size) != 0 ||
        fcntl(fd, F_ADD_SEALS, F_SEAL_SHRINK | F_SEAL_GROW | F_SEAL_SEAL) != 0)
        return false;
    void *memory = mmap(NULL, host->size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    if (memory == MAP_FAILED)
        return false;
    host->recording = memory;
    snprintf(host->invitation.descriptor_path, sizeof host->invitation.descriptor_path, "/proc/%d/fd/%d",
             proc_own_pid(), fd);
    return true;
}

static bool make_socket(struct recording_host *host)
{
    struct sockaddr_un address;
    socklen_t size = invitation_address(&host->invitation, &address);
    host->socket_fd = socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    return host->socket_fd >= 0 && bind(host->socket_fd, (struct sockaddr *)&address, size) == 0;
}

enum grapnel_status recording_host_open(struct recording_host *host, enum agent_task task, struct grapnel_error *error)
{
    *host = (struct recording_host){.size = recording_size_for(task), .memory_fd = -1, .socket_fd = -1, .bell_fd = -1};
    if (!draw_secrets(&host->invitation) || !make_memory(host) || !make_socket(host) ||
        (host->bell_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK)) < 0 || !start_listener(host))
        return FAIL(
            error, GRAPNEL_SYSTEM_ERROR, "cannot set up the recording: ", strerror(errno), "\n",
            "it needs a thread, four descriptors and a memory file of 32 MiB, or 2 GiB to trace: check ulimit -a");
    host->recording->magic = RECORDING_MAGIC;
    host->recording->task = task;
    memcpy(host->recording->proof, host->invitation.proof, sizeof host->recording->proof);
    return GRAPNEL_OK;
}

static bool is_password(const struct recording_host *host, const char *guess)
{
    /* In constant time: any local user can send to the socket. */
    int difference = 0;
    for (size_t i = 0; i < sizeof host->invitation.password; i++)
        difference |= guess[i] ^ host->invitation.password[i];
    return difference == 0;
}

void recording_host_answer(struct recording_host *host)
{
    for (int i = 0; i < ANSWERS_AT_ONCE; i++) {
        char guess[sizeof host->invitation.password] = "";
        struct sockaddr_un sender;
        socklen_t sender_size = sizeof sender;
        if (recvfrom(host->socket_fd, guess, sizeof guess, 0, (struct sockaddr *)&sender, &sender_size) < 0)
            return;
        if (!is_password(host, guess))
            continue;
        struct descriptor_message message;
        descriptor_message_with(&message, host->memory_fd);
        message.header.msg_name = &sender;
        message.header.msg_namelen = sender_size;
        sendmsg(host->socket_fd, &message.header, MSG_NOSIGNAL);
    }
}

void recording_host_close(struct recording_host *host)
{
    host->is_closing = true;
    if (host->recording) {
        host->recording->closed = true;
        recording_ring(host->recording);
    }
    if (host->is_listening)
        pthread_join(host->listener, NULL);
    if (host->recording)
        munmap(host->recording, host->size);
    close_at(&host->memory_fd);
    close_at(&host->socket_fd);
    close_at(&host->bell_fd);
}
