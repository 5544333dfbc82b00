/* Lets other copies of the hook engine find this one. */
#include "core/arch/assembly.inc"

        note_of own_engine, 1 /* NOTE_OF_ENGINE */
