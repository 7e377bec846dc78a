#include "loader/batch_memory.hpp"

namespace dlcache {

BatchMemory::BatchMemory(const Recipe& recipe, std::shared_ptr<BufferPool> buffers,
                         const std::vector<std::shared_ptr<Parcel>>& parcels)
    : recipe_(&recipe), buffers_(std::move(buffers)) {
  for (const auto& parcel : parcels) {
    cargoes_[parcel->device()] = std::make_shared<Cargo>(parcel);
  }
}

std::size_t BatchMemory::add(ArrayLayout layout, const std::optional<PackedImages>& packed) {
  if (const auto gpu = recipe_->placement.gpu_of(layout.name)) {
    Cargo& cargo = *cargoes_.at(*gpu);
    places_.push_back({nullptr, &cargo, cargo.add(std::move(layout), packed)});
  } else {
    const std::size_t bytes = byte_size(layout.dtype, layout.shape);
    auto memory = recipe_->pinned(bytes);
    memory = memory ? memory : buffers_->take(bytes);
    places_.push_back({memory.get()});
    batch_.host[layout.name] = {layout.dtype, std::move(layout.shape), std::move(layout.strides),
                                std::move(memory)};
  }
  return places_.size() - 1;
}

void BatchMemory::allocate() {
  for (const auto& [gpu, cargo] : cargoes_) {
    std::byte* memory = cargo->allocate();
    for (Place& place : places_) {
      place.data = place.cargo == cargo.get() ? memory + place.offset : place.data;
    }
  }
}

StagedBatch BatchMemory::finish() {
  for (const auto& [gpu, cargo] : cargoes_) {
    batch_.uploads.push_back(cargo->send());
  }
  return std::move(batch_);
}

}  // namespace dlcache
