// What a transform is told when it is bound to a loader's fields, and what it tells the loader. All
// of this is the same for every sample. A transform that does not suit throws
// std::invalid_argument.
#pragma once

#include <functional>
#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "augment/keypoint_maps.hpp"
#include "augment/plan.hpp"
#include "base/random.hpp"
#include "dlcache/transforms.hpp"
#include "store/manifest.hpp"

namespace dlcache {

/// Plans another sample, drawn at random, through the transforms that come before.
using PartnerSampler = std::function<Plan(Random)>;

/// A bound transform. What it does with its random numbers must stay the same in all releases.
using Action = std::function<void(Plan&, Random, const PartnerSampler&)>;

/// An image or a mask, after the per-pixel steps so far: each channel of an image is its stored
/// value × scale + bias, held as `dtype`.
struct ImageState {
  const Field* field = nullptr;
  DType dtype = DType::uint8;
  std::vector<double> scale;
  std::vector<double> bias;

  [[nodiscard]] bool is_mask() const { return field->kind == Kind::mask; }

  /// One value for each channel, from one or as many. `name` is for the message otherwise.
  [[nodiscard]] std::vector<double> per_channel(std::span<const double> values,
                                                std::string_view name) const;

  /// The nearest stored values to those that the steps so far turn into these.
  [[nodiscard]] std::vector<float> stored(std::span<const double> values,
                                          std::string_view name) const;
};

/// An annotation whose left and right a flip exchanges, and how.
struct KeypointSwap {
  std::size_t annotation = 0;
  std::vector<std::int64_t> order;
};

/// Whether a field goes into a plan's labels, when transforms change those.
bool is_annotation(const Field& field);

class BindContext {
 public:
  /// `mapping` is null unless the dataset is a view.
  BindContext(const Manifest& manifest, const ViewMapping* mapping,
              std::vector<const Field*> loaded);

  /// In the order of a plan's parts.
  std::vector<ImageState> images_and_masks;
  /// Inside RandomApply or RandomChoice.
  bool conditional = false;
  bool is_normalized = false;

  bool is_random = false;
  bool needs_one_size = false;
  bool changes_labels = false;
  /// The most samples that go into one.
  std::int64_t samples = 1;
  /// As a transform gave it.
  std::optional<std::int64_t> classes;
  std::optional<transforms::PadInstances> padding;
  std::optional<transforms::RenderPolygons> rendering;
  std::vector<std::pair<transforms::RenderKeypoints, KeypointMap>> keypoint_maps;

  /// Runs them in order. Each gets its own branch of the random numbers.
  Action bind(const std::vector<Transform>& transforms);

  /// Once all is bound: the number of classes, if a label becomes a share for each.
  [[nodiscard]] std::optional<std::int64_t> shared_classes() const;

  [[nodiscard]] bool has(Kind kind) const;

  /// Null unless it is loaded.
  [[nodiscard]] const Field* find(std::string_view name) const;

  /// Every geometric transform calls one of these two. An empty fill is grey. If a mask is loaded,
  /// a fill other than 0 needs a `mask_fill`, unless the transform never `uses_fill`.
  void move_pixels();
  Fills move_pixels(std::span<const double> fill, std::optional<std::int64_t> mask_fill,
                    bool uses_fill = true);

  /// For a mapping with windows, before any transform.
  Fills cut_windows();

  /// For a transform that takes in `more` other samples.
  void mix(std::int64_t more, std::optional<std::int64_t> num_classes);

  /// Refuses a loaded field that would keep the first sample's value when samples are mixed. Fields
  /// that only say where a sample came from are allowed.
  void require_mixable_fields() const;

  /// Whether a mask, or anything that belongs to instances, is loaded.
  [[nodiscard]] bool has_masks_or_instances() const;

  /// Without the masks. There is at least one.
  std::vector<ImageState*> images();

  void require_unconditional() const;

  /// Images that are not normalised yet; with `colour`, uint8 with one or three channels.
  void require_levels(bool colour);

  [[nodiscard]] std::vector<KeypointSwap> keypoint_swaps(
      const std::optional<std::vector<std::int64_t>>& flip_index) const;

 private:
  [[nodiscard]] bool has_coordinates() const;
  const Manifest* manifest_;
  const ViewMapping* mapping_;
  std::vector<const Field*> loaded_;
};

}  // namespace dlcache
