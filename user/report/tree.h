/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * A profile's stacks merged from the root, which is what a flame graph draws.
 * Branches too small to see are not built, so the cost follows what is shown.
 */
#ifndef REPORT_TREE_H
#define REPORT_TREE_H

#include "report/profile.h"

/* The root's frame, and that of a node which stands for all its small siblings. */
#define TREE_ROOT UINT32_MAX
#define TREE_SMALL (UINT32_MAX - 1)

/* A profile that is not paired has all its weight in @after. */
struct tree_weight {
	double before;
	double after;
};

struct tree_node {
	u32 frame;
	u32 parent;
	u32 depth;
	struct tree_weight total;
	struct tree_weight self;
};

struct tree {
	VEC(struct tree_node) nodes; /* depth first from the root, siblings by name */
	u32 *node_of_stack; /* where each stack that has samples ends */
	u32 depth;
};

/* Returns false, with nothing to free, if there would be more than @max_nodes. */
bool tree_build(struct tree *tree, const struct profile *profile, double min_share,
		size_t max_nodes);
void tree_free(struct tree *tree);

/* Arrays for the caller to free: each stack's weight, and each frame's place in name order. */
struct tree_weight *tree_stack_weights(const struct profile *profile);
u32 *tree_frame_ranks(const struct profile *profile);

#endif
