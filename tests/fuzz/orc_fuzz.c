/* The input is an ORC table, and after that the stack. */
#include "fuzz.h"

#include "outside/target/kernel/machine.h"
#include "outside/target/kernel/orc.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    const uint64_t count = 4;
    const struct orc_table table = {KERNEL_MAP_START, KERNEL_MAP_START + 4 * count, count};
    struct buffer_memory memory = buffer_memory_over(data, size, KERNEL_MAP_START);
    orc_format_of(&memory.memory, &table, KERNEL_MAP_END);
    for (enum orc_format format = ORC_UNKNOWN; format <= ORC_SINCE_6_4; format++) {
        struct unwind_frame frame = {.registers.pc = KERNEL_MAP_END};
        for (unsigned number = 0; number < REGISTER_COUNT; number++)
            registers_set(&frame.registers, number, KERNEL_MAP_START + 10 * count);
        for (int depth = 0; depth < 32 && orc_step(&memory.memory, format, &table, &frame) == STEP_OK; depth++)
            continue;
    }
    return 0;
}
