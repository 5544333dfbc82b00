grapnel-shell(1)

# NAME

grapnel-shell - look at a process, a core, a kernel or an ELF file

# SYNOPSIS

*grapnel shell* *-p* _pid_ [_option_...]++
*grapnel shell* *--core* _file_ [_option_...]++
*grapnel shell* *--remote* _address_ [_option_...]++
*grapnel shell* _file_ [_option_...]

# DESCRIPTION

Reads commands from *-c*, or else from stdin. At a terminal, Tab completes
commands, modules and symbols, and the arrow keys go through the history.

A process runs on between commands. A target behind a stub stands still until
*g* or *q*. Either is left as it was found.

# OPTIONS

*-c*, *--command* _command_
	Run _command_, and read none from stdin. May be repeated.

*-p*, *--pid*, *--core*, *--remote*, *--exe*, *--sysroot*, *--vmlinux*, *--tasks*, *--keep-stopped*
	As for *grapnel-bt*(1).

# COMMANDS

Semicolons separate commands, and *#* starts a comment.

*k*, *bt*
	The current thread's stack. *~\*k* gives every thread's.

*~*
	List the threads. *~*_n_ switches to number _n_, and *~~*_id_ to the thread of
	that id.

*r*
	The current thread's registers.

*x* [_module_*!*]_pattern_
	The symbols that match a glob, or a POSIX extended regular expression after
	*re:*, with their parameter types. The kernel's module is *lk*.

*lm*
	List the modules.

*ln* _address_
	Name an address.

*db* _address_ [_count_], *dq* _address_ [_count_]
	Show bytes, or 64-bit words.

*g*
	Let a live target run until Ctrl-C.

*help*, *q*
	List the commands; quit.

An _address_ is hex, with or without a backtick in the middle; a register; or a
symbol, as in *libc!malloc*. Each may be followed by *+*_offset_. An _offset_ or a
_count_ is decimal unless it begins with *0x*.

# FILES

_$XDG_STATE_HOME/grapnel/history_
	The history; by default under _~/.local/state_.

# EXIT STATUS

0; 1 if the target cannot be opened, and for a script also if a command fails or
an input is wrong or damaged; 2 for bad usage.

# SEE ALSO

*grapnel-bt*(1), *grapnel-sym*(1), and the installed pages _docs/shell.md_ and
_docs/kernel.md_
