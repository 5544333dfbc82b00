grapnel-bt(1)

# NAME

grapnel-bt - print the stacks of a process, a core or a Linux kernel

# SYNOPSIS

*grapnel bt* [_option_...] *-p* _pid_ | *--core* _file_ | *--remote* _address_

*grapnel bt* [_option_...] -- _cmd_ [_argument_...]

# DESCRIPTION

Prints the stack of every thread, with its name, its state and the system call
that it waits in. Threads with the same stack are shown together, and one that
faulted comes first. A stack that is incomplete says why.

Blocked threads of a live process are read without being stopped, wherever that
gives the whole stack. The others are held while their registers and stack are
copied. A file that has changed since it was loaded is flagged, and not used.

With _cmd_, runs it under *ptrace*(2), and prints the stacks on stderr when it or
a descendant dies of a fault or aborts.

# OPTIONS

*-p*, *--pid* _pid_
	A live process.

*--core* _file_
	A core of x86-64, AArch64 or RISC-V 64, also compressed with zstd; or a
	kernel's dump.

*--remote* _address_
	gdbserver or QEMU's gdb stub, at _host_:_port_ or a Unix socket.

*--exe* _file_
	The program, if it is not where the target says.

*--sysroot* _directory_
	Where the target's files are.

*--vmlinux* _file_
	The kernel's debug file, for lines and inlined calls.

*--tasks*
	A kernel's tasks, as well as its CPUs.

*--keep-stopped*
	Leave a live target stopped.

*--lines* *all*|*own*|*none*
	Which modules get files, lines and inlined calls. *own* leaves out libc's
	debug package, which is slow to unpack. JSON's default is *all*, and the
	others' is *own*.

*--wait*
	Also wait for the descendants of _cmd_, such as a daemon.

*--format* _name_
	*text* (the default), *json*, or *folded* for flame graphs.

*-o*, *--output* _file_
	Write to _file_. *%p* is the pid and *%e* the program's name. Without
	*--format*, the extension picks the format.

*-h*, *--help*
	Show the options.

# ENVIRONMENT

*TMPDIR*
	Where a compressed core is unpacked, instead of _/var/tmp_.

*DEBUGINFOD_URLS*
	Servers to ask for debug files.

# EXIT STATUS

0; 1 if the target cannot be read, or is damaged or wrong; 2 for bad usage.

With _cmd_: its own, or 128 plus its signal. 125 if grapnel failed, 126 if _cmd_
cannot be run, and 127 if it is not found.

# SEE ALSO

*grapnel-shell*(1), *grapnel-sym*(1), *core*(5), and the installed pages
_docs/stacks.md_ and _docs/kernel.md_.
