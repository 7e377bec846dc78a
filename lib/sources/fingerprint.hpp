// 128-bit hashes, by which the compiler tells whether something is what it was before.
#pragma once

#include <functional>
#include <ranges>
#include <type_traits>

#include "base/byte_reader.hpp"
#include "base/checksum.hpp"

namespace dlcache {

/// A hash value. Zero means that there is no fingerprint.
struct Fingerprint {
  std::uint64_t high = 0;
  std::uint64_t low = 0;

  Fingerprint& operator+=(const Fingerprint& other) {
    high += other.high;
    low += other.low;
    return *this;
  }
  bool operator==(const Fingerprint&) const = default;
};

Fingerprint fingerprint_bytes(Bytes bytes);

/// Hashes a file a piece at a time, and calls `between_pieces`.
Fingerprint fingerprint_file(const ByteReader& file, const std::function<void()>& between_pieces);

/// Hashes a sequence of strings, ranges, pairs and plain values, which must have no padding bytes.
/// Lengths are hashed too, so ("ab", "c") and ("a", "bc") give different fingerprints.
class Fingerprinter {
 public:
  Fingerprinter() { bytes_.reserve(256); }

  template <typename... T>
  Fingerprinter& add(const T&... values) {
    (add_one(values), ...);
    return *this;
  }

  [[nodiscard]] Fingerprint value() const { return fingerprint_bytes(bytes_of(bytes_)); }

 private:
  template <typename T>
  void add_one(const T& value) {
    if constexpr (std::is_convertible_v<T, std::string_view>) {
      add_one(std::string_view(value).size());
      bytes_ += std::string_view(value);
    } else if constexpr (std::ranges::range<T>) {
      add_one(std::size(value));
      for (const auto& element : value) {
        add_one(element);
      }
    } else if constexpr (requires { value.second; }) {
      add(value.first, value.second);
    } else {
      static_assert(std::is_trivially_copyable_v<T> && !std::is_pointer_v<T>);
      bytes_ += text_of(std::as_bytes(std::span(&value, 1)));
    }
  }

  std::string bytes_;
};

template <typename... T>
Fingerprint fingerprint(const T&... values) {
  return Fingerprinter().add(values...).value();
}

}  // namespace dlcache
