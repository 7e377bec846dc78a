#include "render/shared_pixels.hpp"

#include <algorithm>

#include "codec/codec.hpp"
#include "render/image.hpp"
#include "render/pass_sources.hpp"
#include "render/source_pixels.hpp"

namespace dlcache {
namespace {

SharedPixels*& current_shared_pixels() {
  thread_local SharedPixels* current = nullptr;
  return current;
}

Slice hull_of(Slice one, Slice two) {
  return {std::min(one.start, two.start), std::max(one.stop, two.stop)};
}

/// Returns the pixels on each side of a decoded region's rows, which the decoder may overwrite.
std::int64_t margin_of(const SharedRegion& region) {
  return region.source->stored.decodes_regions() ? kDecodeMargin : 0;
}

Surface decode_shared(const SharedRegion& region) {
  const StoredValue& stored = region.source->stored;
  const std::int64_t margin = margin_of(region);
  Surface surface(region.reader->dtype, region.rows.size(), region.columns.size() + (2 * margin),
                  region.reader->channels);
  const Canvas inside =
      surface.canvas().crop({0, region.rows.size()}, {margin, margin + region.columns.size()});
  const Box box = region_of(stored, region.rows, region.columns);
  if (margin > 0) {
    stored.decode_region(box, inside.data, inside.stride, true);
  } else {
    stored.read(box, inside.data);
  }
  return surface;
}

}  // namespace

std::vector<SharedRegion> find_shared_regions(const SamplePlan& plan) {
  std::vector<SharedRegion> regions;
  if (plan.branches.size() < 2) {
    return regions;
  }
  const auto include = [&](const PixelSource& source, const ImagePass& reader, Slice rows,
                           Slice columns) {
    if (!source.shared || source.shared->sample != &plan || rows.size() * columns.size() == 0) {
      return;
    }
    auto found = std::ranges::find_if(regions, [&](const SharedRegion& region) {
      return region.source->shared == source.shared;
    });
    if (found == regions.end()) {
      found = regions.insert(found, {&source, &reader, rows, columns});
    }
    found->rows = hull_of(found->rows, rows);
    found->columns = hull_of(found->columns, columns);
    found->area_read += rows.size() * columns.size();
  };
  for (const BranchPlan& branch : plan.branches) {
    for (const ImagePlan& image : branch.images) {
      for_each_source(image.last_pass(), include);
    }
  }
  // Small views that lie far apart in a large image have little in common.
  std::erase_if(regions, [](const SharedRegion& region) {
    return region.source->stored.decodes_regions() &&
           region.rows.size() * region.columns.size() > region.area_read;
  });
  return regions;
}

SharedPixels::SharedPixels() { current_shared_pixels() = this; }

SharedPixels::~SharedPixels() { current_shared_pixels() = nullptr; }

void SharedPixels::add(const SamplePlan& plan) {
  for (const SharedRegion& region : find_shared_regions(plan)) {
    regions_.emplace_back(region, std::nullopt);
  }
}

std::optional<PixelView> SharedPixels::decoded(const PixelSource& source, Slice rows,
                                               Slice columns) {
  SharedPixels* self = source.shared ? current_shared_pixels() : nullptr;
  if (self == nullptr || rows.size() * columns.size() == 0) {
    return std::nullopt;
  }
  for (auto& [region, surface] : self->regions_) {
    if (region.source->shared == source.shared) {
      if (!surface) {
        surface = decode_shared(region);
      }
      const std::int64_t left = region.columns.start - margin_of(region);
      return surface->view().crop({rows.start - region.rows.start, rows.stop - region.rows.start},
                                  {columns.start - left, columns.stop - left});
    }
  }
  return std::nullopt;
}

std::shared_ptr<const Surface> SharedPixels::rendered(const ImagePass& pass) {
  SharedPixels* self = pass.is_shared ? current_shared_pixels() : nullptr;
  if (self == nullptr) {
    return std::make_shared<const Surface>(render_image(pass));
  }
  for (const auto& [known, result] : self->results_) {
    if (known == &pass) {
      return result;
    }
  }
  auto result = std::make_shared<const Surface>(render_image(pass));
  self->results_.emplace_back(&pass, result);
  return result;
}

}  // namespace dlcache
