#include "kernels/resample.hpp"

#include <hwy/cache_control.h>

#include <algorithm>
#include <numeric>
#include <vector>

#include "base/per_thread.hpp"
#include "kernels/band.hpp"
#include "kernels/gather.hpp"
#include "kernels/store_rows.hpp"

namespace dlcache {
namespace {

constexpr std::int64_t kCopiedRows = 16;

}  // namespace

void resample(const PixelRows& source, const Taps& rows, const Taps& columns,
              const PixelTarget& target) {
  const PixelView& shape = source.shape();
  // Shuffles move small pixels along a row faster than `gather` does.
  const bool bytes = shape.dtype == DType::uint8 && shape.channels <= 4;
  if (!source.is_whole() && !std::ranges::is_sorted(rows.first)) {
    resample(source.all(), rows, columns, target);
  } else if (rows.is_identity() && columns.is_identity()) {
    const std::int64_t step = source.is_whole() ? std::ssize(rows) : kCopiedRows;
    for (std::int64_t top = 0; top < std::ssize(rows); top += step) {
      const PixelView part = source.rows({top, std::min(top + step, std::ssize(rows))});
      store_rows(part.crop({0, part.height}, {0, std::ssize(columns)}), top, target);
    }
  } else if (bytes) {
    resample_bytes(source, rows, columns, target);
  } else if (rows.only_copies() && columns.only_copies()) {
    gather(source.all(), rows.first, columns.first, false, target);
  } else {
    resample_floats(source, rows, columns, target);
  }
  hwy::FlushStream();
}

void resample_transposed(const PixelRows& source, const Taps& rows, const Taps& columns,
                         const PixelTarget& target) {
  if (rows.only_copies() && columns.only_copies()) {
    gather(source.all(), rows.first, columns.first, true, target);
  } else {
    struct Scratch {
      std::vector<std::uint8_t> upright;
      std::vector<std::int32_t> places;
    };
    auto& [memory, places] = per_thread<Scratch>();
    const Band upright(memory,
                       columns.size() * static_cast<std::size_t>(source.shape().pixel_bytes()),
                       rows.size());
    const PixelView view = upright.view(source.shape(), rows.size(), columns.size());
    resample(source, rows, columns,
             {.data = upright.row<std::byte>(0),
              .dtype = view.dtype,
              .height = view.height,
              .stride = view.stride});
    places.resize(std::max(rows.size(), columns.size()));
    std::iota(places.begin(), places.end(), 0);
    gather(view, std::span(places).first(rows.size()), std::span(places).first(columns.size()),
           true, target);
  }
  hwy::FlushStream();
}

}  // namespace dlcache
