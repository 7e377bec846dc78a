// PixelRows gives a kernel its input a few rows at a time, so that compressed rows can be decoded
// just before they are used.
#pragma once

#include <functional>
#include <utility>

#include "kernels/pixels.hpp"

namespace dlcache {

class PixelRows {
 public:
  /// Returns the rows that it is asked for. At least kOverread bytes after each may be read.
  using Decode = std::function<PixelView(Slice rows)>;
  static constexpr std::int64_t kOverread = 128;

  /// Serves pixels that are all in memory already.
  PixelRows(const PixelView& pixels) : pixels_(pixels) {}  // NOLINT(google-explicit-constructor)

  /// `shape` describes the pixels, and needs no data.
  PixelRows(const PixelView& shape, Decode decode) : pixels_(shape), decode_(std::move(decode)) {}

  /// Its data and its stride are only valid if the source `is_whole`.
  [[nodiscard]] const PixelView& shape() const { return pixels_; }
  [[nodiscard]] bool is_whole() const { return !decode_; }

  /// The view is valid until the next call. Asking for rows from the top down is the quickest.
  [[nodiscard]] PixelView rows(Slice rows) const {
    return decode_ ? decode_(rows) : pixels_.crop(rows, {0, pixels_.width});
  }

  [[nodiscard]] PixelView all() const { return rows({0, pixels_.height}); }

 private:
  PixelView pixels_;
  Decode decode_;
};

}  // namespace dlcache
