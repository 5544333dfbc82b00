/* What the agent tells and asks the command under `grapnel why` and `grapnel preload`. The agent reads no symbol file:
 * it says what is loaded and what happens, and the command says what to patch. */
#pragma once

#include "core/layout/module_record.h"
#include "core/layout/process_row.h"
#include "core/layout/request.h"

enum override_request_kind {
    TELL_MODULE,  /* `module` is loaded, as `flags` say, and then `others`. The answer sets `image` and `with_patches`.
                   */
    ASK_PATCHES,  /* of `module`, from the one numbered `next_patch` on. The answer moves that on. */
    TELL_REFUSAL, /* the function at `offset` in `module` could not be patched, for the reason in `refusal` */
    TELL_LOOKUP,  /* `module` looked up the library's `symbol` with dlsym, and got the library's */
    TELL_MISS,    /* the same, but it got another's. The answer sets `patch_count` if it is to get the library's. */
    TELL_BYPASS,  /* for the call that returns to `offset` in `module`, libc called its own `symbol` */
    TELL_ARRIVAL, /* that call came to libc's `symbol` by jumps alone, which may have been libc's or anyone's */
};

enum load_flag {
    LOAD_OF_EXECUTABLE = 1,
    LOAD_OF_LIBRARY = 2, /* the preloaded one */
    LOAD_OF_LIBC = 4,
    LOAD_BEGINS_GROUP = 8, /* a dlopen asked for it, and those that follow came with it */
    LOAD_WITH_DEEPBIND = 16,
    LOAD_IN_OTHER_NAMESPACE = 32,
    LOAD_WITHOUT_LIBRARY = 64,
    LOAD_WITHOUT_VARIABLE = 128, /* because LD_PRELOAD does not name it */
};

struct override_patch {
    uint64_t offset;       /* of the function that the library stands in for, or of its resolver */
    uint32_t symbol;       /* the index of the override among the library's dynamic symbols */
    uint8_t is_of_imports; /* no patch: the module's imports of it are to lead to the library */
    uint8_t is_ifunc;
    uint8_t is_called_directly; /* by its own module */
    uint8_t spares_libc;        /* libc's own calls are only watched */
};

enum {
    PATCHES_PER_REQUEST = 96,
    OTHERS_PER_REQUEST = 15
};

/* Most paths are short, and each request costs three wake-ups. */
struct other_module {
    uint8_t flags, build_id_size;
    uint8_t build_id[BUILD_ID_CAPACITY];
    char path[94];
};

struct override_request {
    struct request_head head;
    uint32_t kind, flags;
    uint32_t image; /* the command's name for the modules that this process has told of so far; 0 at first */
    uint32_t symbol;
    uint64_t offset;
    uint64_t libc_offset; /* of a bypass: in the function of libc's that was called there; or 0 */
    uint32_t next_patch, patch_count;
    uint32_t other_count;
    uint32_t with_patches; /* a bit for `module`, and for each of `others`, if it may have any */
    union {
        struct override_patch patches[PATCHES_PER_REQUEST];
        struct other_module others[OTHERS_PER_REQUEST];
    };
    char refusal[ROW_MESSAGE_SIZE];
    struct module_record module; /* with ROW_PATH_SIZE bytes for its path */
};

_Static_assert(sizeof(struct override_request) + ROW_PATH_SIZE <= CHUNK_SIZE, "a request fills one chunk");
