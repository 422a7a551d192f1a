#include "libcep/formats/record_format.hpp"

#include <exception>
#include <utility>

#include "libcep/data/parse_value.hpp"
#include "libcep/data/raw_text.hpp"
#include "libcep/diagnostics/wording.hpp"
#include "libcep/formats/record_reader.hpp"

namespace cep {
namespace {

/// A varint has seven bits in each byte, lowest first, and this bit in all bytes but the last.
constexpr unsigned varint_continues = 0x80;
constexpr std::size_t max_varint_bytes = 5;

struct length_prefix {
  /// 0 if it is not all there.
  std::size_t own_size = 0;
  std::size_t length = 0;
};

length_prefix read_length_prefix(std::string_view bytes) {
  std::size_t length = 0;
  for (std::size_t at = 0; at < bytes.size(); ++at) {
    if (at == max_varint_bytes) throw run_error("a record's length is damaged");
    const unsigned byte = static_cast<unsigned char>(bytes[at]);
    length |= std::size_t{byte % varint_continues} << (7 * at);
    if (byte < varint_continues) return {at + 1, length};
  }
  return {};
}

class binary_record_framer final : public framer {
 public:
  /// With no codec, records have a length prefix.
  explicit binary_record_framer(std::unique_ptr<record_codec> codec) : codec_(std::move(codec)) {}

  std::size_t whole_records(std::string_view bytes) override {
    std::size_t whole = 0;
    try {
      while (const std::size_t size = first_record(bytes.substr(whole))) whole += size;
    } catch (const std::exception& error) {
      // The records before the fault are good, and the next call starts at it.
      if (whole == 0) throw run_error(error.what());
    }
    return whole;
  }

  /// 0 if it is not all there.
  std::size_t first_record(std::string_view bytes) override {
    if (bytes.empty()) return 0;
    const length_prefix prefix = codec_ ? length_prefix() : read_length_prefix(bytes);
    const std::size_t size = codec_ ? codec_->frame(bytes) : prefix.own_size + prefix.length;
    return size <= bytes.size() ? size : 0;
  }

 private:
  std::unique_ptr<record_codec> codec_;
};

/// A NUMBER with a fraction is a DOUBLE.
value plain_value_at(const column& values, row_index row) {
  if (is_plain(values.type()) || values.is_null(row)) return value_at(values, row);
  std::string text = shown_text(values, row);
  if (plain_type(values.type()) == data_type::varchar) return text;
  const auto whole = values.type() == number_type ? parse_bigint(text) : std::nullopt;
  return whole ? value(*whole) : parse_double(text).value_or(0);
}

class record_row_writer final : public row_writer {
 public:
  record_row_writer(const record_format& described, const write_request& request)
      : name_(described.name),
        framing_(described.framing),
        inputs_(request.inputs),
        codec_(described.make(request.values)) {
    for (schema& each : inputs_) each = plain_schema(each);
  }

  std::string form() const override { return name_; }

  void write(std::span<const batch> inputs, std::span<const row_run> runs,
             buffer<char>& out) override {
    std::vector<std::size_t> written(inputs.size());
    std::string framed;
    for (const row_run& run : runs) {
      const batch& rows = inputs[run.source];
      for (const row_index row : rows.rows().subspan(written[run.source], run.count)) {
        append_framed(framing_, encoded(inputs_[run.source], rows, row), framed);
      }
      written[run.source] += run.count;
    }
    out.append(framed);
  }

 private:
  std::string_view encoded(const schema& columns, const batch& rows, row_index row) {
    values_.clear();
    for (const column& each : rows.columns()) values_.push_back(plain_value_at(each, row));
    record_.clear();
    codec_->encode(columns, values_, record_);
    if (framing_ == record_framing::lines && record_.find('\n') != std::string::npos) {
      throw run_error("the format " + in_quotes(name_) + " wrote a line break within a record");
    }
    return record_;
  }

  std::string name_;
  record_framing framing_;
  std::vector<schema> inputs_;
  std::unique_ptr<record_codec> codec_;
  std::vector<value> values_;
  std::string record_;
};

writer_traits record_writer_traits(const record_format& described) {
  writer_traits traits{.is_one_per_message = described.framing == record_framing::message,
                       .accepts = described.accepts};
  if (described.framing != record_framing::lines) traits.media_type = "application/octet-stream";
  if (!described.media_type.empty()) traits.media_type = described.media_type;
  return traits;
}

class record_format_writer final : public format_writer {
 public:
  explicit record_format_writer(const record_format& described)
      : format_writer(record_writer_traits(described)), described_(described) {}

  std::unique_ptr<row_writer> make_writer(const write_request& request,
                                          bool /*on_terminal*/) const override {
    return std::make_unique<record_row_writer>(described_, request);
  }

  std::unique_ptr<framer> make_framer(const write_request& request) const override {
    return make_record_framer(described_, request.values);
  }

  std::string_view as_message(std::string_view record) const override {
    return unframed(described_.framing, record);
  }

 private:
  record_format described_;
};

}  // namespace

void append_framed(record_framing framing, std::string_view record, std::string& out) {
  if (framing == record_framing::message) {
    std::size_t left = record.size();
    for (; left >= varint_continues; left /= varint_continues) {
      out += static_cast<char>(left % varint_continues + varint_continues);
    }
    out += static_cast<char>(left);
  }
  out += record;
  if (framing == record_framing::lines) out += '\n';
}

std::string_view unframed(record_framing framing, std::string_view framed) {
  if (framing == record_framing::message) framed.remove_prefix(read_length_prefix(framed).own_size);
  if (framing == record_framing::lines && framed.ends_with('\n')) {
    framed.remove_suffix(framed.ends_with("\r\n") ? 2 : 1);
  }
  return framed;
}

std::unique_ptr<framer> make_record_framer(const record_format& described, const settings& values) {
  if (described.framing == record_framing::lines) return std::make_unique<framer>();
  return std::make_unique<binary_record_framer>(
      described.framing == record_framing::own ? described.make(values) : nullptr);
}

std::size_t record_codec::frame(std::string_view /*bytes*/) {
  throw run_error("the format does not say where its records end");
}

void record_codec::decode(std::string_view /*record*/, record_fields& /*out*/) {
  throw run_error("the format cannot be read");
}

void record_codec::encode(const schema& /*columns*/, std::span<const value> /*row*/,
                          std::string& /*out*/) {
  throw run_error("the format cannot be written");
}

format_type make_format(const record_format& described) {
  if (described.name.empty() || !described.make) {
    throw user_error("a format needs a name, and a function that makes its codec");
  }
  format_type format{described.name, described.name, described.endings};
  if (described.can_read) format.reader = make_record_reader(described);
  if (described.can_write) format.writer = std::make_shared<record_format_writer>(described);
  return format;
}

}  // namespace cep
