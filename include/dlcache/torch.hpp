// Delivers batches as LibTorch tensors. It is header-only, so it compiles against your LibTorch. If
// CUDA's headers are on the include path, link c10_cuda and cudart too. Without them, or with
// DLCACHE_NO_CUDA_HEADERS defined, LibTorch does all uploads to a GPU.
#pragma once

#include <ATen/core/Tensor.h>
#include <ATen/ops/empty.h>
#include <ATen/ops/from_blob.h>
#include <ATen/ops/randint.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <iterator>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "dlcache/dlcache.hpp"
#include "dlcache/torch_device.hpp"

namespace dlcache::torch {

/// The arrays of a dlcache::Batch as tensors. The caller owns them, like any other tensors.
using Batch = std::map<std::string, at::Tensor, std::less<>>;

/// A Loader whose batches hold tensors, and whose seed follows torch::manual_seed. A batch on a GPU
/// is ready on the stream that is current when it is asked for. "cuda" is the current device.
/// Where dlcache's own CUDA code does not work, LibTorch uploads the batches.
class DataLoader : private Loader {
 public:
  explicit DataLoader(const Dataset& dataset, LoaderOptions options = {})
      : DataLoader(dataset, resolve(std::move(options))) {}

  using Loader::close;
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

  /// Returns Loader::config. With a GPU, its "upload" is "native" or "torch", and "upload_reason"
  /// says why torch uploads.
  [[nodiscard]] std::string config() const {
    return placement_.gpus.empty() ? Loader::config()
                                   : describe_upload(Loader::config(), placement_.device,
                                                     placement_.pin_memory, placement_.reason);
  }

  std::optional<Batch> next() {
    wait_for_room();
    const auto staged = next_staged();
    return staged ? std::optional(to_tensors(*staged)) : std::nullopt;
  }

  Batch peek() {
    wait_for_room();
    return to_tensors(peek_staged());
  }

  /// Runs one epoch in a range-based `for` loop, independently of any other loop.
  class Iterator {
   public:
    explicit Iterator(DataLoader& loader) : loader_(&loader), pass_(loader.iterate()) { ++*this; }
    Batch& operator*() { return batch_; }
    void operator++() {
      loader_->wait_for_room();
      const auto staged = pass_.next_staged();
      batch_ = staged ? loader_->to_tensors(*staged) : Batch();
    }
    bool operator==(std::default_sentinel_t /*end*/) const { return batch_.empty(); }

   private:
    DataLoader* loader_;
    Loader::Iterator pass_;
    Batch batch_;
  };

  Iterator begin() { return Iterator(*this); }

  static std::default_sentinel_t end() { return {}; }

 private:
  /// The devices that the user asked for, and whether dlcache or torch uploads to them.
  struct Placement {
    Device device;
    bool pin_memory = false;
    /// The keys are the GPUs' names in `device`.
    std::map<std::string, at::Device> gpus;
    /// Says why torch uploads the batches. It is unset if dlcache does.
    std::optional<std::string> reason;
  };

  struct Resolved {
    LoaderOptions native;
    Placement placement;
  };

  DataLoader(const Dataset& dataset, Resolved resolved)
      : Loader(dataset, std::move(resolved.native)), placement_(std::move(resolved.placement)) {
    if (placement_.reason) {
      for (const auto& [name, gpu] : placement_.gpus) {
        uploaders_.emplace(name, gpu);
      }
    }
  }

  static Resolved resolve(LoaderOptions options) {
    if (!options.seed && options.world_size == 1) {
      options.seed = at::randint(std::int64_t{1} << 53, {}, at::kLong).item<std::int64_t>();
    }
    Placement placement;
    for (std::string* device : names_in(options.device)) {
      if (const auto gpu = find_gpu(*device)) {
        *device = gpu->str();
        placement.gpus.emplace(*device, *gpu);
        placement.reason = placement.reason ? placement.reason : detail::upload_reason(*gpu);
      }
    }
    placement.device = options.device;
    placement.pin_memory = options.pin_memory;
    if (placement.reason) {
      // The native loader makes the whole batch in pinned host memory.
      options.pin_memory = true;
      for (std::string* device : names_in(options.device)) {
        *device = placement.gpus.contains(*device) ? "cpu" : *device;
      }
    }
    if (options.pin_memory) {
      const at::Device gpu = placement.gpus.empty() ? gpu_at({}) : placement.gpus.begin()->second;
      options.allocate_pinned = [gpu](std::size_t bytes) {
        return detail::allocate_pinned(gpu, bytes);
      };
    }
    return {std::move(options), std::move(placement)};
  }

