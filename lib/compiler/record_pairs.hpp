// A size option gives every image of a record the same size. That would ruin pairs for
// super-resolution, and only several records can tell those from unrelated images.
#pragma once

#include <span>

#include "decode/prepare.hpp"

namespace dlcache {

/// Returns the whole number above 1 by which one of a record's images was larger than another, if
/// resizing has changed that. Otherwise it returns 0.
int scale_lost_by_resizing(std::span<const PreparedImage> images);

/// Refuses a source whose first records have all lost the same scale.
class LostScaleCheck {
 public:
  /// Takes each record's `scale_lost_by_resizing`. It throws a Refusal once it has seen enough.
  void add(int scale);

  /// Throws the Refusal for a source that ended before that.
  void finish() const;

 private:
  int seen_ = 0;
  /// This is 0 once the records have disagreed.
  int scale_ = 0;
};

}  // namespace dlcache
