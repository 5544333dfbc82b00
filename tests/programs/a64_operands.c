/* For each AArch64 instruction on stdin, in hex, prints the registers that it reads, writes, and writes as vectors. */
#include "../../src/core/arch/aarch64/operands.c" // NOLINT(bugprone-suspicious-include): it is not exported

#include <stdio.h>
#include <stdlib.h>

int main(void)
{
    for (char line[32]; fgets(line, sizeof line, stdin);) {
        struct a64_operands operands = a64_operands_of((uint32_t)strtoul(line, NULL, 16));
        printf("%u %u %u\n", operands.read, operands.written, operands.written_vectors);
    }
    return 0;
}
