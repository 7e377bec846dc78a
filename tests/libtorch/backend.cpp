#include "backend.hpp"

#include <ATen/Context.h>
#include <ATen/EmptyTensor.h>
#include <ATen/detail/CUDAHooksInterface.h>
#include <ATen/ops/from_blob.h>
#include <c10/core/impl/DeviceGuardImplInterface.h>
#include <torch/library.h>

#include <array>
#include <cstring>
#include <mutex>
#include <utility>

namespace dlcache::test {
namespace {

constexpr c10::StreamId kPoolStream = 9;

std::mutex mutex;
BackendLog backend_log;
thread_local c10::DeviceIndex current_device = 0;
thread_local std::array<c10::StreamId, 2> current_streams = {};

void log_call(const std::string& call, c10::StreamId stream) {
  const std::scoped_lock lock(mutex);
  backend_log.calls.push_back(call + " " + std::to_string(stream));
}

c10::StreamId& stream_of(at::Device gpu) {
  return current_streams.at(static_cast<std::size_t>(gpu.index()));
}

class Guard final : public c10::impl::DeviceGuardImplInterface {
 public:
  [[nodiscard]] at::DeviceType type() const override { return at::kCUDA; }
  [[nodiscard]] c10::DeviceIndex deviceCount() const noexcept override { return 2; }
  [[nodiscard]] at::Device getDevice() const override { return {at::kCUDA, current_device}; }
  void setDevice(at::Device gpu) const override { current_device = gpu.index(); }
  void uncheckedSetDevice(at::Device gpu) const noexcept override { current_device = gpu.index(); }

  [[nodiscard]] at::Device exchangeDevice(at::Device gpu) const override {
    return {at::kCUDA, std::exchange(current_device, gpu.index())};
  }

  [[nodiscard]] c10::Stream getStream(at::Device gpu) const override {
    return c10::Stream(c10::Stream::UNSAFE, gpu, stream_of(gpu));
  }

  [[nodiscard]] c10::Stream getStreamFromGlobalPool(at::Device gpu, bool /*high*/) const override {
    return c10::Stream(c10::Stream::UNSAFE, gpu, kPoolStream);
  }

  [[nodiscard]] c10::Stream exchangeStream(c10::Stream stream) const override {
    return c10::Stream(c10::Stream::UNSAFE, stream.device(),
                       std::exchange(stream_of(stream.device()), stream.id()));
  }

  // An event is the id of the stream that recorded it.
  void record(void** event, const c10::Stream& stream, c10::DeviceIndex /*gpu*/,
              c10::EventFlag /*flag*/) const override {
    *event = new c10::StreamId(stream.id());
  }

  void destroyEvent(void* event, c10::DeviceIndex /*gpu*/) const noexcept override {
    delete static_cast<c10::StreamId*>(event);
  }

  void block(void* event, const c10::Stream& stream) const override {
    log_call(std::to_string(stream.id()) + " waits for", *static_cast<c10::StreamId*>(event));
  }

  void synchronizeEvent(void* event) const override {
    log_call("host waits for", *static_cast<c10::StreamId*>(event));
  }
};

C10_REGISTER_GUARD_IMPL(CUDA, Guard);

void free_pinned(void* data) { delete[] static_cast<std::uint8_t*>(data); }
void free_on_gpu(void* data) { delete[] static_cast<std::byte*>(data); }

class Allocator final : public c10::Allocator {
 public:
  explicit Allocator(bool pinned) : pinned_(pinned) {}

  c10::DataPtr allocate(std::size_t bytes) override {
    if (pinned_) {
      auto* data = new std::uint8_t[bytes];
      std::memset(data, kFreshByte, bytes);
      const std::scoped_lock lock(mutex);
      backend_log.pinned_on.insert(current_device);
      return {data, data, free_pinned, at::kCPU};
    }
    const at::Device gpu(at::kCUDA, current_device);
    if (bytes > 0) {
      log_call("allocate on", stream_of(gpu));
    }
    auto* data = new std::byte[bytes];
    return {data, data, free_on_gpu, gpu};
  }

  void copy_data(void* to, const void* from, std::size_t bytes) const override {
    default_copy_data(to, from, bytes);
  }

 private:
  bool pinned_;
};

Allocator& allocator(bool pinned) {
  static Allocator for_host(true);
  static Allocator for_gpus(false);
  return pinned ? for_host : for_gpus;
}

at::Tensor empty(at::IntArrayRef shape, std::optional<at::ScalarType> dtype,
                 std::optional<at::Layout> /*layout*/, std::optional<at::Device> device,
                 std::optional<bool> /*pinned*/, std::optional<at::MemoryFormat> format) {
  const c10::OptionalDeviceGuard on_gpu(device);
  at::Tensor tensor = at::detail::empty_generic(shape, &allocator(false),
                                                c10::DispatchKeySet(c10::DispatchKey::CUDA),
                                                dtype.value_or(at::kFloat), format);
  const std::scoped_lock lock(mutex);
  backend_log.filled += at::globalContext().deterministicAlgorithms() ? tensor.numel() : 0;
  return tensor;
}

at::Tensor& set_storage(at::Tensor& tensor, c10::Storage storage, std::int64_t offset,
                        at::IntArrayRef shape, at::IntArrayRef strides) {
  TORCH_CHECK(storage.device() == tensor.device());
  TORCH_CHECK(at::detail::computeStorageNbytes(shape, strides, tensor.itemsize()) <=
              storage.nbytes());
  tensor.unsafeGetTensorImpl()->set_storage_keep_dtype(std::move(storage));
  tensor.unsafeGetTensorImpl()->set_sizes_and_strides(shape, strides, offset);
  return tensor;
}

at::Tensor& copy(at::Tensor& to, const at::Tensor& from, bool non_blocking) {
  const bool pinned = from.storage().data_ptr().get_deleter() == free_pinned;
  log_call(non_blocking && pinned ? "copy on" : "blocking copy on", stream_of(to.device()));
  on_host(to).copy_(from);
  return to;
}

void record_stream(at::Tensor& /*tensor*/, c10::Stream stream) {
  log_call("record_stream", stream.id());
}

TORCH_LIBRARY_IMPL(aten, CUDA, library) {
  library.impl("empty.memory_format", empty);
  library.impl("set_.source_Storage_storage_offset", set_storage);
  library.impl("copy_", copy);
  library.impl("record_stream", record_stream);
}

}  // namespace

BackendLog take_backend_log() {
  const std::scoped_lock lock(mutex);
  return std::exchange(backend_log, {});
}

at::Tensor on_host(const at::Tensor& tensor) {
  return at::from_blob(tensor.data_ptr(), tensor.sizes(), tensor.strides(), tensor.scalar_type());
}

}  // namespace dlcache::test

namespace at {
namespace {

/// LibTorch looks its hooks up by this name.
struct CUDAHooks final : CUDAHooksInterface {
  explicit CUDAHooks(CUDAHooksArgs /*arguments*/) {}
  void init() const override {}
  [[nodiscard]] bool hasCUDA() const override { return true; }

  [[nodiscard]] Allocator* getPinnedMemoryAllocator() const override {
    return &dlcache::test::allocator(true);
  }
};

REGISTER_CUDA_HOOKS(CUDAHooks);

}  // namespace
}  // namespace at
