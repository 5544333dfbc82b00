/* The recording's record of a loaded module. */
#pragma once

#include "core/image/image.h"

/* Records of one kind form a list from the newest to the oldest. One is complete before it is linked. */
struct record_head {
    uint32_t next;
    uint32_t size;
};

struct module_record {
    struct record_head head;
    uint64_t bias;
    uint8_t build_id_size;
    uint8_t build_id[BUILD_ID_CAPACITY];
    char path[];
};
