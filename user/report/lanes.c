// SPDX-License-Identifier: GPL-2.0-or-later
#include "report/lanes.h"

/* A long wait earns a lane its place sooner than steady work does. */
#define WAIT_WORTH 16

const char *const lane_state_names[LANE_STATES] = {
	"running", "interrupt", "runnable", "throttled", "uninterruptible", "unknown",
};

void lanes_init(struct lanes *lanes, const char *title, u64 start_ns, u64 end_ns, size_t most_lanes,
		size_t most_stretches)
{
	*lanes = (struct lanes){ title, start_ns,
				 (max_of(end_ns, start_ns) - start_ns) / LANE_BINS + 1, most_lanes,
				 most_stretches };
}

static u64 length_of(const struct lane_stretch *stretch)
{
	return stretch->end_ns - stretch->start_ns;
}

static void add_to_bins(const struct lanes *lanes, struct lane *lane,
			const struct lane_stretch *stretch)
{
	u64 at = stretch->start_ns - lanes->start_ns, end = stretch->end_ns - lanes->start_ns;

	for (u64 bin = at / lanes->bin_ns; at < end && bin < LANE_BINS; bin++) {
		u64 until = min_of(end, (bin + 1) * lanes->bin_ns);

		lane->bins[bin][stretch->state] += until - at;
		at = until;
	}
}

void lane_add(struct lanes *lanes, struct lane *lane, struct lane_stretch stretch)
{
	if (stretch.end_ns <= stretch.start_ns || stretch.start_ns < lanes->start_ns)
		return;
	if (stretch.state != LANE_UNKNOWN)
		lane->busy_ns += length_of(&stretch);
	if (stretch.state >= LANE_RUNNABLE && stretch.state != LANE_UNKNOWN &&
	    length_of(&stretch) > length_of(&lane->longest_wait))
		lane->longest_wait =
			(struct lane_stretch){ stretch.start_ns, stretch.end_ns, stretch.state };
	if (!lane->bins && lane->stretches.count >= lanes->most_stretches) {
		lane->bins = xcalloc(LANE_BINS, sizeof(*lane->bins));
		vec_for_each(earlier, &lane->stretches)
			add_to_bins(lanes, lane, earlier);
		vec_free(&lane->stretches);
	}
	if (lane->bins) {
		add_to_bins(lanes, lane, &stretch);
		return;
	}
	stretch.label = stretch.label ? intern_text(&lanes->texts, stretch.label) : NULL;
	if (lane->stretches.count) {
		struct lane_stretch *last = vec_last(&lane->stretches);

		if (last->end_ns == stretch.start_ns && last->state == stretch.state &&
		    last->label == stretch.label) {
			last->end_ns = stretch.end_ns;
			return;
		}
	}
	vec_push(&lane->stretches, stretch);
}

static void lane_free(struct lane *lane)
{
	vec_free(&lane->stretches);
	free(lane->bins);
	*lane = (struct lane){ 0 };
}

static u64 worth(const struct lane *lane)
{
	return lane->busy_ns / WAIT_WORTH + length_of(&lane->longest_wait);
}

void lanes_offer(struct lanes *lanes, struct lane *lane, const char *name, u64 order)
{
	struct lane *place = lanes->kept.items;

	lanes->offered++;
	if (lanes->kept.count < lanes->most_lanes) {
		place = vec_add(&lanes->kept);
	} else {
		vec_for_each(kept, &lanes->kept)
			place = worth(kept) < worth(place) ? kept : place;
		if (worth(place) >= worth(lane)) {
			lane_free(lane);
			return;
		}
		lane_free(place);
	}
	*place = *lane;
	place->name = intern_text(&lanes->texts, name);
	place->order = order;
	*lane = (struct lane){ 0 };
}

static int in_order(const void *left, const void *right)
{
	const struct lane *a = left, *b = right;

	return compare_of(a->order, b->order) ?: strcmp(a->name, b->name);
}

void lanes_finish(struct lanes *lanes)
{
	vec_sort(&lanes->kept, in_order);
}

void lanes_free(struct lanes *lanes)
{
	vec_for_each(lane, &lanes->kept)
		lane_free(lane);
	vec_free(&lanes->kept);
	intern_free(&lanes->texts);
}
