#include "actors/caf/grouped_actor.hpp"

#include <caf/logger.hpp>

#include "actors/coordinator/memory_watch.hpp"

namespace cep {
namespace {

class back_of_queue final : public caf::execution_unit {
 public:
  explicit back_of_queue(thread_group& group) : execution_unit(&group.system()), group_(group) {}
  void exec_later(caf::resumable* job) override { group_.exec_after_others(job); }

 private:
  thread_group& group_;
};

}  // namespace

system_config::system_config() {
  set("scheduler.policy", caf::atom("sharing"));
  set("scheduler.max-threads", 1);
}

void let_go_of_system() { caf::logger::set_current_actor_system(nullptr); }

grouped_actor::grouped_actor(caf::actor_config& config, thread_group& group,
                             const std::function<void(const std::string&)>& on_fault)
    : event_based_actor(config), group_(group), on_fault_(on_fault) {
  set_default_handler(
      [on_fault](caf::scheduled_actor*, caf::message_view&) -> caf::result<caf::message> {
        on_fault("internal error: an unexpected message");
        return caf::message();
      });
  set_error_handler([on_fault](caf::scheduled_actor* self, caf::error& reason) {
    on_fault("internal error: " + self->system().render(reason));
  });
  set_exception_handler([this](caf::scheduled_actor*, std::exception_ptr& thrown) {
    report(thrown);
    return caf::make_error(caf::sec::runtime_error);
  });
}

void grouped_actor::report(const std::exception_ptr& thrown) const {
  try {
    std::rethrow_exception(thrown);
  } catch (const std::exception& failure) {
    on_fault_(reason_of(failure));
  } catch (...) {
    on_fault_("internal error: an unknown exception");
  }
}

void grouped_actor::enqueue(caf::mailbox_element_ptr element,
                            caf::execution_unit* /*sender_unit*/) {
  event_based_actor::enqueue(std::move(element), &group_);
}

void grouped_actor::enqueue_after_others(caf::mailbox_element_ptr element) {
  back_of_queue later(group_);
  event_based_actor::enqueue(std::move(element), &later);
}

void grouped_actor::launch(caf::execution_unit* /*sender_unit*/, bool lazy, bool hide) {
  event_based_actor::launch(&group_, lazy, hide);
}

caf::resumable::resume_result grouped_actor::resume(caf::execution_unit* unit,
                                                    std::size_t max_messages) {
  const resume_result result = event_based_actor::resume(unit, max_messages);
  // Another thread may have scheduled the actor again by now, but only this one runs it.
  if (result == done || has_thrown_) return result;
  try {
    after_messages();
  } catch (...) {
    has_thrown_ = true;
    report(std::current_exception());
  }
  return result;
}

}  // namespace cep
