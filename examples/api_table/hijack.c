/* libhijack.so: for LD_PRELOAD, in place of one of the backend's functions. */
#include "acme.h"

GRAPNEL_API_DECLARE_IMPL(ACME_API)

const char *acme_soc_nameImpl(void)
{
    return "hijacked";
}
