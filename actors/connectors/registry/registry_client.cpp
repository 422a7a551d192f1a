#include "actors/connectors/registry/registry_client.hpp"

#include <algorithm>
#include <atomic>
#include <chrono>
#include <mutex>
#include <thread>
#include <utility>

#include <absl/strings/escaping.h>
#include <fmt/core.h>

#include "actors/connectors/http/http_client.hpp"
#include "actors/connectors/http/url.hpp"
#include "actors/connectors/peer_settings.hpp"
#include "cep/connector.hpp"
#include "libcep/data/parse_value.hpp"
#include "libcep/diagnostics/wording.hpp"
#include "libcep/formats/schemas/json_lookup.hpp"
#include "libcep/formats/schemas/schema_registry.hpp"
#include "libcep/topology/document_file.hpp"

namespace cep {
namespace {

constexpr std::chrono::seconds registry_timeout{10};
/// For so long, the registry is not asked again for an id that it lacked.
constexpr std::chrono::seconds absence_lasts{5};
constexpr std::size_t max_absences = 10'000;
constexpr std::size_t max_imports = 500;
constexpr const char* registry_media_type = "application/vnd.schemaregistry.v1+json";

struct registry_address {
  /// With no slash at its end.
  std::string url;
  std::string name;
  http_headers headers;
  std::string ca_file;

  friend auto operator<=>(const registry_address&, const registry_address&) = default;
};

/// An answer that asking again is not likely to change.
class registry_refusal : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

std::int64_t number_in(std::string_view answer, std::string_view key) {
  const auto number = parse_bigint(member_of_json(answer, key));
  if (!number) throw registry_refusal("its answer has no " + in_quotes(key));
  return *number;
}

/// The requests that one question takes. Each throws http_error or registry_refusal.
class registry_session {
 public:
  explicit registry_session(const registry_address& address)
      : address_(address), client_({.timeout = registry_timeout, .ca_file = address.ca_file}) {}

  void cancel() { client_.cancel(); }

  /// Null if the registry has none there.
  std::shared_ptr<const registered_schema> fetch(const std::string& path) {
    const auto answer = request(path);
    if (!answer) return nullptr;
    auto found = std::make_shared<registered_schema>();
    found->type = text_of_json(member_of_json(*answer, "schemaType"));
    if (found->type.empty()) found->type = "AVRO";
    std::vector<std::string> begun;
    add_text("schema", *answer, begun, found->texts);
    return found;
  }

  /// Each import is registered under its own name, as Confluent's serialisers do.
  std::uint32_t add(const std::string& subject, const registered_schema& added) {
    std::map<std::string, std::int64_t> versions;
    for (const schema_text& each : std::span(added.texts).first(added.texts.size() - 1)) {
      const std::string body = body_for(each, added.type, versions);
      const std::string answer = add_version(each.name, body);
      const bool has_version = !member_of_json(answer, "version").empty();
      versions[each.name] = number_in(
          has_version ? answer : request(path_of_subject(each.name), body).value_or(""), "version");
    }
    const std::string body = body_for(added.texts.back(), added.type, versions);
    return static_cast<std::uint32_t>(number_in(add_version(subject, body), "id"));
  }

  static std::string path_of_subject(std::string_view subject) {
    return "/subjects/" + percent_encoded(subject);
  }

 private:
  /// It posts the body if there is one. Nothing if there is no such subject, version or schema.
  std::optional<std::string> request(const std::string& path, const std::string& body = {}) {
    http_request asked{body.empty() ? "GET" : "POST", address_.url + path, address_.headers, body};
    asked.headers.emplace_back("Accept", std::string(registry_media_type) + ", application/json");
    if (!body.empty()) asked.headers.emplace_back("Content-Type", registry_media_type);
    const http_response response = client_.send(std::move(asked));
    const std::string_view json = valid_json(response.body);
    if (response.status == 200 && json.starts_with('{')) return std::string(json);
    // Any other 404 comes of a wrong URL, and says nothing of the schema.
    const std::string_view code = member_of_json(json, "error_code");
    if (response.status == 404 && (code == "40401" || code == "40402" || code == "40403"))
      return std::nullopt;
    constexpr std::size_t shown_characters = 500;
    const std::string said =
        printable(text_of_json(member_of_json(json, "message")), shown_characters);
    const std::string cause =
        fmt::format("it answers with status {}{}", response.status,
                    said.empty() ? ", and not as a registry does" : ": " + said);
    if (response.status >= 500 || response.status == 408 || response.status == 429)
      throw http_error(cause);
    throw registry_refusal(cause);
  }

