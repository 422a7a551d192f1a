// The passes that turn the plan as it was bound into the one that runs. Each is in a file of its
// own, sees all of a topology's parts, and takes time in proportion to the number of nodes.
#pragma once

#include <functional>

#include "libcep/plan/logical/logical_plan.hpp"

namespace cep {

/// Runs every pass. The plan can then be lowered.
void rewrite(logical_plan& plan);

/// Has top N drop the rows whose rank a filter above it would refuse, so that they take no memory.
void limit_ranks(logical_plan& plan);

/// Throws user_error for a window whose FILL no GROUP BY has taken up.
void refuse_unfilled_windows(logical_plan& plan);

/// Has a union do the work of branches that only pick and label columns, which saves their stages.
void merge_union_picks(logical_plan& plan);

/// Has each scan read by time only if a step above it needs that, since doing so leaves late rows
/// out. A node that is read in both orders becomes two. It sets plan_result::by_time.
void choose_reading_orders(logical_plan& plan);

/// Makes one step of each emit_op and the steps below it that would wait for later rows. It comes
/// after choose_reading_orders, so that changes are made of the very rows that the plain query
/// reads.
void gather_changes(logical_plan& plan);

/// Has each instance of a source aggregate its own rows by panes, for a window whose results that
/// leaves the same bytes. Rows that may be late still go through NAME.order, and then through a
/// step of the same kind. It comes last, since it adds streams that no other pass may read.
void aggregate_on_instances(logical_plan& plan);

/// Offers each node once, after its inputs have been replaced, and puts the answer in its place.
/// That must have the same columns. Nodes that were shared stay so.
void replace_nodes(logical_plan& plan, const std::function<node_ptr(const node_ptr&)>& replace);

/// The same step over other inputs with the same columns.
node_ptr with_inputs(const node_ptr& node, std::vector<node_ptr> inputs);

}  // namespace cep
