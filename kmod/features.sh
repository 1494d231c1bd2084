#!/bin/sh
# SPDX-License-Identifier: GPL-2.0-only
# Usage: features.sh OUTPUT CC [FLAGS...]
#
# Writes HAVE_NAME for each test below that compiles against this kernel.
# Versions say nothing: prototypes change inside stable series. All the tests
# share one compilation, each under a file name of its own, and a test fails if
# a diagnostic mentions that name. Each tracepoint that the sources hook is tested
# too, and one that is absent is declared with a prototype that no probe fits.
# A kernel that Canopy cannot run on is refused here, with the reason.
set -eu
output=$1
sources=${0%/*}
shift

source_text() {
	for file in "$sources"/*.c "$sources"/*/*.c; do
		case ${file#"$sources"/} in
		"arch/$SRCARCH"*) cat "$file" ;;
		arch/*) ;;
		*) cat "$file" ;;
		esac
	done
}

tracepoints() {
	source_text | grep -v define | grep -oE '(TRACE_HOOK(_WITH)?|VECTOR_HOOKS)\([a-z_]+,' |
		sed -E 's/^TRACE_HOOK(_WITH)?.(.*),/\2/; s/^VECTOR_HOOKS.(.*),/\1_entry\n\1_exit/' | sort -u
}

tests() {
	cat <<'END'
NEVER			EXISTS(no_such_thing)
TASK_STATE_RENAMED	MEMBER(task_struct, __state)
SWITCH_STATE_LAST	PROBE(sched_switch, bool, struct task_struct *, struct task_struct *, unsigned int)
EXIT_GROUP_DEAD		PROBE(sched_process_exit, struct task_struct *, bool)
RQ_PROBE_QUEUE		PROBE(block_rq_issue, struct request_queue *, struct request *)
BIO_PROBE_QUEUE		PROBE(block_bio_queue, struct request_queue *, struct bio *)
RQ_COMPLETE_INT		PROBE(block_rq_complete, struct request *, int, unsigned int)
RQ_DISK			MEMBER(request, rq_disk)
BIO_BDEV		MEMBER(bio, bi_bdev)
RETRANSMIT_ERROR	PROBE(tcp_retransmit_skb, const struct sock *, const struct sk_buff *, int)
RESET_REASON		PROBE(tcp_send_reset, const struct sock *, const struct sk_buff *, enum sk_rst_reason)
TCP_PROBE_CONST		PROBE(tcp_probe, struct sock *, const struct sk_buff *)
DROP_REASON		PROBE(kfree_skb, struct sk_buff *, void *, enum skb_drop_reason)
DROP_SOCKET		PROBE(kfree_skb, struct sk_buff *, void *, enum skb_drop_reason, struct sock *)
DROP_SOCKET_CONST	PROBE(kfree_skb, struct sk_buff *, void *, enum skb_drop_reason, const struct sock *)
KMSG_DUMP_ITER		MEMBER(kmsg_dump_iter, cur_seq)
KMSG_DUMP_DETAIL	MEMBER(kmsg_dump_detail, reason)
HRTIMER_NOW_VALUE	PROBE(hrtimer_expire_entry, struct hrtimer *, ktime_t)
TCP_SENDPAGES		EXISTS(do_tcp_sendpages)
VM_FLAGS_MOD		EXISTS(vm_flags_mod)
MODULE_MEMORY		MEMBER(module, mem)
FILE_USER_PATH		EXISTS(file_user_path)
INODE_GET_MTIME		EXISTS(inode_get_mtime)
HOUSEKEEPING_TYPES	(void)HK_TYPE_DOMAIN
OPEN_ROOT_MNT		EXISTS(file_open_root_mnt)
EVENT_MODULE		MEMBER(trace_event_call, module)
FTRACE_REGS		EXISTS(ftrace_get_regs)
GET_KRETPROBE		EXISTS(get_kretprobe)
SCHED_DELAYED		MEMBER(sched_entity, sched_delayed)
TASK_THROTTLED		MEMBER(task_struct, throttled)
CONTENTION		EXISTS(check_trace_callback_type_contention_begin)
LOCK_WAIT_LISTS		MEMBER(mutex, wait_list); MEMBER(rw_semaphore, wait_list)
FILE_LOCK_CORE		MEMBER(file_lock, c)
DIRTY_FOLIO		EXISTS(check_trace_callback_type_writeback_dirty_folio)
BALANCE_CONTROL		PROBE(balance_dirty_pages, struct bdi_writeback *, struct dirty_throttle_control *, unsigned long, unsigned long, unsigned long, unsigned long, long, unsigned long)
COMPACTION_CONTROL	PROBE(mm_compaction_begin, struct compact_control *, unsigned long, unsigned long, bool)
RECLAIM_MEMCG		PROBE(mm_vmscan_direct_reclaim_end, unsigned long, struct mem_cgroup *)
FILELOCK_H		EXISTS(filelock_h)
PANIC_NOTIFIER_H	EXISTS(panic_notifier_h)
HRTIMER_BASES_H		EXISTS(hrtimer_bases_h)
TASK_ON_CPU		MEMBER(task_struct, on_cpu)
EXIT_MMAP		EXISTS(check_trace_callback_type_exit_mmap)
KRETPROBE_LIST		MEMBER(task_struct, kretprobe_instances); MEMBER(kretprobe_instance, fp)
HRTIMER_SETUP		EXISTS(hrtimer_setup)
DEFAULT_WORKQUEUE	(void)system_dfl_wq
END
	tracepoints | sed 's/.*/TRACE_& EXISTS(check_trace_callback_type_&)/'
}

