/* Borrows a thread of a process for an errand (core/arch/errand.h). It finds one at a safe point, stops it, turns it
 * towards the errand, and lets go at once: the errand itself runs untraced. Messages speak of the process as "it". */
#pragma once

#include "core/arch/errand.h"
#include "outside/control/attach/site.h"

enum {
    /* For a thread to be at a safe point, with no lock or fork in the way. */
    BORROWER_PATIENCE_MS = 1500
};

struct borrower {
    struct target *target;
    struct attach_site site;
    int memory; /* writable, and tied to this program image: after an exec it reads nothing */
    int helper; /* the tid of the latest, or 0: see helper.h */
    bool helper_needs_usual_stack;
};

static inline const struct task_view *borrower_view_of(const struct target_thread *thread)
{
    return (const struct task_view *)thread->own;
}

/* Takes `target`, a process. Close the borrower also after a failure. */
enum grapnel_status borrower_open(struct borrower *borrower, struct target *target, struct grapnel_error *error);
void borrower_close(struct borrower *borrower);

/* All three are false once the process has ended, or runs another program. */
bool borrower_read(const struct borrower *borrower, uint64_t address, void *into, size_t size);
bool borrower_has_process(const struct borrower *borrower);
bool borrower_has_thread(const struct borrower *borrower, int tid);
/* False if the word does not come to hold `value` within the time. */
bool borrower_await(const struct borrower *borrower, uint64_t address, uint64_t value, unsigned patience_ms);

struct errand_request {
    /* Fills in the calls and the text of an errand that will lie at `address`. */
    void (*plan)(struct errand *errand, uint64_t address, const void *context);
    const void *context;
    bool enters_loader;
    bool is_for_lone_thread; /* GRAPNEL_NOT_FOUND if the process has another */
    int helper;              /* unless 0, that thread goes; GRAPNEL_NOT_FOUND if it has ended */
};

/* Sends a thread, and returns without waiting for it. `receipt` has not been used before. */
enum grapnel_status borrower_send(struct borrower *borrower, const struct errand_request *request, uint64_t receipt,
                                  struct grapnel_error *error);
/* Waits until that errand is done. The result is what it stored at `site.mailbox`, or 0. */
enum grapnel_status borrower_collect(const struct borrower *borrower, uint64_t receipt, uint64_t *result,
                                     struct grapnel_error *error);
/* The two in turn. */
enum grapnel_status borrower_run(struct borrower *borrower, const struct errand_request *request, uint64_t *result,
                                 struct grapnel_error *error);

/* Whether the last errand turned back: see struct mailbox. */
bool borrower_found_busy(const struct borrower *borrower);

uint64_t borrower_new_receipt(void);
/* The error for a process that has gone, or else for one that has not answered. */
enum grapnel_status borrower_fail_unanswered(const struct borrower *borrower, struct grapnel_error *error);
