// Binding checks a list of transforms against a loader's fields, once, and turns it into a function
// that plans each sample. A transform that does not suit the fields throws std::invalid_argument.
#pragma once

#include <functional>

#include "base/random.hpp"
#include "dlcache/transforms.hpp"
#include "plan/output.hpp"
#include "plan/sample_plan.hpp"
#include "plan/view_schema.hpp"
#include "store/manifest.hpp"

namespace dlcache {

/// Draws another sample at random, and returns its plan after the transforms that come before the
/// caller. MixUp, CutMix and Mosaic get their other samples from it.
using PartnerSampler = std::function<BranchPlan(Random)>;

/// Draws a transform's parameters for one sample, and adds the result to its plan. Any thread may
/// call it. What it does with its random numbers must stay the same in all releases.
using SampleStep = std::function<void(BranchPlan&, Random, const PartnerSampler&)>;

/// Changes the plans of a whole batch, after every sample is planned and before any is rendered.
/// It changes only the branch with this number. Any thread may call it.
using BatchStep = std::function<void(std::span<SamplePlan>, std::size_t branch, Random)>;

/// Renders an image for a Callback. The transforms lie below rendering, so they are handed this.
using RenderArray = Array (*)(const ImagePlan&, const Output&, bool planar, Reads*);

/// The values of an image, a mask or a dense field after the transforms that are bound so far.
/// Casting and normalising are the same for every sample, so they are folded in here and not into
/// the plans: each channel of an image is its stored value × scale + bias, held as `dtype`.
struct ImageFormat {
  const Field* field = nullptr;
  DType dtype = DType::uint8;
  /// These have a number for each channel of an image or a dense field, and none for a mask.
  std::vector<double> scale;
  std::vector<double> bias;
  /// Whether some values are none of the stored dtype's, so that only the result can hold them.
  bool has_unclipped_values = false;

  [[nodiscard]] bool is_image() const { return field->kind == Kind::image; }

  /// Has the field's output give these values.
  void apply_to(Output& output) const;

  /// Takes one value or one for each channel, and returns one for each channel. It refuses any
  /// other count, and calls the parameter `name` in the message.
  [[nodiscard]] std::vector<double> per_channel(std::span<const double> values,
                                                std::string_view name) const;
  /// Returns the stored values that the transforms so far turn into these, as nearly as possible.
  [[nodiscard]] std::vector<float> stored(std::span<const double> values,
                                          std::string_view name) const;
};

/// A flip gives point i of this annotation the place of point `order[i]`.
struct KeypointSwap {
  std::size_t annotation = 0;
  std::vector<std::int64_t> order;
};

/// Returns whether a field becomes one of a plan's labels, if the transforms change labels at all.
bool is_annotation(const Field& field);

/// What a transform can ask about the loader while it is bound, and what it tells the loader.
class BindContext {
 public:
  /// `view` is null unless the dataset is a view. All that is passed must outlive the context.
  BindContext(const Manifest& manifest, const ViewSchema* view, std::vector<const Field*> loaded);

  /// One for each of a plan's `images`, in the same order.
  std::vector<ImageFormat> formats;
  bool is_normalized = false;
  /// Whether batches differ between epochs. Binding a step that takes random numbers sets it.
  bool is_random = false;
  /// Whether all images and masks of a sample must have one size.
  bool needs_one_size = false;
  /// Whether labels are loaded into the plans. Otherwise they are copied as they are stored.
  bool changes_labels = false;
  /// Whether a transform overwrites a target, which otherwise only mixing changes.
  bool sets_targets = false;
  /// The largest number of samples that can be mixed into one.
  std::int64_t samples = 1;
  std::optional<transforms::PadInstances> padding;
  /// The arrays that transforms add to a batch.
  std::vector<Output> added_outputs;
  std::optional<transforms::ConvertBoundingBoxFormat> box_format;
  /// This runs after all other batch steps.
  BatchStep last_batch_step;
  /// Whether sample i of a batch of B reads the pixels of sample B - 1 - i.
  bool pairs_samples = false;
  /// Whether PadBatch has been bound, after which nothing may move.
  bool is_padded = false;
  /// Whether some geometry is more than a matrix can describe.
  bool bends = false;
  /// Whether a Callback has been bound, and whether its results take the place of the images.
  bool calls_back = false;
  bool has_results = false;
  RenderArray render_array = nullptr;
  /// The number of the view that is being bound. Once MultiView is, `views` is their count.
  std::size_t view_number = 0;
  std::size_t views = 0;

