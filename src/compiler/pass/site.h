/* A place where a rule matched: its constant arguments, and its line in --list. */
#pragma once

#include "compiler/pass/job.h"

struct site {
    struct rule *rule;
    LLVMValueRef function;
    const char *symbol;       /* of the function in the source, which may have been inlined into `function` */
    const char *subject;      /* the called function or the opcode; NULL at an entry or exit */
    LLVMMetadataRef location; /* NULL if the function has no debug info */
    int number;
};

/* The instruction's own location, or else that of its function's first line. */
LLVMMetadataRef site_location(const struct job *job, LLVMValueRef function, LLVMMetadataRef own);
/* Numbers, counts and lists it. */
void site_accept(struct job *job, struct site *site);
void site_skip(struct job *job, const struct site *site, const char *reason);
/* NULL if the argument is a value of the running program. */
LLVMValueRef site_constant(struct job *job, const struct site *site, const struct rule_argument *argument);
/* "main (app.c:12)", for an error. */
const char *site_describe(struct job *job, const struct site *site);

/* With --list every rule's count; otherwise only of those that skipped a site, or match nothing in a whole program. */
void sites_print_count(struct job *job, const struct rule *rule);
