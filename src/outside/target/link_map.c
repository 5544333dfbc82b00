#include "outside/target/link_map.h"

#include "core/image/dynamic.h"

enum {
    MAX_LINKS = 1 << 14,
    MAX_DYNAMIC = 16 << 10,
    FIRST_LINK_AT = 8 /* in struct r_debug */
};

bool link_map_start(struct target *target, uint64_t dynamic, struct link_entry *link)
{
    *link = (struct link_entry){0};
    uint8_t bytes[MAX_DYNAMIC];
    struct cursor section = cursor_over(bytes, dynamic ? target_read(target, dynamic, bytes, sizeof bytes) : 0, 0);
    uint64_t debug = 0;
    bool is_program = dynamic_next_entry(&section, DT_DEBUG, &debug);
    if (is_program && debug)
        memory_read(&target->memory, debug + FIRST_LINK_AT, &link->next, sizeof link->next);
    return is_program;
}

bool link_map_next(struct target *target, struct link_entry *link)
{
    link->address = link->next;
    return link->address && link->number++ < MAX_LINKS &&
           memory_read(&target->memory, link->address, link, offsetof(struct link_entry, address));
}
