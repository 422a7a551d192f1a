#include "libcep/formats/inferred_schema_codec.hpp"

#include "libcep/state/batch_encoding.hpp"
#include "libcep/state/diagnostic_encoding.hpp"

namespace cep {

void write_inferred_schema(encoder& out, const inferred_schema& form) {
  write_schema(out, form.columns);
  out.write_text(encode_layout(form.layout));
  out.write<std::uint64_t>(form.preamble_bytes);
  out.write<std::uint64_t>(form.rows);
  out.write_count(form.ambiguities.size());
  place_encoder places(out);
  for (const auto& [column_index, problem] : form.ambiguities) {
    out.write<std::uint64_t>(column_index);
    places.write(problem);
  }
}

inferred_schema read_inferred_schema(decoder& in) {
  inferred_schema form{read_schema(in), decode_layout(in.read_text()), in.read<std::uint64_t>(),
                       in.read<std::uint64_t>()};
  decoder::expect(form.layout.columns.size() == form.columns.size());
  place_decoder places(in);
  for (std::size_t left = in.read_count(); left > 0; --left) {
    const auto column_index = in.read<std::uint64_t>();
    decoder::expect(column_index < form.columns.size());
    form.ambiguities.emplace_back(column_index, places.read_diagnostic());
  }
  return form;
}

}  // namespace cep
