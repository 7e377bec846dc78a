// A Ring carries batches to one GPU through slots that it owns and reuses. A slot has pinned
// memory, an equal amount of device memory, and two events:
//
//   workers fill the pinned memory     once `uploaded` is reached
//   the upload stream copies it        after waiting for `consumed`; it records `uploaded`
//   the caller's stream unpacks it     after waiting for `uploaded`; it records `consumed`
//
// A Ring is thread-safe. In a forked child, `reserve` throws and destruction leaves CUDA alone.
#pragma once

#include <condition_variable>
#include <deque>
#include <functional>
#include <memory>
#include <mutex>
#include <thread>
#include <vector>

#include "device/gpu.hpp"

namespace dlcache {

class StagingSlot;

/// Why a GPU has not unpacked all its batches yet: it is busy with the model, or awaits an upload.
enum class Backlog : std::uint8_t { none, model, upload };

class Ring : public std::enable_shared_from_this<Ring> {
 public:
  /// Throws unless the GPU passes `check_gpu`.
  static std::shared_ptr<Ring> open(int device);

  Ring(const Ring&) = delete;
  Ring& operator=(const Ring&) = delete;

  /// Returns a slot that can be filled now, or null if the ring already has `slots` slots and must
  /// wait for the GPU to reuse one. The ring grows past `slots` only while every slot is held.
  std::shared_ptr<StagingSlot> reserve(std::size_t slots);

  Backlog backlog();

 private:
  friend class StagingSlot;
  struct Slot;

  explicit Ring(int device);
  /// Waits until the GPU is done with every slot.
  ~Ring();

  void upload_until_stopped();
  [[nodiscard]] bool orphaned() const;

  int device_;
  std::uint64_t generation_;
  std::shared_ptr<Gpu> gpu_;
  std::shared_ptr<void> stream_;
  std::thread uploader_;

  std::mutex mutex_;
  std::condition_variable sent_, issued_;
  std::vector<std::unique_ptr<Slot>> slots_;
  /// Both queues have their oldest slot first.
  std::deque<Slot*> idle_, outbox_;
  /// A slot that must grow gets at least this many bytes.
  std::size_t capacity_ = 0;
  bool stopping_ = false;
};

/// Holds one of a Ring's slots for one batch, and returns it to the ring when destroyed.
class StagingSlot {
 public:
  StagingSlot(std::shared_ptr<Ring> ring, Ring::Slot& slot)
      : ring_(std::move(ring)), slot_(&slot) {}
  StagingSlot(const StagingSlot&) = delete;
  StagingSlot& operator=(const StagingSlot&) = delete;
  ~StagingSlot();

  [[nodiscard]] int device() const { return ring_->device_; }

  /// Returns pinned memory to fill, aligned to 256 bytes. Call it once.
  std::byte* allocate(std::size_t bytes);

  /// Asks the upload thread to copy the filled memory. Call it once. If the GPU had no room for the
  /// slot, the copy is left to `unpack`.
  void send();

  /// Calls `launch` to queue work on `stream` that reads the uploaded bytes. Call it after `send`,
  /// any number of times. It does not wait for the GPU. If the GPU still has no room, it throws
  /// OutOfGpuMemory and can be called again.
  void unpack(Gpu::Stream stream, const std::function<void(Gpu&, const std::byte*)>& launch);

 private:
  std::shared_ptr<Ring> ring_;
  Ring::Slot* slot_;
  std::mutex unpacking_;
  bool unpacked_ = false;
};

}  // namespace dlcache
