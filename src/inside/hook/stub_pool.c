#include "inside/hook/stub_pool.h"

#include "core/base/error.h"
#include "core/base/macros.h"
#include "core/base/system.h"
#include "inside/hook/code_writer.h"

#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/resource.h>

/* A block is two pages of code, so that a stub can start anywhere in the first, and a page that holds this. */
enum {
    CODE_PAGES = 2,
    SEARCH_STEP = 1 << 20,
    STACK_GUARD_GAP = 1 << 20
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

/* A mapping there would make the first thread overflow its stack early. */
static bool is_where_the_stack_grows(uintptr_t end)
{
    struct rlimit limit = {0};
    SYSCALL(prlimit64, 0, RLIMIT_STACK, 0, &limit);
    uintptr_t top = getauxval(AT_EXECFN);
    return end <= top && top - end < LESSER(limit.rlim_cur, top) + STACK_GUARD_GAP;
}

/* `address` 0 lets the kernel choose. */
static bool add_block_at(uintptr_t address, uintptr_t low, uintptr_t high)
{
    size_t page_size = getauxval(AT_PAGESZ);
    size_t code_size = CODE_PAGES * page_size;
    size_t size = code_size + page_size;
    address = ROUND_DOWN(address, page_size);
    if (address && is_where_the_stack_grows(address + size))
        return false;
    int flags = MAP_PRIVATE | MAP_ANONYMOUS | (address ? MAP_FIXED_NOREPLACE : 0);
    char *start = system_map(address, size, PROT_READ | PROT_EXEC, flags, -1);
    if (!start)
        return false;
    struct block *block = (struct block *)(start + code_size);
    if ((uintptr_t)start > high || (uintptr_t)start + page_size <= low ||
        SYSCALL(mprotect, block, page_size, PROT_READ | PROT_WRITE) < 0) {
        system_free(start, size);
        return false;
    }
    *block = (struct block){.next = blocks, .free_code = (uintptr_t)start};
    blocks = block;
    return true;
}

static bool add_block(uintptr_t low, uintptr_t high)
{
    if (add_block_at(0, low, high))
        return true;
    /* Downward first: above an executable is where its heap grows. */
    uintptr_t middle = low + (high - low) / 2;
    uintptr_t step = LESSER((uintptr_t)SEARCH_STEP, (high - low) / 16 + SMALL_PAGE);
    for (uintptr_t address = middle; address >= low && address > step; address -= step)
        if (add_block_at(address, low, high))
            return true;
    for (uintptr_t address = middle + step; address <= high; address += step)
        if (add_block_at(address, low, high))
            return true;
    return false;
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
