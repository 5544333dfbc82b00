/* Keeps what a compilation printed until its command, or a file that it read, changes. The cache is a fixed number of
 * small files in ~/.cache/grapnel/cc. Where it cannot be used, or is not the user's alone, nothing is kept. */
#pragma once

#include "compiler/driver/child.h"

#include <stdint.h>
#include <time.h>

/* The command needs these, to print after its answer which files it read. */
#define ANSWER_TARGET "grapnel-read"
#define ANSWER_OPTIONS "-MD", "-MF", "-", "-MT", ANSWER_TARGET

struct question {
    const struct words *command; /* borrowed */
    uint64_t key;
    struct timespec asked;
};

/* Call it before the command runs. `seed` stands for whatever else the answer depends on. */
struct question question_of(const struct words *command, uint64_t seed);
/* To be freed; NULL if it is not known. */
char *answer_recall(const struct question *question);
/* `output` is all that the command printed. It is cut down to the answer. */
void answer_keep(const struct question *question, char *output);

/* A hash that changes when the file is written, replaced, made or removed. */
uint64_t file_stamp(const char *path, uint64_t seed);
