/* Lets a command find the desk. */
#include "core/arch/assembly.inc"

        note_of agent_desk, 2 /* NOTE_OF_DESK */
