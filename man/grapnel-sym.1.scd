grapnel-sym(1)

# NAME

grapnel-sym - name the addresses of an ELF file, and search its symbols

# SYNOPSIS

*grapnel sym* *-e* _file_ [_option_...] [_address_...]

*grapnel sym* *-e* _file_ [_option_...] *--search* _pattern_

*grapnel-addr2line* [_option_...] [_address_...]

# DESCRIPTION

Prints the source line of each _address_, in the form of GNU *addr2line*(1).
With no _address_, it answers each line of standard input at once. An _address_
is hex, with or without 0x, or _symbol_+_offset_, where the symbol may be demangled.
It is as in the file: subtract
the load bias from an address of a running program.

_file_ is an ELF file of any CPU, or a JIT's perf-_pid_.map. Separate debug files
are found by debug link and build id. One of another build is never used. Where
an answer is partial, the reason goes to standard error.

*grapnel-addr2line*, or a link to it named addr2line, is the same command for
programs that drive addr2line. It takes a line that is no address for an unknown
address, and does not complain.

# OPTIONS

*-e*, *--exe* _file_
	The file to read; a.out by default.

*-a*, *--addresses*
	Print each address before its answer.

*-f*, *--functions*
	Print function names.

*-i*, *--inlines*
	Also print the callers of inlined code.

*-C*, *--demangle*
	Demangle C++ and Rust names.

*-p*, *--pretty-print*
	Print each function and its source on one line.

*-s*, *--basenames*
	Leave directories out.

*-j*, *--section* _name_
	Addresses are offsets in this section, and a search lists only its symbols.
	In an object file the default is the first section of code that is long enough.

*--return-addresses*
	Look up the call before each address.

*--search* _pattern_
	List the symbols that match, by address, with parameter types where they are
	known. _pattern_ is a glob, or a POSIX extended regular expression after re:.
	It is tried on the raw name, and on the demangled one without parameters.

*--debug-dir* _directory_
	Look for debug files here before /usr/lib/debug.

*--sysroot* _directory_
	_file_ and the paths in it are under _directory_. Symbolic links stay inside it.

*--format* text|json
	JSON always has functions and inlined calls.

*-o*, *--output* _file_
	Write to _file_, in which *%e* is the ELF file's name. The extension .json picks that format.

*-h*, *--help*; *-v*, *--version*
	Show the help, or the version.

@_file_
	Read more arguments from _file_.

addr2line's *-b*, *-r* and *-R* are accepted, and do nothing.

# ENVIRONMENT

*DEBUGINFOD_URLS*
	Servers to ask for a debug file that is not on this machine. Without it,
	nothing is fetched.

# EXIT STATUS

0, also if an address has no name or an answer is partial. 1 if _file_ cannot be
read, a line is not an address, or a search fails or finds nothing. 2 for bad
usage.

# EXAMPLES

```
grapnel sym -e ./app -fipC 0x1190
grapnel sym -e vmlinux --search '*startup_64*'
```

# SEE ALSO

*grapnel*(1), *addr2line*(1)
