/* For each CPU's errand_code.S: offsets in struct errand and struct errand_call, and the kernel's constants. */
#pragma once

#include <asm/unistd.h>

#define PENDING 0 /* these two are in the scratch words */
#define ACTION 8
#define DLERROR_OFFSET 56
#define BLOCKED_SIGNALS 64
#define OWN_SIGNALS 72
#define ERRNO_LOCATION 80
#define RECEIPT_TO 88
#define RECEIPT 96
#define RESTARTS 104
#define RESTARTING_FLAGS 112
#define CALLS 120
#define REGISTERS 1688

#define EXPECTS 8
#define SKIPS 12
#define ARGUMENT(index) (16 + 8 * (index))
#define RESULT_TO 64
#define RESULT_PLACES 3
#define CALL_SIZE 88

#define IS_CLOSED 4
#define GATE_NAPS 5000
#define GATE_NAP_NS 0x100000

#define STACK_SIZE 0x40000
#define READ_WRITE 3
#define PRIVATE_ANONYMOUS 0x22
#define SIG_SETMASK 2
#define SIG_IGN 1
#define SIGNAL_SET_SIZE 8
#define EINTR 4
