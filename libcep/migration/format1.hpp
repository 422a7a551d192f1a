// Opens checkpoints of format 1, which knew a stage by its name and by two texts: its definition,
// and its description for people.
#pragma once

#include <string>
#include <vector>

#include "libcep/migration/checkpoint.hpp"

namespace cep {

/// Fills in `stages` and `descriptions`. Throws run_error if the bytes are damaged.
void read_stages_of_format_1(decoder& in, checkpoint& into);

/// Gives each stage of such a checkpoint the identity of the stage with the same texts in the graph
/// that resumes. The others keep one that is like no new stage's. Gives warnings where the texts
/// leave a doubt.
std::vector<std::string> adopt_identities(checkpoint& from, const wiring& after);

}  // namespace cep