  /// Returns the number of plans for each sample, which is 1 unless the samples are clips.
  [[nodiscard]] std::size_t frames() const;

  /// Adds the step of a transform that sees the whole batch. The transforms that are bound later
  /// run after it, as batch steps too.
  void add_batch_step(BatchStep step);

  /// Returns the batch steps in their order.
  [[nodiscard]] std::vector<BatchStep> all_batch_steps() const;

  /// Returns a step that runs the transforms in order, each with its own stream of random numbers.
  SampleStep bind(const std::vector<Transform>& transforms);
  /// Does the same for transforms that run for only some samples.
  SampleStep bind_conditionally(const std::vector<Transform>& transforms);

  /// Returns whether a batch has this loaded field.
  [[nodiscard]] bool delivers(const Field& field) const {
    return !has_results || field.kind != Kind::image;
  }
  /// Returns whether a field of this kind is loaded.
  [[nodiscard]] bool has(Kind kind) const;
  /// Returns whether a mask, or anything that belongs to instances, is loaded.
  [[nodiscard]] bool has_masks_or_instances() const;
  /// Returns the loaded field of this name, or null.
  [[nodiscard]] const Field* find(std::string_view name) const;
  /// Returns the formats of the images, without the masks. It refuses if there is none.
  std::vector<ImageFormat*> images();

  /// A transform that renders labels at the images' size calls this.
  void require_one_size();

  /// Every geometric transform calls one of these two, so that labels follow the pixels. The second
  /// is for one that pads, and returns the fills for its plans. An empty `fill` is grey. If a mask
  /// is loaded and the transform `uses_fill`, a fill other than 0 needs a `mask_fill`.
  void move_pixels();
  Fills move_pixels(std::span<const double> fill, std::optional<std::int64_t> mask_fill,
                    bool uses_fill = true);
  /// Prepares for a view with windows, before any transform is bound, and returns their fills.
  Fills crop_to_windows();

  /// Declares that the transform mixes `more` other samples into each, from its PartnerSampler.
  void mix(std::int64_t more, std::optional<std::int64_t> num_classes);

  /// Declares that the transform mixes another sample of the batch into each.
  void mix_pairs(std::optional<std::int64_t> num_classes);

  /// Refuses masks and dense fields, for a transform that blends pixels.
  void require_only_images(std::string_view remedy) const;
  /// Once all transforms are bound, this returns the number of classes if mixing turns a label into
  /// a share for each class.
  [[nodiscard]] std::optional<std::int64_t> shared_classes() const;

  /// Refuses a loaded field that would keep the first sample's value when samples are mixed. Fields
  /// that only say where a sample came from are allowed.
  void require_mixable_fields() const;
  /// Refuses to be inside RandomApply or RandomChoice, for a transform that decides a batch's form.
  void require_unconditional() const;
  /// Refuses images that are already normalised, or not uint8.
  void require_bytes();

  /// Refuses images that are already normalised. With `colour`, it also refuses any that are not
  /// uint8 with one or three channels.
  void require_levels(bool colour);

  /// Returns how a flip exchanges left and right keypoints, by `flip_index` or else by the cache's.
  [[nodiscard]] std::vector<KeypointSwap> keypoint_swaps(
      const std::optional<std::vector<std::int64_t>>& flip_index) const;

 private:
  [[nodiscard]] bool has_coordinates() const;
  [[nodiscard]] SampleStep bind_one(const Transform& transform);
  void count_mixed(std::int64_t more, std::optional<std::int64_t> num_classes);

  const Manifest* manifest_;
  const ViewSchema* view_;
  std::vector<const Field*> loaded_;
  std::vector<BatchStep> batch_steps_;
  bool conditional_ = false;
  /// The `num_classes` that a transform gave.
  std::optional<std::int64_t> classes_;
};

}  // namespace dlcache
