/* An x86-64 machine that stands still, as a dump or a hypervisor shows it: physical memory and each CPU's registers. */
#pragma once

#include "outside/target/target.h"

enum {
    KERNEL_PAGE = 4096,
    MAX_CPUS = 8192,
};

/* Where x86-64 Linux maps its image, and above that its modules. */
#define KERNEL_MAP_START UINT64_C(0xffffffff80000000)
#define KERNEL_MAP_END UINT64_C(0xffffffffc0000000)

/* The top of a tree of page tables. */
struct page_root {
    uint64_t address; /* physical; 0 if it is unknown */
    bool has_five_levels;
};

struct machine_cpu {
    struct target_thread thread; /* only its registers */
    struct page_root root;
};

struct machine {
    /* False if any of it is absent. */
    bool (*read)(struct machine *machine, uint64_t physical, void *into, size_t size);
    /* Frees all but the machine itself and `cpus`. */
    void (*close)(struct machine *machine);
    /* For a live one: lets it run as target_run does, and reads `cpus` again. */
    enum grapnel_status (*run)(struct machine *machine, struct grapnel_error *error);

    const char *name; /* the dump's path or the stub's address */
    VECTOR(struct machine_cpu) cpus;
    bool omits_offline_cpus;
    struct page_root kernel_root; /* if a dump tells it */
    struct grapnel_error trouble; /* why memory that should be there is not, if that is so */
    struct arena arena;           /* for `cpus` */
};

/* Makes a target of the Linux kernel in a machine. Takes the machine, which is from malloc, also on failure. */
enum grapnel_status kernel_open(const struct target_options *options, struct machine *machine, struct target **target,
                                struct grapnel_error *error);
void machine_free(struct machine *machine);

static inline struct page_root page_root_from(uint64_t cr3, uint64_t cr4)
{
    const uint64_t cr4_la57 = 1 << 12;
    return (struct page_root){cr3 & UINT64_C(0x000ffffffffff000), cr4 & cr4_la57};
}

static inline bool is_kernel_address(uint64_t address)
{
    return address >> 63;
}
