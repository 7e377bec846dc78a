// The arrays of one batch that travel to one GPU: where each lies in a staging slot, and how it is
// unpacked. One thread adds and allocates them; after `send`, any thread may deliver them.
#pragma once

#include <optional>
#include <span>
#include <vector>

#include "device/ring.hpp"
#include "dlcache/upload.hpp"

namespace dlcache {

/// Images that travel as B×H×W×C of `dtype`, to become value × scale + bias in their array's dtype
/// and layout.
struct PackedImages {
  DType dtype = DType::uint8;
  std::span<const float> scale;
  std::span<const float> bias;
};

/// Owned through a shared_ptr.
class UploadBatch : public std::enable_shared_from_this<UploadBatch> {
 public:
  explicit UploadBatch(std::shared_ptr<StagingSlot> staging) : staging_(std::move(staging)) {}

  [[nodiscard]] int device() const { return staging_->device(); }
  [[nodiscard]] const std::vector<ArrayLayout>& arrays() const { return arrays_; }

  /// Returns the array's offset in what `allocate` will give.
  std::size_t add(ArrayLayout layout, const std::optional<PackedImages>& packed);

  std::byte* allocate();

  /// Once the memory is filled. All of it travels in one copy.
  Upload send();

  void deliver(std::span<void* const> destinations, void* stream) const;

 private:
  struct Item {
    std::size_t offset = 0;
    std::size_t bytes = 0;
    /// Without its pointers. Unset for a plain copy.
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
