/* What the agent tells and asks the command under `grapnel trace`. */
#pragma once

#include "core/layout/module_record.h"
#include "core/layout/request.h"

enum trace_request_kind {
    TRACE_TELL_MODULE,  /* `module` is loaded. `number` is its executable's, or 0; and the answer's is its own. */
    TRACE_ASK_PATCHES,  /* of the module with that `number`, from `first` on. The answer sets the two counts. */
    TRACE_TELL_REFUSED, /* these `patches` of it could not be made */
};

/* A module's imports come before its entries, whose first instructions may hold an import's site. */
enum trace_patch_kind {
    PATCH_CALL_SITE,  /* an instruction that reads the import slot `other`; `offset` is its operand's */
    PATCH_SAYS_ENTER, /* the same for -finstrument-functions' two hooks */
    PATCH_SAYS_EXIT,
    PATCH_MARK,    /* a struct time_mark */
    PATCH_NAME,    /* no patch: the function at `offset` will say who it is by that address */
    PATCH_MANAGED, /* no patch: the code from `offset` to `other` belongs to a virtual machine */
    PATCH_ENTRY,   /* `size` bytes at `offset` move to a stub. `other` is the padding that holds the jump, or 0. */
    PATCH_ENTRY_OF_VFORK, /* the same, for these two functions */
    PATCH_ENTRY_OF_SWAPCONTEXT,
};

struct trace_patch {
    uint32_t offset, other;
    uint32_t function;
    uint8_t kind, size;
    uint8_t opcode; /* as the file has it: a debugger or another hook may have got there first */
};

enum {
    TRACE_PATCHES_PER_REQUEST = 136
};

struct trace_request {
    struct request_head head;
    uint32_t kind;
    uint32_t is_executable;
    uint32_t number;
    uint32_t first, count, total_count;
    struct trace_patch patches[TRACE_PATCHES_PER_REQUEST];
    struct module_record module; /* with ROW_PATH_SIZE bytes for its path */
};

_Static_assert(sizeof(struct trace_request) + ROW_PATH_SIZE <= CHUNK_SIZE, "a request fills one chunk");
