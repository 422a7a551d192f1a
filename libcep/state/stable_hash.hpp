// Hashes that are the same on every host and in every release, so that they can be stored.
#pragma once

#include <cstdint>
#include <ranges>
#include <string_view>
#include <tuple>
#include <variant>

#include "libcep/state/encoding.hpp"

namespace cep {
namespace detail {

template <class T>
void write_canonical(encoder& out, const T& item) {
  if constexpr (std::is_convertible_v<const T&, std::string_view>) {
    out.write_text(item);
  } else if constexpr (requires { item.hash(); }) {
    out.write(item.hash());
  } else if constexpr (requires { item.has_value(); }) {
    out.write(item.has_value());
    if (item) write_canonical(out, *item);
  } else if constexpr (requires { item.valueless_by_exception(); }) {
    out.write_count(item.index());
    std::visit([&](const auto& held) { write_canonical(out, held); }, item);
  } else if constexpr (std::ranges::range<T>) {
    out.write_count(std::size(item));
    for (const auto& each : item) write_canonical<std::ranges::range_value_t<T>>(out, each);
  } else if constexpr (requires { std::tuple_size<T>::value; }) {
    std::apply([&](const auto&... members) { (write_canonical(out, members), ...); }, item);
  } else if constexpr (!std::is_same_v<T, std::monostate>) {
    out.write(item);
  }
}

std::uint64_t hash_of_bytes(std::string_view bytes);

}  // namespace detail

/// XXH3 of the items as an encoder writes them, and never 0. An item is plain data, text, something
/// with a hash(), or an optional, variant, range or tuple of those. The numbers of enumerators and
/// of a variant's alternatives are hashed, so new ones go last.
template <class... Items>
std::uint64_t stable_hash(const Items&... items) {
  encoder out;
  (detail::write_canonical(out, items), ...);
  return detail::hash_of_bytes(out.bytes());
}

}  // namespace cep
