#include "core/arch/cpu.h"

#include "core/arch/aarch64/cpu.h"
#include "core/arch/riscv64/cpu.h"
#include "core/arch/x86_64/cpu.h"
#include "core/base/macros.h"

#include <stddef.h>

const struct cpu *cpu_for_machine(unsigned elf_machine)
{
    static const struct cpu *const cpus[] = {&cpu_x86_64, &cpu_aarch64, &cpu_riscv64};
    for (size_t i = 0; i < LENGTH_OF(cpus); i++)
        if (cpus[i]->elf_machine == elf_machine)
            return cpus[i];
    return NULL;
}
