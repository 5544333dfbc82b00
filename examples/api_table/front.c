/* libacme.so: what programs link. */
#include "acme.h"

GRAPNEL_API_FRONT(acme, ACME_API)
