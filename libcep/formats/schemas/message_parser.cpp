#include "libcep/formats/schemas/message_parser.hpp"

#include <map>
#include <set>
#include <utility>

#include <fmt/core.h>

#include "libcep/formats/record_reader.hpp"
#include "libcep/formats/schemas/schema_parser.hpp"

namespace cep {
namespace {

/// Messages of garbage can name any number of types.
constexpr std::size_t max_known_versions = 1'000;

class message_framer final : public framer {
 public:
  std::size_t whole_records(std::string_view bytes) override {
    return records_->whole_records(bytes);
  }
  std::size_t first_record(std::string_view records) override {
    const std::size_t size = records_->first_record(records);
    return size == 0 ? records.size() : size;
  }
  bool reads_cut_records() const override { return true; }

 private:
  std::unique_ptr<framer> records_ =
      make_record_framer({.framing = record_framing::message}, settings());
};

class message_parser final : public schema_parser {
 public:
  message_parser(const parse_request& request, const schema_source& source)
      : schema_parser(request), source_(source) {
    if (source.from_file && !source.registry) from_file_ = reader_of(source.from_file);
  }

  bool prepare(std::string_view text, const waiting_rules& waiting) override {
    if (!source_.registry) return true;
    if (lookup_) {
      if (!lookup_->is_done()) return false;
      schemas_.merge(std::exchange(lookup_, nullptr)->take());
    }
    std::set<std::uint32_t> unknown;
    while (const std::size_t size = records_->first_record(text)) {
      const auto id = schema_id_of(unframed(record_framing::message, text.substr(0, size)));
      if (id && !schemas_.contains(*id)) unknown.insert(*id);
      text.remove_prefix(size);
    }
    if (unknown.empty()) return true;
    lookup_ = source_.registry->look_up({unknown.begin(), unknown.end()}, waiting);
    return false;
  }

  bool is_waiting() const override { return lookup_ && !lookup_->is_done(); }

 private:
  struct known_version {
    std::optional<version_reader> reader;
    /// Why there is none.
    std::string fault;
  };

  void parse_records(std::string_view text) override {
    for (std::size_t at = 0; at < text.size() && has_room();) {
      const std::size_t size = records_->first_record(text.substr(at));
      if (size == 0) {
        add_control_row(text.size(), lost_to_damage("the last message is cut off", 1));
        break;
      }
      const std::string_view message = unframed(record_framing::message, text.substr(at, size));
      at += size;
      try {
        add_message(message, at);
      } catch (const run_error& error) {
        add_control_row(at, rejected_for(error.what()));
      }
    }
    // The registry may yet come to have those that it lacked.
    std::erase_if(schemas_, [](const auto& each) { return each.second == nullptr; });
  }

  void add_message(std::string_view message, std::size_t end) {
    // It is a tombstone. Only in bare Protobuf is it also a record, with every field unset.
    if (message.empty() && (source_.registry || !source_.language->has_empty_records()))
      return add_control_row(end, skipped_lines(1));
    if (source_.registry) {
      version_reader& reader = take_version(message);
      return add_record(reader, message, end);
    }
    if (!from_file_) {
      throw run_error(
          "it has no header with a schema, so it needs 'schema_file' or 'schema_registry'");
    }
    try {
      add_record(*from_file_, message, end);
    } catch (const run_error& error) {
      if (!schema_id_of(message)) throw;
      throw run_error(
          fmt::format("{}; if it begins with a schema's id, set 'schema_registry'", error.what()));
    }
  }

  void add_record(version_reader& reader, std::string_view record, std::size_t end) {
    if (decode(reader, record) != record.size())
      throw run_error("the message goes on after its record, so it has another schema");
    add_decoded(reader, end);
  }

  /// Takes off the message all that stands before its record.
  version_reader& take_version(std::string_view& message) {
    const auto id = schema_id_of(message);
    if (!id)
      throw run_error(
          "it does not begin with a zero and a schema's id, as a registry's messages do");
    const std::size_t selector_size =
        source_.language->selector_size(message.substr(schema_id_bytes));
    const std::string_view prefix = message.substr(0, schema_id_bytes + selector_size);
    message.remove_prefix(prefix.size());
    auto known = versions_.find(prefix);
    if (known == versions_.end()) {
      known_version learned = learn(*id, prefix.substr(schema_id_bytes));
      if (versions_.size() >= max_known_versions) versions_.clear();
      known = versions_.emplace(prefix, std::move(learned)).first;
    }
    std::optional<version_reader>& reader = known->second.reader;
    if (!reader) throw run_error(known->second.fault);
    return *reader;
  }

  known_version learn(std::uint32_t id, std::string_view selector) {
    // Only the probe of a file's first times comes here unprepared.
    if (!schemas_.contains(id)) schemas_[id] = source_.registry->schema_of(id, {});
    if (!schemas_[id]) throw run_error(fmt::format("the registry has no schema {}", id));
    try {
      return {reader_of(source_.compile(*schemas_[id], selector))};
    } catch (const user_error& error) {
      return {std::nullopt, fmt::format("schema {}: {}", id, error.problems().front().message)};
    }
  }

  const schema_source& source_;
  std::unique_ptr<framer> records_ =
      make_record_framer({.framing = record_framing::message}, settings());
  std::optional<version_reader> from_file_;
  schemas_by_id schemas_;
  /// By what stands before the record.
  std::map<std::string, known_version, std::less<>> versions_;
  std::unique_ptr<schema_lookup> lookup_;
};

}  // namespace

std::unique_ptr<framer> make_message_framer() { return std::make_unique<message_framer>(); }

std::unique_ptr<chunk_parser> make_message_parser(const parse_request& request,
                                                  const schema_source& source) {
  return std::make_unique<message_parser>(request, source);
}

}  // namespace cep
