#include "core/arch/errand.h"

const uint8_t errand_code[1], errand_code_end[1];

bool errand_is_supported(void)
{
    return false;
}
struct halted_call errand_halted_call(const void *registers)
{
    (void)registers;
    return (struct halted_call){.number = -1};
}
uint64_t errand_address(const void *registers)
{
    (void)registers;
    return 0;
}
void errand_divert(struct errand *errand, void *registers, uint64_t code)
{
    (void)errand, (void)registers, (void)code;
}
