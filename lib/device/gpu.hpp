// All that dlcache asks of a GPU, with CUDA's meanings. Any thread may call any method, and is left
// on the device that it was on. Failures throw Error, or OutOfGpuMemory if the GPU is full.
#pragma once

#include <cstddef>
#include <memory>

#include "device/unpack.hpp"

namespace dlcache {

class Gpu {
 public:
  using Stream = void*;
  using Event = void*;

  Gpu() = default;
  Gpu(const Gpu&) = delete;
  Gpu& operator=(const Gpu&) = delete;
  virtual ~Gpu() = default;

  /// Null if there is not that much. Its owner frees it once no queued work uses it, and before the
  /// Gpu is gone; that goes for streams and events too.
  virtual std::shared_ptr<std::byte> allocate_pinned(std::size_t bytes) = 0;
  virtual std::shared_ptr<std::byte> allocate_device(std::size_t bytes) = 0;

  /// A stream that is not ordered with the default one.
  virtual std::shared_ptr<void> make_stream() = 0;
  virtual std::shared_ptr<void> make_event() = 0;

  /// These queue work and return at once. `wait` is for the event's latest record, if any.
  virtual void upload(Stream stream, const std::byte* pinned, std::byte* device,
                      std::size_t bytes) = 0;
  virtual void download(Stream stream, const std::byte* device, std::byte* pinned,
                        std::size_t bytes) = 0;
  virtual void launch(Stream stream, const Conversion& job) = 0;
  virtual void launch(Stream stream, const Copies& job) = 0;
  virtual void record(Stream stream, Event event) = 0;
  virtual void wait(Stream stream, Event event) = 0;

  /// Whether the work before the event's latest record is done.
  virtual bool reached(Event event) = 0;

  /// Blocks until then.
  virtual void synchronize(Event event) = 0;

  /// Whether work queued now would go into a CUDA graph.
  virtual bool capturing(Stream stream) = 0;
};

/// If the GPU cannot be used, this throws an Error with the cause and its remedy. One of cuda/ and
/// absent/ defines it, and nothing else that the rest needs, so that a test can link its own.
std::shared_ptr<Gpu> open_gpu(int index);

}  // namespace dlcache
