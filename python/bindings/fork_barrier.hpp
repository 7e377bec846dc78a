// Keeps a fork from copying a loader that another thread is inside. The child would inherit its
// lock held for good, and its state half changed.
#pragma once

namespace dlcache::python {

/// A fork waits while any of these exists. Unlike NoFork, it lets the loader's own threads go on
/// meanwhile, so its holder may wait for them. Its holder must not need the GIL, which the forking
/// thread has.
class ForkBarrier {
 public:
  /// Call this once, when the module is imported. A fork runs its handlers in reverse order of
  /// registration, so it waits here before it takes the library's locks.
  static void install();

  ForkBarrier();
  ForkBarrier(const ForkBarrier&) = delete;
  ForkBarrier& operator=(const ForkBarrier&) = delete;
  ~ForkBarrier();
};

}  // namespace dlcache::python
