// A comparison as a table, as JSON Lines, and as a page.
#pragma once

#include <string>
#include <vector>

#include "apps/tuning/comparison.hpp"
#include "apps/tuning/figures.hpp"
#include "libcep/diagnostics/text_table.hpp"

namespace cep {

text_table report_table(const comparison& found);

/// Sentences that say what the table's figures are.
std::vector<std::string> report_notes(const comparison& found);

std::string report_as_text(const comparison& found);

/// One object for each placement.
std::string report_as_json_lines(const comparison& found);

/// A page with charts that needs no other file and runs no script. `machine` says where it was
/// measured.
std::string report_as_html(const comparison& found, const std::string& machine);

}  // namespace cep
