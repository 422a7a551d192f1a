// Measured figures as people read them, and a comparison as a table, as JSON Lines and as a page.
#pragma once

#include <string>
#include <vector>

#include "apps/tuning/comparison.hpp"
#include "libcep/diagnostics/text_table.hpp"

namespace cep {

/// "12.3 M", "456 k" or "789".
std::string rate_text(double per_second);

/// "850 ns", "12.3 us", "4.56 ms" or "1.23 s".
std::string nanos_text(double nanos);

std::string megabytes_text(double bytes);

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
