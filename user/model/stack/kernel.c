// SPDX-License-Identifier: GPL-2.0-or-later
#include <xxhash.h>

#include "base/notice.h"
#include "base/units.h"
#include "model/stack/site.h"
#include "symbol/kallsyms.h"

/* BPF programs come and go unannounced, and reading the list takes tens of milliseconds. */
#define UNLISTED_CODE_REFRESH_NS (30 * NS_PER_S)

struct kernel_names {
	struct kallsyms *table; /* NULL if there is none */
	u64 read_ns; /* the time that it is true of */
	u32 epoch;
	bool owned; /* else it is the trace's */
	bool tried;
	bool warned;
};

static void read_running_kernel(struct kernel_names *kernel, u64 ns)
{
	struct error *err;

	if (kernel->owned)
		kallsyms_free(kernel->table);
	kernel->table = kallsyms_new();
	kernel->owned = true;
	kernel->read_ns = max_of(now_ns(), ns);
	kernel->tried = true;
	kernel->epoch++;
	err = kallsyms_read_text(kernel->table, "/proc/kallsyms");
	if (!err)
		return;
	if (!kernel->warned)
		notice(NOTICE_WARNING, "kernel frames will have no names: %s", err->message);
	kernel->warned = true;
	kallsyms_free(kernel->table);
	kernel->table = NULL;
	error_free(err);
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
	if (stacks->local && is_stale(kernel, site, module, ns))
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
