# SPDX-License-Identifier: GPL-2.0-only

obj-m := canopy.o

canopy-y := $(addprefix kmod/, \
	main.o capture.o selection.o hook.o netlink.o device.o mark.o \
	region.o ring.o record.o clock.o store.o oops.o \
	task.o activity.o cgroup.o space.o file.o modules.o label.o disk.o flow.o \
	cause.o estats.o stack.o sampler.o \
	probe_sched.o probe_throttle.o probe_block.o probe_tcp.o probe_drop.o probe_socket.o \
	probe_irq.o probe_syscall.o probe_function.o probe_log.o \
	arch/$(SRCARCH).o)

ccflags-y := -I$(src)/include -I$(src)/kmod -I$(obj)/kmod

# Probes run inside the scheduler and NMIs: keep the function tracer out of them.
ccflags-remove-y := $(CC_FLAGS_FTRACE)

quiet_cmd_features = TEST    $@
      cmd_features = $(CONFIG_SHELL) $< $@ $(CC) $(NOSTDINC_FLAGS) $(LINUXINCLUDE) \
	-include $(srctree)/include/linux/compiler_types.h $(KBUILD_CPPFLAGS) $(KBUILD_CFLAGS)

$(obj)/kmod/features.h: $(src)/kmod/features.sh $(wildcard $(src)/kmod/*.c $(src)/kmod/arch/*.c) FORCE
	$(call if_changed,features)

$(addprefix $(obj)/,$(canopy-y)): $(obj)/kmod/features.h

quiet_cmd_left_out = CHECK   $@
      cmd_left_out = { grep -aho 'unfit hook [a-z_]*' $(filter %.o,$^) || true; } | sort -u | \
	sed 's/unfit hook \(.*\)/canopy: \1 is left out: this kernel lacks it, or gives it an unknown prototype/' | \
	tee $@ >&2

$(obj)/kmod/left-out.txt: $(addprefix $(obj)/,$(canopy-y)) FORCE
	$(call if_changed,left_out)

always-y += kmod/left-out.txt
targets += kmod/features.h