  static std::vector<std::string*> names_in(Device& device) {
    if (auto* all = std::get_if<std::string>(&device)) {
      return {all};
    }
    std::vector<std::string*> names;
    for (auto& [array, name] : std::get<1>(device)) {
      names.push_back(&name);
    }
    return names;
  }

  /// Returns nothing for a name other than "cuda" or "cuda:N". Loader rejects invalid names.
  static std::optional<at::Device> find_gpu(const std::string& name) {
    if (name == "cuda") {
      return gpu_at({});
    }
    constexpr std::string_view kPrefix = "cuda:";
    const char* end = name.data() + name.size();
    int index = -1;
    const bool valid = name.starts_with(kPrefix) &&
                       std::from_chars(name.data() + kPrefix.size(), end, index).ptr == end;
    return valid && index >= 0 ? std::optional(gpu_at(index)) : std::nullopt;
  }

  /// Without an index, this returns the current GPU.
  static at::Device gpu_at(std::optional<int> index) {
    if (const int count = detail::gpu_count(); index.value_or(0) >= count) {
      throw Error("cannot use cuda:" + std::to_string(index.value_or(0)) + ": LibTorch sees " +
                  std::to_string(count) + (count == 1 ? " GPU" : " GPUs") +
                  ". Check the driver, and check that this program links torch_cuda or torch_hip. "
                  "Otherwise, use the device \"cpu\" without pin_memory");
    }
    return index ? at::Device(at::kCUDA, static_cast<c10::DeviceIndex>(*index))
                 : detail::current_gpu();
  }

  static at::ScalarType scalar_type(DType dtype) {
    // These are in the order of DType.
    constexpr std::array kTypes = {at::kBool,   at::kByte,         at::kChar,         at::kUInt16,
                                   at::kShort,  at::kUInt32,       at::kInt,          at::kUInt64,
                                   at::kLong,   at::kHalf,         at::kBFloat16,     at::kFloat,
                                   at::kDouble, at::kComplexFloat, at::kComplexDouble};
    return kTypes.at(static_cast<std::size_t>(dtype));
  }

  static at::Tensor to_tensor(const Array& array) {
    const at::ScalarType type = scalar_type(array.dtype);
    if (const auto* pinned = std::get_deleter<detail::Pinned>(array.data)) {
      return at::empty({0}, type).set_(pinned->buffer.storage(), 0, array.shape, array.strides);
    }
    return at::from_blob(
        array.data.get(), array.shape, array.strides, [owner = array.data](void* /*data*/) {},
        type);
  }

  static Batch receive(const Upload& upload, at::Device gpu) {
    Batch batch;
    std::vector<void*> destinations;
    for (const ArrayLayout& array : upload.arrays()) {
      const auto options = at::device(gpu).dtype(scalar_type(array.dtype));
      batch[array.name] = detail::unfilled(options, array.shape, array.strides);
      destinations.push_back(batch[array.name].data_ptr());
    }
    detail::deliver(upload, destinations);
    return batch;
  }

  void wait_for_room() {
    for (auto& [device, uploader] : uploaders_) {
      uploader.wait_for_room();
    }
  }

  /// Text and bytes stay on the host, and so do their offsets.
  [[nodiscard]] bool goes_to(const std::string& array, const std::string& device) const {
    if (const auto* all = std::get_if<std::string>(&placement_.device)) {
      return *all == device && std::ranges::none_of(dataset().fields(), [&](const Field& field) {
        return (field.kind == Kind::text || field.kind == Kind::bytes) &&
               (array == field.name || array == field.name + "_offsets");
      });
    }
    const auto& devices = std::get<1>(placement_.device);
    return devices.contains(array) && devices.at(array) == device;
  }

  Batch to_tensors(const StagedBatch& staged) {
    Batch batch;
    for (const auto& [name, array] : staged.host) {
      batch[name] = to_tensor(array);
    }
    for (auto& [device, uploader] : uploaders_) {
      std::vector<at::Tensor*> tensors;
      for (auto& [name, tensor] : batch) {
        if (goes_to(name, device)) {
          tensors.push_back(&tensor);
        }
      }
      uploader.upload(tensors);
    }
    for (const Upload& upload : staged.uploads) {
      const at::Device gpu(at::kCUDA, static_cast<c10::DeviceIndex>(upload.device()));
      const c10::DeviceGuard on_gpu(gpu);
      batch.merge(detail::retry_if_full([&] { return receive(upload, gpu); }));
    }
    return batch;
  }

  Placement placement_;
  /// The keys are device names. The map is empty unless torch uploads.
  std::map<std::string, detail::TorchUploader> uploaders_;
};

}  // namespace dlcache::torch
