// The part of a batch that is bound for one GPU. dlcache never gives its device memory away, so the
// caller allocates each array and has it filled on a stream. torch.hpp does this for LibTorch.
#pragma once

#include <memory>
#include <span>
#include <string>
#include <vector>

#include "dlcache/array.hpp"
#include "dlcache/error.hpp"

namespace dlcache {

/// The GPU had no room for dlcache's own memory. Nothing is lost: free some, for example by
/// emptying a caching allocator, and make the same call again.
class OutOfGpuMemory : public Error {
 public:
  using Error::Error;
};

/// An array without its elements. The strides are in elements, and leave no gaps.
struct ArrayLayout {
  std::string name;
  DType dtype = DType::uint8;
  Shape shape;
  Shape strides;
};

/// Cheap to copy, and any thread may use it. While one is held, so is the memory it came through.
class Upload {
 public:
  /// The N of cuda:N.
  [[nodiscard]] int device() const;

  [[nodiscard]] const std::vector<ArrayLayout>& arrays() const;

  /// Queues the work that fills `destinations`, which is device memory for each of `arrays`, on a
  /// cudaStream_t of that device. It does not wait for the GPU. It may throw OutOfGpuMemory.
  void deliver(std::span<void* const> destinations, void* stream) const;

 private:
  friend class UploadBatch;
  explicit Upload(std::shared_ptr<const class UploadBatch> upload) : batch_(std::move(upload)) {}

  std::shared_ptr<const UploadBatch> batch_;
};

}  // namespace dlcache
