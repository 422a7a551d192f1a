#include "libcep/plan/bind/script_names.hpp"

#include <algorithm>
#include <functional>
#include <set>
#include <vector>

#include "libcep/plan/query.hpp"
#include "libcep/sql/token_cursor.hpp"

namespace cep {
namespace {

/// Visits the table and those that it is made of, but not those of its subqueries.
void for_each_table(const sql::table* table, const std::function<void(const sql::table&)>& visit) {
  if (table == nullptr) return;
  visit(*table);
  if (const auto* join = std::get_if<sql::join_table>(&table->form)) {
    for_each_table(join->left.get(), visit);
    for_each_table(join->right.get(), visit);
  } else if (const auto* window = std::get_if<sql::window_table>(&table->form)) {
    for_each_table(window->input.get(), visit);
  } else if (const auto* match = std::get_if<sql::match_table>(&table->form)) {
    for_each_table(match->input.get(), visit);
  }
}

/// Finds each name in a FROM, and whether the script has defined it by then.
class read_finder {
 public:
  using visitor = std::function<void(const sql::identifier& name, bool defined)>;

  explicit read_finder(visitor visit, std::function<void(const sql::select&)> visit_select = {})
      : visit_(std::move(visit)), visit_select_(std::move(visit_select)) {}

  void search(const sql::script& script) {
    for (const sql::statement& each : script.statements) {
      if (const auto* table = std::get_if<sql::create_table>(&each)) {
        tables_.insert(sql::to_lower(table->name.text));
      } else if (const auto* view = std::get_if<sql::view>(&each)) {
        search(*view);
      } else {
        const auto& result = std::get<sql::query_statement>(each);
        search(result.body);
        if (result.into) views_.insert(sql::to_lower(result.into->text));
      }
    }
  }

 private:
  void search(const sql::view& view) {
    search(*view.body);
    views_.insert(sql::to_lower(view.name.text));
  }

  void search(const sql::query& query) {
    for (const sql::view& each : query.with) search(each);
    for (const sql::select& branch : query.branches) {
      for_each_table(branch.from.get(), [this](const sql::table& table) { search(table); });
      any_expression(branch, [this](const sql::expression& part) {
        if (part.subquery) search(*part.subquery);
        return false;
      });
      if (visit_select_) visit_select_(branch);
    }
    for (const sql::view& each : query.with) {
      views_.erase(views_.find(sql::to_lower(each.name.text)));
    }
  }

  void search(const sql::table& table) {
    if (const auto* inner = std::get_if<sql::subquery>(&table.form)) search(*inner->body);
    if (const auto* stream = std::get_if<sql::stream_name>(&table.form)) {
      const std::string name = sql::to_lower(stream->name.text);
      visit_(stream->name,
             views_.contains(name) || tables_.contains(std::string(owner_name(name))));
    }
  }

  visitor visit_;
  std::function<void(const sql::select&)> visit_select_;
  std::multiset<std::string> views_;
  std::set<std::string> tables_;
};

class expression_finder {
 public:
  explicit expression_finder(std::function<bool(const sql::expression&)> test)
      : test_(std::move(test)) {}

  bool found() const { return found_; }

  void search(const sql::expression& written) { found_ = found_ || sql::any_part(written, test_); }
  void search(const sql::named_expression& item) { search(item.value); }
  void search(const sql::sort_key& sorted) { search(sorted.key); }
  void search(const sql::named_window& window) {
    search(window.spec.partition_by);
    search(window.spec.order_by);
  }
  void search(const std::optional<sql::expression>& written) {
    if (written) search(*written);
  }
  template <class Item>
  void search(const std::vector<Item>& items) {
    for (const Item& item : items) search(item);
  }

  void search(const sql::table& table) {
    if (const auto* join = std::get_if<sql::join_table>(&table.form)) search(join->on);
    if (const auto* match = std::get_if<sql::match_table>(&table.form)) {
      search(match->partition_by);
      search(match->order_by);
      search(match->measures);
      search(match->define);
    }
  }

