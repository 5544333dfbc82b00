/* The jumps that a patch is made of. */
#pragma once

enum {
    JUMP_OPCODE = 0xe9,
    JUMP_SIZE = 5,
    SHORT_JUMP_OPCODE = 0xeb,
    SHORT_JUMP_SIZE = 2,
    /* A store is atomic for other processors' instruction fetch only within one cache line. */
    CACHE_LINE = 64,
};

/* The landing pad of indirect calls. It stays where it is. */
#define ENDBR64 "\xf3\x0f\x1e\xfa"
enum {
    ENDBR64_SIZE = 4
};
