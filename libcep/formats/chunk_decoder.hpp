// Parses chunks, each by the layout that comes with it.
#pragma once

#include <functional>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "libcep/formats/chunk_parser.hpp"

namespace cep {

class chunk_decoder {
 public:
  /// The request has no layout yet.
  chunk_decoder(parse_request request, std::function<void(const std::string&)> warn)
      : request_(std::move(request)), warn_(std::move(warn)) {}

  /// As chunk_parser::prepare.
  bool prepare(std::string_view text, std::string_view control, std::string_view layout,
               const waiting_rules& waiting);
  bool is_waiting() const { return parser_ && parser_->is_waiting(); }

  /// As chunk_parser::parse, or as set_aside if there is a control record. Both it and the layout
  /// are encoded. For `deferred`, see chunk_parser::defer.
  parsed_chunk decode(const shared_span<char>& text, std::string_view control,
                      std::string_view layout, const column_mask& deferred = {});

 private:
  void follow_layout(std::string_view encoded);

  parse_request request_;
  /// Null once it has been used.
  std::function<void(const std::string&)> warn_;
  /// The columns that are wanted, and that the layout has no place for.
  std::vector<std::size_t> unreadable_;
  std::string layout_;
  bool is_binary_ = false;
  std::unique_ptr<chunk_parser> parser_;
};

}  // namespace cep
