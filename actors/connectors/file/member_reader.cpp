#include "actors/connectors/file/member_reader.hpp"

#include "actors/connectors/file/stored_file.hpp"
#include "libcep/data/column_builder.hpp"
#include "libcep/formats/chunk_reader.hpp"

namespace cep {
namespace {

class record_member final : public member_reader {
 public:
  explicit record_member(const member_setup& setup)
      : reader_(stored_bytes(setup.options.file, setup.stamp.inode, setup.read_bytes),
                std::make_shared<const read_options>(setup.options)) {
    reader_.start(setup.inferred, setup.offset);
    if (setup.digest) reader_.assume_digest(*setup.digest);
  }

  std::optional<batch> next() override { return reader_.next(); }
  std::uint64_t offset() const override { return reader_.offset(); }
  std::uint64_t digest() const override { return reader_.digest(); }
  bool begins_with(std::uint64_t digest) override {
    return reader_.skip_to_offset() && reader_.digest() == digest;
  }
  std::size_t first_record(std::string_view records) const override {
    return reader_.first_record(records);
  }
  const std::string& failure() const override { return reader_.failure(); }

 private:
  chunk_reader reader_;
};

}  // namespace

std::unique_ptr<member_reader> open_record_member(const member_setup& setup) {
  return std::make_unique<record_member>(setup);
}

batch chunk_of(const shared_span<char>& text, std::string_view control, std::string_view layout) {
  buffer<std::uint32_t> offsets(2, 0);
  offsets[1] = static_cast<std::uint32_t>(text.size());
  std::vector<column> columns{{data_type::varchar, text, offsets.share()}};
  for (const std::string_view bytes : {control, layout}) {
    column_builder one(data_type::varchar);
    one.append(bytes);
    columns.push_back(one.finish());
  }
  return {std::move(columns), {buffer<timestamp>(1, start_of_time).share()}};
}

}  // namespace cep