  void add_text(const std::string& name, std::string_view answer, std::vector<std::string>& begun,
                schema_texts& texts) {
    schema_text added{name, text_of_json(member_of_json(answer, "schema"))};
    for (const std::string_view each : items_of_json(member_of_json(answer, "references"))) {
      const std::string imported = text_of_json(member_of_json(each, "name"));
      added.imports.push_back(imported);
      if (std::ranges::count(begun, imported) > 0 || begun.size() == max_imports) continue;
      begun.push_back(imported);
      // A schema that lacks it does not compile, and its messages are rejected for that.
      const auto found =
          request(fmt::format("{}/versions/{}?deleted=true",
                              path_of_subject(text_of_json(member_of_json(each, "subject"))),
                              number_in(each, "version")));
      if (found) add_text(imported, *found, begun, texts);
    }
    texts.push_back(std::move(added));
  }

  /// It looks first, since a producer may be allowed to do no more.
  std::string add_version(const std::string& subject, const std::string& body) {
    auto answer = request(path_of_subject(subject), body);
    if (!answer) answer = request(path_of_subject(subject) + "/versions", body);
    return answer.value_or("");
  }

  static std::string body_for(const schema_text& file, const std::string& type,
                              std::map<std::string, std::int64_t>& versions) {
    std::string body = R"({"schema":)";
    append_json_string(body, file.text);
    // A registry from before there were other types refuses the key.
    if (type != "AVRO") body += R"(,"schemaType":")" + type + '"';
    std::string references;
    for (const std::string& each : file.imports) {
      std::string name;
      append_json_string(name, each);
      references += fmt::format(R"({0}{{"name":{1},"subject":{1},"version":{2}}})",
                                references.empty() ? "" : ",", name, versions[each]);
    }
    return body + (references.empty() ? "" : R"(,"references":[)" + references + "]") + "}";
  }

  const registry_address& address_;
  http_client client_;
};

class registry_client final : public schema_registry {
 public:
  explicit registry_client(registry_address address) : address_(std::move(address)) {}

  void reach(const waiting_rules& waiting) override {
    ask(waiting, [](registry_session& session) { return session.fetch("/schemas/ids/0"); });
  }

  std::shared_ptr<const registered_schema> schema_of(std::uint32_t id,
                                                     const waiting_rules& waiting) override {
    return ask(waiting, [&](registry_session& session) { return fetch_once(id, session); });
  }

  std::shared_ptr<const registered_schema> latest_of(const std::string& subject,
                                                     const waiting_rules& waiting) override {
    return ask(waiting, [&](registry_session& session) {
      return session.fetch(registry_session::path_of_subject(subject) + "/versions/latest");
    });
  }

  std::uint32_t add(const std::string& subject, const registered_schema& added,
                    const waiting_rules& waiting) override {
    std::vector<std::string> key{subject};
    for (const schema_text& each : added.texts) key.push_back(each.text);
    std::unique_lock lock(mutex_);
    if (const auto known = ids_.find(key); known != ids_.end()) return known->second;
    lock.unlock();
    const std::uint32_t id =
        ask(waiting, [&](registry_session& session) { return session.add(subject, added); });
    lock.lock();
    return ids_[key] = id;
  }

  std::unique_ptr<schema_lookup> look_up(std::vector<std::uint32_t> ids,
                                         const waiting_rules& waiting) override {
    return std::make_unique<lookup>(*this, std::move(ids), waiting);
  }

 private:
  using steady = std::chrono::steady_clock;

  class lookup final : public schema_lookup {
   public:
    lookup(registry_client& client, std::vector<std::uint32_t> ids, waiting_rules waiting)
        : client_(client),
          ids_(std::move(ids)),
          waiting_(std::move(waiting)),
          thread_([this](const std::stop_token& stop) { run(stop); }) {}

    bool is_done() const override { return is_done_; }

    schemas_by_id take() override {
      if (!failure_.empty()) throw run_error(failure_);
      return std::move(found_);
    }

   private:
    void run(const std::stop_token& stop) {
      registry_session session(client_.address_);
      std::stop_source give_up;
      const std::stop_callback when_told(waiting_.give_up, [&] { give_up.request_stop(); });
      const std::stop_callback when_destroyed(stop, [&] {
        give_up.request_stop();
        session.cancel();
      });
      back_off link(client_.address_.name, [&](const std::string& line) {
        if (waiting_.warn && !stop.stop_requested()) waiting_.warn(line);
      });
      while (!fetch_all(session, link) && !give_up.stop_requested())
        link.pause(give_up.get_token());
      if (!link.cause().empty()) {
        failure_ = fmt::format("the run was stopped while messages waited for {}: {}",
                               client_.address_.name, link.cause());
      }
      is_done_ = true;
      if (waiting_.wake) waiting_.wake();
    }

