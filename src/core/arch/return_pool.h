/* The shape of the pool of return stubs, for C and for assembly. See call_stubs.h. */
#pragma once

/* A stub's cell lies RETURN_POOL_SIZE after it. */
#define RETURN_STUB_SIZE 16
#define RETURN_POOL_SIZE (16 << 20)
#define RETURN_INDEX_MASK ((1 << 22) - 1)
