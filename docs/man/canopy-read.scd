canopy-read(1)

# NAME

canopy-read - trace a Linux host, and explain its delays and crashes

# SYNOPSIS

*canopy-read* [_VERB_] [_OPTIONS_] [_INPUT_...] [*--* _CMD_...]

# DESCRIPTION

The kernel module *canopy* is a flight recorder: it keeps the latest scheduler,
disk, TCP and stack events in memory. *canopy-read* streams, saves and analyses
them. With no verb, it streams the running kernel's events.

An _INPUT_ is a recording, a crash dump, _/dev/canopy_, or *-* for standard
input. Reading the running kernel needs root, and the module: *modprobe canopy*.
Reading a file needs neither.

# OPTIONS

*--strict*
	With any verb: fail if any data is missing or skipped.

*--max-memory* _SIZE_
	With any verb: fail rather than take more memory. The default is half of
	what is free on the machine and in the cgroup; 0 is no cap.

*-h*, *--help*
	List the verbs, or a verb's options.

*--version*
	Print the version.

# VERBS

@BODY@

# EXIT STATUS

*0*
	Done.

*1*
	Failed.

*2*
	Wrong usage.

*3*
	A requested check did not hold.

# FILES

_/dev/canopy_
	The module's memory, read-only.

_/dev/canopy-mark_
	Takes marks and spans from root and from the group *canopy*. Programs
	write to it through _<canopy/mark.h>_.

# SEE ALSO

*canopy-format*(5). *modinfo canopy* lists the module's parameters. The full
manual is in _share/doc/canopy_, under the prefix of the installation.
