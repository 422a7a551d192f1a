#include "libcep/formats/format_choice.hpp"

#include <algorithm>
#include <utility>

#include <absl/strings/ascii.h>
#include <fmt/core.h>

#include "libcep/diagnostics/wording.hpp"
#include "libcep/formats/cell_text.hpp"
#include "libcep/formats/compression/compressor.hpp"

namespace cep {
namespace {

constexpr std::string_view default_output_format = "jsonl";

const setting_spec* spec_named(const std::vector<setting_spec>& specs, std::string_view name) {
  const auto found = std::find_if(specs.begin(), specs.end(),
                                  [&](const setting_spec& each) { return each.name == name; });
  return found == specs.end() ? nullptr : &*found;
}

/// Formats may share a setting if they describe it alike.
void lend_settings(const format_type& format, const std::vector<setting_spec>& own,
                   std::vector<setting_spec>& specs) {
  for (setting_spec spec : own) {
    if (const setting_spec* other = spec_named(specs, spec.name)) {
      if (!other->format.empty() && other->type == spec.type && other->fallback == spec.fallback &&
          other->choices == spec.choices) {
        continue;
      }
      throw user_error(fmt::format("the setting {} of the format {} already means something else",
                                   in_quotes(spec.name), in_quotes(format.name)));
    }
    // It is required only where its format is chosen.
    spec.required = false;
    spec.format = format.name;
    specs.push_back(std::move(spec));
  }
}

/// A setting of another format, which has been given a value that would have an effect.
const setting_spec* foreign_setting(const std::vector<setting_spec>& own, const settings& values) {
  for (const setting_spec& spec : values.specs()) {
    if (spec.format.empty() || !values.was_set(spec.name)) continue;
    if (spec_named(own, spec.name) == nullptr && spec.fallback != *values.find(spec.name)) {
      return &spec;
    }
  }
  return nullptr;
}

void require_settings(const format_type& format, const std::vector<setting_spec>& own,
                      const settings& values) {
  for (const setting_spec& spec : own) {
    if (!spec.required || values.has(spec.name)) continue;
    throw user_error(fmt::format("{} needs the setting {}", format.title, in_quotes(spec.name)),
                     values.where(), spec.name + ": " + spec.description);
  }
}

/// Empty if the path has none of the format's endings.
std::string ending_in(std::string_view path, const format_type& format) {
  const std::string name = absl::AsciiStrToLower(std::string(uncompressed_name(path)));
  for (const std::string& ending : format.endings) {
    if (name.ends_with(ending)) return ending;
  }
  return {};
}

/// Whoever opens a file with such a name expects what no text format is.
void refuse_misleading_name(std::string_view path, const format_type& format) {
  const format_type binary{.endings = {".parquet", ".arrow", ".feather", ".avro", ".orc", ".xlsx",
                                       ".xls", ".sqlite", ".duckdb", ".zip", ".bz2", ".xz",
                                       ".lz4"}};
  const std::string ending = ending_in(path, binary);
  if (ending.empty() || std::ranges::count(format.endings, ending) > 0) return;
  throw user_error(fmt::format("{} would hold {}, which is not what {} means", in_quotes(path),
                               format.title, ending),
                   {}, "end the name with .csv or .jsonl, and perhaps .gz or .zst");
}

const format_type& likeliest_format(std::string_view text, const read_options& options) {
  const format_type* best = nullptr;
  int best_likeness = 0;
  for (const format_type& each : options.formats) {
    const int likeness = each.reader ? each.reader->likeness(text, options) : 0;
    if (likeness <= best_likeness) continue;
    best = &each;
    best_likeness = likeness;
  }
  if (best == nullptr) throw user_error("the input is in no known format", {}, "set its 'format'");
  return *best;
}

}  // namespace

std::size_t framer::first_record(std::string_view records) { return first_line(records).size(); }

void add_reading_settings(const format_list& formats, std::vector<setting_spec>& specs) {
  const std::size_t chooser = specs.size();
  specs.push_back(
      {.name = "format",
       .description = "The format; by default it is known from the name or the content."});
  for (const format_type& each : formats) {
    if (!each.reader) continue;
    const reader_traits& traits = each.reader->traits;
    std::vector<std::string>& choices = specs[chooser].choices;
    choices.push_back(each.name);
    choices.insert(choices.end(), traits.aliases.begin(), traits.aliases.end());
    lend_settings(each, traits.accepts, specs);
  }
}

void add_writing_settings(const format_list& formats, std::vector<setting_spec>& specs) {
  const std::size_t chooser = specs.size();
  specs.push_back(
      {.name = "format",
       .description = "How rows are written: by default as a file's name says, or as jsonl."});
  for (const format_type& each : formats) {
    if (!each.writer) continue;
    specs[chooser].choices.push_back(each.name);
    lend_settings(each, each.writer->traits.accepts, specs);
  }
}

const format_type* named_format(const read_options& options) {
  // A setting that a format is named for, and cannot do without, chooses it.
  for (const format_type& each : options.formats) {
    const setting_spec* own =
        each.reader ? spec_named(each.reader->traits.accepts, each.name) : nullptr;
    if (options.format.empty() && own != nullptr && own->required &&
        options.values.was_set(own->name))
      return &each;
  }
  for (const format_type& each : options.formats) {
    if (!each.reader) continue;
    const auto& aliases = each.reader->traits.aliases;
    const bool is_named = each.name == options.format || std::find(aliases.begin(), aliases.end(),
                                                                   options.format) != aliases.end();
    if (options.format.empty() ? !ending_in(options.file, each).empty() : is_named) return &each;
  }
  return nullptr;
}

void bind_named_format(const stage_setup& source, read_options& options) {
  const format_type* const named = named_format(options);
  for (format_type& each : options.formats) {
    auto bound = &each == named ? each.reader->bound_to(source) : nullptr;
    if (bound) each.reader = std::move(bound);
  }
}

const format_reader* binary_reader(const read_options& options) {
  const format_type* format = named_format(options);
  return format != nullptr && format->reader->traits.is_binary ? format->reader.get() : nullptr;
}

const format_type& choose_input_format(std::string_view text, const read_options& options) {
  const format_type* named = named_format(options);
  const format_type& format = named != nullptr ? *named : likeliest_format(text, options);
  const reader_traits& traits = format.reader->traits;
  const auto refuse = [&](std::string_view setting, const std::string& alternative) {
    throw user_error(fmt::format("{} is {}, which has no {}", in_quotes(options.file), format.title,
                                 in_quotes(setting)),
                     {}, "remove the setting" + alternative);
  };
  if (const setting_spec* spec = foreign_setting(traits.accepts, options.values)) {
    refuse(spec->name, ", or set 'format' to \"" + spec->format + '"');
  }
  if (traits.is_binary && options.encoding != text_encoding::automatic) refuse("encoding", "");
  if (traits.is_binary && options.skip_lines > 0) refuse("skip_lines", "");
  require_settings(format, traits.accepts, options.values);
  return format;
}

const format_type& format_of(const text_layout& layout, const read_options& options) {
  for (const format_type& each : options.formats) {
    if (each.reader && each.name == layout.format) return each;
  }
  throw run_error(fmt::format("{} was read as {}, and this program has no such format",
                              in_quotes(options.file), in_quotes(layout.format)));
}

output_format find_output_format(const format_list& formats, std::string_view name,
                                 std::string_view path) {
  for (const format_type& each : formats) {
    if (name.empty() && each.writer && !ending_in(path, each).empty()) name = each.name;
  }
  if (name.empty()) name = default_output_format;
  std::vector<std::string> names;
  for (const format_type& each : formats) {
    if (!each.writer) continue;
    if (each.name == name) {
      refuse_misleading_name(path, each);
      return {each, {{}, settings(each.writer->traits.accepts), ending_in(path, each)}};
    }
    names.push_back(each.name);
  }
  throw user_error("the format cannot be " + in_quotes(name), {}, suggest(name, names));
}

void check_output_settings(const format_list& formats, const format_type& chosen,
                           const settings& values) {
  const std::vector<setting_spec>& own = chosen.writer->traits.accepts;
  if (const setting_spec* spec = foreign_setting(own, values)) {
    throw user_error(
        fmt::format("{} applies to {}, and this sink's format is {}", in_quotes(spec->name),
                    find_output_format(formats, spec->format).format.title, chosen.name),
        values.where(spec->name), "set format = \"" + spec->format + "\", or leave it out");
  }
  require_settings(chosen, own, values);
}

}  // namespace cep
