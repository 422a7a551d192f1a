#include "libcep/formats/avro/avro_container.hpp"

#ifdef CEP_HAS_AVRO

#include <algorithm>
#include <utility>

#include <fmt/core.h>

#include "libcep/data/json_scanner.hpp"
#include "libcep/diagnostics/wording.hpp"
#include "libcep/formats/avro/avro_bytes.hpp"
#include "libcep/formats/avro/avro_codec.hpp"
#include "libcep/formats/avro/avro_schema.hpp"
#include "libcep/formats/schemas/message_parser.hpp"
#include "libcep/formats/schemas/row_encoder.hpp"
#include "libcep/formats/schemas/schema_parser.hpp"
#include "libcep/formats/source_framer.hpp"
#include "libcep/state/stable_hash.hpp"

namespace cep {
namespace {

constexpr std::size_t sync_marker_bytes = 16;
constexpr std::size_t max_records_in_block = std::size_t{1} << 24U;
constexpr std::size_t written_block_bytes = std::size_t{64} << 10U;
/// So much is unpacked into one batch, and a block more.
constexpr std::size_t unpacked_batch_bytes = std::size_t{1} << 20U;

struct avro_block {
  std::size_t records = 0;
  std::string_view packed;
  /// With its marker; 0 if it is cut off.
  std::size_t size = 0;
};

/// Throws run_error if it is damaged.
avro_block first_block(std::string_view bytes, std::string_view sync_marker) {
  if (bytes.starts_with(avro_magic)) throw run_error("a second Avro file follows the first");
  avro_block block;
  avro_cursor in(bytes);
  std::size_t size = 0;
  try {
    block.records = in.read_size();
    size = in.read_size();
  } catch (const avro_ended&) {
    return block;
  } catch (const run_error& error) {
    throw run_error(std::string("a block is damaged: ") + error.what());
  }
  if (block.records > max_records_in_block) throw run_error("a block's count of rows is damaged");
  block.packed = in.rest().substr(0, size);
  if (in.rest().size() - block.packed.size() < sync_marker_bytes) return block;
  in.take(size);
  if (in.take(sync_marker_bytes) != sync_marker)
    throw run_error("a block is damaged: it does not end with the file's marker");
  block.size = bytes.size() - in.rest().size();
  return block;
}

class avro_framer final : public framer {
 public:
  explicit avro_framer(const text_layout& layout) {
    const std::string header = schema_layout::decode(layout.details).header;
    sync_marker_ = header.substr(header.size() - std::min(header.size(), sync_marker_bytes));
  }

  std::size_t whole_records(std::string_view bytes) override {
    if (sync_marker_.empty()) {
      // A feed's sample is framed before its layout is known, and needs only the header.
      return bytes.starts_with(avro_magic) ? header_size(bytes).value_or(0)
                                           : messages_->whole_records(bytes);
    }
    std::size_t whole = 0;
    try {
      while (whole < bytes.size()) {
        const std::size_t size = first_block(bytes.substr(whole), sync_marker_).size;
        if (size == 0) break;
        whole += size;
      }
    } catch (const run_error&) {
      // The blocks before the fault are good, and the next call starts at it.
      if (whole == 0) throw;
    }
    return whole;
  }

  std::size_t first_record(std::string_view records) override {
    if (sync_marker_.empty()) return messages_->first_record(records);
    const std::size_t size = first_block(records, sync_marker_).size;
    return size == 0 ? records.size() : size;
  }

  bool reads_cut_records() const override { return true; }

  std::optional<std::size_t> header_size(std::string_view bytes) override {
    if (avro_magic.starts_with(bytes)) return std::nullopt;
    if (!bytes.starts_with(avro_magic)) {
      if (sync_marker_.empty()) return 0;
      throw run_error("it does not begin with the header of an Avro file");
    }
    const auto header = read_avro_header(bytes);
    return header ? std::optional(header->size) : std::nullopt;
  }

  std::optional<text_layout> layout_under(std::string_view header,
                                          const inferred_schema& inferred) override {
    text_layout layout = inferred.layout;
    layout.details =
        schema_layout{std::string(header), schema_layout::decode(layout.details).hints}.encode();
    return layout;
  }

 private:
  std::string sync_marker_;
  std::unique_ptr<framer> messages_ = make_message_framer();
};

class container_parser final : public schema_parser {
 public:
  explicit container_parser(const parse_request& request)
      : schema_parser(request),
        header_bytes_(schema_layout::decode(request.layout.details).header),
        header_(read_avro_header(header_bytes_).value_or(avro_header())),
        limit_(record_limit(*request.options)) {
    try {
      reader_ = reader_of(header_.compile());
    } catch (const user_error& error) {
      header_fault_ = error.problems().front().message;
    }
  }

 private:
  void parse_records(std::string_view text) override {
    std::size_t at = 0;
    while (at < text.size() && has_room() && records_.size() < unpacked_batch_bytes) {
      const avro_block block = first_block(text.substr(at), header_.sync_marker);
      add_block(block);
      at = block.size == 0 ? text.size() : at + block.size;
    }
    // A chunk always gives a row.
    if (rows() == 0) add_control_row(0, skipped_lines(0));
    set_unpacked(records_.share(), at);
  }

