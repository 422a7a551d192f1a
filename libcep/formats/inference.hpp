// Learns an input's format, layout and schema from its first records, and stores what it learned.
#pragma once

#include <string>
#include <string_view>

#include "libcep/formats/type_evidence.hpp"
#include "libcep/state/encoding.hpp"

namespace cep {

/// The sample has buffer_padding bytes after it, and if it is text it is whole lines or the whole
/// input. The result has no columns if nothing shows any. Throws user_error if the sample does not
/// match what was declared.
inferred_schema infer_schema(std::string_view sample, const read_options& options);

/// Throws the user_error for a declared column that is not among those present.
[[noreturn]] void refuse_unknown_column(const std::string& name, const schema& present,
                                        const read_options& options);

/// For a declared column that no record of the sample has, in a format whose records may lack some.
diagnostic unseen_column(const std::string& name, const std::vector<std::string>& seen,
                         const read_options& options);

/// What is said of a key that no record of the sample had.
std::string new_key_notice(std::string_view key);

/// See stage_setup::learn. The warnings are left out, since they were given when it was inferred.
void write_inferred_schema(encoder& out, const inferred_schema& inferred);
inferred_schema read_inferred_schema(decoder& in);

}  // namespace cep
