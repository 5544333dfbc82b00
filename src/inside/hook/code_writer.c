#include "inside/hook/code_writer.h"

#include "core/arch/loader.h"
#include "core/base/error.h"
#include "core/base/macros.h"
#include "core/base/system.h"

#include <errno.h>
#include <linux/membarrier.h>
#include <sys/auxv.h>
#include <sys/mman.h>

static long protect(uintptr_t address, size_t size, int protection)
{
    uintptr_t page_size = getauxval(AT_PAGESZ);
    uintptr_t start = ROUND_DOWN(address, page_size);
    return SYSCALL(mprotect, start, address + size - start, protection);
}

enum grapnel_status pages_unseal(uintptr_t address, size_t size, int protection, struct grapnel_error *error)
{
    long result = protect(address, size, protection | PROT_WRITE);
    if (result == -ENOMEM)
        return FAIL_NO_MEMORY(error);
    if (result < 0)
        return FAIL(error, GRAPNEL_DENIED, "the system does not let this process change its code\n",
                    "lift MemoryDenyWriteExecute, or SELinux's execmem rule, for it");
    return GRAPNEL_OK;
}

void pages_seal(uintptr_t address, size_t size, int protection)
{
    protect(address, size, protection);
}

enum grapnel_status code_write(const struct patch_write *write, int protection, struct grapnel_error *error)
{
    TRY(pages_unseal(write->address, write->size, protection, error));
    patch_store(write);
    pages_seal(write->address, write->size, protection);
    return GRAPNEL_OK;
}

enum grapnel_status code_write_stub(uintptr_t stub, const uint8_t code[PATCH_STUB_SIZE], struct grapnel_error *error)
{
    TRY(pages_unseal(stub, PATCH_STUB_SIZE, PROT_READ | PROT_EXEC, error));
    memcpy((void *)stub, code, PATCH_STUB_SIZE);
    __builtin___clear_cache((char *)stub, (char *)stub + PATCH_STUB_SIZE);
    pages_seal(stub, PATCH_STUB_SIZE, PROT_READ | PROT_EXEC);
    return GRAPNEL_OK;
}

int segment_protection(const struct image *image, const Elf64_Phdr *segment)
{
    int protection = PROT_READ | (segment->p_flags & PF_W ? PROT_WRITE : 0);
    return segment->p_flags & PF_X
               ? protection | loader_code_protection(image_note(image, "GNU", NT_GNU_PROPERTY_TYPE_0))
               : protection;
}

void code_synchronise(void)
{
    if (system_thread_count() == 1)
        return;
    SYSCALL(membarrier, MEMBARRIER_CMD_REGISTER_PRIVATE_EXPEDITED_SYNC_CORE);
    SYSCALL(membarrier, MEMBARRIER_CMD_PRIVATE_EXPEDITED_SYNC_CORE);
}
