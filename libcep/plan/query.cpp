#include "libcep/plan/query.hpp"

#include "libcep/plan/lower/lowering.hpp"
#include "libcep/plan/lower/plan_text.hpp"
#include "libcep/plan/rewrite/rewrite.hpp"

namespace cep {

planned_query add_query(graph& stages, const sql::script& script, const query_setup& setup) {
  logical_plan plan;
  plan.name_streams_of(stages);
  bind_script(plan, script, setup);
  rewrite(plan);
  lowering target(stages, setup.warn);
  for (const plan_part& part : plan.parts) target.add(part);

  const named_stream& rows = *stages.find_stream(setup.name);
  return {{rows.arrival_order.value_or(rows.id), rows.timed && !rows.arrival_order, rows.finite},
          plan_text(plan.parts.back())};
}

}  // namespace cep
