// Gathers the figures of the match from streams of results, and writes the page as each period
// ends.
#include <cerrno>
#include <filesystem>
#include <fstream>
#include <system_error>
#include <unordered_map>

#include <cep/document.hpp>
#include <unistd.h>

#include "apps/soccer/fields.hpp"
#include "apps/soccer/report/report.hpp"

namespace cep::soccer {
namespace {

using column_indexes = std::unordered_map<std::string_view, std::size_t>;

class stream_record final : public result_record {
 public:
  stream_record(const column_indexes& indexes, const batch& rows, row_index row)
      : indexes_(indexes), rows_(rows), row_(row) {}

  std::int64_t integer(std::string_view name) const override {
    return at(name, data_type::bigint).integers()[row_];
  }
  double real(std::string_view name) const override {
    return at(name, data_type::real).reals()[row_];
  }
  bool flag(std::string_view name) const override {
    return at(name, data_type::boolean).booleans()[row_] != 0;
  }
  std::string_view text(std::string_view name) const override {
    return at(name, data_type::varchar).text(row_);
  }
  std::vector<map_entry> cells(std::string_view name) const override {
    const auto entries = at(name, data_type::map).entries(row_);
    return {entries.begin(), entries.end()};
  }

 private:
  const column& at(std::string_view name, data_type type) const {
    const auto found = indexes_.find(name);
    const column* values = found == indexes_.end() ? nullptr : &rows_.column_at(found->second);
    if (values != nullptr && values->type() == type && !values->is_null(row_)) return *values;
    throw run_error("a result lacks its " + in_quotes(name) + ", or has one of another type");
  }

  const column_indexes& indexes_;
  const batch& rows_;
  row_index row_;
};

struct report_plan {
  std::vector<schema> inputs;
  /// Empty if no page is written.
  std::string path;
  std::string title;
};

std::string cannot_write(const std::string& path) {
  return "cannot write the report " + in_quotes(path) + ": " +
         std::generic_category().message(errno);
}

/// A match must not be played to its end for nothing. An older report stays until there is a new
/// one.
void check_writable(const std::string& path) {
  namespace fs = std::filesystem;
  std::error_code shown_below;
  const fs::path folder = fs::absolute(path, shown_below).parent_path();
  fs::create_directories(folder, shown_below);
  const bool is_folder = fs::is_directory(path, shown_below);
  const bool exists = fs::exists(path, shown_below);
  errno = EISDIR;
  if (is_folder || access(exists ? path.c_str() : folder.c_str(), W_OK) != 0) {
    throw user_error(cannot_write(path));
  }
}

class report_sink final : public stage {
 public:
  report_sink(std::shared_ptr<const report_plan> plan, std::shared_ptr<latest<report_state>> shown)
      : plan_(std::move(plan)), shown_(std::move(shown)) {
    if (!plan_->path.empty()) check_writable(plan_->path);
    for (const schema& columns : plan_->inputs) {
      column_indexes& indexes = indexes_.emplace_back();
      for (const field& each : columns) indexes.emplace(each.name, &each - columns.data());
    }
    // A sink that is made for a reload may never run, and so must not replace the one that does.
    if (!shown_->shown()) show();
  }

  void on_batch(std::size_t input, const batch& rows, emitter& /*out*/) override {
    if (!is_shown_) show();
    const column_indexes& indexes = indexes_[input];
    for (const std::lock_guard lock(state_->mutex); const row_index row : rows.rows()) {
      state_->figures.take(stream_record(indexes, rows, row));
    }
    const bool ends_period =
        !rows.empty() &&
        stream_record(indexes, rows, rows.rows().back()).text("query") == "territory";
    // A pipe can take only one page.
    std::error_code unknown;
    if (ends_period && !std::filesystem::is_other(plan_->path, unknown)) write_page();
  }

  void on_end(timestamp /*last*/, emitter& /*out*/) override { write_page(); }

  void save(state_writer& out) const override { save_state(out.shared(), state_->figures); }

  void load(decoder& entry) override {
    {
      const std::lock_guard lock(state_->mutex);
      load_state(entry, state_->figures);
    }
    show();
  }

 private:
  void write_page() const {
    if (plan_->path.empty()) return;
    std::ofstream page(plan_->path, std::ios::binary);
    page << html_report(state_->figures, plan_->title) << std::flush;
    if (!page) throw run_error(cannot_write(plan_->path));
  }

  void show() {
    shown_->show(state_);
    is_shown_ = true;
  }

  std::shared_ptr<const report_plan> plan_;
  std::shared_ptr<latest<report_state>> shown_;
  /// By input.
  std::vector<column_indexes> indexes_;
  std::shared_ptr<report_state> state_ = std::make_shared<report_state>();
  bool is_shown_ = false;
};

stage_plan plan_report(const stage_setup& setup,
                       const std::shared_ptr<latest<report_state>>& shown) {
  const auto chosen = std::make_shared<report_plan>();
  chosen->title = setup.values.get<std::string>("title");
  for (const stage_input& input : setup.inputs) {
    input.require("query", data_type::varchar);
    chosen->inputs.push_back(input.columns);
  }
  stage_plan plan{
      .make = [=](const stage_context&) { return std::make_unique<report_sink>(chosen, shown); },
      .description = "gather the figures of the match report",
      .definition = "match report"};
  if (!setup.values.has("path")) return plan;
  chosen->path = setup.values.get<std::string>("path");
  if (chosen->path == "-") throw user_error("the report needs a file", setup.values.where("path"));
  plan.files_written = {chosen->path};
  return plan;
}

}  // namespace

stage_type report_type(const std::shared_ptr<latest<report_state>>& shown) {
  return {
      std::string(report_type_name),
      "Gathers a match's figures for the live view, and writes them as a page after each period.",
      {{"path", setting_type::path, "The HTML file."},
       {"title", setting_type::text, "The line above the score.", std::string("Match report")}},
      [shown](const stage_setup& setup) { return plan_report(setup, shown); }};
}

}  // namespace cep::soccer
