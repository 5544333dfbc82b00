grapnel(1)

# NAME

grapnel - look inside native programs without changing them

# SYNOPSIS

*grapnel* _command_ [_argument_...]

*grapnel* *--help* | *--version*

# COMMANDS

*threads*
	Run a program; say which threads leaked, and which line started each. See
	*grapnel-threads*(1).

*why*
	Run a program with a library preloaded; say who misses its overrides, and
	why. See *grapnel-why*(1).

*preload*
	Run a program with a library's overrides in force, also where LD_PRELOAD
	fails. See *grapnel-preload*(1).

*bt*
	Print the stacks of a process, a core or a kernel, or of a program when it
	crashes. See *grapnel-bt*(1).

*shell*
	Look at the stacks, symbols and memory of the same, interactively. See
	*grapnel-shell*(1).

*trace*
	Run a program; record each call and its time. See *grapnel-trace*(1).

*report*
	Read a trace. See *grapnel-report*(1).

*cc*
	Run clang, and insert calls by rule, in LLVM IR or in machine code. See
	*grapnel-cc*(1).

*sym*
	Name the addresses of an ELF file, as addr2line does, or search its symbols.
	See *grapnel-sym*(1).

# ENVIRONMENT

*NO_COLOR*
	Text is not coloured, even on a terminal.

# EXIT STATUS

2 if there is no such command. Otherwise as that command's page says.

# SEE ALSO

The installed page _docs/commands.md_ has the options, patterns and frames that
all commands share. Those pages are in _PREFIX/share/doc/grapnel_.
