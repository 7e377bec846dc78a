// A ValueSlice is a stored value, or the part of it that belongs to one frame of a clip.
#pragma once

#include <optional>

#include "store/column.hpp"

namespace dlcache {

/// If `time` is set, it selects one index of the value's first axis. Otherwise the value is whole.
struct ValueSlice {
  StoredValue value;
  std::optional<std::int64_t> time = std::nullopt;

  [[nodiscard]] Extents shape() const {
    return time ? Extents(std::span(value.shape()).subspan(1)) : value.shape();
  }

  [[nodiscard]] Box region() const {
    Box box = whole(value.shape());
    if (time) {
      box[0] = {*time, *time + 1};
    }
    return box;
  }

  void read(std::byte* out) const { value.read(region(), out); }
};

}  // namespace dlcache
