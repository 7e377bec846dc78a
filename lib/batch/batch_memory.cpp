#include "batch/batch_memory.hpp"

#include "base/arrays.hpp"

namespace dlcache {

BatchMemory::BatchMemory(const BatchFormat& format, std::shared_ptr<BufferPool> buffers,
                         const std::vector<std::shared_ptr<StagingSlot>>& staging_slots)
    : format_(&format), buffers_(std::move(buffers)) {
  for (const auto& staging : staging_slots) {
    uploads_[staging->device()] = std::make_shared<UploadBatch>(staging);
  }
}

std::size_t BatchMemory::add(ArrayLayout layout, const std::optional<PackedImages>& packed) {
  if (const auto gpu = format_->placement.gpu_of(layout.name)) {
    UploadBatch& upload = *uploads_.at(*gpu);
    places_.push_back({nullptr, &upload, upload.add(std::move(layout), packed)});
  } else {
    const std::size_t bytes = byte_size(layout.dtype, layout.shape);
    auto memory = format_->pinned(bytes);
    memory = memory ? memory : buffers_->take(bytes, places_.size());
    places_.push_back({memory.get()});
    batch_.host[layout.name] = {layout.dtype, std::move(layout.shape), std::move(layout.strides),
                                std::move(memory)};
  }
  return places_.size() - 1;
}

void BatchMemory::allocate() {
  for (const auto& [gpu, upload] : uploads_) {
    std::byte* memory = upload->allocate();
    for (Place& place : places_) {
      place.data = place.upload == upload.get() ? memory + place.offset : place.data;
    }
  }
}

StagedBatch BatchMemory::finish() {
  for (const auto& [gpu, upload] : uploads_) {
    batch_.uploads.push_back(upload->send());
  }
  return std::move(batch_);
}

}  // namespace dlcache
