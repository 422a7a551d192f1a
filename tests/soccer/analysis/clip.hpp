// Scripted play, written as each form of optical tracking. Times are seconds, and places metres
// from the centre spot.
#pragma once

#include <array>
#include <cmath>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include <fmt/core.h>

namespace cep::test {

struct waypoint {
  double seconds = 0;
  double x = 0;
  double y = 0;
  double z = 0;
};

/// By the names `ball`, `home_7` and so on. Each goes straight from one of its waypoints to the
/// next, and is not seen before the first or after the last. With only one, it stands there.
using paths = std::map<std::string, std::vector<waypoint>>;

struct clip {
  double length = 0;
  paths objects;
  int rate_hz = 25;
  /// From when and until when the provider calls the ball dead.
  std::array<double, 2> dead{};

  /// Adds two keepers, so that home attacks towards high x.
  clip with_keepers() const {
    clip more = *this;
    more.objects.insert({{"home_1", {{0, -50, 0}}}, {"away_1", {{0, 51, -3}}}});
    return more;
  }

  std::string long_form(bool has_heights = true) const {
    std::string text = "time,object,team,x,y,z\n";
    for (int frame = 0; frame < frames(); ++frame) {
      for (const auto& [name, at] : seen_in(frame)) {
        text += fmt::format("{:.3f},{},{},{:.2f},{:.2f},{}\n", at.seconds, name,
                            name == "ball" ? "" : name.substr(0, 4), at.x, at.y,
                            has_heights ? fmt::format("{:.2f}", at.z) : "");
      }
    }
    return text;
  }

  /// `lead` gives the cells of the columns that `header` names.
  template <class Lead>
  std::string wide_form(std::string header, const Lead& lead) const {
    for (const auto& [name, path] : objects) header += fmt::format(",{0}_x,{0}_y", name);
    std::string text = header + '\n';
    for (int frame = 0; frame < frames(); ++frame) {
      const auto seen = seen_in(frame);
      text += lead(frame);
      for (const auto& [name, path] : objects) {
        text += seen.contains(name)
                    ? fmt::format(",{:.2f},{:.2f}", seen.at(name).x, seen.at(name).y)
                    : ",,";
      }
      text += '\n';
    }
    return text;
  }

  std::string wide_form() const {
    return wide_form("frame,ball_status", [&](int frame) {
      return fmt::format("{},{}", frame, is_dead(frame) ? "dead" : "alive");
    });
  }

  /// With a referee, and a target that is not in use.
  std::string tracab() const {
    std::string text;
    for (int frame = 0; frame < frames(); ++frame) {
      auto seen = seen_in(frame);
      const waypoint ball = seen.extract("ball").mapped();
      text += fmt::format("{}:3,1,0,{:.0f},{:.0f},0;4,2,-1,5550,4400,0;", frame, ball.x * 100,
                          ball.y * 100);
      for (const auto& [name, at] : seen) {
        text += fmt::format("{:d},3,{},{:.0f},{:.0f},0;", name.starts_with("home"), name.substr(5),
                            at.x * 100, at.y * 100);
      }
      text += fmt::format(":{:.0f},{:.0f},{:.0f},0,H,{};:\r\n", ball.x * 100, ball.y * 100,
                          ball.z * 100, is_dead(frame) ? "Dead" : "Alive");
    }
    return text;
  }

  std::string tracab_metadata(const std::string& periods = "") const {
    return fmt::format(R"(<TracabMetaData><match iFrameRateFps="{}">{}</match></TracabMetaData>)",
                       rate_hz, periods);
  }

  /// In shares of the pitch, from its top left corner.
  std::string epts() const {
    std::string text;
    for (int frame = 0; frame < frames(); ++frame) {
      const auto cell = [seen = seen_in(frame)](const std::string& name) {
        if (!seen.contains(name)) return std::string("NaN,NaN");
        return fmt::format("{:.5f},{:.5f}", 0.5 + seen.at(name).x / 105,
                           0.5 - seen.at(name).y / 68);
      };
      text += fmt::format("{}:", frame);
      for (const auto& [name, path] : objects) text += name == "ball" ? "" : cell(name) + ';';
      text.back() = ':';
      text += cell("ball") + '\n';
    }
    return text;
  }

