// The forms of optical tracking, and input that cannot be analysed.
#include <functional>

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "tests/cli/expectations.hpp"
#include "tests/soccer/analysis/analysed.hpp"
#include "tests/soccer/analysis/clip.hpp"
#include "tests/support/paths.hpp"

namespace cep::test {
namespace {

using testing::HasSubstr;
using testing::Not;

void expect_pass_and_goal(const analysed& found) {
  expect_end(found, 0, {"0 late, 0 rejected"});
  EXPECT_EQ(found.show("pass", {"ts", "player", "team_id", "receiver", "completed", "x", "end_x"}),
            "1.0 home_7 A home_9 true 10.5 40.5");
  EXPECT_EQ(found.show("attempt", {"ts", "player", "team_id", "outcome"}), "4.0 home_9 A goal");
  EXPECT_NEAR(found.of("attempt").at(0).number("speed"), 72, 0.1);
  EXPECT_EQ(found.show("score", {"home", "away"}), "1 0");
}

TEST(tracking_forms, all_give_the_same_play_at_any_rate) {
  for (const int rate_hz : {10, 25}) {
    clip play = pass_and_goal();
    play.rate_hz = rate_hz;
    expect_pass_and_goal(analyse_rows(play.long_form()));
    expect_pass_and_goal(analyse_rows(play.wide_form(), {fmt::format("--rate={}", rate_hz)}));
    expect_pass_and_goal(analyse_rows(play.tracab(), {}, play.tracab_metadata()));
    expect_pass_and_goal(analyse_rows(play.epts(), {}, play.epts_metadata()));
  }
}

TEST(tracking_forms, take_a_table_as_pandas_writes_it_and_ignore_its_labels) {
  const std::string rows = pass_and_goal().wide_form(
      ",period_id,timestamp,frame_id,ball_state,team_possession,home_7_s", [](int frame) {
        return fmt::format("{},1,0 days 00:00:{:09.6f},{},alive,away,", frame, frame / 25.0,
                           frame + 10'000);
      });
  const analysed found = analyse_rows(rows);
  expect_pass_and_goal(found);
  EXPECT_THAT(found.show("phase", {"team_id"}), Not(HasSubstr("B")));
}

TEST(tracking_forms, take_the_pitch_and_the_names_of_a_table_from_metadata) {
  const analysed found = analyse_rows(pass_and_goal().long_form(), {}, R"(<TracabMetaData>
    <match fPitchXSizeMeters="104" fPitchYSizeMeters="66"/><HomeTeam><LongName>Reds</LongName>
    <Players><Player><LastName>Zoë</LastName><JerseyNo>9</JerseyNo></Player></Players></HomeTeam>
    </TracabMetaData>)");
  EXPECT_EQ(found.show("match", {"form", "length", "width", "home"}), "long 104 66 Reds");
  EXPECT_THAT(found.show("player", {"player", "name", "shirt"}), HasSubstr("home_9 Zoë 9"));
}

TEST(tracking_forms, keep_the_fractions_of_a_pipe_whose_first_numbers_are_whole) {
  process run({{"soccer", "analyse", "-", "--out=-", "--ui"}});
  const std::string header = "frame,ball_x,ball_y,home_7_x,home_7_y,away_7_x,away_7_y\n";
  run.offer(header + "0,0,0,1,0,20,5\n", std::chrono::seconds(60));
  // The address is printed once the types are fixed.
  run.read_errors_through("the live view is at");
  std::string rows;
  for (int frame = 1; frame <= 50; ++frame) {
    rows += fmt::format("{},0,0,1,{:.1f},20,5\n", frame, frame * 0.1);
  }
  EXPECT_NEAR(analysed{run.finish(rows)}.load("distance")["home_7"], 5, 0.01);
}

/// Two minutes in which two teams run up and down, with each place changed by `change`.
clip running_about(const std::function<void(waypoint&)>& change = [](waypoint&) {}) {
  clip play{120, {{"ball", {{0, 0, 0}}}}, 10};
  for (int shirt = 1; shirt <= 20; ++shirt) {
    auto& path = play.objects[fmt::format("{}_{}", shirt % 2 == 0 ? "away" : "home", shirt)];
    for (int leg = 0; leg <= 6; ++leg) {
      path.push_back({leg * 20.0, leg % 2 == 0 ? -45.0 : 45.0, shirt * 3.0 - 31});
    }
  }
  for (auto& [name, path] : play.objects) std::ranges::for_each(path, change);
  return play;
}

TEST(tracking_faults, other_units_and_axes_are_refused_by_name) {
  const std::vector<std::pair<std::function<void(waypoint&)>, std::string>> cases = {
      {[](waypoint& at) {
         at = {at.seconds, at.x * 100, at.y * 100};
       },
       "are not in metres"},
      {[](waypoint& at) {
         at = {at.seconds, at.x * 3.28, at.y * 3.28};
       },
       "have to be metres"},
      {[](waypoint& at) {
         at = {at.seconds, at.x / 105, at.y / 68};
       },
       "shares of the pitch"},
      {[](waypoint& at) {
         at = {at.seconds, at.x + 52.5, at.y + 34};
       },
       "from a corner"},
      {[](waypoint& at) { std::swap(at.x, at.y); }, "y along the pitch"}};
  for (const auto& [change, cause] : cases) {
    clip play = running_about(change);
    play.length = 20;
    expect_end(analyse_rows(play.long_form()), 1, {cause});
  }
  const auto in_millis = [](int frame) { return std::to_string(frame * 40); };
  expect_end(analyse_rows(pass_and_goal().wide_form("time", in_millis)), 1, {"have to be seconds"});
}

TEST(tracking_faults, what_is_missing_is_named) {
  clip play = pass_and_goal();
  play.objects.erase("away_1");
  expect_end(analyse_rows(play.long_form()), 1, {"no player of the away team"});
  play.objects.erase("ball");
  expect_end(analyse_rows(play.long_form()), 1, {"has no ball"});
  expect_end(analyse_rows(play.wide_form()), 2, {"tracking' has no ball"});
  expect_end(analyse_rows("time,object,team,x,y\n"), 1, {"has no rows"});
  expect_end(analyse_rows("time,object,x,y\n0,ball,1,2\n"), 2, {"tracking' has no column 'team'"});
  expect_end(analyse_rows(pass_and_goal().tracab()), 2, {"tracking' is in no known", "--metadata"});
  expect_end(analyse_rows("1:2:3\n", {}, "{}"), 2, {"it is not XML"});
  expect_end(analyse_rows(pass_and_goal().epts(), {}, play.tracab_metadata()), 1,
             {"151 of the 151 rows were rejected"});
}

TEST(tracking_faults, sensor_rows_with_no_speeds_are_refused) {
  std::string rows;
  for (std::int64_t step = 0; step < 2000; ++step) {
    rows += fmt::format("13,{},20000,{},0,0,0,0,0,0,0,0,0\n",
                        10'753'295'594'424'116 + step * 20'000'000'000, step % 200 * 100);
  }
  expect_end(analyse_rows(rows), 1, {"the sensor rows have no speeds"});
}

TEST(tracking_faults, figures_that_cannot_be_right_come_with_their_cause) {
  clip play = running_about();
  const std::string rows = play.wide_form();
  EXPECT_THAT(analyse_rows(rows, {"--rate=10"}).errors, Not(HasSubstr("positions:")));
  expect_end(analyse_rows(rows), 0, {"run faster than people can", "--rate"});
  expect_end(analyse_rows(rows, {"--rate=5"}), 0, {"hardly ever run", "--rate"});
  play.length = 30;
  play.objects["ball"] = {{0, 0, 0}, {3, 0, 0}};
  expect_end(analyse_rows(play.long_form()), 0, {"only 10% of the frames have a ball"});
  play.dead = {0, 31};
  expect_end(analyse_rows(play.wide_form(), {"--rate=10"}), 0, {"dead in every frame"});
  expect_end(analyse_rows("13,10753295594424116,1,1,0,5,0,0,0,0,0,0,0\n"), 0,
             {"no frame has a ball"});
}

TEST(tracking_faults, a_bad_or_late_row_is_counted_and_fails_a_strict_run) {
  const std::string rows =
      pass_and_goal().long_form() + "6.000,home_3,hosts,1,1,\n2.000,home_7,home,1,1,\n";
  const analysed found = analyse_rows(rows);
  expect_end(found, 0, {"positions: 1 late, 1 rejected", "home or away, not 'hosts'"});
  EXPECT_EQ(found.show("score", {"home", "away"}), "1 0");
  expect_end(analyse_rows(rows, {"--strict"}), 1, {"not 'hosts'"});
}

TEST(match_report, is_one_file_with_every_part_and_keeps_names_as_text) {
  const scratch_folder folder;
  const std::string metadata = R"(<TracabMetaData><match/>
    <HomeTeam><LongName>&lt;script&gt;"A"</LongName></HomeTeam></TracabMetaData>)";
  const process_result ran =
      run_cep({{"soccer", "analyse", folder.write("a.dat", pass_and_goal().tracab()), "--metadata",
                folder.write("a.xml", metadata), "--report=a.html"},
               folder.path()});
  expect_end(ran, 0, {"the report is in a.html"});
  expect_pieces(ran.output, {R"(Score: <script>"A" 1, Away 0)", "72 km/h  xG 0.20  goal"});
  const std::string page = read_file(folder.file("a.html"));
  expect_pieces(page, {"&lt;script&gt;&quot;A&quot;</span> <b>1–0</b>", "home_9, 0:04",
                       "<h2>Timeline", R"(class="shot side-0 goal" cx="40.5")",
                       "<title>Passes: 1</title>", "<h2>Heat maps", "<h2>Load"});
  for (const char* outside : {"<script", "src=", "href=", "url("}) {
    EXPECT_THAT(page, Not(HasSubstr(outside)));
  }
}

TEST(match_report, of_the_demo_has_the_score) {
  const scratch_folder folder;
  const process_result ran = run_cep({{"demo", "--minutes=0.02"}, folder.path()});
  expect_pieces(ran.output, {"Score: Team A 0, Team B 0"});
  expect_pieces(read_file(folder.file("cep-demo-report.html")), {"A simulated match", "0–0"});
}

}  // namespace
}  // namespace cep::test
