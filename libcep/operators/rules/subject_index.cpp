#include "libcep/operators/rules/subject_index.hpp"

namespace cep::rule_sets {

void subject_index::add(const row_test& test, std::uint32_t filter) {
  if (filters_.empty() || filters_.back() != filter) filters_.push_back(filter);
  holds_bytes(test.subject.type()) ? texts_.add(test, filter) : words_.add(test, filter);
}

void subject_index::finish() {
  words_.finish();
  texts_.finish();
}

void subject_index::find(const subject_values& subject) const {
  holds_bytes(subject.values.type()) ? texts_.find(subject) : words_.find(subject);
}

}  // namespace cep::rule_sets
