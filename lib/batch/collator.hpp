// Decides how samples are put together as a batch, and allocates it. Every batch is laid out here,
// whether its values are rendered from plans (planned_batch.hpp) or come from Python
// (array_batch.hpp).
#pragma once

#include <functional>

#include "batch/batch_memory.hpp"
#include "kernels/pixels.hpp"
#include "plan/output.hpp"
#include "store/grid.hpp"

namespace dlcache {

/// One thread adds the arrays and calls `allocate`. Any threads may then write different values to
/// their targets. Last, one thread calls `finish`.
class Collator {
 public:
  /// Returns words that name the sample that gave value i, for a message.
  using DescribeValue = std::function<std::string(std::size_t)>;

  explicit Collator(BatchMemory memory) : memory_(std::move(memory)) {}

  /// Adds an array of values with these shapes, of which there is at least one, and returns its
  /// number. `output` must outlive this. Throws Error if the values do not fit together.
  ///
  /// Images come as ...×H×W×C and become B×...×C×H×W. Other values are stacked, unless the output
  /// names offsets. They are then joined along their first axis, or padded to the same length.
  std::size_t add(const Output& output, std::span<const Extents> shapes,
                  const DescribeValue& describe);
  /// Does the same for values that all have the shape of the output's field. Their targets follow
  /// each other without a gap.
  std::size_t add_uniform(const Output& output, std::size_t count);
  /// Adds "index", the samples' indices in their dataset.
  void add_indices(std::vector<std::int64_t> indices) {
    numbers_["index"].values = std::move(indices);
  }

  void allocate();
  /// Returns the size of the values that are to be written.
  [[nodiscard]] std::size_t bytes() const { return bytes_; }

  /// Returns where and how one value is to be written, after filling any padding that follows it.
  [[nodiscard]] PixelTarget prepare_target(std::size_t array, std::size_t value) const;

  /// Starts the uploads, and gives the batch up.
  StagedBatch finish() { return memory_.finish(); }

 private:
  struct BatchArray {
    const Output* output = nullptr;
    /// Its `data` is null.
    PixelTarget target = {};
    /// The array's number in the memory.
    std::size_t number = 0;
    /// Value i starts at byte `starts[i]`, or at i × `step` if there are no starts.
    std::vector<std::size_t> starts = {};
    std::size_t step = 0;
    bool is_padded = false;
  };

  /// An int64 array of indices, offsets or counts.
  struct Numbers {
    std::vector<std::int64_t> values;
    std::optional<std::int64_t> frames;
  };

  /// Adds an array whose first axis counts the values. For clips, that axis becomes two.
  std::size_t add_stacked(ArrayLayout layout, std::optional<std::int64_t> frames,
                          const std::optional<PackedImages>& packed = {});
  std::size_t add_images(const Output& output, const Shape& image, std::size_t count);
  std::size_t add_joined(const Output& output, Shape row, std::span<const Extents> shapes);
  std::size_t add_values(const Output& output, Shape shape, std::size_t count);
  std::size_t keep(BatchArray array, std::size_t bytes);

  BatchMemory memory_;
  std::vector<BatchArray> arrays_;
  std::map<std::string, Numbers> numbers_;
  std::size_t bytes_ = 0;
};

}  // namespace dlcache
