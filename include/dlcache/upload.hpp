// An Upload is the part of a batch that goes to one GPU. The caller allocates the device memory for
// each array, and `deliver` fills it on a stream. torch.hpp does this for LibTorch.
#pragma once

#include <memory>
#include <span>
#include <string>
#include <vector>

#include "dlcache/array.hpp"
#include "dlcache/error.hpp"

namespace dlcache {

/// Thrown when dlcache cannot allocate its own memory on the GPU. The batch is not lost: free some
/// memory, for example by emptying a caching allocator, and repeat the call.
class OutOfGpuMemory : public Error {
 public:
  using Error::Error;
};

/// Describes an array without its elements. The strides count elements, and leave no gaps.
struct ArrayLayout {
  std::string name;
  DType dtype = DType::uint8;
  Shape shape;
  Shape strides;
};

/// An Upload is cheap to copy and thread-safe. Its staging memory is held while any copy exists.
class Upload {
 public:
  /// Returns the N of cuda:N.
  [[nodiscard]] int device() const;

  [[nodiscard]] const std::vector<ArrayLayout>& arrays() const;

  /// Queues work on `stream`, a cudaStream_t of this device, to fill `destinations`, which has
  /// device memory for each of `arrays`. It does not wait for the GPU. It may throw OutOfGpuMemory.
  void deliver(std::span<void* const> destinations, void* stream) const;

 private:
  friend class UploadBatch;
  explicit Upload(std::shared_ptr<const class UploadBatch> upload) : batch_(std::move(upload)) {}

  std::shared_ptr<const UploadBatch> batch_;
};

}  // namespace dlcache
