/* A function that is hooked through import slots and the export table, or once was. The record stays for good: a slot
 * that was being bound while its hook came off is then still known for ours, and is mended later. */
#pragma once

#include "core/image/dynamic.h"
#include "inside/hook/link.h"
#include "inside/hook/stub_pool.h"

struct hooked_function {
    struct hook_link *chain;
    uintptr_t address; /* of its code */

    uintptr_t bias;           /* of the module that defines it */
    uintptr_t symbol_address; /* what that module's symbol said: for an IFUNC, the resolver */
    uintptr_t exported;       /* what it says now */
    struct stub resolver;     /* its code is 0 unless it is an IFUNC that has been hooked */
    bool is_ifunc;
    bool is_gone; /* its module has been unloaded */
    uint32_t seen_before_pass;

    struct past_replacement {
        struct past_replacement *older;
        uintptr_t address;
    } * replacements;
    struct hooked_function *next_in_bucket, *next_of_all;
    uint32_t name_hash;
    char name[];
};

/* Follow next_of_all. */
extern struct hooked_function *hooked_functions;

/* The next record with that name that is not known to be gone. Start with `after` NULL. */
struct hooked_function *hooked_function_named(const char *name, uint32_t hash, const struct hooked_function *after);

/* Copies `model`, which needs only its addresses set. NULL when out of memory. */
struct hooked_function *hooked_function_add(const struct hooked_function *model, const char *name, uint32_t hash);

/* Opens the module that defines it. False, and it is gone from then on, if that has been unloaded. */
bool hooked_function_open(struct hooked_function *function, struct image *image, struct dynamic *dynamic);

/* A slot can have one owner only, so this takes the replacement from other functions of the same name. */
enum grapnel_status hooked_function_remember(struct hooked_function *function, uintptr_t replacement,
                                             struct grapnel_error *error);
/* Whether a slot that holds `value` is bound to this function, or to a hook that it has had. */
bool hooked_function_owns(const struct hooked_function *function, uintptr_t value);
/* Quick, and false for nearly every value that no function owns. */
bool hooked_functions_may_own(uintptr_t value);
