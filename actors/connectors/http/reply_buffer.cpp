#include "actors/connectors/http/reply_buffer.hpp"

#include <sstream>
#include <utility>

#include <boost/beast/http/chunk_encode.hpp>
#include <boost/beast/http/empty_body.hpp>
#include <boost/beast/http/write.hpp>

namespace cep {
namespace {

namespace http = boost::beast::http;

/// Heads and chunks are serialised on their own, since a body may come later and on any thread.
using response_head = http::response<http::empty_body>;

response_head head_of(const http_response& response, bool keep_alive) {
  check_headers(response.headers);
  response_head head;
  head.result(response.status);
  for (const auto& [name, value] : response.headers) head.insert(name, value);
  // Spelt out, for the clients of HTTP/1.0.
  head.set(http::field::connection, keep_alive ? "keep-alive" : "close");
  return head;
}

template <class Part>
std::string serialised(const Part& part) {
  std::ostringstream bytes;
  bytes << part;
  return std::move(bytes).str();
}

std::string as_chunk(std::string_view bytes) {
  // An empty chunk would end the body.
  if (bytes.empty()) return {};
  return serialised(boost::beast::make_printable(http::chunk_header(bytes.size())))
      .append(bytes)
      .append(serialised(boost::beast::make_printable(http::chunk_crlf())));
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

  void start(const http_response& response) override {
    response_head head = head_of(response, false);
    head.chunked(true);
    update([&](reply_buffer& pending) {
      pending.bytes += serialised(head.base());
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
    append_last(as_chunk(last_chunk) +
                serialised(boost::beast::make_printable(http::make_chunk_last())));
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
  response_head head = head_of(response, keep_alive);
  if (has_body) head.content_length(response.body.size());
  return serialised(head.base()).append(has_body && with_body ? response.body : "");
}

std::string continue_response() {
  return serialised(response_head(http::status::continue_, 11).base());
}

std::shared_ptr<http_reply> reply_into(std::shared_ptr<reply_buffer> pending, bool keep_alive,
                                       bool with_body, std::size_t room) {
  return std::make_shared<buffered_reply>(std::move(pending), keep_alive, with_body, room);
}

}  // namespace cep
