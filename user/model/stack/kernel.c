// SPDX-License-Identifier: GPL-2.0-or-later
#include <pthread.h>
#include <signal.h>
#include <xxhash.h>

#include "base/notice.h"
#include "base/units.h"
#include "model/stack/site.h"
#include "symbol/kallsyms.h"

/* BPF programs come and go unannounced, and reading the list takes tens of milliseconds. */
#define UNLISTED_CODE_REFRESH_NS (30 * NS_PER_S)

/* Enough for any real machine. An emulated one takes seconds. */
#define PATIENCE_NS (250 * NS_PER_MS)

/* A reading of the running kernel's list. Its thread has it to itself until it is joined. */
struct reading {
	pthread_t thread;
	struct kallsyms *table;
	struct error *err;
	u64 ns;
	bool one_has_left; /* if it is abandoned, the last to leave frees it */
};

struct kernel_names {
	struct reading *reading; /* NULL unless one is under way */
	struct kallsyms *table; /* NULL if there is none */
	u64 read_ns; /* the time that it is true of */
	u32 epoch;
	bool owned; /* else it is the trace's */
	bool tried;
	bool warned;
	bool hurried;
};

static void free_reading(struct reading *reading)
{
	kallsyms_free(reading->table);
	error_free(reading->err);
	free(reading);
}

static void *read_list(void *context)
{
	struct reading *reading = context;

	reading->err = kallsyms_read_text(reading->table, "/proc/kallsyms");
	if (__atomic_exchange_n(&reading->one_has_left, true, __ATOMIC_ACQ_REL))
		free_reading(reading);
	return NULL;
}

static void finish_reading(struct kernel_names *kernel)
{
	struct reading *reading = kernel->reading;

	if (kernel->owned)
		kallsyms_free(kernel->table);
	kernel->table = NULL;
	kernel->owned = kernel->tried = true;
	kernel->read_ns = reading->ns;
	kernel->epoch++;
	if (!reading->err) {
		kernel->table = reading->table;
		reading->table = NULL;
	} else if (!kernel->warned) {
		notice(NOTICE_WARNING, "kernel frames will have no names: %s",
		       reading->err->message);
		kernel->warned = true;
	}
	free_reading(reading);
	kernel->reading = NULL;
}

static bool start_thread(struct reading *reading)
{
	sigset_t all, before;
	int errnum;

	sigfillset(&all);
	pthread_sigmask(SIG_SETMASK, &all, &before);
	errnum = pthread_create(&reading->thread, NULL, read_list, reading);
	pthread_sigmask(SIG_SETMASK, &before, NULL);
	return !errnum;
}

static bool ends_soon(struct reading *reading)
{
	u64 until_ns = now_ns() + PATIENCE_NS;
	struct timespec until = { (time_t)(until_ns / NS_PER_S), (long)(until_ns % NS_PER_S) };

	return !pthread_clockjoin_np(reading->thread, NULL, CLOCK_MONOTONIC, &until);
}

static void read_running_kernel(struct kernel_names *kernel, u64 ns)
{
	struct reading *reading = kernel->reading = xmalloc(sizeof(*reading));

	*reading = (struct reading){ .table = kallsyms_new(), .ns = max_of(now_ns(), ns) };
	if (!kernel->hurried || !start_thread(reading)) {
		reading->err = kallsyms_read_text(reading->table, "/proc/kallsyms");
	} else if (!ends_soon(reading)) {
		if (!kernel->tried)
			notice(NOTICE_INFO,
			       "kernel frames are addresses until /proc/kallsyms has been read");
		return;
	}
	finish_reading(kernel);
}

void stacks_hurry(struct stacks *stacks)
{
	stacks->kernel->hurried = true;
}

