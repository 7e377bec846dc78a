// Taps in the fixed-point forms that the uint8 kernels multiply by.
#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "kernels/taps.hpp"

namespace dlcache {

/// Weights in pairs, since one instruction multiplies two neighbours and adds them.
struct FixedTaps {
  static constexpr int kWideBits = 14;

  /// Up to four weights, none negative, become bytes that sum to -128: a signed byte cannot hold
  /// +128. Anything else becomes 16-bit weights that sum to 2^kWideBits, at a third of the speed.
  bool narrow = false;
  /// Pairs for each output. Unused weights are 0.
  std::size_t pairs = 0;
  /// A narrow pair is in the low 16 bits.
  std::vector<std::uint32_t> weights;

  void assign(const Taps& taps);
};

/// Narrow taps along a row, arranged for byte shuffles. The outputs form groups, each of which
/// gathers its inputs from one load, as long as a shuffle reaches. A second pair's load lies
/// two pixels further on.
struct ShuffleTaps {
  /// Output bytes in a group: half a load, or fewer whole pixels where their inputs lie too far
  /// apart.
  std::size_t group_bytes = 0;
  /// For each group, the load's byte offset in the row. Padded to whole vectors of output.
  std::vector<std::uint32_t> loads;
  /// Two bytes for each output byte: the places of its two inputs in its group's load.
  std::vector<std::uint8_t> shuffles;
  /// The matching weights, for the first and second pair.
  std::vector<std::uint8_t> first_weights, second_weights;

  void assign(const Taps& taps, const FixedTaps& fixed, std::size_t channels,
              std::size_t load_bytes, std::size_t vector_bytes);

 private:
  std::vector<std::uint8_t> offsets_;
};

}  // namespace dlcache
