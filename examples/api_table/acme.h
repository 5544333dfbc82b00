/* The public header of a vendor's SDK. The Makefile here builds it, and docs/api-tables.md explains it. */
#pragma once

#include <grapnel/api_table.h>

#define ACME_API(X, X_VOID)                                                                                            \
    X(const char *, acme_soc_name, (void), ())                                                                         \
    X(int, acme_add, (int a, int b), (a, b))                                                                           \
    X_VOID(acme_reset, (void), ())

GRAPNEL_API_DECLARE(acme, ACME_API)
