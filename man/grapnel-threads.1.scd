grapnel-threads(1)

# NAME

grapnel-threads - find the threads that a program leaks

# SYNOPSIS

*grapnel threads* [_option_...] -- _cmd_ [_argument_...]

*grapnel threads* [_option_...] *-p* _pid_ [*--duration* _seconds_]

# DESCRIPTION

Runs _cmd_, a dynamically linked glibc program or a script. When it ends,
reports on stderr the threads that it and its descendants left *running*, and
those left *unjoined*: finished, but neither joined nor detached. They are
grouped by site, which is one start routine with one creator stack.

The report survives a crash or SIGKILL of the program. A signal sent to grapnel
reaches the program once. The first time that a process fails to create a
thread, grapnel says at once which limit was hit and which sites hold the
threads. A descendant that could not be observed is listed as such.

For Java and CPython, a site also has the stack in that language. Each site has
a history, by which the report tells a leak from a pool and from churn.

With *-p* it reports on a process that already runs, on stdout.

# OPTIONS

*--name* _pattern_
	Count only the threads whose latest name matches: a glob, or after *re:* a
	POSIX extended regular expression.

*--check*
	Fail if a thread was neither joined nor detached, finished or not.

*--max-running* _n_
	Fail if a process leaves more than _n_ threads running. Neither this nor
	*--check* counts the threads of libc, OpenMP, a sanitizer, jemalloc or the
	JVM.

*--baseline* _file_
	Fail if the sites of one id hold more threads than in that JSON report.

*--suppress* _file_
	Accept the threads that match a line of _file_: *frame:*_pattern_,
	*thread:*_pattern_, *program:*_pattern_, or a pattern alone for any of
	these. Unused lines are reported.

*--interval* _seconds_
	Also report that often while the program runs. Each report replaces the
	*-o* file whole.

*-p*, *--pid* _pid_
	Take a snapshot of that process, and inject nothing. If it runs under
	grapnel, the snapshot has creators and history. Otherwise its threads are
	grouped by start routine, or by name without ptrace permission.

*--duration* _seconds_
	With *-p*: attach, record creators for that long or until Ctrl-C, and
	remove the hooks again.

*--stacks*
	With *-p*: also show where each thread is now.

*--wait*
	Also wait for the descendants of _cmd_, such as a daemon. A second SIGINT or
	SIGTERM ends the wait.

*--format* *text*|*json*|*matrix*|*html*|*pprof*|*folded*
	The report's format. The default is *text*.

*-o*, *--output* _file_
	Write the report to _file_, or with *-* to stdout. In _file_, *%p* is the
	pid and *%e* the program's name. Without *--format*, the extension
	picks the format.

*-h*, *--help*
	Show a summary of the options.

# EXIT STATUS

That of _cmd_, or 128 plus its signal, unless:

*66*
	_cmd_ exited 0, but *--check*, *--max-running* or *--baseline* failed.

*125*
	The usage was wrong, grapnel failed, _cmd_ cannot be observed, or one of
	those options is given and something was not observed.

*126*, *127*
	_cmd_ cannot be run, or was not found.

With *-p*: 0, 1 for a failure, 2 for bad usage, and 66 or 125 from a gate.

# ENVIRONMENT

*NO_COLOR*
	If set and not empty, text on a terminal is not coloured.

*LD_PRELOAD*, *GRAPNEL_RECORDING*
	grapnel adds its agent to the first and sets the second. A descendant that
	is started without them is not observed.

# EXAMPLES

```
grapnel threads -- ./server
grapnel threads --check -o leaks.json -- ./tests
grapnel threads --wait --name 'worker-*' -- ./daemon
grapnel threads --interval 60 -o threads.html -- ./server
grapnel threads -p 4121 --duration 30
grapnel threads --baseline leaks.json --suppress known.txt -- ./tests
```

# SEE ALSO

*grapnel*(1), *pthread_join*(3), *pthread_detach*(3)

The formats and limits are in _threads.md_, and the promises to the program in
_safety.md_, both under _share/doc/grapnel/docs_.
