#include "device/gpu.hpp"

#include <dlfcn.h>

#include "base/errors.hpp"
#include "device/cuda/launch.hpp"
#include "dlcache/upload.hpp"

namespace dlcache {
namespace {

/// The driver's cuCtxGetCurrent and cuCtxSetCurrent. The runtime can only put a thread back on its
/// earlier device by making a context there, which would cost every rank memory on GPU 0.
struct ContextCalls {
  int (*get)(void**) = nullptr;
  int (*set)(void*) = nullptr;
};

/// Puts the thread on a device, and lets it call CUDA while another thread captures a graph.
class OnDevice {
 public:
  OnDevice(int index, ContextCalls calls) : calls_(calls) {
    calls_.get(&context_);
    status_ = cudaSetDevice(index);
    cudaThreadExchangeStreamCaptureMode(&mode_);
  }

  OnDevice(const OnDevice&) = delete;
  OnDevice& operator=(const OnDevice&) = delete;

  ~OnDevice() {
    cudaThreadExchangeStreamCaptureMode(&mode_);
    void* current = nullptr;
    if (calls_.get(&current) == 0 && current != context_) {
      calls_.set(context_);
    }
  }

  [[nodiscard]] cudaError_t status() const { return status_; }

 private:
  ContextCalls calls_;
  void* context_ = nullptr;
  cudaError_t status_ = cudaSuccess;
  cudaStreamCaptureMode mode_ = cudaStreamCaptureModeRelaxed;
};

cudaStream_t as_stream(Gpu::Stream stream) { return static_cast<cudaStream_t>(stream); }
cudaEvent_t as_event(Gpu::Event event) { return static_cast<cudaEvent_t>(event); }

class CudaGpu final : public Gpu {
 public:
  CudaGpu(int index, ContextCalls calls) : index_(index), calls_(calls) {}

  std::shared_ptr<std::byte> allocate_pinned(std::size_t bytes) override {
    void* data = nullptr;
    return memory(call(cudaHostAlloc, &data, bytes, unsigned{cudaHostAllocDefault}), &data,
                  cudaFreeHost);
  }

  std::shared_ptr<std::byte> allocate_device(std::size_t bytes) override {
    void* data = nullptr;
    return memory(call(cudaMalloc, &data, bytes), &data, cudaFree);
  }

  std::shared_ptr<void> make_stream() override {
    cudaStream_t stream = nullptr;
    check("create a stream",
          call(cudaStreamCreateWithFlags, &stream, unsigned{cudaStreamNonBlocking}));
    return {stream, [this](cudaStream_t made) { call(cudaStreamDestroy, made); }};
  }

  std::shared_ptr<void> make_event() override {
    cudaEvent_t event = nullptr;
    check("create an event",
          call(cudaEventCreateWithFlags, &event, unsigned{cudaEventDisableTiming}));
    return {event, [this](cudaEvent_t made) { call(cudaEventDestroy, made); }};
  }

  void upload(Stream stream, const std::byte* pinned, std::byte* device,
              std::size_t bytes) override {
    check("upload a batch",
          call(cudaMemcpyAsync, device, pinned, bytes, cudaMemcpyHostToDevice, as_stream(stream)));
  }

  void download(Stream stream, const std::byte* device, std::byte* pinned,
                std::size_t bytes) override {
    check("download results",
          call(cudaMemcpyAsync, pinned, device, bytes, cudaMemcpyDeviceToHost, as_stream(stream)));
  }

  void launch(Stream stream, const Conversion& job) override { start(stream, job); }
  void launch(Stream stream, const Copies& job) override { start(stream, job); }

  void record(Stream stream, Event event) override {
    check("record an event", call(cudaEventRecord, as_event(event), as_stream(stream)));
  }

  void wait(Stream stream, Event event) override {
    check("make a stream wait", call(cudaStreamWaitEvent, as_stream(stream), as_event(event), 0U));
  }