 private:
  std::function<bool(const sql::expression&)> test_;
  bool found_ = false;
};

}  // namespace

read_counts::read_counts(const sql::script& script) {
  read_finder([this](const sql::identifier& name, bool /*defined*/) {
    ++counts_[sql::to_lower(name.text)];
  }).search(script);
}

std::size_t read_counts::of(std::string_view name) const {
  const auto found = counts_.find(sql::to_lower(name));
  return found == counts_.end() ? 0 : found->second;
}

std::vector<const sql::create_table*> written_tables(const sql::script& script) {
  std::set<std::string> targets;
  for (const sql::statement& each : script.statements) {
    const auto* result = std::get_if<sql::query_statement>(&each);
    if (result != nullptr && result->into) targets.insert(sql::to_lower(result->into->text));
  }
  std::vector<const sql::create_table*> tables;
  for (const sql::statement& each : script.statements) {
    const auto* table = std::get_if<sql::create_table>(&each);
    if (table != nullptr && targets.erase(sql::to_lower(table->name.text)) > 0)
      tables.push_back(table);
  }
  return tables;
}

script_names names_in(const sql::script& script) {
  const std::vector<const sql::create_table*> written = written_tables(script);
  const auto is_written = [&](const sql::identifier& name) {
    return std::ranges::any_of(written, [&](const sql::create_table* table) {
      return same_name(table->name.text, name.text);
    });
  };
  script_names names;
  std::set<std::string> listed;
  read_finder([&](const sql::identifier& name, bool defined) {
    if (!defined && listed.insert(sql::to_lower(name.text)).second) names.reads.push_back(name);
  }).search(script);
  for (const sql::statement& each : script.statements) {
    const auto* table = std::get_if<sql::create_table>(&each);
    if (table != nullptr && !is_written(table->name)) names.tables.push_back(table->name);
    const auto* result = std::get_if<sql::query_statement>(&each);
    if (result != nullptr && result->into && !is_written(*result->into))
      names.results.push_back(*result->into);
  }
  return names;
}

bool is_rowtime(const sql::expression& written) {
  if (written.kind != sql::expression_kind::name) return false;
  const std::string name = sql::to_lower(written.path.back().text);
  return name == "rowtime" || name.ends_with(".rowtime");
}

bool any_expression(const sql::select& select,
                    const std::function<bool(const sql::expression&)>& test) {
  expression_finder finder(test);
  finder.search(select.items);
  finder.search(select.condition);
  finder.search(select.group_by);
  finder.search(select.having);
  finder.search(select.windows);
  finder.search(select.qualify);
  for_each_table(select.from.get(), [&](const sql::table& table) { finder.search(table); });
  return finder.found();
}

bool uses_rowtime(const sql::select& select, const sql::query* ordering) {
  expression_finder finder(is_rowtime);
  if (ordering != nullptr) finder.search(ordering->order_by);
  return finder.found() || any_expression(select, is_rowtime);
}

bool any_table(const sql::table* table, const std::function<bool(const sql::table&)>& test) {
  bool found = false;
  for_each_table(table, [&](const sql::table& each) { found = found || test(each); });
  return found;
}

bool has_join(const sql::table* table) {
  return any_table(table, [](const sql::table& each) {
    return std::holds_alternative<sql::join_table>(each.form);
  });
}

bool any_select(const sql::script& script, const std::function<bool(const sql::select&)>& test) {
  bool found = false;
  read_finder([](const sql::identifier& /*name*/, bool /*defined*/) {},
              [&](const sql::select& select) { found = found || test(select); })
      .search(script);
  return found;
}

bool any_expression(const sql::script& script,
                    const std::function<bool(const sql::expression&)>& test) {
  expression_finder finder(test);
  for (const sql::statement& each : script.statements) {
    const auto* table = std::get_if<sql::create_table>(&each);
    if (table == nullptr) continue;
    for (const sql::column_definition& defined : table->columns) finder.search(defined.computed);
  }
  return finder.found() || any_select(script, [&](const sql::select& select) {
           return any_expression(select, test);
         });
}

}  // namespace cep
