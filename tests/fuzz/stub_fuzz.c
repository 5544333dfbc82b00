/* All that a stub says. Each line of the input is a reply, and gets its framing here; after a `!` it goes as it is. */
#include "fuzz.h"

#include "outside/target/kernel/kernel.h"
#include "outside/target/kinds.h"
#include "stacks_of.h"

#include <sys/socket.h>
#include <unistd.h>

static void say(int fd, const uint8_t *data, size_t size)
{
    char *bytes = NULL;
    size_t length = 0;
    FILE *stream = open_memstream(&bytes, &length);
    for (size_t start = 0, end = 0; start < size; start = ++end) {
        uint8_t sum = 0;
        while (end < size && data[end] != '\n')
            sum += data[end++];
        bool is_raw = data[start] == '!';
        fputs(is_raw ? "" : "$", stream);
        fwrite(data + start, 1, end - start, stream);
        if (!is_raw)
            fprintf(stream, "#%02x", sum);
    }
    fclose(stream);
    send(fd, bytes, length, MSG_DONTWAIT);
    shutdown(fd, SHUT_WR);
    free(bytes);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK, 0, ends) != 0)
        abort();
    say(ends[1], data, size);
    struct target_options options = fuzz_options();
    options.remote = "fuzz";
    struct stub stub;
    struct target *target = NULL;
    if (stub_adopt(&stub, ends[0], "fuzz", -1, NULL) != GRAPNEL_OK) {
        stub_close(&stub, true);
    } else if ((kernel_is_stub(&stub) ? kernel_open_stub : remote_target_open)(&options, &stub, &target, NULL) ==
               GRAPNEL_OK) {
        print_stacks_of(target);
        if (target_run(target, NULL) == GRAPNEL_OK)
            print_stacks_of(target);
    }
    target_close(target);
    close(ends[1]);
    return 0;
}
