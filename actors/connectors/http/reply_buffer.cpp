#include "actors/connectors/http/reply_buffer.hpp"

#include <array>
#include <charconv>
#include <utility>

#include <boost/beast/http/status.hpp>

namespace cep {
namespace {

std::string response_head(const http_response& response, const std::string& framing) {
  namespace http = boost::beast::http;
  const std::string reason{http::obsolete_reason(http::int_to_status(response.status))};
  return "HTTP/1.1 " + std::to_string(response.status) + " " + reason + "\r\n" +
         header_lines(response.headers) + framing + "\r\n";
}

std::string as_chunk(std::string_view bytes) {
  if (bytes.empty()) {
    return {};
  }
  std::array<char, 16> size{};
  char* end = std::to_chars(size.data(), size.data() + size.size(), bytes.size(), 16).ptr;
  return std::string(size.data(), end).append("\r\n").append(bytes).append("\r\n");
}

class buffered_reply final : public http_reply {
 public:
  buffered_reply(std::shared_ptr<reply_buffer> pending, bool keep_alive, bool with_body,
                 std::size_t room)
      : pending_(std::move(pending)), keep_alive_(keep_alive), with_body_(with_body), room_(room) {}

  ~buffered_reply() override {
    update([](reply_buffer& pending) { pending.abandoned = true; });
  }

  void send(const http_response& response) override {
    append_last(whole_response(response, keep_alive_, with_body_));
  }

  void start(const http_response& head) override {
    update([&](reply_buffer& pending) {
      pending.bytes += response_head(head, "Connection: close\r\nTransfer-Encoding: chunked\r\n");
      pending.in_chunks = true;
    });
  }

  bool write(std::string_view chunk) override {
    bool taken = false;
    update([&](reply_buffer& pending) {
      taken = pending.bytes.size() < room_;
      pending.bytes += taken ? as_chunk(chunk) : "";
    });
    return taken;
  }

  void finish(std::string_view last_chunk) override {
    append_last(as_chunk(last_chunk) + "0\r\n\r\n");
  }

  bool connected() const override {
    const std::lock_guard lock(pending_->mutex);
    return pending_->wake != nullptr;
  }

 private:
  void append_last(const std::string& bytes) {
    update([&](reply_buffer& pending) {
      pending.bytes += bytes;
      pending.complete = true;
    });
  }

  void update(const std::function<void(reply_buffer&)>& change) {
    const std::lock_guard lock(pending_->mutex);
    if (pending_->wake && !pending_->complete) {
      change(*pending_);
      pending_->wake();
    }
  }

  std::shared_ptr<reply_buffer> pending_;
  bool keep_alive_;
  bool with_body_;
  std::size_t room_;
};

}  // namespace

std::string whole_response(const http_response& response, bool keep_alive, bool with_body) {
  const bool has_body = response.status != 204 && response.status != 304;
  std::string framing = keep_alive ? "Connection: keep-alive\r\n" : "Connection: close\r\n";
  if (has_body) {
    framing += "Content-Length: " + std::to_string(response.body.size()) + "\r\n";
  }
  return response_head(response, framing) + (has_body && with_body ? response.body : "");
}

std::shared_ptr<http_reply> reply_into(std::shared_ptr<reply_buffer> pending, bool keep_alive,
                                       bool with_body, std::size_t room) {
  return std::make_shared<buffered_reply>(std::move(pending), keep_alive, with_body, room);
}

}  // namespace cep
