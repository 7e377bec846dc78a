#include "loader/aspect_ratios.hpp"

#include <algorithm>

#include "store/schema.hpp"

namespace dlcache {
namespace {

std::size_t field_to_measure(const std::vector<Field>& all,
                             const std::optional<std::string>& name) {
  auto found = name ? std::ranges::find(all, *name, &Field::name)
                    : std::ranges::find(all, Kind::image, &Field::kind);
  if (!name && found == all.end()) {
    found = std::ranges::find_if(all, is_raster);
  }
  if (found != all.end() && is_raster(*found)) {
    return static_cast<std::size_t>(found - all.begin());
  }
  if (!name) {
    reject(
        "GroupByAspect needs an image or a mask, but the dataset has neither. Use shuffle=True "
        "instead");
  }
  std::vector<std::string> rasters;
  for (const Field& field : all) {
    if (is_raster(field)) {
      rasters.push_back(field.name);
    }
  }
  reject("GroupByAspect's field must be an image or a mask, not {}. The possible fields are {}",
         quote(*name), quote_all(rasters));
}

}  // namespace

AspectRatioOf aspect_ratios(const DatasetImpl& impl, const samplers::GroupByAspect& options) {
  const std::size_t field = field_to_measure(impl.stored().fields(), options.field);
  if (impl.mapping && impl.mapping->has_windows) {
    return {};
  }
  return [&impl, field](std::int64_t index) {
    return impl.for_sample(index, [&] {
      const Extents shape = impl.cache->value(impl.find(index), field).shape();
      return static_cast<double>(shape[1]) / static_cast<double>(shape[0]);
    });
  };
}

}  // namespace dlcache
