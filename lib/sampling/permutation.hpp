// A Permutation computes a shuffle of [0, size) without storing it, at the same cost for any
// position. It decides users' batches, so it must stay the same in all releases.
#pragma once

#include <array>
#include <cstdint>

#include "base/random.hpp"

namespace dlcache {

class Permutation {
 public:
  Permutation(std::int64_t size, Random random);

  /// `position` must be below the size.
  [[nodiscard]] std::int64_t operator()(std::int64_t position) const;

 private:
  std::uint64_t size_;
  unsigned low_bits_;
  unsigned high_bits_;
  std::array<std::uint64_t, 8> keys_ = {};
};

}  // namespace dlcache
