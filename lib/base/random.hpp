// A Random is a counter-based stream of random numbers that depends only on its key. Its values
// decide users' batches, so they must stay the same in all releases.
#pragma once

#include <cstdint>
#include <initializer_list>

namespace dlcache {

/// The SplitMix64 finaliser is a bijection in which each input bit flips about half the output.
constexpr std::uint64_t mix(std::uint64_t x) {
  x = (x ^ (x >> 30U)) * 0xbf58476d1ce4e5b9U;
  x = (x ^ (x >> 27U)) * 0x94d049bb133111ebU;
  return x ^ (x >> 31U);
}

class Random {
 public:
  constexpr Random(std::initializer_list<std::uint64_t> key) {
    for (const std::uint64_t word : key) {
      state_ = bits() ^ word;
    }
  }

  /// Returns an independent stream, keyed by this stream's current state and `word`.
  [[nodiscard]] constexpr Random branch(std::uint64_t word) const { return Random{state_, word}; }

  constexpr std::uint64_t bits() { return mix(state_ += 0x9e3779b97f4a7c15U); }

  /// Draws a number from [low, high).
  constexpr double uniform(double low = 0, double high = 1) {
    return low + ((high - low) * (static_cast<double>(bits() >> 11U) * 0x1p-53));
  }

  /// Draws an integer from [0, count). The bias is below count / 2^64.
  constexpr std::int64_t below(std::int64_t count) {
    return static_cast<std::int64_t>(bits() % static_cast<std::uint64_t>(count));
  }

 private:
  std::uint64_t state_ = 0;
};

}  // namespace dlcache
