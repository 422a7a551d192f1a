// The match report: as text, as a page, and the sink that gathers its figures while a match runs.
#pragma once

#include <memory>
#include <mutex>
#include <string>
#include <string_view>

#include <cep/stage.hpp>

#include "apps/soccer/latest.hpp"
#include "apps/soccer/report/figures.hpp"

namespace cep::soccer {

/// Lines of plain text, safe to show on a terminal.
std::string text_report(const match_figures& figures);

/// One HTML document that loads nothing else and has no script.
std::string html_report(const match_figures& figures, std::string_view title);

struct report_state {
  /// Guards the figures. Others than the sink hold it only to copy them.
  std::mutex mutex;
  match_figures figures;

  match_figures copy() {
    const std::lock_guard lock(mutex);
    return figures;
  }
};

inline constexpr std::string_view report_type_name = "soccer.report";

/// The type of sink that keeps its figures where `shown` finds them, and may write the page.
stage_type report_type(const std::shared_ptr<latest<report_state>>& shown);

}  // namespace cep::soccer
