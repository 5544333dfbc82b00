/* Puts each cause into words, with its fix. */
#pragma once

#include "outside/analysis/preload/binary.h"

/* What was found of one override in one module. */
struct finding {
    enum cause cause;
    const struct override *override;
    const struct binary *binary;  /* whose calls miss the override */
    const struct use *use;        /* its use of it; may be NULL */
    const struct binary *definer; /* where they end up instead; may be NULL */
    const char *other_name;       /* the variant, version or clone in question */
    const struct evidence *seen;  /* where it happened, if it was seen to */
    uint64_t inlined_at;
    bool can_be_forced;
    const char *why_unforced; /* may be NULL */
};

/* Adds the problem to the override's verdict, unless that has its like. */
void finding_explain(struct preload_result *result, const struct finding *finding);
