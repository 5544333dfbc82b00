#include "inside/hook/stub_pool.h"

#include "core/base/error.h"
#include "core/base/macros.h"
#include "core/base/system.h"
#include "inside/hook/code_writer.h"
#include "inside/hook/near_memory.h"

#include <sys/auxv.h>
#include <sys/mman.h>

/* A block is two pages of code, so that a stub can start anywhere in the first, and a page that holds this. */
enum {
    CODE_PAGES = 2
};

struct block {
    struct block *next;
    uintptr_t free_code; /* the code ends where this struct begins */
    size_t slot_count;
    _Atomic uintptr_t slots[];
};

static struct block *blocks;

static bool take_from(struct block *block, uintptr_t low, uintptr_t high, struct stub *stub)
{
    uintptr_t code = GREATER(block->free_code, low);
    if (code > high || code + PATCH_STUB_SIZE > (uintptr_t)block)
        return false;
    block->free_code = code + PATCH_STUB_SIZE;
    *stub = (struct stub){code, &block->slots[block->slot_count++]};
    return true;
}

static bool add_block(uintptr_t low, uintptr_t high)
{
    size_t page_size = getauxval(AT_PAGESZ);
    size_t code_size = CODE_PAGES * page_size;
    char *start = near_memory_map(low, high, code_size + page_size, PROT_READ | PROT_EXEC);
    if (!start)
        return false;
    struct block *block = (struct block *)(start + code_size);
    if (SYSCALL(mprotect, block, page_size, PROT_READ | PROT_WRITE) < 0) {
        system_free(start, code_size + page_size);
        return false;
    }
    *block = (struct block){.next = blocks, .free_code = (uintptr_t)start};
    blocks = block;
    return true;
}

bool stub_allocate(uintptr_t low, uintptr_t high, struct stub *stub)
{
    for (struct block *block = blocks; block; block = block->next)
        if (take_from(block, low, high, stub))
            return true;
    return add_block(low, high) && take_from(blocks, low, high, stub);
}

enum grapnel_status stub_make(void (*encode)(uintptr_t stub, uintptr_t slot, uint8_t code[PATCH_STUB_SIZE]),
                              struct stub *stub, struct grapnel_error *error)
{
    struct stub made;
    uint8_t code[PATCH_STUB_SIZE];
    if (!stub_allocate(0, UINTPTR_MAX, &made))
        return FAIL_NO_MEMORY(error);
    encode(made.code, (uintptr_t)made.slot, code);
    TRY(code_write_stub(made.code, code, error));
    *stub = made;
    return GRAPNEL_OK;
}

enum grapnel_status stub_make_relay(struct relay *relay, uintptr_t *entry, struct grapnel_error *error)
{
    struct stub stub;
    TRY(stub_make(patch_encode_relay, &stub, error));
    *stub.slot = (uintptr_t)relay;
    *entry = stub.code;
    return GRAPNEL_OK;
}
