// Serialises the result that a child process hands to its parent. Both are the same program and
// nothing is stored, so the encoding needs no version.
#pragma once

#include <string>
#include <tuple>
#include <type_traits>

#include "libcep/state/encoding.hpp"

namespace cep {

/// Writes plain data, text, vectors, and structs whose members() ties all of their members.
template <class T>
void pack(encoder& out, T& item) {
  if constexpr (requires { item.members(); }) {
    std::apply([&](auto&... member) { (pack(out, member), ...); }, item.members());
  } else if constexpr (std::is_same_v<T, std::string>) {
    out.write_text(item);
  } else if constexpr (plain_data<T>) {
    out.write(item);
  } else {
    out.write_count(item.size());
    for (auto& each : item) pack(out, each);
  }
}

template <class T>
void unpack(decoder& in, T& item) {
  if constexpr (requires { item.members(); }) {
    std::apply([&](auto&... member) { (unpack(in, member), ...); }, item.members());
  } else if constexpr (std::is_same_v<T, std::string>) {
    item = in.read_text();
  } else if constexpr (plain_data<T>) {
    item = in.read<T>();
  } else {
    item.resize(in.read_count());
    for (auto& each : item) unpack(in, each);
  }
}

template <class T>
std::string packed(T item) {
  encoder out;
  pack(out, item);
  return out.finish();
}

template <class T>
T unpacked(const std::string& bytes) {
  decoder in(bytes);
  T item;
  unpack(in, item);
  return item;
}

}  // namespace cep
