// Gives each thread scratch memory that a hot loop can use.
#pragma once

#include <memory>
#include <vector>

namespace dlcache {

/// Returns the objects that this thread frees when it ends. The C library aborts if memory runs out
/// while it registers a thread_local's destructor. So this is the only thread_local that has one,
/// and `start_thread` registers it first.
inline std::vector<std::shared_ptr<void>>& thread_objects() {
  thread_local std::vector<std::shared_ptr<void>> objects;
  return objects;
}

/// Returns this thread's own T, one for each `Tag`. It is not inlined because, in a shared library,
/// GCC looks up a thread_local's address again at every use, even inside a loop.
template <typename T, typename Tag = T>
[[gnu::noinline]] T& per_thread() {
  thread_local T* value = nullptr;
  if (value == nullptr) [[unlikely]] {
    value = static_cast<T*>(thread_objects().emplace_back(std::make_shared<T>()).get());
  }
  return *value;
}

}  // namespace dlcache
