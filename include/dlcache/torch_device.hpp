// What torch.hpp needs from LibTorch's GPUs: memory, streams and copies. Include torch.hpp instead.
//
// Most of it uses LibTorch's device-neutral interface, which also serves ROCm and needs no CUDA
// header. Only dlcache's own uploads and the handling of CUDA graphs need those headers.
#pragma once

#include <ATen/core/Tensor.h>
#include <ATen/ops/empty.h>
#include <c10/core/DeviceGuard.h>
#include <c10/core/Event.h>
#include <c10/core/StreamGuard.h>
#include <c10/core/impl/VirtualGuardImpl.h>
#include <c10/util/accumulate.h>

#if !defined(DLCACHE_NO_CUDA_HEADERS) && __has_include(<cuda_runtime_api.h>) && \
    __has_include(<c10/cuda/impl/cuda_cmake_macros.h>)
#include <c10/cuda/CUDACachingAllocator.h>
#include <c10/cuda/CUDAGraphsC10Utils.h>
#include <c10/cuda/CUDAStream.h>
#define DLCACHE_TORCH_HAS_CUDA
#endif

#include <deque>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <span>
#include <string>

#include "dlcache/error.hpp"
#include "dlcache/upload_path.hpp"

namespace dlcache::torch::detail {

inline int gpu_count() {
  return c10::impl::hasDeviceGuardImpl(at::kCUDA)
             ? c10::impl::VirtualGuardImpl(at::kCUDA).deviceCount()
             : 0;
}

inline at::Device current_gpu() { return c10::impl::VirtualGuardImpl(at::kCUDA).getDevice(); }

inline c10::Stream current_stream(at::Device gpu) {
  return c10::impl::VirtualGuardImpl(at::kCUDA).getStream(gpu);
}

/// Works like at::empty_strided for dense strides, but fills nothing in deterministic mode. A GPU
/// in `options` must be the current device, and the memory belongs to its current stream.
inline at::Tensor unfilled(const at::TensorOptions& options, at::IntArrayRef shape,
                           at::IntArrayRef strides) {
  at::Tensor tensor = at::empty({0}, options);
  const auto bytes = static_cast<std::size_t>(c10::multiply_integers(shape)) * tensor.itemsize();
  const c10::Storage storage(c10::Storage::use_byte_size_t(), bytes, tensor.storage().allocator(),
                             /*resizable=*/true);
  return tensor.set_(storage, 0, shape, strides);
}

/// The deleter of pinned memory that torch allocated. It keeps the tensor, because torch protects
/// the source of a non-blocking copy only if one of its own tensors holds that memory.
struct Pinned {
  at::Tensor buffer;
  void operator()(std::byte* /*data*/) { buffer.reset(); }
};

/// Workers call this. They have chosen no device, so without the guard for `gpu` their first CUDA
/// call would make a context on GPU 0.
inline std::shared_ptr<std::byte> allocate_pinned(at::Device gpu, std::size_t bytes) try {
  const c10::DeviceGuard on_gpu(gpu);
#ifdef DLCACHE_TORCH_HAS_CUDA
  // Another thread may be capturing a graph.
  const c10::cuda::CUDAStreamCaptureModeGuard relaxed(cudaStreamCaptureModeRelaxed);
#endif
  // Allocate at least one byte, since an empty tensor has no address.
  at::Tensor buffer = unfilled(at::dtype(at::kByte).pinned_memory(true),
                               {static_cast<std::int64_t>(bytes > 0 ? bytes : 1)}, {1});
  auto* data = static_cast<std::byte*>(buffer.data_ptr());
  return {data, Pinned{std::move(buffer)}};
} catch (const c10::Error& error) {
  throw Error(
      std::string(
          "cannot allocate pinned memory for a batch. Lower batch_size or prefetch_factor, hold on "
          "to fewer batches, or raise this job's memory limit. LibTorch reported: ") +
      error.what_without_backtrace());
}

/// Runs `action`, and retries once if the GPU is full. dlcache allocates outside torch's allocator,
/// whose cache may hold all the free memory. A failed `action` must leave no tensor behind, since a
/// tensor keeps its whole segment of that cache allocated.
template <typename Action>
auto retry_if_full(const Action& action) try {
  return action();
} catch (const OutOfGpuMemory&) {
#ifdef DLCACHE_TORCH_HAS_CUDA
  c10::cuda::CUDACachingAllocator::emptyCache();
#endif
  return action();
}

#ifdef DLCACHE_TORCH_HAS_CUDA

/// Returns why torch must upload the batches for this GPU, or nothing if dlcache can.
inline std::optional<std::string> upload_reason(at::Device gpu) try {
  const c10::DeviceGuard on_gpu(gpu);
  return retry_if_full([&] { return torch_upload_reason(gpu.index()); });
} catch (const OutOfGpuMemory& error) {
  return error.what();
}

/// Has dlcache's kernels fill `destinations` on the current device's current stream.
inline void deliver(const Upload& upload, std::span<void* const> destinations) {
  upload.deliver(destinations, c10::cuda::getCurrentCUDAStream().stream());
}

inline bool is_capturing() {
  return c10::cuda::currentStreamCaptureStatusMayInitCtx() != c10::cuda::CaptureStatus::None;
}

#else

inline std::optional<std::string> upload_reason(at::Device /*gpu*/) {
  return "this program was compiled without CUDA's headers";
}

inline void deliver(const Upload& /*upload*/, std::span<void* const> /*destinations*/) {
  throw Error(
      "dlcache cannot upload batches itself, because this program was compiled without CUDA's "
      "headers");
}

inline bool is_capturing() { return false; }

#endif

/// Copies pinned tensors to one GPU on a side stream, while earlier steps still compute.
class TorchUploader {
 public:
  explicit TorchUploader(at::Device gpu) : stream_(side_stream(gpu)) {}

