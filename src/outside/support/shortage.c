#include "outside/support/shortage.h"

#include "core/base/error.h"
#include "outside/support/files.h"

#include <stdatomic.h>
#include <string.h>

_Thread_local bool shortage_would_crash;

static _Thread_local uint64_t count = 1;
static _Thread_local int latest;
static _Atomic int latest_of_process;

static const char *remedy_for(int number)
{
    return number == ENOMEM   ? "free some memory, or raise ulimit -v or the container's limit"
           : number == EMFILE ? "raise ulimit -n"
           : number == ENFILE ? "raise fs.file-max"
           : number == EIO    ? "check the disk, or the server of the files"
                              : NULL;
}

void shortage_note(int number)
{
    if (!remedy_for(number))
        return;
    latest_of_process = latest = number;
    count++;
}

uint64_t shortage_mark(void)
{
    return count;
}

int shortage_since(uint64_t mark)
{
    return !mark ? latest_of_process : count == mark ? 0 : latest;
}

int shortage_keep(int *kept, uint64_t mark)
{
    return *kept = *kept ? *kept : shortage_since(mark);
}

enum grapnel_status shortage_status(int number, struct grapnel_error *error)
{
    if (!number)
        return GRAPNEL_OK;
    return FAIL(error, status_from_errno(number), "cannot give a whole result: ", strerror(number), "\n",
                remedy_for(number));
}
