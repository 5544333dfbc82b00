/* The head of a file that is about to be run, an LD_PRELOAD list, and text from /proc. */
#include "fuzz.h"

#include "core/image/program.h"
#include "core/layout/invitation.h"
#include "outside/support/files.h"
#include "outside/target/proc.h"

#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    AUTO_FREE char *text = strndup((const char *)data, size);
    char list[64];
    struct text others = TEXT_IN(list);
    invitation_write_preload(&others, "./lib.so", text, "/" AGENT_FILE_NAME);
    environment_preloads((char *[]){list, NULL}, "./lib.so");
    proc_number(proc_field(text, "Pid:"), 0);

    /* A "#!" line would send it to look at this machine's files, so the name there is made one that cannot exist. */
    AUTO_CLOSE int fd = memfd_create("program", MFD_CLOEXEC);
    const char nowhere[] = "#! /dev/null/";
    /* NOLINTNEXTLINE(clang-analyzer-unix.Malloc): it does not know AUTO_FREE */
    if ((text_after(text, "#!") && write(fd, nowhere, strlen(nowhere)) < 0) || write(fd, data, size) < 0)
        abort();
    char path[32];
    snprintf(path, sizeof path, "/proc/self/fd/%d", fd);
    if (program_classify(AT_FDCWD, path) >= PROGRAM_KIND_COUNT)
        abort();
    return 0;
}
