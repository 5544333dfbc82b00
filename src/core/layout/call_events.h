/* The numbers of call_rings.h that assembly needs too. */
#pragma once

#define CALL_EVENT_SIZE 16
#define CALL_RING_BITS 20

/* An event's word, from its lowest bit: a function, the ring's lap, a kind, and the caller's stack pointer less its
 * three zero bits. The lap tells a new event from what was there before, so nobody has to clear a ring. */
#define CALL_LAP_MASK (3 << CALL_RING_BITS)
#define CALL_KIND_SHIFT 22
#define CALL_SP_SHIFT 22

#define CALL_ENTER 0
#define CALL_EXIT 1         /* of whatever was entered at that stack pointer */
#define CALL_TAIL 2         /* entered by a jump from a traced function, and so left by that one's exit */
#define CALL_EXIT_UNTIMED 3 /* it runs on, but its return will not be seen */
#define CALL_SAID_ENTER 4   /* these two the function says itself, from inside its frame */
#define CALL_SAID_EXIT 5
#define CALL_NOTE 6 /* in place of a function comes one of the NOTE_s */
/* The thread's alternate stack starts at that stack pointer. In place of a function comes its size, in these units. */
#define CALL_SIGNAL_STACK 7
#define SIGNAL_STACK_UNIT 64

#define NOTE_GAP 0 /* events were dropped before this one */
#define NOTE_NOTHING 1
#define NOTE_SKIP 2          /* the next place holds no event */
#define NOTE_SKIP_MOST 9     /* up to this, each skips one more */
#define NOTE_CONTEXT_LEFT 10 /* the two arguments of the swapcontext that follows, as stack pointers */
#define NOTE_CONTEXT_ENTERED 11

/* Offsets in struct call_writer. */
#define CALL_WRITER_CURSOR 0
#define CALL_WRITER_LIMIT 8
#define CALL_WRITER_EVENTS 16
#define CALL_WRITER_GENERATION 24
#define CALL_WRITER_WARY_EVENTS 28
#define CALL_WRITER_NEWEST_HOLE 32

/* How many of its own events a thread looks for the child of a vfork. */
#define EVENTS_AROUND_VFORK 64
