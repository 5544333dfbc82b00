#include "core/arch/errand.h"

#include "core/base/macros.h"
#include "core/base/system.h"

#include <elf.h>
#include <signal.h>
#include <string.h>
#include <sys/ptrace.h>
#include <sys/uio.h>
#include <sys/user.h>

/* After libc's, whose names it defines as macros. */
#include <asm/ptrace.h>

enum {
    RED_ZONE = 128, /* the ABI has none, but Go keeps a word there */
    SVC_SIZE = 4,
    RESUMES_SLEEP = 6,
    BRANCH_TYPE = 3 << 10,
};

/* Regsets that are newer than some headers. */
enum {
    STREAMING_VECTORS = 0x40b,
    MATRIX = 0x40c,
    PERMISSION_OVERLAY = 0x40f,
    GUARDED_STACK = 0x410,
};

struct signal_frame {
    siginfo_t info;
    ucontext_t context;
};

_Static_assert(sizeof(struct signal_frame) == sizeof((struct errand *)0)->registers &&
                   offsetof(struct signal_frame, context.uc_mcontext) == 128 + 176,
               "as in errand_code.S");

static bool read_regset(int tid, int kind, void *into, size_t size)
{
    struct iovec place = {into, size};
    return SYSCALL(ptrace, PTRACE_GETREGSET, tid, kind, &place) == 0;
}

bool errand_is_supported(void)
{
    return true;
}

/* A call must not be made in SME's modes, and no frame is built for the other two. */
const char *errand_obstacle(int tid)
{
    struct user_sve_header header;
    if ((read_regset(tid, STREAMING_VECTORS, &header, sizeof header) && header.flags & SVE_PT_REGS_SVE) ||
        (read_regset(tid, MATRIX, &header, sizeof header) && header.size > sizeof header))
        return "using SME";
    uint64_t word = 0;
    if (read_regset(tid, GUARDED_STACK, &word, sizeof word) && word & 1)
        return "on a guarded control stack";
    return read_regset(tid, PERMISSION_OVERLAY, &word, sizeof word) ? "on a CPU with permission overlays" : NULL;
}

uint64_t errand_address(const void *registers)
{
    struct user_regs_struct saved;
    memcpy(&saved, registers, sizeof saved);
    return ROUND_DOWN(saved.sp - RED_ZONE, 16) - sizeof(struct errand);
}

/* The regset of SVE has the layout of its record, but for the header. */
static bool save_vectors(int tid, mcontext_t *context)
{
    struct user_fpsimd_struct plain;
    if (!read_regset(tid, NT_PRFPREG, &plain, sizeof plain))
        return false;
    struct fpsimd_context record = {{FPSIMD_MAGIC, sizeof record}, plain.fpsr, plain.fpcr, {0}};
    memcpy(record.vregs, plain.vregs, sizeof record.vregs);
    memcpy(context->__reserved, &record, sizeof record);

    struct user_sve_header header;
    if (!read_regset(tid, NT_ARM_SVE, &header, sizeof header) || !(header.flags & SVE_PT_REGS_SVE))
        return true;
    uint8_t *next = context->__reserved + sizeof record;
    uint32_t size = (uint32_t)ROUND_UP(SVE_SIG_CONTEXT_SIZE(header.vl / (size_t)SVE_VQ_BYTES), 16);
    if (sizeof record + size >= sizeof context->__reserved || !read_regset(tid, NT_ARM_SVE, next, size))
        return false;
    memcpy(next, &(struct sve_context){{SVE_MAGIC, size}, .vl = header.vl}, sizeof(struct sve_context));
    return true;
}

bool errand_divert(struct errand *errand, int tid, const struct stopped_call *call, void *registers, uint64_t code)
{
    struct user_regs_struct saved;
    memcpy(&saved, registers, sizeof saved);
    /* The kernel ignores an alternate stack that is not valid, and keeps the one that the thread has. */
    struct signal_frame frame = {.context.uc_stack.ss_flags = SS_ONSTACK | SS_DISABLE};
    mcontext_t *back = &frame.context.uc_mcontext;
    memcpy(&frame.context.uc_sigmask, &errand->own_signals, sizeof errand->own_signals);
    memcpy(back->regs, saved.regs, sizeof back->regs);
    back->sp = saved.sp;
    back->pc = saved.pc;
    back->pstate = saved.pstate;
    if (errand_restart(errand, call)) {
        back->regs[0] = call->arguments[0];
        back->pc = call->pc - SVC_SIZE;
    }
    errand->scratch[RESUMES_SLEEP] = call->number == SYS_restart_syscall && back->pc != call->pc;
    if (!save_vectors(tid, back))
        return false;
    memcpy(errand->registers, &frame, sizeof frame);

    saved.regs[19] = errand_address(registers);
    saved.regs[29] = 0;
    saved.sp = ROUND_DOWN(saved.regs[19], 16);
    saved.pc = code;
    saved.pstate &= ~(uint64_t)BRANCH_TYPE;
    memcpy(registers, &saved, sizeof saved);
    return true;
}
