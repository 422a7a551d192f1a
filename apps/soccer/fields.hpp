// Saves and loads state whose types list their members once, as `auto fields() { return tie(..) }`.
#pragma once

#include <optional>
#include <ranges>
#include <string>
#include <tuple>
#include <utility>

#include <cep/stage.hpp>

namespace cep::soccer {

template <class T>
void save_state(encoder& out, const T& item) {
  const auto save_each = [&](const auto&... members) { (save_state(out, members), ...); };
  if constexpr (requires(T & loaded) { loaded.fields(); }) {
    std::apply(save_each, const_cast<T&>(item).fields());
  } else if constexpr (requires { item.save(out); }) {
    item.save(out);
  } else if constexpr (std::is_same_v<T, std::string>) {
    out.write_text(item);
  } else if constexpr (requires { item.has_value(); }) {
    out.write(item.has_value());
    if (item) save_state(out, *item);
  } else if constexpr (requires { std::tuple_size<T>::value; }) {
    std::apply(save_each, item);
  } else if constexpr (std::ranges::range<T>) {
    out.write_count(item.size());
    for (const auto& each : item) save_state(out, each);
  } else {
    out.write(item);
  }
}

/// A list or map among the fields has to be empty.
template <class T>
void load_state(decoder& in, T& item) {
  const auto load_each = [&](auto&... members) { (load_state(in, members), ...); };
  if constexpr (requires { item.fields(); }) {
    std::apply(load_each, item.fields());
  } else if constexpr (requires { item.load(in); }) {
    item.load(in);
  } else if constexpr (std::is_same_v<T, std::string>) {
    item = in.read_text();
  } else if constexpr (requires { item.has_value(); }) {
    item.reset();
    if (in.read<bool>()) load_state(in, item.emplace(typename T::value_type{}));
  } else if constexpr (requires { std::tuple_size<T>::value; }) {
    std::apply(load_each, item);
  } else if constexpr (requires { typename T::mapped_type; }) {
    for (std::size_t left = in.read_count(); left > 0; --left) {
      typename T::key_type key{};
      load_state(in, key);
      load_state(in, item[key]);
    }
  } else if constexpr (std::ranges::range<T>) {
    for (std::size_t left = in.read_count(); left > 0; --left) load_state(in, item.emplace_back());
  } else {
    item = in.read<T>();
  }
}

}  // namespace cep::soccer
