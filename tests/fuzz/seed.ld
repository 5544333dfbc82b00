/* One segment that begins with the headers, so that the file is also the image in memory. */
PHDRS { all PT_LOAD FILEHDR PHDRS FLAGS(5); dynamic PT_DYNAMIC; note PT_NOTE; frames PT_GNU_EH_FRAME; }
SECTIONS {
    . = SIZEOF_HEADERS;
    .note.gnu.build-id : { *(.note.gnu.build-id) } :all :note
    .text : { *(.text .text.*) } :all
    .rodata : { *(.rodata .rodata.*) }
    .eh_frame_hdr : { *(.eh_frame_hdr) } :all :frames
    .eh_frame : { *(.eh_frame) } :all
    .dynamic : { *(.dynamic) } :all :dynamic
    .data : { *(.data .data.*) } :all
    /DISCARD/ : { *(.comment) }
}