  std::string epts_metadata() const {
    std::string players;
    std::string channels;
    std::string registers;
    for (const auto& [name, path] : objects) {
      if (name == "ball") continue;
      players += fmt::format(R"(<Player id="{}" teamId="{}"/>)", name, name.substr(0, 4));
      registers += R"(<SplitRegister separator=",">)";
      for (const char axis : {'x', 'y'}) {
        channels += fmt::format(R"(<PlayerChannel id="{0}{1}" channelId="{1}" playerId="{0}"/>)",
                                name, axis);
        registers += fmt::format(R"(<PlayerChannelRef playerChannelId="{}{}"/>)", name, axis);
      }
      registers += "</SplitRegister>";
    }
    return fmt::format(R"(<main><Metadata><GlobalConfig><FrameRate>{}</FrameRate></GlobalConfig>
      <Teams><Team id="home"/><Team id="away"/></Teams><Players>{}</Players>
      <Devices><Device><Sensors><Sensor><Channels>
        <Channel id="x"><Unit>normalized</Unit></Channel>
        <Channel id="y"><Unit>normalized</Unit></Channel>
      </Channels></Sensor></Sensors></Device></Devices><PlayerChannels>{}</PlayerChannels></Metadata>
      <DataFormatSpecifications><DataFormatSpecification separator=":">
        <StringRegister name="frameCount"/><SplitRegister separator=";">{}</SplitRegister>
        <SplitRegister separator=",">
          <BallChannelRef channelId="x"/><BallChannelRef channelId="y"/>
        </SplitRegister>
      </DataFormatSpecification></DataFormatSpecifications></main>)",
                       rate_hz, players, channels, registers);
  }

 private:
  int frames() const { return static_cast<int>(std::lround(length * rate_hz)) + 1; }
  bool is_dead(int frame) const { return dead[0] * rate_hz <= frame && frame < dead[1] * rate_hz; }

  static std::optional<waypoint> place_on(const std::vector<waypoint>& path, double now) {
    if (path.size() == 1) return waypoint{now, path[0].x, path[0].y};
    for (std::size_t next = 1; next < path.size(); ++next) {
      const waypoint& from = path[next - 1];
      const waypoint& to = path[next];
      if (now < from.seconds || now > to.seconds) continue;
      const double share = (now - from.seconds) / (to.seconds - from.seconds);
      return waypoint{now, std::lerp(from.x, to.x, share), std::lerp(from.y, to.y, share),
                      std::lerp(from.z, to.z, share)};
    }
    return std::nullopt;
  }

  std::map<std::string, waypoint> seen_in(int frame) const {
    std::map<std::string, waypoint> seen;
    for (const auto& [name, path] : objects) {
      if (const auto at = place_on(path, static_cast<double>(frame) / rate_hz)) seen[name] = *at;
    }
    return seen;
  }
};

/// home_7 passes at 1 s, and home_9 shoots at 4 s from 12 m before the goal. The ball then goes on
/// by `rest`, and the clip ends with it.
inline clip pass_and_shot(const std::vector<waypoint>& rest, const paths& others = {}) {
  clip play{rest.back().seconds, others};
  play.objects.insert({{"home_7", {{0, 10, 0}}}, {"home_9", {{0, 40.5, -0.4}}}});
  std::vector<waypoint>& ball = play.objects["ball"];
  ball = {{0, 10.5, 0}, {1, 10.5, 0}, {3, 40.5, 0}, {4, 40.5, 0}};
  ball.insert(ball.end(), rest.begin(), rest.end());
  return play.with_keepers();
}

/// The shot goes in at 20 m/s.
inline clip pass_and_goal() { return pass_and_shot({{4.7, 54.5, 0}, {6, 54.5, 0}}); }

}  // namespace cep::test
