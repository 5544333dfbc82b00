/* Tells which kind of target the options name. */
#include "core/base/error.h"
#include "outside/target/kinds.h"

enum grapnel_status target_open(const struct target_options *options, struct target **target,
                                struct grapnel_error *error)
{
    *target = NULL;
    return options->file ? GRAPNEL_UNSUPPORTED : FAIL(error, GRAPNEL_UNSUPPORTED, "this kind of target is not known");
}
