// Converts enumerators to and from the names that JSON, the command line and Python all use.
#pragma once

#include <array>
#include <cstddef>
#include <string_view>

#include "base/errors.hpp"
#include "dlcache/array.hpp"

namespace dlcache {

/// Each enumeration specialises this with `kAll`, an array of its enumerators' names in order.
template <typename Enum>
struct Names;

template <>
struct Names<DType> {
  static constexpr std::array kAll = {"bool",     "uint8",   "int8",    "uint16",    "int16",
                                      "uint32",   "int32",   "uint64",  "int64",     "float16",
                                      "bfloat16", "float32", "float64", "complex64", "complex128"};
};

template <typename Enum>
std::string_view name_of(Enum value) {
  return Names<Enum>::kAll.at(static_cast<std::size_t>(value));
}

/// Throws std::invalid_argument for an unknown word. `what` names the option in the message.
template <typename Enum>
Enum parse_name(std::string_view word, std::string_view what) {
  const auto& names = Names<Enum>::kAll;
  for (std::size_t i = 0; i < names.size(); ++i) {
    if (word == names[i]) {
      return static_cast<Enum>(i);
    }
  }
  reject("{} must be one of {}, not {}", what, quote_all(names, names.size()), quote(word));
}

}  // namespace dlcache
