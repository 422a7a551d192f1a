// The vector instructions that the parsers are compiled for. The choice is made at run time.
#pragma once

#include <cstdint>

#if defined(__x86_64__)
#define CEP_FOR_AVX2 gnu::target("avx2,bmi,bmi2,popcnt"), gnu::flatten
#define CEP_FOR_AVX512 \
  gnu::target("avx512f,avx512bw,avx512dq,avx512vl,avx512vbmi2,bmi,bmi2,popcnt"), gnu::flatten
#else
#define CEP_FOR_AVX2 gnu::flatten
#define CEP_FOR_AVX512 gnu::flatten
#endif

namespace cep {

/// A processor that has one has those before it.
enum class instruction_set : std::uint8_t {
  /// No kernels at all: each record goes through csv_splitter. Tests hold the others equal to it.
  none,
  portable,
  avx2,
  avx512,
};

inline instruction_set best_instruction_set() {
#if defined(__x86_64__)
  if (__builtin_cpu_supports("avx512vbmi2") && __builtin_cpu_supports("avx512dq")) {
    return instruction_set::avx512;
  }
  if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("bmi2")) {
    return instruction_set::avx2;
  }
#endif
  return instruction_set::portable;
}

/// The processor's best, unless CEP_INSTRUCTIONS names a lesser one to compare it with. Throws
/// user_error.
instruction_set allowed_instructions();

}  // namespace cep
