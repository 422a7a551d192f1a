#include "libcep/formats/instruction_set.hpp"

#include <algorithm>
#include <cstdlib>
#include <string>

#include "libcep/diagnostics/error.hpp"
#include "libcep/diagnostics/wording.hpp"

namespace cep {

instruction_set allowed_instructions() {
  const char* variable = std::getenv("CEP_INSTRUCTIONS");
  const std::string name = variable == nullptr ? "" : variable;
  if (name.empty()) return best_instruction_set();
  if (name == "portable") return instruction_set::portable;
  if (name == "avx2") return std::min(instruction_set::avx2, best_instruction_set());
  throw user_error("CEP_INSTRUCTIONS cannot be " + in_quotes(name), {},
                   suggest(name, {"portable", "avx2"}));
}

}  // namespace cep