  /// Blocks while the GPU is too far behind, since each batch that waits holds its memory.
  void wait_for_room() {
    const c10::DeviceGuard on_gpu(stream_.device());
    if (is_capturing()) {
      throw Error(
          "a CUDA graph cannot capture a loader. Fetch the batch outside the capture, and copy it "
          "into the graph's input");
    }
    for (; arrivals_.size() >= kMaxBatchesAhead; arrivals_.pop_front()) {
      arrivals_.front().synchronize();
    }
  }

  /// Replaces each tensor by a copy with the same strides, ready on the GPU's current stream.
  void upload(std::span<at::Tensor* const> tensors) {
    const at::Device gpu = stream_.device();
    const c10::Stream current = current_stream(gpu);
    {
      // Memory from the current stream's pool could still be in use by an earlier step.
      const c10::StreamGuard on_side_stream(stream_);
      for (at::Tensor* tensor : tensors) {
        const at::Tensor copy =
            unfilled(at::device(gpu).dtype(tensor->dtype()), tensor->sizes(), tensor->strides());
        // Otherwise the next upload could reuse a dropped batch that a step still reads.
        copy.record_stream(current);
        *tensor = copy.copy_(*tensor, /*non_blocking=*/true);
      }
    }
    c10::Event uploaded(at::kCUDA);
    uploaded.record(stream_);
    uploaded.block(current);
    arrivals_.emplace_back(at::kCUDA).record(current);
  }

 private:
  static constexpr std::size_t kMaxBatchesAhead = 4;

  /// Returns the GPU's upload stream. All loaders share it, since torch reuses cached memory only
  /// on the stream that allocated it.
  static c10::Stream side_stream(at::Device gpu) {
    static std::mutex mutex;
    static std::map<int, c10::Stream> streams;
    const std::scoped_lock lock(mutex);
    if (!streams.contains(gpu.index())) {
      streams.emplace(gpu.index(),
                      c10::impl::VirtualGuardImpl(at::kCUDA).getStreamFromGlobalPool(gpu));
    }
    return streams.at(gpu.index());
  }

  c10::Stream stream_;
  /// Each recent batch has an event, which the GPU reaches when that batch's step can begin.
  std::deque<c10::Event> arrivals_;
};

}  // namespace dlcache::torch::detail

#undef DLCACHE_TORCH_HAS_CUDA