  bool reached(Event event) override {
    const cudaError_t status = call(cudaEventQuery, as_event(event));
    check("query an event", status == cudaErrorNotReady ? cudaSuccess : status);
    return status == cudaSuccess;
  }

  void synchronize(Event event) override {
    check("wait for an event", call(cudaEventSynchronize, as_event(event)));
  }

  bool capturing(Stream stream) override {
    cudaStreamCaptureStatus status = cudaStreamCaptureStatusNone;
    check("query a stream", call(cudaStreamIsCapturing, as_stream(stream), &status));
    return status != cudaStreamCaptureStatusNone;
  }

 private:
  template <typename Function, typename... Arguments>
  cudaError_t call(Function function, Arguments... arguments) {
    const OnDevice scope(index_, calls_);
    const cudaError_t status =
        scope.status() == cudaSuccess ? function(arguments...) : scope.status();
    if (status != cudaSuccess && status != cudaErrorNotReady) {
      // The caller recovers, so a program that shares this runtime must not find the error later.
      cudaGetLastError();
    }
    return status;
  }

  void check(std::string_view action, cudaError_t status) const {
    if (status == cudaSuccess) {
      return;
    }
    const std::string problem =
        fmt::format("cannot {} on cuda:{}: {}", action, index_, cudaGetErrorString(status));
    if (status == cudaErrorMemoryAllocation) {
      throw OutOfGpuMemory(problem + ". Free some GPU memory, or use another GPU");
    }
    if (status == cudaErrorNoKernelImageForDevice) {
      fail("{}. Reinstall dlcache with a CUDA Toolkit that supports this GPU", problem);
    }
    throw Error(problem);
  }

  template <typename Job>
  void start(Stream stream, const Job& job) {
    check("launch a kernel", call([&] { return launch_kernel(job, as_stream(stream)); }));
  }

  /// `data` is read only now, after the call that returned `status` has set it.
  std::shared_ptr<std::byte> memory(cudaError_t status, void* const* data,
                                    cudaError_t (*release)(void*)) {
    if (status == cudaErrorMemoryAllocation) {
      return nullptr;
    }
    check("allocate memory", status);
    return {static_cast<std::byte*>(*data), [this, release](void* made) { call(release, made); }};
  }

  int index_;
  ContextCalls calls_;
};

}  // namespace

std::shared_ptr<Gpu> open_gpu(int index) {
  // Without a driver, the other calls blame its version.
  int version = 0;
  cudaDriverGetVersion(&version);
  void* driver = ::dlopen("libcuda.so.1", RTLD_NOW);
  if (version == 0 || driver == nullptr) {
    fail(
        "this machine has no NVIDIA driver. Install one or, in a container, give the container "
        "access to the GPUs");
  }
  int count = 0;
  const cudaError_t status = cudaGetDeviceCount(&count);
  if (status == cudaErrorInsufficientDriver) {
    fail(
        "dlcache was built with CUDA {0}, but the driver supports only CUDA {1}. Upgrade the "
        "driver, or reinstall dlcache with the nvcc of CUDA {1}",
        CUDART_VERSION / 1000, version / 1000);
  }
  if (status == cudaErrorInitializationError) {
    fail(
        "CUDA could not be initialised. If this process was forked, start it with the spawn method "
        "instead");
  }
  if (status != cudaSuccess || index >= count) {
    fail("{}. Check `nvidia-smi` and CUDA_VISIBLE_DEVICES",
         status == cudaSuccess ? fmt::format("this process sees {}", counted(count, "GPU"))
                               : cudaGetErrorString(status));
  }
  ContextCalls calls;
  calls.get = reinterpret_cast<decltype(calls.get)>(::dlsym(driver, "cuCtxGetCurrent"));
  calls.set = reinterpret_cast<decltype(calls.set)>(::dlsym(driver, "cuCtxSetCurrent"));
  return std::make_shared<CudaGpu>(index, calls);
}

}  // namespace dlcache
