// Gpu is the interface to all that dlcache needs from CUDA. Any thread may call any method, and its
// current device is left unchanged. Failures throw Error, or OutOfGpuMemory if the GPU is full.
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

  /// These return null if there is not enough memory. Free memory, streams and events only once no
  /// queued work uses them, and before the Gpu is destroyed.
  virtual std::shared_ptr<std::byte> allocate_pinned(std::size_t bytes) = 0;
  virtual std::shared_ptr<std::byte> allocate_device(std::size_t bytes) = 0;

  /// Returns a stream that does not synchronise with the default stream.
  virtual std::shared_ptr<void> make_stream() = 0;
  virtual std::shared_ptr<void> make_event() = 0;

  /// These queue work and return at once. `wait` waits for the event's latest `record`, if any.
  virtual void upload(Stream stream, const std::byte* pinned, std::byte* device,
                      std::size_t bytes) = 0;
  virtual void download(Stream stream, const std::byte* device, std::byte* pinned,
                        std::size_t bytes) = 0;
  virtual void launch(Stream stream, const Conversion& job) = 0;
  virtual void launch(Stream stream, const Copies& job) = 0;
  virtual void record(Stream stream, Event event) = 0;
  virtual void wait(Stream stream, Event event) = 0;

  /// Returns whether the work before the event's latest `record` is done.
  virtual bool reached(Event event) = 0;

  /// Blocks until the event is reached.
  virtual void synchronize(Event event) = 0;

  /// Returns whether work queued now would be captured in a CUDA graph.
  virtual bool capturing(Stream stream) = 0;
};

/// Throws an Error with the cause and its remedy if the GPU cannot be used. Either cuda/ or absent/
/// defines this, and nothing else that other code needs, so a test can link its own.
std::shared_ptr<Gpu> open_gpu(int index);

}  // namespace dlcache
