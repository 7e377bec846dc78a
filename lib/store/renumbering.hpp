// A Renumbering gives a field's classes the numbers that they have in a concatenation. It is
// immutable, so any thread may use it.
#pragma once

#include <cstdint>
#include <vector>

#include "store/grid.hpp"

namespace dlcache {

class StoredValue;

class Renumbering {
 public:
  /// `field` is a label, a mask, or a target with a column for each class. Its class i becomes
  /// `numbers[i]`, of `classes` in all. A mask's dtype must hold those numbers.
  Renumbering(Field field, std::vector<std::int64_t> numbers, std::int64_t classes);

  /// Returns the renumbering that has the effect of this one and then of `next`.
  [[nodiscard]] Renumbering then(const Renumbering& next) const;

  /// Returns the shape of a renumbered value, or null if that is its stored shape.
  [[nodiscard]] const Extents* shape() const {
    return field_.kind == Kind::target ? &columns_ : nullptr;
  }

  /// Returns what must be read of the stored value for this region of the renumbered one.
  [[nodiscard]] Box stored_region(const Box& region) const;

  /// Copies a region of the renumbered value to `out`. A number that is no class, such as -1 or
  /// 255, stays as it is. Throws Error if that would make it one of the added classes.
  void read(const StoredValue& stored, const Box& region, std::byte* out) const;

 private:
  template <typename T>
  void renumber(std::byte* values, std::size_t bytes) const;
  void read_columns(const StoredValue& stored, Slice columns, float* out) const;

  Field field_;
  std::vector<std::int64_t> numbers_;
  std::int64_t classes_;
  Extents columns_;
};

}  // namespace dlcache
