#include "actors/caf/mesh.hpp"

#include <algorithm>
#include <chrono>
#include <condition_variable>
#include <deque>
#include <future>
#include <map>
#include <mutex>
#include <random>
#include <set>
#include <utility>

#include <caf/io/basp_broker.hpp>
#include <caf/io/middleman.hpp>
#include <caf/io/network/default_multiplexer.hpp>
#include <caf/io/scribe.hpp>
#include <poll.h>

#include "actors/caf/grouped_actor.hpp"

namespace cep {
namespace {

using dial_atom = caf::atom_constant<caf::atom("dial")>;
using hello_atom = caf::atom_constant<caf::atom("hello")>;
using piece_atom = caf::atom_constant<caf::atom("piece")>;
using receipt_atom = caf::atom_constant<caf::atom("receipt")>;
using offer_atom = caf::atom_constant<caf::atom("offer")>;
using peer_number = std::underlying_type_t<host_id>;

/// CAF counts a peer as silent until a whole message has come, so long ones go in pieces.
constexpr std::size_t piece_bytes = std::size_t{256} << 10U;
/// CAF's one networking thread copies all that it has been given before it reads or writes again,
/// and sends no heartbeat meanwhile. So each full piece gets a receipt, and few go ahead of theirs.
constexpr std::size_t max_pieces_under_way = 32;
constexpr int heartbeats_per_timeout = 5;
/// CAF files a published actor under a port. None is opened.
constexpr std::uint16_t host_agent_port = 1;

/// CAF derives a host's identity from its network cards and its process id, which two containers
/// can have in common. This one draws it at random.
class own_middleman final : public caf::io::middleman {
 public:
  explicit own_middleman(caf::actor_system& system) : middleman(system), backend_(&system) {}

  caf::io::network::multiplexer& backend() override { return backend_; }

  void init(caf::actor_system_config& config) override {
    middleman::init(config);
    std::random_device random;
    caf::node_id::default_data::host_id_type bytes{};
    for (std::uint8_t& each : bytes) each = static_cast<std::uint8_t>(random());
    const_cast<caf::node_id&>(system().node()) = caf::make_node_id(1, bytes);
  }

 private:
  caf::io::network::default_multiplexer backend_;
};

struct mesh_config : system_config {
  explicit mesh_config(duration timeout) {
    module_factories.emplace_back(
        [](caf::actor_system& system) { return new own_middleman(system); });
    set("middleman.workers", 0);
    set("middleman.attach-utility-actors", true);
    set("middleman.enable-automatic-connections", false);
    set("middleman.heartbeat-interval", caf::timespan(timeout / heartbeats_per_timeout));
    set("middleman.connection-timeout", caf::timespan(timeout));
  }
};

struct long_message {
  std::string bytes;
  /// Whether it is awaited, and not given to the handler.
  bool is_state = false;
};

struct peer_state {
  std::unique_ptr<host_link> link;
  /// Null until it has said hello.
  caf::actor host_agent;
  /// The pieces so far of its next message.
  std::string arriving;
  /// The messages that wait for receipts, and how much of the first has gone.
  std::deque<long_message> leaving;
  std::size_t bytes_gone = 0;
  std::size_t pieces_under_way = 0;
  std::optional<std::pair<generation_id, std::vector<caf::actor>>> offer;
  std::optional<std::string> offered_state;
};

}  // namespace

class mesh::state {
 public:
  state(host_id self, duration timeout, handlers listener)
      : self_(static_cast<peer_number>(self)),
        timeout_(timeout),
        listener_(std::move(listener)),
        config_(timeout),
        system_(config_),
        broker_(system_.middleman().named_broker<caf::io::basp_broker>(caf::atom("BASP"))),
        // With no argument for the function, CAF would follow a null pointer to its arguments.
        host_agent_(system_.spawn([](caf::event_based_actor* host_agent,
                                     state* whole) { return whole->serve(host_agent); },
                                  this)) {
    let_go_of_system();
  }

  ~state() {
    close();
    caf::anon_send_exit(host_agent_, caf::exit_reason::kill);
    system_.await_all_actors_done();
  }

  state(const state&) = delete;
  state& operator=(const state&) = delete;

  void accept(host_id peer, std::unique_ptr<host_link> link) {
    caf::io::scribe_ptr scribe = new_scribe(link->take_descriptor());
    add(peer, std::move(link));
    tell(broker_, caf::publish_atom::value, std::move(scribe), host_agent_port,
         caf::actor_cast<caf::strong_actor_ptr>(host_agent_), std::set<std::string>());
  }

