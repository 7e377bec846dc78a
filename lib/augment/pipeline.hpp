// A list of transforms, bound to the fields that are loaded. Immutable, so any thread may use it.
#pragma once

#include <vector>

#include "augment/bind_context.hpp"
#include "augment/instance_masks.hpp"
#include "store/dataset_impl.hpp"

namespace dlcache {

/// One of the values that a pipeline gives for each sample.
struct Output {
  /// `column` is a stored value that is small, raw and of one size, and so can be gathered.
  enum class From : std::uint8_t {
    image,
    annotation,
    stored,
    column,
    place,
    polygons,
    keypoints,
    matrix
  };

  /// As it is after the transforms.
  Field field;
  From from = From::stored;
  /// Its place in the plan's list of that kind, and among the cache's fields.
  std::size_t number = 0;
  std::size_t stored_number = 0;
  /// A clip has one slice of it for each frame, all of one shape.
  bool is_track = false;
  /// For an image: the dtype in which it is drawn, and the factors of its last step.
  DType rendered_dtype = DType::uint8;
  std::vector<float> scale = {};
  std::vector<float> bias = {};
};

/// A sample to plan.
struct SampleRequest {
  std::int64_t index = 0;
  Random draws;
  /// Gives the index of a sample to mix in.
  std::function<std::int64_t(Random)> pick;
  /// Without it, all is read from the mapping.
  Reads* reads = nullptr;
};

class Pipeline {
 public:
  /// Takes checked transforms. Throws std::invalid_argument if they do not suit the fields.
  Pipeline(std::shared_ptr<const DatasetImpl> impl, std::span<const std::string> fields,
           const std::vector<Transform>& transforms, bool with_matrix);
  Pipeline(const Pipeline&) = delete;
  Pipeline& operator=(const Pipeline&) = delete;
  ~Pipeline() = default;

  [[nodiscard]] const std::vector<Output>& outputs() const { return outputs_; }
  [[nodiscard]] bool is_random() const { return is_random_; }
  [[nodiscard]] bool mixes() const { return mixes_; }

  /// The rows that per-instance values are padded to in a batch, if they are.
  [[nodiscard]] std::optional<std::int64_t> padded_instances() const;

  /// The fields that no transform changes.
  [[nodiscard]] std::size_t others() const { return others_; }

  /// The plans of a sample: 1, unless it is a clip.
  [[nodiscard]] std::size_t frames() const { return frames_; }

  /// Fills a plan for each frame, and `others()` slices for each plan. The plans refer to those,
  /// to the turn's reads and to the pipeline. Throws Error, naming the sample, if it cannot go
  /// through.
  void plan(const SampleRequest& request, std::span<Plan> plans,
            std::span<ValueSlice> others) const;

  /// Runs `body`, and names the plan's sample in any Error that it throws.
  template <typename Body>
  void for_frame(const Plan& plan, const Body& body) const {
    impl_->for_sample(plan.index, body, plan.place.row, mixes_ ? ", or one mixed into it" : "");
  }

  [[nodiscard]] std::string describe(const Plan& plan) const {
    return impl_->describe(plan.index, plan.place.row);
  }

  /// Adds all that the plan needs to its reads, and returns about how many bytes drawing it
  /// touches.
  // NOLINTNEXTLINE(modernize-use-nodiscard): only a batch needs the size.
  std::size_t read_ahead(const Plan& plan) const;

  /// Adds all that any plan of the sample could need.
  void read_all_ahead(std::int64_t index, Reads& reads) const;

  /// Images are H×W×C.
  [[nodiscard]] Extents shape(const Output& output, const Plan& plan) const;

  /// Only an image and the maps of keypoints take more from the target than its memory.
  void write(const Output& output, const Plan& plan, PixelTarget target) const;

  /// The same for a column and many plans, whose values follow each other. It names the sample in
  /// any Error.
  void gather(const Output& output, std::span<const Plan> plans, const PixelTarget& target) const;

 private:
  /// A plan with only its index and place.
  [[nodiscard]] Plan start(std::int64_t index, std::size_t frame, const Random& draws) const;

  /// Without `others`, leaves those out.
  void load(Plan& plan, Reads* reads, std::span<ValueSlice> others) const;
  void limit_instances(Plan& plan) const;
  [[nodiscard]] MaskGrid mask_grid(const Plan& plan) const;

  std::shared_ptr<const DatasetImpl> impl_;
  std::vector<Output> outputs_;
  std::size_t others_ = 0;
  std::size_t frames_ = 1;
  Fills window_fills_;
  Action action_;
  bool is_random_ = false;
  bool mixes_ = false;
  bool needs_one_size_ = false;
  std::optional<transforms::PadInstances> padding_;
  transforms::RenderPolygons rendering_;
  std::vector<std::pair<transforms::RenderKeypoints, KeypointMap>> keypoint_maps_;
};

}  // namespace dlcache
