/* The command line of `grapnel threads`. */
#pragma once

#include "cli/running.h"
#include "outside/analysis/threads/gates.h"
#include "outside/analysis/threads/monitor.h"

struct threads_request {
    struct running running;
    struct monitor_options reports;
    struct gates gates;
    struct suppressions suppressions;
    struct baseline baseline;
    VECTOR(const char *) inputs; /* the files of those two */
    int pid;                     /* 0 to run a command */
    uint64_t duration_ms;        /* 0 for a snapshot */
    int status;                  /* to exit with */
};

/* Also reads the files that it names. False if there is nothing more to do than exit. Free the request either way. */
bool threads_request_read(int count, char **arguments, struct threads_request *request);
void threads_request_free(struct threads_request *request);
