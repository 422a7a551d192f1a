#include "libcep/formats/unfolding.hpp"

#include <utility>

#include "libcep/formats/cell_text.hpp"
#include "libcep/formats/compression/compressor.hpp"
#include "libcep/formats/compression/decompressor.hpp"
#include "libcep/formats/format_choice.hpp"
#include "libcep/formats/source_framer.hpp"

namespace cep {
namespace {

class unfolder final : public byte_source {
 public:
  unfolder(std::unique_ptr<byte_source> source, std::shared_ptr<const read_options> options)
      : in_(std::move(source)), options_(std::move(options)) {}

  std::optional<std::size_t> read(std::span<char> into) override {
    if (!is_known_ && !recognise()) return 0;
    while (given_ == lines_.size()) {
      if (way_ == nullptr) return pass_on(into);
      lines_.clear();
      given_ = 0;
      in_.take(way_->unfold(in_.bytes(), in_.ended() && fault_.empty(), lines_));
      if (!lines_.empty()) break;
      // What is left is then rejected as it stands.
      if (has_ended() || in_.bytes().size() > record_limit(*options_)) {
        way_ = nullptr;
      } else if (!extend_to(2 * in_.bytes().size()) && !has_ended()) {
        return 0;
      }
    }
    const std::size_t count = lines_.copy(into.data(), into.size(), given_);
    given_ += count;
    return count;
  }

  bool seek_ahead(std::uint64_t count) override {
    return is_known_ && way_ == nullptr && given_ == lines_.size() && in_.seek_ahead(count);
  }

 private:
  bool has_ended() const { return in_.ended() || !fault_.empty(); }

  /// Says whether there was anything to add. A fault waits until the bytes before it are given.
  bool extend_to(std::size_t size) {
    const std::size_t before = in_.bytes().size();
    try {
      while (fault_.empty() && in_.extend() && in_.bytes().size() < size) continue;
    } catch (const run_error& error) {
      fault_ = error.what();
    }
    return in_.bytes().size() > before;
  }

  std::optional<std::size_t> pass_on(std::span<char> into) {
    if (in_.bytes().empty() && !fault_.empty()) throw run_error(fault_);
    return in_.pass_through(into);
  }

  bool recognise() {
    constexpr std::size_t longest_first_line = std::size_t{1} << 20U;
    std::string_view start;
    while (true) {
      const std::string_view bytes = in_.bytes();
      start = bytes;
      while (first_line(start).ends_with('\n') &&
             (is_comment(first_line(start)) || trimmed(first_line(start)).empty())) {
        start.remove_prefix(first_line(start).size());
      }
      start = start.substr(std::min(start.find_first_not_of(" \t\r"), start.size()),
                           longest_first_line);
      // A bracket alone on its line shows no format.
      const bool is_enough =
          start.substr(std::min(start.find_first_not_of("[{ \t\r\n"), start.size())).find('\n') !=
          std::string_view::npos;
      if (is_enough || bytes.size() >= 2 * longest_first_line || has_ended()) break;
      if (!extend_to(2 * bytes.size()) && !has_ended()) return false;
    }
    way_ = options_->skip_lines > 0 ? nullptr : unfolding_for(*options_, start);
    if (way_ != nullptr && !(way_->is_format(start) && way_->is_folded(first_line(start))))
      way_ = nullptr;
    return is_known_ = true;
  }

  byte_window in_;
  std::shared_ptr<const read_options> options_;
  bool is_known_ = false;
  const unfolding* way_ = nullptr;
  std::string fault_;
  std::string lines_;
  std::size_t given_ = 0;
};

}  // namespace

const unfolding* unfolding_for(const read_options& options, std::string_view start) {
  if (const format_type* named = named_format(options)) return named->reader->traits.unfolds;
  for (const format_type& each : options.formats) {
    const unfolding* way = each.reader ? each.reader->traits.unfolds : nullptr;
    if (way != nullptr && way->is_format(start)) return way;
  }
  return nullptr;
}

std::optional<std::size_t> unfold_stream(const unfolding* way, std::string_view bytes, bool is_last,
                                         std::string& lines) {
  if (way == nullptr) return std::nullopt;
  std::string_view rest = bytes;
  for (std::string_view line; (line = first_line(rest)).ends_with('\n') && !way->is_folded(line);) {
    rest.remove_prefix(line.size());
  }
  // What follows the plain lines is looked at when more has come.
  if (rest.size() < bytes.size() && rest.find('\n') == std::string_view::npos) return std::nullopt;
  return way->unfold(bytes, is_last, lines);
}

std::unique_ptr<byte_source> file_contents(std::unique_ptr<byte_source> source,
                                           std::shared_ptr<const read_options> options) {
  if (binary_reader(*options) == nullptr) {
    auto text = decoded(decompressed(std::move(source)), options->encoding);
    return std::make_unique<unfolder>(std::move(text), std::move(options));
  }
  // Binary records may begin with any bytes, so only the name can show that they are compressed.
  if (compressor_for(options->file) == nullptr) return source;
  return decompressed(std::move(source));
}

}  // namespace cep
