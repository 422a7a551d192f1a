// A shared library that is loaded when it is first used, so that it slows no other run's start.
#pragma once

#include <string>

#include <dlfcn.h>

namespace cep {

/// Throws Error if the library or a function is missing. It is never unloaded.
template <class Error>
class loaded_library {
 public:
  /// Converts to the type of the pointer that it initialises.
  struct symbol {
    void* address;

    template <class Function>
    explicit operator Function*() const {
      return reinterpret_cast<Function*>(address);
    }
  };

  explicit loaded_library(const char* file) : handle_(checked(::dlopen(file, RTLD_NOW))) {}

  symbol find(const char* name) const { return {checked(::dlsym(handle_, name))}; }

 private:
  static void* checked(void* found) {
    if (found == nullptr) throw Error(std::string("cannot load ") + ::dlerror());
    return found;
  }

  void* handle_;
};

}  // namespace cep
