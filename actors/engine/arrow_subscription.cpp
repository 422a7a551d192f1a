#include "actors/engine/arrow_subscription.hpp"

#include <algorithm>
#include <condition_variable>
#include <memory>
#include <mutex>
#include <optional>
#include <utility>

#include "libcep/arrow/arrow_export.hpp"
#include "libcep/diagnostics/error.hpp"

namespace cep {
namespace {

class batch_handover {
 public:
  void set_columns(const schema& columns) {
    const std::lock_guard lock(mutex_);
    if (!columns_) columns_ = columns;
  }

  void give(const schema& columns, const batch& rows) {
    const auto is_alike = [](const field& left, const field& right) {
      return left.name == right.name && left.type == right.type;
    };
    std::unique_lock lock(mutex_);
    if (!std::ranges::equal(columns, columns_.value(), is_alike))
      throw run_error("the columns have changed, and those of an Arrow stream cannot");
    offered_ = rows;
    is_with_reader_ = true;
    changed_.notify_all();
    changed_.wait(lock, [this] { return !is_with_reader_ || is_released_; });
    if (offered_) throw run_error("its Arrow stream was released before the end");
  }

  void end(bool is_whole) {
    const std::lock_guard lock(mutex_);
    was_whole_ = is_whole;
    changed_.notify_all();
  }

  schema columns() {
    const std::lock_guard lock(mutex_);
    require_start();
    return columns_.value();
  }

  std::optional<batch> take() {
    std::unique_lock lock(mutex_);
    require_start();
    is_with_reader_ = offered_.has_value();
    changed_.notify_all();
    changed_.wait(lock, [this] { return offered_ || was_whole_; });
    if (!offered_ && was_whole_ == false)
      throw run_error("the run failed or was stopped before the stream's end");
    return std::exchange(offered_, std::nullopt);
  }

  void release() {
    const std::lock_guard lock(mutex_);
    is_released_ = true;
    changed_.notify_all();
  }

 private:
  void require_start() const {
    if (!columns_) throw run_error("the subscription has not started; call start() or reload()");
  }

  std::mutex mutex_;
  std::condition_variable changed_;
  std::optional<schema> columns_;
  std::optional<batch> offered_;
  bool is_with_reader_ = false;
  bool is_released_ = false;
  /// Nothing until the end.
  std::optional<bool> was_whole_;
};

}  // namespace

arrow_subscription make_arrow_subscription() {
  const auto shared = std::make_shared<batch_handover>();
  const std::shared_ptr<batch_handover> until_released(
      shared.get(), [shared](batch_handover* /*same*/) { shared->release(); });
  return {{std::bind_front(&batch_handover::set_columns, shared),
           std::bind_front(&batch_handover::give, shared),
           std::bind_front(&batch_handover::end, shared)},
          make_arrow_stream(std::bind_front(&batch_handover::columns, shared),
                            std::bind_front(&batch_handover::take, until_released))};
}

}  // namespace cep
