// Scratch memory that a hot loop can use.
#pragma once

#include <memory>
#include <vector>

namespace dlcache {

/// What this thread frees when it ends. The C library aborts the process if memory runs out while
/// it registers a thread_local's destructor, so this is the only one that has any, and
/// `start_thread` has it registered first.
inline std::vector<std::shared_ptr<void>>& thread_possessions() {
  thread_local std::vector<std::shared_ptr<void>> possessions;
  return possessions;
}

/// This thread's own T; a different `Tag` gives another. It is out of line because, in a shared
/// library, GCC looks a thread_local's address up again at every use, even inside a loop.
template <typename T, typename Tag = T>
[[gnu::noinline]] T& per_thread() {
  thread_local T* value = nullptr;
  if (value == nullptr) [[unlikely]] {
    value = static_cast<T*>(thread_possessions().emplace_back(std::make_shared<T>()).get());
  }
  return *value;
}

}  // namespace dlcache
