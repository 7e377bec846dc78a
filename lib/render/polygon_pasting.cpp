#include "render/polygon_pasting.hpp"

#include <algorithm>

#include "base/per_thread.hpp"
#include "render/instance_masks.hpp"
#include "render/shared_pixels.hpp"

namespace dlcache {

void paste_polygons(const ops::PastePolygons& op, const Canvas& image) {
  struct Scratch {
    std::vector<std::int32_t> instances;
  };
  // The other image may need the thread's scratch too, so it is rendered first.
  const auto other = SharedPixels::rendered(*op.other);
  const Canvas part = image.crop(op.rows, op.columns);
  auto& instances = per_thread<Scratch>().instances;
  instances.resize(std::max(instances.size(), static_cast<std::size_t>(part.height * part.width)));
  render_instance_map(*op.labels, {part.height, part.width, 1, op.margin}, instances.data());

  const std::int64_t bytes = part.channels * static_cast<std::int64_t>(size_of(part.dtype));
  for (std::int64_t y = 0; y < part.height; ++y) {
    const std::int32_t* row = instances.data() + (y * part.width);
    const std::int32_t* end = row + part.width;
    for (const std::int32_t* stop = row; stop != end;) {
      const std::int32_t* start = std::find_if(stop, end, [](std::int32_t i) { return i != 0; });
      stop = std::find(start, end, 0);
      const std::int64_t offset = (start - row) * bytes;
      std::copy_n(other->canvas().row<std::byte>(y) + offset, (stop - start) * bytes,
                  part.row<std::byte>(y) + offset);
    }
  }
}

}  // namespace dlcache