requirements() {
	cat <<'END'
#if !defined(CONFIG_X86_64) && !defined(CONFIG_ARM64)
canopy: this kernel is for neither x86-64 nor arm64
#endif
#ifndef CONFIG_EVENT_TRACING
canopy: this kernel has no tracepoints: it needs CONFIG_FTRACE, with CONFIG_ENABLE_DEFAULT_TRACERS or any tracer
#endif
#ifndef CONFIG_INET
canopy: this kernel needs CONFIG_NET and CONFIG_INET, for netlink and TCP
#endif
#ifdef CONFIG_UNWINDER_GUESS
canopy: this kernel guesses its stacks: it needs CONFIG_UNWINDER_ORC or CONFIG_UNWINDER_FRAME_POINTER
#endif
END
}

program() {
	cat <<'END'
#ifdef CONFIG_BLOCK
#include <linux/blk-mq.h>
#endif
#include <linux/kmsg_dump.h>
#include <linux/kprobes.h>
#include <linux/mm.h>
#include <linux/module.h>
#include <linux/sched/isolation.h>
#include <linux/trace_events.h>
#include <net/tcp.h>
#include <asm/syscall.h>
#if __has_include(<linux/filelock.h>)
#include <linux/filelock.h>
int filelock_h;
#endif
#if __has_include(<linux/panic_notifier.h>)
int panic_notifier_h;
#endif
#if __has_include(<linux/hrtimer_bases.h>)
int hrtimer_bases_h;
#endif
struct compact_control;
struct dirty_throttle_control;
#define EXISTS(name) (void)sizeof(&name)
#define MEMBER(type, member) (void)sizeof(((struct type *)0)->member)
#define PROBE(name, ...) _Static_assert(__builtin_types_compatible_p( \
	typeof(check_trace_callback_type_##name), void(void (*)(void *, __VA_ARGS__))), "")
END
	source_text | grep -E '^#include <(asm/)?trace/' | sort -u
	tests | while read -r name test; do
		printf '#line 1 "HAVE_%s"\nvoid test_%s(void) { %s; }\n' "$name" "$name" "$test"
	done
}

if requirements | "$@" -w -E -P -x c - | grep ^canopy: >&2; then
	exit 1
fi

no_limit=-fmax-errors=0
"$@" --version | grep -q clang && no_limit=-ferror-limit=0
diagnostics=$(program | "$@" -w $no_limit -DMODULE -DKBUILD_MODNAME='"canopy"' \
	-DKBUILD_BASENAME='"features"' -fsyntax-only -x c - 2>&1) || true

case $diagnostics in
*HAVE_NEVER:*) ;;
*)
	printf '%s\ncanopy: cannot compile against these kernel headers\n' "$diagnostics" >&2
	exit 1
	;;
esac

tests | while read -r name test; do
	case $name:$diagnostics in
	TRACE_*"HAVE_$name:"*) echo "void check_trace_callback_type_${name#TRACE_}(int absent);" ;;
	TRACE_*) ;;
	*"HAVE_$name:"*) echo "/* no $name */" ;;
	*) echo "#define HAVE_$name 1" ;;
	esac
done >"$output.new"
# Every object depends on it.
if cmp -s "$output.new" "$output"; then rm "$output.new"; else mv "$output.new" "$output"; fi
