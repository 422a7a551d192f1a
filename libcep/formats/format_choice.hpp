// Chooses among the registered formats, by the setting `format`, a file's name or its content, and
// lends their settings to the sources and sinks that carry them.
#pragma once

#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "libcep/formats/format.hpp"

namespace cep {

/// Adds `format`, and each format's own settings, to a connector's. Throws user_error if a name
/// would have two meanings.
void add_reading_settings(const format_list& formats, std::vector<setting_spec>& specs);
void add_writing_settings(const format_list& formats, std::vector<setting_spec>& specs);

/// The format that an input's settings or its name ask for; null if its content has to show.
const format_type* named_format(const read_options& options);
/// Puts in place of that format's reader the one for this source: see format_reader::bound_to.
void bind_named_format(const stage_setup& source, read_options& options);
/// Null unless that format is binary.
const format_reader* binary_reader(const read_options& options);
/// Failing a named format, the one that the text is most like. Throws user_error if the input has
/// settings that the format has no use for, or lacks one that it needs.
const format_type& choose_input_format(std::string_view text, const read_options& options);
/// Throws run_error if the layout's format is not registered, as in another program's checkpoint.
const format_type& format_of(const text_layout& layout, const read_options& options);

/// A format, and what a sink asks of it.
struct output_format {
  format_type format;
  write_request request;

  const writer_traits& traits() const { return format.writer->traits; }
  std::unique_ptr<row_writer> make_writer(bool on_terminal) const {
    return format.writer->make_writer(request, on_terminal);
  }
};

/// The format of this name, or if that is empty the one of the path's ending, or else JSON Lines.
/// Throws user_error if there is none of that name.
output_format find_output_format(const format_list& formats, std::string_view name,
                                 std::string_view path = {});
/// Throws user_error if a sink has settings that its format has no use for, or lacks one.
void check_output_settings(const format_list& formats, const format_type& chosen,
                           const settings& values);

}  // namespace cep
