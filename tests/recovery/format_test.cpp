// The stored format: the checkpoints in version1/ and so on, which every later release has to
// open, and what the decoders make of damaged bytes.
#include <random>

#include <fmt/core.h>

#include "libcep/data/batch_builder.hpp"
#include "tests/cli/expectations.hpp"
#include "tests/fuzz/decoders.hpp"
#include "tests/support/checkpoints.hpp"
#include "tests/support/paths.hpp"

namespace cep::test {
namespace {

const strings stored_outputs = {"results.jsonl", "match.jsonl", "totals.csv", "table.txt",
                                "packed.jsonl.gz"};
constexpr int stored_trades = 200;

/// Made-up trades and quotes, ten a second for 20 s; and as long a scene on the pitch, in which
/// player 3 runs and shoots every second. The stored checkpoints have read these bytes.
void write_stored_inputs(const scratch_folder& folder) {
  std::string trades = "id,t,code,price,amount\n";
  std::string quotes = "t,code,bid\n";
  for (int id = 0; id < stored_trades; ++id) {
    const int time = 1000 + id * 100 - id % 3 * 110;
    trades += fmt::format("{},{},c{},{}.5,{}\n", id, time, id * 7 % 11 % 3, id * 13 % 17, id % 10);
    quotes += fmt::format("{},c{},{}\n", 1000 + id * 100, id % 3, id % 19);
  }
  std::string sensors;
  for (std::int64_t step = 0; step < 400; ++step) {
    const std::int64_t time = 10'753'295'594'424'116 + step * 50'000'000'000;
    const std::int64_t flown = step % 20;
    sensors += fmt::format("47,{},{},20000,0,3000000,0,10000,0,0,0,0,0\n", time, 26'000 + flown);
    sensors += fmt::format("4,{},26000,{},100,12000000,{},0,10000,0,0,0,0\n", time + 1000,
                           20'000 + flown * 600, flown == 0 ? 90'000'000 : 0);
  }
  folder.write("trades.csv", trades);
  folder.write("quotes.csv", quotes);
  folder.write("firms.csv", "code,name\nc0,Alder\nc1,Birch\nc2,Cedar\n");
  folder.write("sensors.csv", sensors);
}

std::filesystem::path folder_of(std::uint64_t version) {
  return source_path(fmt::format("tests/recovery/version{}", version));
}

void replace_in(const scratch_folder& folder, const std::string& file, std::string_view old,
                std::string_view with) {
  std::string text = read_file(folder.file(file));
  folder.write(file, text.replace(text.find(old), old.size(), with));
}

void copy_stored(std::uint64_t version, const scratch_folder& folder) {
  std::filesystem::copy(folder_of(version), folder.path(),
                        std::filesystem::copy_options::recursive);
  write_stored_inputs(folder);
  // The queries that have state logs make too many rows to send them one by one.
  if (version >= 3) replace_in(folder, "topology.toml", "batch_rows = 1", "batch_rows = 64");
}

process_setup stored_run(const scratch_folder& folder, const strings& flags) {
  process_setup setup{{"run", "topology.toml"}, folder.path()};
  setup.arguments.insert(setup.arguments.end(), flags.begin(), flags.end());
  return setup;
}

std::string stored_bytes(std::uint64_t version) {
  return read_file(checkpoint_files(folder_of(version) / "state").at(0));
}

class stored_format : public testing::TestWithParam<std::uint64_t> {};

INSTANTIATE_TEST_SUITE_P(version, stored_format,
                         testing::Range<std::uint64_t>(1, checkpoint_version + 1),
                         testing::PrintToStringParamName());

TEST_P(stored_format, holds_state_in_every_query_and_stage) {
  const checkpoint whole = decode_checkpoint(stored_bytes(GetParam()));
  std::set<std::string> stateful;
  std::set<std::string> stateless;
  std::size_t waiting = 0;
  for (const auto& [name, state] : whole.saved) {
    (state.entries.empty() ? stateless : stateful).emplace(owner_name(name));
    waiting += state.waiting.size();
  }
  std::erase_if(stateless, [&](const std::string& owner) { return stateful.contains(owner); });
  // The look-up table had been read to its end.
  EXPECT_EQ(stateless, std::set<std::string>{"firms"});
  EXPECT_GT(waiting, 0U);
  EXPECT_FALSE(whole.saved.at("trades.replay").entries.empty());
}

TEST_P(stored_format, is_continued) {
  const scratch_folder resumed;
  const scratch_folder fresh;
  copy_stored(GetParam(), resumed);
  copy_stored(GetParam(), fresh);
  std::filesystem::remove_all(fresh.file("state"));
  expect_end(run_cep(stored_run(fresh, {})), 0);
  const process_result result = run_cep(stored_run(resumed, {"--threads=3"}));
  expect_end(result, 0, {"resumed at row ", "trades: 200 rows read, 0 late, 0 rejected"});
  for (const char* word : {"reset:", "added:", "removed:", "NULL"}) {
    EXPECT_EQ(result.errors.find(word), std::string::npos) << result.errors;
  }
  for (const std::string& name : stored_outputs) {
    EXPECT_TRUE(read_file(resumed.file(name)) == read_file(fresh.file(name))) << name;
  }
  // Twenty times 0 + 1 + ... + 9 is 900.
  EXPECT_TRUE(read_file(resumed.file("totals.csv")).ends_with("\n200,900\n"));
  expect_pieces(read_file(resumed.file("results.jsonl")) + read_file(resumed.file("match.jsonl")),
                {R"("running")", R"("heatmap")", R"("possession")", R"("shot")", R"("Cedar")"});
}

TEST_P(stored_format, is_continued_with_edited_queries) {
  const scratch_folder resumed;
  const scratch_folder fresh;
  for (const scratch_folder* folder : {&resumed, &fresh}) {
    copy_stored(GetParam(), *folder);
    // Neither query has written a row yet, so the edits apply to all of their results.
    replace_in(
        *folder, "topology.toml", "SELECT code, sum(price) FROM trades GROUP BY code",
        "SELECT 'none' AS code, sum(price) AS total FROM trades WHERE id = 199 GROUP BY amount "
        "UNION ALL SELECT upper(code), 2 * sum(price) FROM trades GROUP BY code");
    replace_in(*folder, "topology.toml", "SELECT id FROM trades WHERE id % 20 = 0",
               "SELECT id FROM trades WHERE id % 20 = 0 AND id < 170");
  }
  std::filesystem::remove_all(fresh.file("state"));
  expect_end(run_cep(stored_run(fresh, {})), 0);
  expect_end(run_cep(stored_run(resumed, {})), 0, {"added: ", "'sorted.sort' now gets other rows"});
  for (const std::string& name : stored_outputs) {
    EXPECT_TRUE(read_file(resumed.file(name)) == read_file(fresh.file(name))) << name;
  }
}

TEST(stored_logs, are_of_stages_with_and_without_trackers) {
  const checkpoint whole = decode_checkpoint(stored_bytes(3));
  std::set<std::string> owners;
  for (const auto& each : whole.logs) owners.emplace(owner_name(each.first));
  EXPECT_EQ(owners, (std::set<std::string>{"many_changes", "many_groups", "many_partitions"}));
}

TEST(newest_format, is_written_as_it_is_read) {
  const std::string bytes = stored_bytes(checkpoint_version);
  EXPECT_TRUE(encode_checkpoint(decode_checkpoint(bytes)) == bytes);
}

TEST_P(stored_format, notices_a_flipped_bit_and_a_torn_end) {
  const std::string bytes = stored_bytes(GetParam());
  for (std::size_t at = 0; at < bytes.size(); at += 1 + at / 20) {
    std::string flipped = bytes;
    flipped[at] = static_cast<char>(flipped[at] ^ (1 << (at % 8)));
    EXPECT_THROW(decode_checkpoint(flipped), run_error) << at;
    EXPECT_THROW(decode_checkpoint(bytes.substr(0, at)), run_error) << at;
  }
}

/// Gives how many of the mutants were accepted. A decoder that trusts a length crashes instead.
template <class Decode>
int accepted_mutants(const std::string& bytes, int count, const Decode& accepts) {
  std::mt19937 dice(1);
  int accepted = 0;
  for (int i = 0; i < count; ++i) {
    std::string mutant = bytes;
    for (auto left = 1 + dice() % 3; left > 0; --left) {
      char& byte = mutant[dice() % mutant.size()];
      byte = static_cast<char>(dice() % 2 == 0 ? dice() : static_cast<unsigned char>(byte) + 1U);
    }
    if (dice() % 8 == 0) mutant.resize(dice() % mutant.size());
    accepted += accepts(mutant) ? 1 : 0;
  }
  return accepted;
}

TEST_P(stored_format, is_refused_or_survived_when_mutated) {
  ASSERT_TRUE(try_as_checkpoint(stored_bytes(GetParam())));
  const int accepted = accepted_mutants(stored_bytes(GetParam()), 500, try_as_checkpoint);
  EXPECT_GT(accepted, 0);
  EXPECT_LT(accepted, 500);
}

TEST(decoders, refuse_or_survive_mutated_messages) {
  batch_builder rows({{"n", data_type::bigint},
                      {"text", data_type::varchar},
                      {"flag", data_type::boolean},
                      {"x", data_type::real}});
  for (std::int64_t n = 0; n < 5; ++n) rows.add_row({from_nanos(n)}, n, "text", n % 2 == 0, 0.5);
  const batch filled = rows.finish();
  column_builder nulls(data_type::bigint);
  while (nulls.size() < filled.size()) nulls.append_null();
  std::vector<column> columns = filled.columns();
  columns.insert(columns.end(), {nulls.finish(), column()});
  const batch sent = filled.with_columns(std::move(columns));
  encoder message;
  write_message(message, delivery{{}, rows_signal{sent}});
  encoder saved;
  write_saved_actor(saved, {{.entries = {{partition_key{7}, "state"}}, .waiting = {{0, {sent}}}},
                            {{"reader", 1, 2}}});
  ASSERT_TRUE(try_as_message(message.bytes()) && try_as_saved_actor(saved.bytes()));
  for (const int accepted : {accepted_mutants(message.bytes(), 20'000, try_as_message),
                             accepted_mutants(saved.bytes(), 20'000, try_as_saved_actor)}) {
    EXPECT_GT(accepted, 0);
    EXPECT_LT(accepted, 20'000);
  }
}

}  // namespace
}  // namespace cep::test
