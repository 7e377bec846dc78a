#include "device/ring.hpp"

#include <algorithm>
#include <utility>

#include "base/errors.hpp"
#include "base/fork.hpp"
#include "base/thread_pool.hpp"
#include "device/self_check.hpp"
#include "dlcache/upload.hpp"

namespace dlcache {

struct Ring::Slot {
  std::shared_ptr<void> uploaded, consumed;
  /// `device` is null while the GPU has had no room for it.
  std::shared_ptr<std::byte> pinned, device;
  /// Freeing waits for the whole GPU, so memory that was outgrown is kept until the end.
  std::vector<std::shared_ptr<std::byte>> outgrown;
  std::size_t capacity = 0;
  std::size_t used = 0;

  // Guarded by the ring's mutex.
  /// Sent, but `uploaded` is not recorded yet.
  bool queued = false;
  std::exception_ptr error;
};

std::shared_ptr<Ring> Ring::open(int device) {
  if (const auto fault = check_gpu(device)) {
    fail(
        "cannot use cuda:{}: {}. As a workaround, use dlcache's DataLoader for torch, or the "
        "device \"cpu\"",
        device, *fault);
  }
  return {new Ring(device), [](Ring* ring) {
            if (!ring->orphaned()) {
              delete ring;
            }
          }};
}

Ring::Ring(int device)
    : device_(device),
      generation_(fork_generation()),
      gpu_(open_gpu(device)),
      stream_(gpu_->make_stream()) {
  uploader_ = start_thread("dlcache-upload", [this] { upload_until_stopped(); });
}

Ring::~Ring() {
  {
    const std::scoped_lock lock(mutex_);
    stopping_ = true;
  }
  sent_.notify_one();
  uploader_.join();
  try {
    for (const auto& slot : slots_) {
      gpu_->synchronize(slot->uploaded.get());
      gpu_->synchronize(slot->consumed.get());
    }
  } catch (const Error&) {
    return;  // The GPU has failed, and runs nothing more.
  }
}

bool Ring::orphaned() const { return generation_ != fork_generation(); }

std::shared_ptr<StagingSlot> Ring::reserve(std::size_t slots) {
  if (orphaned()) {
    fail(
        "CUDA cannot be used after a fork. Start the process with the spawn method, and create the "
        "loader in that process");
  }
  const std::scoped_lock lock(mutex_);
  // Growing to the full size first lets the host run that far ahead of the GPU.
  if (slots_.size() < slots || idle_.empty()) {
    auto slot = std::make_unique<Slot>();
    slot->uploaded = gpu_->make_event();
    slot->consumed = gpu_->make_event();
    return std::make_shared<StagingSlot>(shared_from_this(), *slots_.emplace_back(std::move(slot)));
  }
  Slot& oldest = *idle_.front();
  if (oldest.queued || !gpu_->reached(oldest.uploaded.get())) {
    return nullptr;
  }
  idle_.pop_front();
  return std::make_shared<StagingSlot>(shared_from_this(), oldest);
}

Backlog Ring::backlog() {
  const std::scoped_lock lock(mutex_);
  for (const Slot* slot : idle_) {
    if (!slot->queued && !gpu_->reached(slot->consumed.get())) {
      return gpu_->reached(slot->uploaded.get()) ? Backlog::model : Backlog::upload;
    }
  }
  return Backlog::none;
}

void Ring::upload_until_stopped() {
  std::unique_lock lock(mutex_);
  while (sent_.wait(lock, [&] { return stopping_ || !outbox_.empty(); }), !stopping_) {
    Slot& slot = *outbox_.front();
    outbox_.pop_front();
    lock.unlock();
    std::exception_ptr error;
    try {
      gpu_->wait(stream_.get(), slot.consumed.get());
      gpu_->upload(stream_.get(), slot.pinned.get(), slot.device.get(), slot.used);
      gpu_->record(stream_.get(), slot.uploaded.get());
    } catch (...) {
      error = std::current_exception();
    }
    lock.lock();
    slot.error = std::move(error);
    slot.queued = false;
    issued_.notify_all();
  }
}

StagingSlot::~StagingSlot() {
  if (!ring_->orphaned()) {
    const std::scoped_lock lock(ring_->mutex_);
    ring_->idle_.push_back(slot_);
  }
}

std::byte* StagingSlot::allocate(std::size_t bytes) {
  Ring& ring = *ring_;
  Ring::Slot& slot = *slot_;
  if (bytes > slot.capacity || !slot.pinned) {
    std::unique_lock lock(ring.mutex_);
    // With room for ragged fields to vary, and in steps that keep what is outgrown in proportion.
    constexpr std::size_t kSpare = std::size_t{64} << 10U;
    const std::size_t capacity =
        bytes < ring.capacity_
            ? ring.capacity_
            : std::max(bytes + (bytes / 32) + kSpare, ring.capacity_ + (ring.capacity_ / 2));
    lock.unlock();
    auto pinned = ring.gpu_->allocate_pinned(capacity);
    if (!pinned) {
      fail(
          "cannot allocate {} of pinned memory for a batch. Lower batch_size or prefetch_factor, "
          "or raise this job's memory limit",
          human_bytes(capacity));
    }
    slot.outgrown.push_back(std::exchange(slot.pinned, std::move(pinned)));
    slot.outgrown.push_back(std::exchange(slot.device, nullptr));
    slot.capacity = capacity;
    lock.lock();
    ring.capacity_ = std::max(ring.capacity_, capacity);
  }
  if (!slot.device) {
    // A failure is left to `unpack`, whose caller can free memory that a worker cannot.
    slot.device = ring.gpu_->allocate_device(slot.capacity);
  }
  slot.used = bytes;
  return slot.pinned.get();
}

void StagingSlot::send() {
  if (!slot_->device) {
    return;
  }
  {
    const std::scoped_lock lock(ring_->mutex_);
    slot_->queued = true;
    ring_->outbox_.push_back(slot_);
  }
  ring_->sent_.notify_one();
}

void StagingSlot::unpack(Gpu::Stream stream,
                         const std::function<void(Gpu&, const std::byte*)>& launch) {
  Gpu& gpu = *ring_->gpu_;
  if (gpu.capturing(stream)) {
    fail(
        "a CUDA graph cannot capture a loader. Fetch the batch outside the capture, and copy it "
        "into the graph's input");
  }
  const std::scoped_lock unpacking(unpacking_);
  if (!slot_->device) {
    slot_->device = gpu.allocate_device(slot_->capacity);
    if (!slot_->device) {
      throw OutOfGpuMemory(
          fmt::format("cuda:{} does not have {} of free memory for a batch. Lower batch_size or "
                      "prefetch_factor",
                      device(), human_bytes(slot_->capacity)));
    }
    send();
  }
  {
    std::unique_lock lock(ring_->mutex_);
    ring_->issued_.wait(lock, [&] { return !slot_->queued; });
    if (slot_->error) {
      std::rethrow_exception(slot_->error);
    }
  }
  gpu.wait(stream, slot_->uploaded.get());
  if (std::exchange(unpacked_, true)) {
    // Recording again forgets the earlier reader, which may be on another stream.
    gpu.wait(stream, slot_->consumed.get());
  }
  launch(gpu, slot_->device.get());
  gpu.record(stream, slot_->consumed.get());
}

}  // namespace dlcache
