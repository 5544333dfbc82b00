/* libhijack.so: an ordinary library for LD_PRELOAD. */
#include "acme.h"

const char *acme_name(void)
{
    return "hijacked";
}
