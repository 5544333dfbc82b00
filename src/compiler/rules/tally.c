#include "compiler/rules/tally.h"

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

enum {
    SEALS = F_SEAL_GROW | F_SEAL_SHRINK
};

/* A NULL rule gives the file's size. */
static off_t offset_of(const struct rule_set *rules, const struct rule *rule)
{
    off_t offset = 0;
    for (const struct rule *earlier = rules->first; earlier != rule; earlier = earlier->next)
        offset += (off_t)sizeof(unsigned);
    return offset;
}

int tally_create(const struct rule_set *rules, unsigned source_count, char name[TALLY_NAME_SIZE])
{
    int file = source_count ? memfd_create("grapnel-cc", MFD_ALLOW_SEALING) : -1;
    if (file >= 0 && (ftruncate(file, offset_of(rules, NULL)) != 0 || fcntl(file, F_ADD_SEALS, SEALS) != 0)) {
        close(file);
        return -1;
    }
    snprintf(name, TALLY_NAME_SIZE, "%d %u", file, source_count);
    return file;
}

bool tally_add_miss(const char *name, const struct rule_set *rules, const struct rule *rule)
{
    if (!name)
        return false;
    char *rest = NULL;
    int file = (int)strtol(name, &rest, 10);
    off_t offset = offset_of(rules, rule);
    unsigned misses = 0;
    /* A script around clang may have given the descriptor to another file. */
    if ((fcntl(file, F_GET_SEALS) & (SEALS | F_SEAL_SEAL)) != SEALS ||
        pread(file, &misses, sizeof misses, offset) != sizeof misses)
        return false;
    misses++;
    return pwrite(file, &misses, sizeof misses, offset) == sizeof misses && misses == strtoul(rest, NULL, 10);
}
