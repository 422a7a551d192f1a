// Gives any bytes to the decoders that face other hosts and the disk. They must refuse them, or
// give something that can be used. The fuzzers and the tests' own mutations share this.
#pragma once

#include <string>
#include <string_view>
#include <variant>

#include "libcep/flow/snapshot_encoding.hpp"
#include "libcep/migration/resume_plan.hpp"

namespace cep::test {

/// Copying rows reads every value, offset and validity bit.
inline void touch_rows(const batch& rows) {
  if (rows.empty()) return;
  const row_run all{0, static_cast<std::uint32_t>(rows.size())};
  CEP_ASSERT(interleave({&rows, 1}, {&all, 1}).size() == rows.size());
}

/// Says whether they were accepted.
inline bool try_as_message(std::string_view bytes) {
  try {
    decoder in(bytes);
    const flow_message message = read_message(in);
    const auto* sent = std::get_if<delivery>(&message);
    if (const auto* rows = sent != nullptr ? std::get_if<rows_signal>(&sent->signal) : nullptr) {
      touch_rows(rows->rows);
    }
    return true;
  } catch (const run_error&) {
    return false;
  }
}

inline bool try_as_saved_actor(std::string_view bytes) {
  try {
    decoder in(bytes);
    for (const waiting_rows& waiting : read_saved_actor(in).own.waiting) {
      for (const batch& rows : waiting.batches) touch_rows(rows);
    }
    return true;
  } catch (const run_error&) {
    return false;
  }
}

/// The checksum is put right first, or nothing would get past it.
inline bool try_as_checkpoint(std::string bytes) {
  seal_checkpoint(bytes);
  try {
    const checkpoint whole = decode_checkpoint(bytes);
    for (const auto& each : plan_resume(whole, whole.stages, {}, {}).saved) {
      for (const waiting_rows& waiting : each.second.waiting) {
        for (const batch& rows : waiting.batches) touch_rows(rows);
      }
    }
    return true;
  } catch (const run_error&) {
    return false;
  } catch (const user_error&) {
    return false;
  }
}

}  // namespace cep::test
