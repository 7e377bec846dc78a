#include "kernels/resample.hpp"

#include <hwy/cache_control.h>

#include <algorithm>
#include <numeric>
#include <vector>

#include "base/per_thread.hpp"
#include "kernels/band.hpp"
#include "kernels/gather.hpp"

namespace dlcache {

void resample(const PixelView& source, const Taps& rows, const Taps& columns,
              const PixelTarget& target) {
  // Shuffles move small pixels along a row faster than `gather` does.
  const bool bytes = source.dtype == DType::uint8 && source.channels <= 4;
  if (bytes ? rows.is_identity() && columns.is_identity()
            : rows.only_copies() && columns.only_copies()) {
    gather(source, rows.first, columns.first, false, target);
  } else if (bytes) {
    resample_bytes(source, rows, columns, target);
  } else {
    resample_floats(source, rows, columns, target);
  }
  hwy::FlushStream();
}

void resample_transposed(const PixelView& source, const Taps& rows, const Taps& columns,
                         const PixelTarget& target) {
  if (rows.only_copies() && columns.only_copies()) {
    gather(source, rows.first, columns.first, true, target);
  } else {
    struct Scratch {
      std::vector<std::uint8_t> upright;
      std::vector<std::int32_t> places;
    };
    auto& [memory, places] = per_thread<Scratch>();
    const Band upright(memory, columns.size() * static_cast<std::size_t>(source.pixel_bytes()),
                       rows.size());
    const PixelView view = upright.view(source, rows.size(), columns.size());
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
