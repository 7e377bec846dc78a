#include "device/upload_batch.hpp"

#include <algorithm>
#include <utility>

#include "base/arrays.hpp"
#include "base/errors.hpp"

namespace dlcache {
namespace {

Element element_of(DType dtype) {
  switch (dtype) {
    case DType::uint8:
      return Element::uint8;
    case DType::uint16:
      return Element::uint16;
    case DType::int16:
      return Element::int16;
    case DType::float16:
      return Element::float16;
    case DType::bfloat16:
      return Element::bfloat16;
    default:
      return Element::float32;
  }
}

}  // namespace

std::size_t UploadBatch::take(std::size_t bytes) {
  constexpr std::size_t kAlignment = 256;
  return std::exchange(size_, size_ + bytes + (-bytes % kAlignment));
}

std::size_t UploadBatch::add(ArrayLayout layout, const std::optional<PackedImages>& packed) {
  Item& item = items_.emplace_back();
  item.bytes = byte_size(packed ? packed->dtype : layout.dtype, layout.shape);
  item.offset = take(item.bytes);
  // Images end in C×H×W, after an axis for the samples and perhaps one for time.
  const bool planar = packed && *(layout.strides.end() - 3) != 1;
  if (packed && (planar || is_floating(layout.dtype))) {
    const auto product = [&](std::ptrdiff_t from, std::ptrdiff_t to) {
      return byte_size(DType::uint8, {layout.shape.end() - from, layout.shape.end() - to});
    };
    item.conversion = {.from = nullptr,
                       .to = nullptr,
                       .from_type = element_of(packed->dtype),
                       .to_type = element_of(layout.dtype),
                       .planar = planar,
                       .images = product(std::ssize(layout.shape), 3),
                       .pixels = product(2, 0),
                       .channels = product(3, 2),
                       .factors = nullptr};
    item.factors.assign(packed->scale.begin(), packed->scale.end());
    item.factors.insert(item.factors.end(), packed->bias.begin(), packed->bias.end());
    item.factors_offset = take(item.factors.size() * sizeof(float));
  }
  arrays_.push_back(std::move(layout));
  return item.offset;
}

std::byte* UploadBatch::allocate() {
  std::byte* memory = staging_->allocate(size_);
  for (const Item& item : items_) {
    std::ranges::copy(std::as_bytes(std::span(item.factors)), memory + item.factors_offset);
  }
  return memory;
}

Upload UploadBatch::send() {
  staging_->send();
  return Upload(shared_from_this());
}

void UploadBatch::deliver(std::span<void* const> destinations, void* stream) const {
  if (destinations.size() != items_.size()) {
    reject("the upload has {}, but {}", counted(items_.size(), "array"),
           counted(destinations.size(), "destination"));
  }
  staging_->unpack(stream, [&](Gpu& gpu, const std::byte* memory) {
    Copies copies = {};
    for (std::size_t i = 0; i < items_.size(); ++i) {
      const Item& item = items_[i];
      if (auto conversion = item.conversion) {
        conversion->from = memory + item.offset;
        conversion->to = destinations[i];
        conversion->factors = reinterpret_cast<const float*>(memory + item.factors_offset);
        gpu.launch(stream, *conversion);
      } else if (item.bytes > 0) {
        copies.pieces[copies.count++] = {memory + item.offset, destinations[i], item.bytes};
      }
      if (copies.count == Copies::kMaxPieces || (copies.count > 0 && i + 1 == items_.size())) {
        gpu.launch(stream, std::exchange(copies, {}));
      }
    }
  });
}

int Upload::device() const { return batch_->device(); }

const std::vector<ArrayLayout>& Upload::arrays() const { return batch_->arrays(); }

void Upload::deliver(std::span<void* const> destinations, void* stream) const {
  batch_->deliver(destinations, stream);
}

}  // namespace dlcache
