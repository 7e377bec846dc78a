// Batches as LibTorch tensors. Header-only, so that it is compiled against your LibTorch. A GPU
// also needs CUDA's headers on the include path, and c10_cuda and cudart among the libraries.
#pragma once

#include <ATen/core/Tensor.h>
#include <ATen/ops/empty.h>
#include <ATen/ops/empty_strided.h>
#include <ATen/ops/from_blob.h>
#include <ATen/ops/randint.h>

#if __has_include(<c10/cuda/impl/cuda_cmake_macros.h>) && __has_include(<cuda_runtime_api.h>)
#include <c10/cuda/CUDAGraphsC10Utils.h>
#include <c10/cuda/CUDAStream.h>
#define DLCACHE_TORCH_HAS_CUDA
#endif

#include <array>
#include <iterator>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "dlcache/dlcache.hpp"

namespace dlcache::torch {

/// The arrays of a dlcache::Batch. Each tensor belongs to its holder, like any other.
using Batch = std::map<std::string, at::Tensor, std::less<>>;

/// A Loader whose batches hold tensors, and whose seed follows torch::manual_seed. A batch on a GPU
/// is ready on the stream that is current when it is asked for. "cuda" is the current device.
class DataLoader : private Loader {
 public:
  explicit DataLoader(const Dataset& dataset, LoaderOptions options = {})
      : Loader(dataset, settle(std::move(options))) {}

  using Loader::close;
  using Loader::config;
  using Loader::dataset;
  using Loader::load_state_dict;
  using Loader::remaining;
  using Loader::set_epoch;
  using Loader::set_transforms;
  using Loader::size;
  using Loader::start_epoch;
  using Loader::state_dict;
  using Loader::stats;
  using Loader::wait;

  std::optional<Batch> next() {
    const auto staged = next_staged();
    return staged ? std::optional(to_tensors(*staged)) : std::nullopt;
  }

  Batch peek() { return to_tensors(peek_staged()); }

  /// For a range-based `for`, which runs one epoch.
  class Iterator {
   public:
    explicit Iterator(DataLoader& loader) : loader_(&loader) { ++*this; }
    Batch& operator*() { return batch_; }
    void operator++() { batch_ = loader_->next().value_or(Batch()); }
    bool operator==(std::default_sentinel_t /*end*/) const { return batch_.empty(); }

   private:
    DataLoader* loader_;
    Batch batch_;
  };

  Iterator begin() {
    start_epoch();
    return Iterator(*this);
  }

  static std::default_sentinel_t end() { return {}; }

 private:
  /// The deleter of memory that torch allocated. The tensor is how torch knows that it is pinned.
  struct Pinned {
    at::Tensor buffer;
    void operator()(std::byte* /*data*/) { buffer.reset(); }
  };

  static LoaderOptions settle(LoaderOptions options) {
    if (!options.seed && options.world_size == 1) {
      options.seed = at::randint(std::int64_t{1} << 53, {}, at::kLong).item<std::int64_t>();
    }
    if (auto* all = std::get_if<std::string>(&options.device)) {
      settle(*all);
    } else {
      for (auto& [name, device] : std::get<1>(options.device)) {
        settle(device);
      }
    }
    options.allocate_pinned = allocate_pinned;
    if (options.pin_memory) {
      static_cast<void>(current_gpu());
    }
    return options;
  }

  static std::shared_ptr<std::byte> allocate_pinned(std::size_t bytes) try {
#ifdef DLCACHE_TORCH_HAS_CUDA
    // This is a worker, and another thread may be capturing a graph.
    const c10::cuda::CUDAStreamCaptureModeGuard relaxed(cudaStreamCaptureModeRelaxed);
#endif
    // At least a byte, since an empty tensor has no address.
    at::Tensor buffer = at::empty({static_cast<std::int64_t>(bytes > 0 ? bytes : 1)},
                                  at::dtype(at::kByte).pinned_memory(true));
    auto* data = static_cast<std::byte*>(buffer.data_ptr());
    return {data, Pinned{std::move(buffer)}};
  } catch (const c10::Error& error) {
    throw Error(
        std::string(
            "cannot pin memory for a batch. Lower batch_size or prefetch_factor, keep fewer "
            "batches, or turn pin_memory off. LibTorch says: ") +
        error.what_without_backtrace());
  }

  static void settle(std::string& device) {
    if (device.starts_with("cuda")) {
      const int current = current_gpu();
      device += device == "cuda" ? ":" + std::to_string(current) : "";
    }
  }

#ifdef DLCACHE_TORCH_HAS_CUDA
  static int current_gpu() {
    if (c10::cuda::device_count() == 0) {
      throw Error(
          R"(LibTorch finds no GPU. Check `nvidia-smi`, or use device "cpu" without pin_memory)");
    }
    return c10::cuda::current_device();
  }

  static void* current_stream(c10::DeviceIndex gpu) {
    return c10::cuda::getCurrentCUDAStream(gpu).stream();
  }
#else
  static int current_gpu() {
    throw Error(
        "this program was compiled without CUDA. Compile it with a CUDA build of LibTorch and "
        R"(CUDA's headers, or use device "cpu" without pin_memory)");
  }

  static void* current_stream(c10::DeviceIndex /*gpu*/) { return nullptr; }
#endif

  static at::ScalarType scalar_type(DType dtype) {
    // In the order of DType.
    constexpr std::array kTypes = {at::kBool,   at::kByte,         at::kChar,         at::kUInt16,
                                   at::kShort,  at::kUInt32,       at::kInt,          at::kUInt64,
                                   at::kLong,   at::kHalf,         at::kBFloat16,     at::kFloat,
                                   at::kDouble, at::kComplexFloat, at::kComplexDouble};
    return kTypes.at(static_cast<std::size_t>(dtype));
  }

  static at::Tensor to_tensor(const Array& array) {
    const at::ScalarType type = scalar_type(array.dtype);
    if (const auto* pinned = std::get_deleter<Pinned>(array.data)) {
      return at::empty({0}, type).set_(pinned->buffer.storage(), 0, array.shape, array.strides);
    }
    return at::from_blob(
        array.data.get(), array.shape, array.strides, [owner = array.data](void* /*data*/) {},
        type);
  }

  static Batch to_tensors(const StagedBatch& staged) {
    Batch batch;
    for (const auto& [name, array] : staged.host) {
      batch[name] = to_tensor(array);
    }
    for (const Upload& upload : staged.uploads) {
      const auto gpu = static_cast<c10::DeviceIndex>(upload.device());
      std::vector<void*> destinations;
      for (const ArrayLayout& array : upload.arrays()) {
        const auto options = at::device({at::kCUDA, gpu}).dtype(scalar_type(array.dtype));
        batch[array.name] = at::empty_strided(array.shape, array.strides, options);
        destinations.push_back(batch[array.name].data_ptr());
      }
      upload.deliver(destinations, current_stream(gpu));
    }
    return batch;
  }
};

}  // namespace dlcache::torch

#undef DLCACHE_TORCH_HAS_CUDA
