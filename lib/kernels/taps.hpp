// Taps hold the filter weights that resample one axis, as a banded matrix.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <span>
#include <utility>
#include <vector>

#include "dlcache/array.hpp"

namespace dlcache {

/// Output i is the sum over k of `weights(i)[k]` × input[`first[i]` + k]. Kernels need each output
/// to have at least one weight, and its weights to sum to 1.
struct Taps {
  std::vector<std::int32_t> first;
  std::vector<std::int32_t> count;
  /// Each output has room for this many weights in `table`. It is at least the largest count.
  std::size_t width = 0;
  std::vector<float> table;

  /// Makes room for `outputs`, with every weight 0.
  void reset(std::size_t outputs, std::size_t max_weights) {
    first.resize(outputs);
    count.resize(outputs);
    width = max_weights;
    table.assign(outputs * width, 0.0F);
  }

  [[nodiscard]] std::size_t size() const { return first.size(); }

  [[nodiscard]] std::span<const float> weights(std::size_t i) const {
    return {table.data() + (i * width), static_cast<std::size_t>(count[i])};
  }

  [[nodiscard]] std::span<float> weights(std::size_t i) {
    return {table.data() + (i * width), static_cast<std::size_t>(count[i])};
  }

  /// Returns the largest count, and at least 1.
  [[nodiscard]] std::size_t most_weights() const {
    std::int32_t most = 1;
    for (const std::int32_t inputs : count) {
      most = std::max(most, inputs);
    }
    return static_cast<std::size_t>(most);
  }

  /// Returns the inputs that these outputs read.
  [[nodiscard]] Slice inputs_of(std::size_t start, std::size_t stop) const {
    Slice inputs = {first[start], first[start]};
    for (std::size_t i = start; i < stop; ++i) {
      inputs = {std::min<std::int64_t>(inputs.start, first[i]),
                std::max<std::int64_t>(inputs.stop, first[i] + count[i])};
    }
    return inputs;
  }

  /// Returns whether each output is a copy of one input.
  [[nodiscard]] bool only_copies() const {
    return std::ranges::all_of(count, [](std::int32_t inputs) { return inputs == 1; });
  }

  /// Returns whether output i is a copy of input i, for every i.
  [[nodiscard]] bool is_identity() const {
    for (std::size_t i = 0; i < size(); ++i) {
      if (count[i] != 1 || std::cmp_not_equal(first[i], i)) {
        return false;
      }
    }
    return true;
  }
};

}  // namespace dlcache
