/* The options of `grapnel bt`, which takes either a target or a program to run. */
#pragma once

#include "cli/target_options.h"

struct bt_request {
    struct target_options target;
    struct running running; /* whose command has no words if there is a target */
    const char *lines;
};

/* As running_prepare. */
bool bt_prepare(int count, char **arguments, struct bt_request *request, int *status);
