// Lays some planned samples out as one batch, and writes them into it.
#pragma once

#include <map>
#include <span>
#include <vector>

#include "loader/batch_memory.hpp"
#include "loader/resolved_config.hpp"

namespace dlcache {

class Collator {
 public:
  /// Allocates the arrays. It takes a plan for each frame, which must outlive it, as must
  /// `configuration`. Throws Error if the samples do not fit together.
  Collator(const ResolvedConfig& resolved, BatchMemory memory, std::span<const Plan> plans);

  /// Any threads may write different plans at once. It names the sample in any Error.
  void write(std::size_t first, std::size_t count) const;

  /// Of the arrays.
  [[nodiscard]] std::size_t bytes() const { return bytes_; }

  BatchMemory& memory() { return memory_; }

 private:
  /// One field of the batch.
  struct BatchArray {
    const Output* output = nullptr;
    PixelTarget target;
    /// The array's number in the memory, and each plan's offset in it unless it is a column.
    std::size_t array = 0;
    std::vector<std::size_t> places;
    /// The room that each sample has, if instances are padded.
    std::size_t padded_bytes = 0;
  };

  [[nodiscard]] std::string describe(std::size_t plan) const;

  /// Adds an array whose first axis counts the plans. For clips, that becomes two.
  std::size_t add_stacked(ArrayLayout layout, const std::optional<PackedImages>& packed = {});

  /// From `axis` on, where all samples must agree.
  [[nodiscard]] Shape common_shape(const Field& field, std::span<const Extents> shapes,
                                   std::size_t axis) const;
  void lay_out_images(BatchArray& target_array, std::span<const Extents> shapes);
  void lay_out_values(BatchArray& target_array, std::span<const Extents> shapes);
  void lay_out_column(BatchArray& target_array);
  void allocate();

  const ResolvedConfig* resolved_;
  BatchMemory memory_;
  std::span<const Plan> plans_;
  std::vector<BatchArray> arrays_;
  /// The arrays that are not fields, by name.
  std::map<std::string, std::vector<std::int64_t>> numbers_;
  std::size_t bytes_ = 0;
};

}  // namespace dlcache
