// Rows lists which of a cache's samples a dataset holds, and in which order. It is immutable and
// cheap to copy.
#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "store/manifest.hpp"

namespace dlcache {

class Rows {
 public:
  struct Shifted;

  static Rows of_ranges(std::vector<Slice> ranges);
  static Rows of_list(std::vector<std::int64_t> numbers);

  /// Returns the rows of each piece in turn.
  static Rows of_pieces(std::span<const Shifted> pieces);

  /// Maps and checks the split's list, if it has one.
  static Rows of_split(const Path& cache, const SplitRef& split, std::int64_t total);

  [[nodiscard]] std::int64_t size() const { return size_; }

  /// `index` must be below the size.
  [[nodiscard]] std::int64_t operator[](std::int64_t index) const;

  /// Returns the first `count` rows. `count` must be at most the size.
  [[nodiscard]] Rows first(std::int64_t count) const;

  /// Returns whether any number lies in `range`. The numbers must ascend, as a split's do.
  [[nodiscard]] bool overlaps(Slice range) const;

 private:
  std::int64_t size_ = 0;
  std::vector<Slice> ranges_;
  /// Holds the number of samples up to the end of each range.
  std::vector<std::int64_t> ends_;
  std::span<const std::int64_t> list_;
  std::shared_ptr<const void> list_owner_;
};

/// Stands for the rows with `offset` added to each number.
struct Rows::Shifted {
  Rows rows;
  std::int64_t offset = 0;
};

}  // namespace dlcache
