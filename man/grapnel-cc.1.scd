grapnel-cc(1)

# NAME

grapnel-cc - run clang, and insert calls in LLVM IR or in machine code

# SYNOPSIS

*grapnel cc* [_option_...] -- *clang* [_argument_...]

# DESCRIPTION

Runs clang 14 or later with grapnel's plugin, which inserts a call wherever a
rule matches. It can stand in *CC*, or be a CMake compiler and linker launcher.

# OPTIONS

*--rule* _rule_
	Add a rule.

*--rules* _file_
	Add a rule for each line of _file_. *#* starts a comment.

*--with* _file_
	Compile the callees' source uninstrumented, and add it to every link.

*--time* _pattern_
	Mark these functions, inlined and static ones too, for *grapnel-trace*(1).

*--late*
	Apply IR rules after optimisation. Otherwise they apply before inlining.

*--list*
	Print each site, and each rule's count, on stderr.

*--opcodes* _pattern_
	Print the machine opcodes of these functions on stderr.

# RULES

```
RULE   WHERE [in FUNCTION-PATTERN] => CALLEE(ARG, ...)
WHERE  entry | exit | before|after call PATTERN
       | before|after inst IR-OPCODE
       | before|after machine OPCODE-PATTERN
ARG    integer | "string" | $function | $callee | $file | $line
       | $site | $address | $arg0...$arg7 | $result
```

A pattern is a glob, or after *re:* a POSIX extended regular expression. The
callee is a C function that does not throw. An integer, *$line* and *$site* are
passed as *int*; *$argN* and *$result* keep their types, which are checked
against the *--with* file. *exit* includes leaving by an exception.

Machine rules are for x86-64, AArch64 and RISC-V 64. They keep the program's
registers, pass up to six constants, and are refused with *-flto*. Sites where
no call can stand are skipped, and counted on stderr.

A rule that matches nothing gets a warning when one command compiles and links
the whole program, but not under *make*(1) or with *-w*.

# FILES

_$XDG_CACHE_HOME/grapnel/cc_, or _~/.cache/grapnel/cc_
	The types of the functions in *--with* files. Safe to delete.

# EXAMPLE

```
grapnel cc --rule 'before call *test* => __inserted_func(42)' \\
    --with hit.c -- clang -O2 app.c -o app
```

# EXIT STATUS

That of clang. 125 if grapnel refused, as for a bad rule or another compiler.
126 if clang cannot be run, 127 if it is not found.

# SEE ALSO

*grapnel*(1), *grapnel-trace*(1), *clang*(1), and cc.md in grapnel's
documentation.