    bool fetch_all(registry_session& session, back_off& link) {
      try {
        for (const std::uint32_t id : ids_) found_[id] = client_.fetch_once(id, session);
      } catch (const std::exception& error) {
        link.failed(error.what());
        return false;
      }
      link.succeeded();
      return true;
    }

    registry_client& client_;
    std::vector<std::uint32_t> ids_;
    waiting_rules waiting_;
    schemas_by_id found_;
    std::string failure_;
    std::atomic<bool> is_done_ = false;
    std::jthread thread_;
  };

  template <class Question>
  std::invoke_result_t<Question, registry_session&> ask(const waiting_rules& waiting,
                                                        const Question& question) {
    registry_session session(address_);
    back_off link(
        address_.name, waiting.warn ? waiting.warn : [](const std::string&) {});
    do {
      try {
        auto answer = question(session);
        link.succeeded();
        return answer;
      } catch (const registry_refusal& refusal) {
        throw user_error(address_.name + " refuses: " + refusal.what());
      } catch (const http_error& error) {
        link.failed(error.what());
      }
    } while (link.pause(waiting.give_up));
    throw user_error("cannot reach " + address_.name + ": " + link.cause());
  }

  std::shared_ptr<const registered_schema> fetch_once(std::uint32_t id, registry_session& session) {
    // A registry's ids are signed.
    if (!std::in_range<std::int32_t>(id)) return nullptr;
    std::unique_lock lock(mutex_);
    if (const auto known = schemas_.find(id); known != schemas_.end()) return known->second;
    if (const auto absent = absences_.find(id);
        absent != absences_.end() && steady::now() - absent->second < absence_lasts) {
      return nullptr;
    }
    lock.unlock();
    auto found = session.fetch(fmt::format("/schemas/ids/{}", id));
    lock.lock();
    if (found) return schemas_[id] = std::move(found);
    if (absences_.size() >= max_absences) absences_.clear();
    absences_[id] = steady::now();
    return nullptr;
  }

  const registry_address address_;
  std::mutex mutex_;
  schemas_by_id schemas_;
  std::map<std::uint32_t, steady::time_point> absences_;
  /// By subject and texts.
  std::map<std::vector<std::string>, std::uint32_t> ids_;
};

http_headers registry_credentials(const stage_setup& setup) {
  const settings& values = setup.values;
  if (!values.has("schema_registry_user")) {
    refuse_if_set(values, "schema_registry_password_env", "schema_registry_user");
    const auto token = secret_of(setup, "schema_registry_token_env");
    return token ? bearer_headers(*token) : http_headers();
  }
  require_one_of(values, "schema_registry_user", "schema_registry_token_env");
  const std::string pair = values.get<std::string>("schema_registry_user") + ":" +
                           secret_of(setup, "schema_registry_password_env").value_or("");
  return {{"Authorization", "Basic " + absl::Base64Escape(pair)}};
}

registry_address registry_address_of(const stage_setup& setup) {
  const settings& values = setup.values;
  registry_address address{.url = values.get<std::string>("schema_registry"),
                           .headers = registry_credentials(setup),
                           .ca_file = text_or_empty(values, "schema_registry_ca_file")};
  refuse_credentials(address.url, values, "schema_registry");
  while (address.url.ends_with('/')) address.url.pop_back();
  try {
    const http_origin origin = origin_of(address.url);
    address.name = fmt::format("the schema registry {}://{}", origin.secure ? "https" : "http",
                               printable(origin.authority));
    if (!origin.secure) refuse_if_set(values, "schema_registry_ca_file", "https://");
    check_headers(address.headers);
  } catch (const http_error& error) {
    throw user_error(error.what(), place_unquoted(values, "schema_registry"));
  }
  return address;
}

/// So a reload that changes no schema does not need the registry.
std::shared_ptr<schema_registry> shared_registry(const stage_setup& setup) {
  static std::mutex mutex;
  static std::map<registry_address, std::weak_ptr<schema_registry>> clients;
  const registry_address address = registry_address_of(setup);
  const std::lock_guard lock(mutex);
  std::shared_ptr<schema_registry> client = clients[address].lock();
  if (!client) clients[address] = client = std::make_shared<registry_client>(address);
  return client;
}

}  // namespace

schema_access standard_schema_access() {
  return {[](const std::string& path, const location& named_at) {
            return read_document(path, named_at)->text;
          },
          shared_registry};
}

}  // namespace cep
