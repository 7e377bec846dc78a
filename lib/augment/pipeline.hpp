// A list of transforms, bound to the fields that are loaded. Immutable, so any thread may use it.
#pragma once

#include <vector>

#include "augment/instance_masks.hpp"
#include "augment/setting.hpp"
#include "sampling/epoch.hpp"
#include "store/selection.hpp"

namespace dlcache {

/// One of the values that a pipeline gives for each sample.
struct Output {
  enum class From : std::uint8_t { picture, annotation, stored, polygons, matrix };

  /// As it is after the transforms.
  Field field;
  From from = From::stored;
  /// Its place in the plan's list of that kind, and among the cache's fields.
  std::size_t number = 0;
  std::size_t stored_number = 0;
  /// For an image: the dtype in which it is drawn, and the factors of its last step.
  DType drawn_dtype = DType::uint8;
  std::vector<float> scale = {};
  std::vector<float> bias = {};
};

class Pipeline {
 public:
  /// Takes checked transforms. Throws std::invalid_argument if they do not suit the fields.
  Pipeline(std::shared_ptr<const Selection> selection, std::span<const std::string> fields,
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

  /// Throws Error, naming the sample, if it cannot go through. The plan refers to the pipeline, to
  /// `others`, which it fills, and to `reads`, without which it reads from the mapping.
  [[nodiscard]] Plan plan(const Epoch& epoch, std::int64_t position, std::uint64_t attempt,
                          Reads* reads, std::span<StoredValue> others) const;

  /// Adds all that the plan needs to its reads, and returns about how many bytes drawing it
  /// touches.
  static std::size_t read_ahead(const Plan& plan);

  /// Adds all that any plan of the sample could need.
  void read_all_ahead(std::int64_t index, Reads& reads) const;

  /// Images are H×W×C.
  [[nodiscard]] Extents shape(const Output& output, const Plan& plan) const;

  /// Only an image takes more from the target than its memory.
  void write(const Output& output, const Plan& plan, PixelTarget target) const;

 private:
  /// Without `others`, leaves those out.
  [[nodiscard]] Plan load(std::int64_t index, Reads* reads, std::span<StoredValue> others) const;
  [[nodiscard]] MaskGrid mask_grid(const Plan& plan) const;

  std::shared_ptr<const Selection> selection_;
  std::vector<Output> outputs_;
  std::size_t others_ = 0;
  Action action_;
  bool is_random_ = false;
  bool mixes_ = false;
  bool needs_one_size_ = false;
  std::optional<transforms::PadInstances> padding_;
  transforms::RenderPolygons rendering_;
};

}  // namespace dlcache
