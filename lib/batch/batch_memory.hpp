// The memory of one batch while it is made. An array that stays on the host gets a buffer of its
// own, and all the arrays that go to one GPU share a staging slot. One thread uses it at a time.
#pragma once

#include <map>
#include <memory>
#include <vector>

#include "batch/buffer_pool.hpp"
#include "batch/placement.hpp"
#include "device/upload_batch.hpp"

namespace dlcache {

/// How a loader's batches lie in memory. It is the same for all of them.
struct BatchFormat {
  MemoryFormat memory_format = MemoryFormat::contiguous;
  Placement placement = {};
  /// If this is set, the host's arrays are made in its memory, except where it returns null.
  std::function<std::shared_ptr<std::byte>(std::size_t bytes)> allocate_pinned = {};

  [[nodiscard]] std::shared_ptr<std::byte> pinned(std::size_t bytes) const {
    return allocate_pinned ? allocate_pinned(bytes) : nullptr;
  }
};

/// Add all arrays, then call `allocate`, then write them, and then call `finish`. A staging slot
/// needs its whole size before it can give an address.
class BatchMemory {
 public:
  /// `format` must outlive this. There must be a staging slot for each GPU of its placement.
  BatchMemory(const BatchFormat& format, std::shared_ptr<BufferPool> buffers,
              const std::vector<std::shared_ptr<StagingSlot>>& staging_slots = {});

  [[nodiscard]] const BatchFormat& format() const { return *format_; }

  /// Returns the array's number. `packed` is for images that go to a GPU.
  std::size_t add(ArrayLayout layout, const std::optional<PackedImages>& packed = {});
  void allocate();
  [[nodiscard]] std::byte* data(std::size_t array) const { return places_[array].data; }

  /// Starts the uploads, and gives the batch up.
  StagedBatch finish();

 private:
  struct Place {
    std::byte* data = nullptr;
    const UploadBatch* upload = nullptr;
    std::size_t offset = 0;
  };

  const BatchFormat* format_;
  std::shared_ptr<BufferPool> buffers_;
  std::map<int, std::shared_ptr<UploadBatch>> uploads_;
  std::vector<Place> places_;
  StagedBatch batch_;
};

}  // namespace dlcache
