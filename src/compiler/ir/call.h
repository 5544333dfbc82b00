/* Builds one rule's call at one site in IR. */
#pragma once

#include "compiler/pass/site.h"

struct ir_site {
    struct site site;
    LLVMValueRef instruction; /* the one that matched, or the ret or resume of an exit; NULL at an entry */
    const char *called;       /* for $callee */
    LLVMValueRef point;       /* the call goes before this */
};

enum grapnel_status call_insert(struct job *job, struct ir_site *at);
