#include "libcep/topology/part_order.hpp"

#include <algorithm>
#include <map>
#include <utility>

#include <absl/strings/ascii.h>
#include <fmt/core.h>

#include "libcep/diagnostics/wording.hpp"

namespace cep {
namespace {

std::string folded(std::string_view name) { return absl::AsciiStrToLower(std::string(name)); }

bool can_be_read(const topology_part& part, std::string_view stream) {
  if (part.kind != part_kind::sink) return true;
  const setting_value* on_refusal = part.values.find("on_refusal");
  return same_name(stream, part.name + ".rejected") &&
         (!part.sound ||
          (on_refusal != nullptr && *on_refusal == setting_value(std::string("skip"))));
}

class orderer {
 public:
  orderer(std::vector<topology_part>& parts, const std::vector<std::string>& lost_names,
          problem_list& problems)
      : parts_(parts), lost_names_(lost_names), problems_(problems), visits_(parts.size()) {}

  part_order order() && {
    for (std::size_t i = 0; i < parts_.size(); ++i) define_names(i);
    for (topology_part& part : parts_) order_.reads.push_back(find_inputs(part));
    for (std::size_t i = 0; i < parts_.size(); ++i) {
      if (visits_[i] == visit::never) walk_from(i);
    }
    return std::move(order_);
  }

 private:
  enum class visit : std::uint8_t { never, on_path, done };

  struct step {
    std::size_t part = 0;
    std::size_t inputs_followed = 0;
  };

  void define_names(std::size_t index) {
    for (const placed_text& name : parts_[index].names()) {
      const std::size_t first = definers_.emplace(folded(name.text), index).first->second;
      if (first == index) continue;
      parts_[index].sound = false;
      problems_.push_back(
          {fmt::format("the name {} is taken by {}", in_quotes(name.text),
                       parts_[first].description()),
           name.where,
           "sources, stages, queries and sinks need different names, in any letter case"});
    }
  }

  std::vector<std::size_t> find_inputs(topology_part& part) {
    std::vector<std::size_t> found;
    for (const placed_text& input : part.inputs) {
      auto definer = definers_.find(folded(input.text));
      if (definer == definers_.end()) definer = definers_.find(folded(owner_name(input.text)));
      if (definer != definers_.end() && can_be_read(parts_[definer->second], input.text)) {
        found.push_back(definer->second);
        continue;
      }
      part.sound = false;
      if (definer != definers_.end()) {
        problems_.push_back(
            {in_quotes(owner_name(input.text)) + " is a sink, and cannot be read", input.where,
             "with on_refusal = \"skip\", SINK.rejected has the rows that its peer refuses"});
      } else if (!may_be_lost(input.text)) {
        problems_.push_back({"unknown input " + in_quotes(input.text), input.where,
                             suggest(owner_name(input.text), readable_names(part))});
      }
    }
    return found;
  }

  bool may_be_lost(const std::string& name) const {
    return std::any_of(lost_names_.begin(), lost_names_.end(),
                       [&](const std::string& lost) { return same_name(lost, owner_name(name)); });
  }

  std::vector<std::string> readable_names(const topology_part& reader) const {
    std::vector<std::string> names;
    for (const topology_part& part : parts_) {
      if (&part == &reader || part.kind == part_kind::sink) continue;
      for (const placed_text& name : part.names()) names.push_back(name.text);
    }
    return names;
  }

  /// Depth first, with a path of its own so that a long chain cannot exhaust the stack.
  void walk_from(std::size_t start) {
    std::vector<step> path{{start}};
    visits_[start] = visit::on_path;
    while (!path.empty()) {
      step& here = path.back();
      if (here.inputs_followed == order_.reads[here.part].size()) {
        visits_[here.part] = visit::done;
        order_.sequence.push_back(here.part);
        path.pop_back();
        continue;
      }
      const std::size_t next = order_.reads[here.part][here.inputs_followed++];
      if (visits_[next] == visit::on_path) report_cycle(path, next);
      if (visits_[next] != visit::never) continue;
      visits_[next] = visit::on_path;
      path.push_back({next});
    }
  }

  void report_cycle(const std::vector<step>& path, std::size_t closing) {
    // The path runs from readers to what they read, and the message the way that rows would.
    std::string cycle = printable(parts_[closing].name);
    for (std::size_t i = path.size(); i-- > 0;) {
      cycle += " -> " + printable(parts_[path[i].part].name);
      parts_[path[i].part].sound = false;
      if (path[i].part == closing) break;
    }
    const topology_part& last = parts_[path.back().part];
    const auto input = std::find_if(last.inputs.begin(), last.inputs.end(), [&](const auto& each) {
      return same_name(owner_name(each.text), parts_[closing].name);
    });
    problems_.push_back({"rows would flow in a cycle: " + cycle,
                         input == last.inputs.end() ? last.where : input->where});
  }

  std::vector<topology_part>& parts_;
  const std::vector<std::string>& lost_names_;
  problem_list& problems_;
  std::map<std::string, std::size_t> definers_;
  std::vector<visit> visits_;
  part_order order_;
};

}  // namespace

part_order order_parts(std::vector<topology_part>& parts,
                       const std::vector<std::string>& lost_names, problem_list& problems) {
  return orderer(parts, lost_names, problems).order();
}

}  // namespace cep