  bool connect(host_id peer, std::unique_ptr<host_link> link) {
    // CAF takes a connection on which nothing has come yet for one that has timed out.
    pollfd first_bytes{link->take_descriptor(), POLLIN, 0};
    poll(&first_bytes, 1,
         static_cast<int>(std::min<std::int64_t>(timeout_.count() / 1'000'000, 60'000)));
    add(peer, std::move(link));
    tell(host_agent_, dial_atom::value, static_cast<peer_number>(peer), new_scribe(first_bytes.fd));
    std::unique_lock lock(mutex_);
    changed_.wait_for(lock, timeout_,
                      [&] { return !peers_.contains(peer) || host_agent_of(peer); });
    if (host_agent_of(peer)) return true;
    peers_.erase(peer);
    return false;
  }

  bool is_connected(host_id peer) const {
    const std::lock_guard lock(mutex_);
    return host_agent_of(peer) != nullptr;
  }

  bool drop(host_id peer) {
    const std::lock_guard lock(mutex_);
    changed_.notify_all();
    return peers_.erase(peer) > 0;
  }

  void close() {
    {
      const std::lock_guard lock(mutex_);
      is_closed_ = true;
      peers_.clear();
      changed_.notify_all();
    }
    const std::lock_guard no_handler_runs(handling_);
    listener_ = {};
  }

  void send(host_id peer, long_message message) {
    const std::lock_guard lock(mutex_);
    if (!host_agent_of(peer)) return;
    peer_state& known = peers_.at(peer);
    known.leaving.push_back(std::move(message));
    send_pieces(known);
  }

  caf::actor_system& system() { return system_; }

  void offer_actors(host_id peer, generation_id generation, const std::vector<caf::actor>& own) {
    const std::lock_guard lock(mutex_);
    if (const caf::actor host_agent = host_agent_of(peer)) {
      tell(host_agent, offer_atom::value, self_, static_cast<std::uint64_t>(generation), own);
    }
  }

  std::vector<caf::actor> await_actors(host_id peer, generation_id generation) {
    std::unique_lock lock(mutex_);
    for (;; changed_.wait(lock)) {
      auto& offer = connected(peer).offer;
      if (offer && offer->first == generation) return std::exchange(offer, std::nullopt)->second;
    }
  }

  std::string await_state(host_id peer) {
    std::unique_lock lock(mutex_);
    for (;; changed_.wait(lock)) {
      if (auto bytes = std::exchange(connected(peer).offered_state, std::nullopt))
        return *std::move(bytes);
    }
  }

  void finish_arrivals() {
    const auto reached = std::make_shared<std::promise<void>>();
    auto awaited = reached->get_future();
    system_.middleman().backend().post([reached] { reached->set_value(); });
    awaited.wait();
  }

 private:
  caf::io::scribe_ptr new_scribe(int descriptor) {
    return system_.middleman().backend().new_scribe(descriptor);
  }

  void add(host_id peer, std::unique_ptr<host_link> link) {
    const std::lock_guard lock(mutex_);
    if (!is_closed_) peers_.try_emplace(peer, peer_state{std::move(link)});
  }

  /// Null if there is no connection. The mutex is held.
  caf::actor host_agent_of(host_id peer) const {
    const auto found = peers_.find(peer);
    return found == peers_.end() ? nullptr : found->second.host_agent;
  }

  /// The mutex is held.
  peer_state& connected(host_id peer) {
    if (!host_agent_of(peer)) throw link_error("lost a link between two hosts");
    return peers_.at(peer);
  }

  /// The mutex is held.
  void send_pieces(peer_state& to) const {
    while (!to.leaving.empty() && to.pieces_under_way < max_pieces_under_way) {
      const long_message& next = to.leaving.front();
      std::string piece = next.bytes.substr(to.bytes_gone, piece_bytes);
      to.bytes_gone += piece.size();
      if (piece.size() == piece_bytes) ++to.pieces_under_way;
      const bool is_last = to.bytes_gone == next.bytes.size();
      tell(to.host_agent, piece_atom::value, self_, is_last, next.is_state, std::move(piece));
      if (!is_last) continue;
      to.leaving.pop_front();
      to.bytes_gone = 0;
    }
  }

  /// Says whether the peer is known.
  template <class Change>
  bool change(peer_number peer, const Change& make) {
    const std::lock_guard lock(mutex_);
    const auto found = peers_.find(host_id{peer});
    if (found == peers_.end()) return false;
    make(found->second);
    changed_.notify_all();
    return true;
  }

  caf::behavior serve(caf::event_based_actor* self) {
    self->set_default_handler(caf::drop);
    self->set_error_handler([](caf::error&) {});
    self->set_down_handler([this](caf::down_msg& down) { on_down(down.source); });
    return {
        [this, self](dial_atom, peer_number peer, caf::io::scribe_ptr& scribe) {
          dial(self, host_id{peer}, std::move(scribe));
        },
        [this, self](hello_atom, peer_number peer, const caf::actor& host_agent, bool is_answer) {
          if (!host_agent ||
              !change(peer, [&](peer_state& known) { known.host_agent = host_agent; }))
            return;
          self->monitor(host_agent);
          if (!is_answer) tell(host_agent, hello_atom::value, self_, host_agent_, true);
        },
        [this](piece_atom, peer_number peer, bool is_last, bool is_state,
               const std::string& piece) { on_piece(peer, is_last, is_state, piece); },
        [this](receipt_atom, peer_number peer) {
          change(peer, [&](peer_state& known) {
            --known.pieces_under_way;
            send_pieces(known);
          });
        },
        [this](offer_atom, peer_number peer, std::uint64_t generation,
               std::vector<caf::actor>& actors) {
          change(peer, [&](peer_state& known) {
            known.offer.emplace(generation_id{generation}, std::move(actors));
          });
        }};
  }

  void dial(caf::event_based_actor* self, host_id peer, caf::io::scribe_ptr scribe) {
    self->request(broker_, caf::infinite, caf::connect_atom::value, std::move(scribe),
                  host_agent_port)
        .then(
            [this](const caf::node_id&, const caf::strong_actor_ptr& published,
                   const std::set<std::string>&) {
              if (!published) return;
              tell(caf::actor_cast<caf::actor>(published), hello_atom::value, self_, host_agent_,
                   false);
            },
            [this, peer](const caf::error&) { drop(peer); });
  }

  void on_piece(peer_number peer, bool is_last, bool is_state, const std::string& piece) {
    std::string whole;
    const bool is_known = change(peer, [&](peer_state& known) {
      if (piece.size() == piece_bytes) tell(known.host_agent, receipt_atom::value, self_);
      known.arriving += piece;
      if (is_last) known.arriving.swap(is_state ? known.offered_state.emplace() : whole);
    });
    if (!is_known || !is_last || is_state) return;
    const std::lock_guard lock(handling_);
    if (listener_.on_message) listener_.on_message(host_id{peer}, std::move(whole));
  }

  void on_down(const caf::actor_addr& host_agent) {
    std::unique_lock lock(mutex_);
    const auto found = std::find_if(peers_.begin(), peers_.end(), [&](const auto& each) {
      return each.second.host_agent && each.second.host_agent.address() == host_agent;
    });
    if (found == peers_.end()) return;
    const host_id peer = found->first;
    lock.unlock();
    if (!drop(peer)) return;
    const std::lock_guard handling(handling_);
    if (listener_.on_lost) listener_.on_lost(peer);
  }

  peer_number self_;
  duration timeout_;
  std::mutex handling_;
  handlers listener_;
  mesh_config config_;
  caf::actor_system system_;

  mutable std::mutex mutex_;
  std::condition_variable changed_;
  std::map<host_id, peer_state> peers_;
  bool is_closed_ = false;

  caf::actor broker_;
  caf::actor host_agent_;
};

mesh::mesh(host_id self, duration timeout, handlers listener)
    : state_(std::make_unique<state>(self, timeout, std::move(listener))) {}

mesh::~mesh() = default;

void mesh::accept(host_id peer, std::unique_ptr<host_link> link) {
  state_->accept(peer, std::move(link));
}

bool mesh::connect(host_id peer, std::unique_ptr<host_link> link) {
  return state_->connect(peer, std::move(link));
}

bool mesh::is_connected(host_id peer) const { return state_->is_connected(peer); }

void mesh::drop(host_id peer) { state_->drop(peer); }

void mesh::close() { state_->close(); }

void mesh::send(host_id peer, std::string bytes) { state_->send(peer, {std::move(bytes)}); }

caf::actor_system& mesh::system() { return state_->system(); }

void mesh::offer_actors(host_id peer, generation_id generation,
                        const std::vector<caf::actor>& own) {
  state_->offer_actors(peer, generation, own);
}

std::vector<caf::actor> mesh::await_actors(host_id peer, generation_id generation) {
  return state_->await_actors(peer, generation);
}

void mesh::offer_state(host_id peer, std::string bytes) {
  state_->send(peer, {std::move(bytes), true});
}

std::string mesh::await_state(host_id peer) { return state_->await_state(peer); }

void mesh::finish_arrivals() { state_->finish_arrivals(); }

}  // namespace cep