  void add_block(const avro_block& block) {
    const std::size_t start = records_.size();
    std::string fault = header_fault_;
    if (fault.empty()) fault = unpack_avro_block(header_.codec, block.packed, limit_, records_);
    const bool is_cut = block.size == 0;
    std::size_t done = 0;
    std::size_t at = start;
    // What comes of damaged compressed data cannot be trusted, but what comes before a cut can.
    if (fault.empty() || (is_cut && header_fault_.empty())) {
      try {
        for (; done < block.records; ++done) {
          at += decode(reader_, {records_.data() + at, records_.size() - at});
          add_decoded(reader_, at);
        }
        if (at < records_.size()) fault = "it goes on after its last row";
      } catch (const run_error& error) {
        fault = error.what();
      }
    }
    if (fault.empty() && !is_cut) return;
    constexpr std::size_t shown_bytes = 200;
    records_.resize(std::min(records_.size(), at + shown_bytes));
    if (records_.size() == at) records_.append(header_.sync_marker);
    const std::size_t lost = block.records - done;
    std::string reason =
        is_cut ? "the file is cut off within a block" : "a block is damaged: " + fault;
    if (lost > 0)
      reason += fmt::format("; of its {}, {} cannot be read", counted(block.records, "row"), lost);
    if (!is_cut && done > 0) reason += "; the rows of it before this may be wrong";
    add_control_row(records_.size(), lost_to_damage(reason, std::max<std::size_t>(lost, 1)));
  }

  std::string header_bytes_;
  avro_header header_;
  std::string header_fault_;
  std::size_t limit_;
  version_reader reader_;
  buffer<char> records_;
};

class container_writer final : public row_writer {
 public:
  container_writer(const schema_source& source, const write_request& request)
      : encoder_(source.from_file, request.inputs),
        block_bytes_(request.may_hold_rows ? written_block_bytes : 0),
        codec_(request.may_hold_rows ? "deflate" : "null") {
    if (request.values.has("avro_codec")) codec_ = request.values.get<std::string>("avro_codec");
    std::string json;
    append_minified_json(json, valid_json(source.texts.back().text));
    append_avro_size(header_, 2);
    for (const std::string_view each :
         std::initializer_list<std::string_view>{"avro.schema", json, "avro.codec", codec_}) {
      append_avro_size(header_, each.size());
      header_ += each;
    }
    append_avro_size(header_, 0);
    // Others draw it at random, but the same rows must give the same bytes.
    append_raw(sync_marker_, stable_hash(header_));
    append_raw(sync_marker_, stable_hash(header_, sync_marker_));
    header_ += sync_marker_;
  }

  std::string form() const override { return header_; }
  void begin(buffer<char>& out) override { out.append(header_); }
  void end(buffer<char>& out) override { end_block(out); }

  void write(std::span<const batch> inputs, std::span<const row_run> runs,
             buffer<char>& out) override {
    encoder_.encode(inputs, runs, [&](std::string_view record) {
      held_ += record;
      ++held_records_;
      if (std::max<std::size_t>(held_.size(), held_records_) >= block_bytes_) end_block(out);
    });
  }

  void save(encoder& out) const override {
    out.write(held_records_);
    out.write_text(held_);
  }

  void load(decoder& in) override {
    held_records_ = in.read<std::uint64_t>();
    held_ = in.read_text();
  }

 private:
  void end_block(buffer<char>& out) {
    if (held_records_ == 0) return;
    const std::string packed = pack_avro_block(codec_, held_);
    std::string sizes;
    append_avro_size(sizes, std::exchange(held_records_, 0));
    append_avro_size(sizes, packed.size());
    out.append(sizes);
    out.append(packed);
    out.append(sync_marker_);
    held_.clear();
  }

  row_encoder encoder_;
  std::size_t block_bytes_;
  std::string codec_;
  std::string header_{avro_magic};
  std::string sync_marker_;
  std::string held_;
  std::uint64_t held_records_ = 0;
};

}  // namespace

std::shared_ptr<const record_schema> avro_header::compile() const {
  if (std::ranges::count(avro_codecs(), codec) == 0) {
    throw user_error("Avro's codec " + in_quotes(codec) + " cannot be read", {},
                     "write the file with deflate, snappy or zstandard");
  }
  return compile_avro({{"", std::string(schema_json)}});
}

std::optional<avro_header> read_avro_header(std::string_view bytes) {
  avro_header header;
  avro_cursor in(bytes);
  try {
    in.take(avro_magic.size());
    while (const std::size_t count = in.read_item_count()) {
      for (std::size_t i = 0; i < count; ++i) {
        const std::string_view key = in.read_bytes();
        const std::string_view held = in.read_bytes();
        if (key == "avro.schema") header.schema_json = held;
        if (key == "avro.codec") header.codec = held;
      }
    }
    header.sync_marker = in.take(sync_marker_bytes);
  } catch (const avro_ended&) {
    return std::nullopt;
  } catch (const run_error& error) {
    throw run_error(std::string("its Avro header is damaged: ") + error.what());
  }
  header.size = bytes.size() - in.rest().size();
  return header;
}

std::unique_ptr<framer> make_avro_framer(const text_layout& layout) {
  return std::make_unique<avro_framer>(layout);
}

std::unique_ptr<chunk_parser> make_container_parser(const parse_request& request) {
  return std::make_unique<container_parser>(request);
}

std::unique_ptr<row_writer> make_container_writer(const schema_source& source,
                                                  const write_request& request) {
  return std::make_unique<container_writer>(source, request);
}

}  // namespace cep

#endif
