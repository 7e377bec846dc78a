// An UploadBatch lays out one batch's arrays for one GPU in a staging slot, and unpacks them there.
// One thread adds and allocates the arrays. After `send`, any thread may deliver them.
#pragma once

#include <optional>
#include <span>
#include <vector>

#include "device/ring.hpp"
#include "dlcache/upload.hpp"

namespace dlcache {

/// Describes images that are uploaded as B×H×W×C of `dtype`. The GPU converts them to value × scale
/// + bias, in their array's dtype and layout.
struct PackedImages {
  DType dtype = DType::uint8;
  std::span<const float> scale;
  std::span<const float> bias;
};

/// An UploadBatch must be owned by a shared_ptr.
class UploadBatch : public std::enable_shared_from_this<UploadBatch> {
 public:
  explicit UploadBatch(std::shared_ptr<StagingSlot> staging) : staging_(std::move(staging)) {}

  [[nodiscard]] int device() const { return staging_->device(); }
  [[nodiscard]] const std::vector<ArrayLayout>& arrays() const { return arrays_; }

  /// Adds an array, and returns its offset in the memory that `allocate` will return.
  std::size_t add(ArrayLayout layout, const std::optional<PackedImages>& packed);

  std::byte* allocate();

  /// Starts the upload of all arrays in one copy. Call it once the memory is filled.
  Upload send();

  void deliver(std::span<void* const> destinations, void* stream) const;

 private:
  struct Item {
    std::size_t offset = 0;
    std::size_t bytes = 0;
    /// `deliver` fills in the conversion's pointers. It is unset for a plain copy.
    std::optional<Conversion> conversion;
    std::vector<float> factors;
    std::size_t factors_offset = 0;
  };

  std::size_t take(std::size_t bytes);

  std::shared_ptr<StagingSlot> staging_;
  std::vector<ArrayLayout> arrays_;
  std::vector<Item> items_;
  std::size_t size_ = 0;
};

}  // namespace dlcache
