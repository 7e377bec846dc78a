// The memory of one batch in the making: buffers for the arrays that stay on the host, and one
// staging slot for those of each GPU. Arrays are added first, since a staging slot needs its whole
// size.
#pragma once

#include <map>
#include <memory>
#include <vector>

#include "device/upload_batch.hpp"
#include "loader/buffer_pool.hpp"
#include "loader/resolved_config.hpp"

namespace dlcache {

class BatchMemory {
 public:
  /// `configuration` must outlive this. It needs a staging slot for each of the configuration's
  /// GPUs.
  BatchMemory(const ResolvedConfig& resolved, std::shared_ptr<BufferPool> buffers,
              const std::vector<std::shared_ptr<StagingSlot>>& staging_slots);

  /// Returns the array's number. `packed` is for images that go to a GPU.
  std::size_t add(ArrayLayout layout, const std::optional<PackedImages>& packed = {});

  void allocate();

  /// Where to write an array, once allocated.
  [[nodiscard]] std::byte* data(std::size_t array) const { return places_[array].data; }

  /// Once all is written: starts the uploads, and gives the batch up.
  StagedBatch finish();

 private:
  struct Place {
    std::byte* data = nullptr;
    const UploadBatch* upload = nullptr;
    std::size_t offset = 0;
  };

  const ResolvedConfig* resolved_;
  std::shared_ptr<BufferPool> buffers_;
  std::map<int, std::shared_ptr<UploadBatch>> uploads_;
  std::vector<Place> places_;
  StagedBatch batch_;
};

}  // namespace dlcache
