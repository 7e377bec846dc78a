// Converts Taps to the fixed-point forms that the uint8 kernels multiply by.
#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "kernels/taps.hpp"

namespace dlcache {

/// Holds fixed-point weights in pairs, since one instruction multiplies two inputs and adds them.
struct FixedTaps {
  static constexpr int kWideBits = 14;

  /// Narrow taps have up to four non-negative weights, as bytes that sum to -128 (+128 would not
  /// fit). Other taps have 16-bit weights that sum to 2^kWideBits, and run at a third of the speed.
  bool narrow = false;
  /// Each output has this many pairs. Unused weights are 0.
  std::size_t pairs = 0;
  /// A narrow pair is in the low 16 bits.
  std::vector<std::uint32_t> weights;

  void assign(const Taps& taps);
};

/// Holds weights out of 2^kWideBits, for a kernel that rounds each product to 16 bits.
struct WordTaps {
  /// With more, the roundings would add up to a noticeable error.
  static constexpr std::size_t kMaxTaps = 16;

  /// No output has more weights than this.
  std::size_t taps = 0;
  /// These are laid out as in `Taps::table`. Each is in both halves, which is quicker to broadcast.
  std::vector<std::int32_t> weights;

  /// Returns false for taps that are narrow, that are too many, or whose sum could overflow.
  [[nodiscard]] bool assign(const Taps& from);
};

/// Narrow taps along a row, arranged for byte shuffles. The outputs form groups. Each group gathers
/// its inputs from one load, which is as wide as a shuffle can reach. The load for a second pair of
/// weights starts two pixels further on.
struct ShuffleTaps {
  /// A group has this many output bytes: half a load, or fewer whole pixels if their inputs lie too
  /// far apart.
  std::size_t group_bytes = 0;
  /// Holds the byte offset in the row of each group's load, padded to whole vectors of output.
  std::vector<std::uint32_t> loads;
  /// Holds two bytes for each output byte: the offsets of its two inputs in its group's load.
  std::vector<std::uint8_t> shuffles;
  /// These hold the matching weights of the first and the second pair.
  std::vector<std::uint8_t> first_weights, second_weights;

  void assign(const Taps& taps, const FixedTaps& fixed, std::size_t channels,
              std::size_t load_bytes, std::size_t vector_bytes);

 private:
  std::vector<std::uint8_t> offsets_;
};

}  // namespace dlcache
