#include "render/source_pixels.hpp"

#include <algorithm>
#include <vector>

#include "base/per_thread.hpp"

namespace dlcache {
namespace {

PixelView dense_view(const std::byte* data, DType dtype, std::int64_t height, std::int64_t width,
                     std::int64_t channels) {
  return {data,  dtype,    height,
          width, channels, width * channels * static_cast<std::int64_t>(size_of(dtype))};
}

/// Grows `memory` to hold the view, and points the view at it.
std::byte* back_with(std::vector<std::byte>& memory, PixelView& view) {
  memory.resize(std::max(memory.size(), static_cast<std::size_t>(view.height * view.stride)));
  view.data = memory.data();
  return memory.data();
}

template <typename T>
void copy_with_border(const PixelView& source, std::span<const float> fill, T* out) {
  const auto put_fill = [&](std::int64_t pixels) {
    for (; pixels > 0; --pixels) {
      out = std::ranges::transform(fill, out, [](float x) { return static_cast<T>(x); }).out;
    }
  };
  put_fill(source.width + 2);
  for (std::int64_t y = 0; y < source.height; ++y) {
    put_fill(1);
    out = std::copy_n(source.row<T>(y), source.width * source.channels, out);
    put_fill(1);
  }
  put_fill(source.width + 2);
}

}  // namespace

Box region_of(const StoredValue& image, Slice rows, Slice columns) {
  Box region = whole(image.shape());
  region[0] = rows;
  region[1] = columns;
  return region;
}

SourcePixels::SourcePixels(const StoredValue& image, DType dtype, std::int64_t channels, Slice rows,
                           Slice columns)
    : view_(dense_view(nullptr, dtype, rows.size(), columns.size(), channels)) {
  if (const std::byte* pixels = image.in_place(rows)) {
    view_ = dense_view(pixels, dtype, rows.size(), image.shape()[1], channels)
                .crop({0, rows.size()}, columns);
  } else if (image.decodes_regions() && rows.size() > 0 && columns.size() > 0) {
    decoded_.emplace(image, view_, rows, columns);
  } else {
    auto& memory = per_thread<std::vector<std::byte>, struct Decoded>();
    image.read(region_of(image, rows, columns), back_with(memory, view_));
  }
}

PixelRows SourcePixels::rows() {
  return decoded_ ? PixelRows(view_, [this](Slice rows) { return decoded_->rows(rows); })
                  : PixelRows(view_);
}

PixelView with_border(const PixelView& source, std::span<const float> fill) {
  auto& memory = per_thread<std::vector<std::byte>, struct Bordered>();
  PixelView view =
      dense_view(nullptr, source.dtype, source.height + 2, source.width + 2, source.channels);
  std::byte* out = back_with(memory, view);
  with_pixel_type(source.dtype, [&]<typename T>(T /*type*/) {
    copy_with_border(source, fill, reinterpret_cast<T*>(out));
  });
  return view;
}

}  // namespace dlcache
