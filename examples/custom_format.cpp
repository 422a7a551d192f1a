// A format and a connector of one's own. The format is binary, with six bytes for each reading. The
// connector is a mailbox in memory: one run posts rows to it, and another reads them.
#include <iostream>

#include <cep/cep.hpp>
#include <cep/connector.hpp>
#include <cep/format.hpp>

namespace {

/// A sensor's number in two bytes, and its level in four, highest byte first.
class reading_codec final : public cep::record_codec {
 public:
  explicit reading_codec(double step) : step_(step) {}

  std::size_t frame(std::string_view /*bytes*/) override { return 6; }

  void decode(std::string_view record, cep::record_fields& out) override {
    out.set("sensor", number_in(record.substr(0, 2)));
    out.set("level", static_cast<double>(number_in(record.substr(2))) * step_);
  }

  void encode(const cep::schema& columns, std::span<const cep::value> row,
              std::string& out) override {
    const auto& sensor = row[cep::find_column(columns, "sensor").value()];
    const auto& level = row[cep::find_column(columns, "level").value()];
    append_number(std::get<std::int64_t>(sensor), 2, out);
    append_number(static_cast<std::int64_t>(std::get<double>(level) / step_), 4, out);
  }

 private:
  static std::int64_t number_in(std::string_view bytes) {
    std::int64_t number = 0;
    for (const char byte : bytes) number = number * 256 + static_cast<unsigned char>(byte);
    return number;
  }

  static void append_number(std::int64_t number, int bytes, std::string& out) {
    while (bytes-- > 0) out += static_cast<char>(number >> (8 * bytes));
  }

  double step_;
};

cep::format_type readings_format() {
  return cep::make_format(
      {.name = "readings",
       .endings = {".readings"},
       .framing = cep::record_framing::own,
       .accepts = {{"step", cep::setting_type::real, "What a level is counted in.", 1.0}},
       .make = [](const cep::settings& values) {
         return std::make_unique<reading_codec>(values.get<double>("step"));
       }});
}

/// The two runs follow each other, so it needs no lock.
using mailbox = std::vector<std::string>;

class mailbox_reader final : public cep::feed_reader {
 public:
  mailbox_reader(const mailbox& messages, cep::feed_queue& queue)
      : messages_(messages), queue_(queue) {}

  void run(const std::stop_token& stop) override {
    for (const std::string& message : messages_) {
      if (stop.stop_requested()) return;
      queue_.add_message(message);
    }
  }

 private:
  const mailbox& messages_;
  cep::feed_queue& queue_;
};

class mailbox_client final : public cep::sink_client {
 public:
  explicit mailbox_client(mailbox& messages) : messages_(messages) {}

  std::size_t deliver(cep::payload rows, const std::stop_token& /*stop*/) override {
    const std::size_t size = rows.text.size();
    while (!rows.text.empty()) messages_.emplace_back(rows.take_message());
    return size;
  }

 private:
  mailbox& messages_;
};

cep::engine engine_with(mailbox& messages) {
  cep::engine engine;
  engine.types().add_format(readings_format());
  engine.types().add_source(
      cep::feed_source_type("mailbox", "Reads the mailbox.", {}, [&](const cep::stage_setup&) {
        const auto open = [&](cep::feed_queue& queue) {
          return std::make_unique<mailbox_reader>(messages, queue);
        };
        return cep::feed_plan{"the mailbox", open};
      }));
  engine.types().add_sink(
      cep::feed_sink_type("mailbox", "Posts each row.", {}, [&](const cep::stage_setup&) {
        const auto open = [&](cep::back_off&) {
          return std::make_unique<mailbox_client>(messages);
        };
        return cep::sink_client_plan{"the mailbox", open};
      }));
  return engine;
}

}  // namespace

int main() {
  mailbox messages;

  cep::engine sender = engine_with(messages);
  const auto readings =
      sender.add_stream("readings", {{"sensor"}, {"level", cep::data_type::real}});
  sender.add_sink("out", "mailbox",
                  {{"input", "readings"}, {"format", "readings"}, {"step", "0.25"}});
  sender.start();
  readings.push(10, 20.25);
  readings.push(13, 35.0);
  readings.push(10, 21.5);
  if (!sender.finish().succeeded()) return 1;
  std::cout << messages.size() << " messages of " << messages.front().size() << " bytes\n";

  cep::engine receiver = engine_with(messages);
  receiver.add_source("posted", "mailbox", {{"format", "readings"}, {"step", "0.25"}});
  receiver.add_query("high", "SELECT sensor, level FROM posted WHERE level > 21");
  receiver.subscribe("high",
                     [](const cep::row_view& row) { std::cout << row.to_string() << '\n'; });
  receiver.start();
  return receiver.wait().succeeded() ? 0 : 1;
}
