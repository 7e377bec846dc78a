// What each <name>_fuzzer.cpp defines. It is linked once with libFuzzer and once with its test.
#pragma once

#include <cstdio>
#include <cstdlib>
#include <exception>
#include <string>
#include <string_view>
#include <vector>

namespace dlcache::fuzz {

/// Sound inputs, to start from.
std::vector<std::string> seeds();

/// False if dlcache refused some of the input, in the way that it documents. Any other exception is
/// a finding, as is a broken `expect`.
bool accepts(std::string_view input);

inline void expect(bool holds, const char* rule) {
  if (!holds) {
    static_cast<void>(std::fprintf(stderr, "Broken: %s\n", rule));
    std::abort();
  }
}

/// The message of the latest exception that `passes` caught.
inline std::string& last_refusal() {
  static std::string message;
  return message;
}

/// False if `body` throws one of these.
template <typename Refusal, typename Other = Refusal, typename Body>
bool passes(const Body& body) {
  try {
    body();
    return true;
  } catch (const std::exception& error) {
    if (dynamic_cast<const Refusal*>(&error) == nullptr &&
        dynamic_cast<const Other*>(&error) == nullptr) {
      throw;
    }
    last_refusal() = error.what();
    return false;
  }
}

}  // namespace dlcache::fuzz
