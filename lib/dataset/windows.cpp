#include <algorithm>

#include "dataset/dataset_impl.hpp"
#include "sampling/permutation.hpp"
#include "store/schema.hpp"

namespace dlcache {
namespace {

/// Every place that a window can have, numbered scene by scene and row by row.
class Places {
 public:
  /// `range(side, axis)` gives the first origin along a side, and how many there are.
  template <typename Range>
  Places(const DatasetImpl& beneath, Sides size, Sides stride, const Range& range)
      : size_(size), stride_(stride) {
    for (std::int64_t row = 0; row < beneath.rows.size(); ++row) {
      const auto sides = sides_of(beneath, row);
      if (!sides) {
        reject("windows need an image, a mask or a dense field, but the dataset has none");
      }
      const auto [top, down] = range((*sides)[0], 0);
      const auto [left, across] = range((*sides)[1], 1);
      if ((static_cast<double>(down) * static_cast<double>(across)) + static_cast<double>(count_) >
          0x1p62) {
        reject("the scenes have more than 2^62 possible window positions");
      }
      scenes_.push_back({count_, across, {top, left}});
      count_ += down * across;
    }
  }

  [[nodiscard]] std::int64_t count() const { return count_; }

  /// The scene that has a place, and that scene's places.
  [[nodiscard]] std::pair<std::int64_t, Slice> scene_of(std::int64_t number) const {
    const auto after = std::ranges::upper_bound(scenes_, number, {}, &Scene::first);
    return {after - scenes_.begin() - 1,
            {(after - 1)->first, after == scenes_.end() ? count_ : after->first}};
  }

  [[nodiscard]] FrameLocation at(std::int64_t number) const {
    const std::int64_t row = scene_of(number).first;
    const Scene& scene = scenes_[static_cast<std::size_t>(row)];
    const std::int64_t top = scene.corner[0] + ((number - scene.first) / scene.across * stride_[0]);
    const std::int64_t left =
        scene.corner[1] + ((number - scene.first) % scene.across * stride_[1]);
    return {row, std::array{Slice{top, top + size_[0]}, Slice{left, left + size_[1]}}};
  }

 private:
  struct Scene {
    std::int64_t first, across;
    Sides corner;
  };

  Sides size_, stride_;
  std::vector<Scene> scenes_;
  std::int64_t count_ = 0;
};

Sides as_sides(const std::vector<std::int64_t>& size) { return {size[0], size[1]}; }

void describe_windows(ViewMapping& mapping, const DatasetImpl& beneath, const views::Fill& fill) {
  mapping.fields = beneath.fields();
  mapping.fields.push_back(fields::array("scene", DType::int64, {}));
  mapping.fields.push_back(fields::array("origin", DType::int64, {2}));
  mapping.fill = fill;
  mapping.has_windows = true;
}

class GridWindowMapping final : public ViewMapping {
 public:
  GridWindowMapping(const DatasetImpl& scenes, const views::Windows& options)
      : places_(scenes, as_sides(options.size), as_sides(options.stride),
                [&](std::int64_t side, std::size_t axis) {
                  const std::int64_t stride = options.stride[axis];
                  const std::int64_t rest = std::max<std::int64_t>(side - options.size[axis], 0);
                  // With gaps between windows, the one that would cover the end may start past it.
                  return Sides{0, std::min(divide_up(rest, stride) + 1, divide_up(side, stride))};
                }) {
    describe_windows(*this, scenes, options.fill);
    size = places_.count();
  }

  [[nodiscard]] FrameLocation locate(std::int64_t sample, std::int64_t /*frame*/,
                                     Random /*random*/) const override {
    return places_.at(sample);
  }

  [[nodiscard]] std::vector<FrameLocation> possible_locations(std::int64_t sample) const override {
    return {places_.at(sample)};
  }

 private:
  Places places_;
};

class RandomWindowMapping final : public ViewMapping {
 public:
  RandomWindowMapping(const DatasetImpl& scenes, const views::RandomWindows& options)
      : places_(scenes, as_sides(options.size), {1, 1},
                [&](std::int64_t side, std::size_t axis) {
                  const std::int64_t rest = side - options.size[axis];
                  const std::int64_t first = std::min(-options.overhang, rest);
                  return Sides{first,
                               std::max<std::int64_t>(rest + options.overhang, 0) - first + 1};
                }),
        shares_(options.count, Random{}) {
    if (places_.count() == 0) {
      reject("windows cannot be made from an empty dataset");
    }
    describe_windows(*this, scenes, options.fill);
    size = options.count;
    is_random = true;
  }

  /// Each sample picks a scene from its own share of all places, so that every scene has its due in
  /// each epoch, and then a place anywhere in that scene. The shares are scrambled, so that even an
  /// unshuffled batch has many scenes.
  [[nodiscard]] FrameLocation locate(std::int64_t sample, std::int64_t /*frame*/,
                                     Random random) const override {
    const double share =
        (static_cast<double>(shares_(sample)) + random.uniform()) / static_cast<double>(size);
    const auto number = static_cast<std::int64_t>(share * static_cast<double>(places_.count()));
    const Slice scene = places_.scene_of(std::min(number, places_.count() - 1)).second;
    return places_.at(scene.start + random.below(scene.size()));
  }

  [[nodiscard]] std::vector<FrameLocation> possible_locations(
      std::int64_t /*sample*/) const override {
    return {};
  }

 private:
  Places places_;
  Permutation shares_;
};

}  // namespace

std::optional<Sides> sides_of(const DatasetImpl& impl, std::int64_t index) {
  return impl.for_sample(index, [&] {
    const std::vector<Field>& all = impl.fields();
    std::optional<Sides> sides;
    const Field* first = nullptr;
    for (std::size_t i = 0; i < all.size(); ++i) {
      if (!is_raster(all[i])) {
        continue;
      }
      const Extents shape = impl.cache->value(impl.find(index), i).shape();
      if (!sides) {
        sides = {shape[0], shape[1]};
        first = &all[i];
      } else if (shape[0] % (*sides)[0] != 0 || shape[1] != shape[0] / (*sides)[0] * (*sides)[1]) {
        fail(
            "field {} has the height and width ({}, {}), but field {} has {}. In a view, every "
            "image and mask must have the size of the first, or a whole multiple of it",
            quote(all[i].name), shape[0], shape[1], quote(first->name), describe_shape(*sides));
      }
    }
    return sides;
  });
}

std::unique_ptr<ViewMapping> make_view_mapping(const DatasetImpl& beneath,
                                               const views::Windows& options) {
  return std::make_unique<GridWindowMapping>(beneath, options);
}

std::unique_ptr<ViewMapping> make_view_mapping(const DatasetImpl& beneath,
                                               const views::RandomWindows& options) {
  return std::make_unique<RandomWindowMapping>(beneath, options);
}

}  // namespace dlcache