void kernel_names_start(struct stacks *stacks)
{
	struct kallsyms *given = trace_kallsyms(stacks->trace);

	/* A dump's list is of its last moment. A capture's is read just before it starts. */
	stacks->kernel = xmalloc(sizeof(*stacks->kernel));
	*stacks->kernel = (struct kernel_names){
		.table = given,
		.read_ns = stacks->local ? trace_info(stacks->trace)->start_ns : TIME_NEVER - 1,
		.epoch = 1,
		.tried = given,
	};
}

void kernel_names_free(struct kernel_names *kernel)
{
	struct reading *reading = kernel->reading;

	if (reading) {
		pthread_detach(reading->thread);
		if (__atomic_exchange_n(&reading->one_has_left, true, __ATOMIC_ACQ_REL))
			free_reading(reading);
	}
	if (kernel->owned)
		kallsyms_free(kernel->table);
	free(kernel);
}

/* A module that is loaded again where it was may have been rebuilt, so its birth counts too. */
static struct place *module_place(struct stacks *stacks, const struct canopy_module_entry *module)
{
	const u64 identity[] = { module->start, lifetime_of(module)->born_ns };
	struct place *place =
		place_get(stacks, PLACE_MODULE, XXH3_64bits(identity, sizeof(identity)));

	if (!place->object) {
		autofree char *object = xformat("[%s]", module->name);

		place->object = stacks_string(stacks, object);
	}
	return place;
}

static bool is_stale(const struct kernel_names *kernel, const struct site *site,
		     const struct canopy_module_entry *module, u64 ns)
{
	if (!kernel->tried)
		return true;
	if (!kernel->table || ns <= kernel->read_ns)
		return false;
	if (module)
		return lifetime_of(module)->born_ns > kernel->read_ns &&
		       lifetime_of(module)->died_ns == TIME_NEVER;
	return site->epoch && ns - kernel->read_ns > UNLISTED_CODE_REFRESH_NS;
}

static struct site *learn(struct stacks *stacks, struct site *site, u64 address,
			  const struct canopy_module_entry *module, u64 ns)
{
	struct kernel_names *kernel = stacks->kernel;
	struct kernel_symbol symbol;

	site->epoch = kernel->epoch;
	if (!kernel->table)
		return site;
	place_set_state(stacks, site->place, BINARY_FULL, "");
	/* The list tells of whatever was at that address when it was read. */
	if (names_module(stacks->names, address, kernel->read_ns) != module ||
	    !kallsyms_find(kernel->table, address, module ? module->name : NULL, &symbol))
		return site;
	site = site_name(stacks, site, &(struct source_frame){ symbol.name, "" }, 1, ns);
	site->settled = module || !*symbol.module;
	return site;
}

struct site *kernel_site(struct stacks *stacks, u64 address, u64 ns)
{
	struct place *place = place_get(stacks, PLACE_KERNEL, 0);
	struct kernel_names *kernel = stacks->kernel;
	const struct canopy_module_entry *module;
	struct site *site = map_get(&place->sites, address);

	if (likely(site && site->settled))
		return site;
	if (!place->object)
		place->object = stacks_string(stacks, "[kernel]");
	module = names_module(stacks->names, address, ns);
	if (module)
		site = site_get(stacks, module_place(stacks, module), address - module->start);
	else
		site = site_get(stacks, place, address);
	if (site->settled)
		return site;
	if (kernel->reading && !pthread_tryjoin_np(kernel->reading->thread, NULL))
		finish_reading(kernel);
	if (stacks->local && !kernel->reading && is_stale(kernel, site, module, ns))
		read_running_kernel(kernel, ns);
	if (site->epoch != kernel->epoch && (stacks->local || !site->names))
		site = learn(stacks, site, address, module, ns);
	if (site->place->state == BINARY_MISSING && !kernel->warned &&
	    trace_info(stacks->trace)->recording) {
		notice(NOTICE_WARNING,
		       "%s: kernel frames have no names: the kernel's symbols were hidden when it was made",
		       trace_info(stacks->trace)->name);
		kernel->warned = true;
	}
	return site_at_time(site, ns);
}
