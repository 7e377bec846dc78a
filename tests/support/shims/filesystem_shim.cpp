// Preloaded into a test's process, it makes shards behave as on another filesystem. SHIM is
// "no_open" or "no_read" for one that refuses O_DIRECT there, "slow" for 5 ms on each direct read,
// and "stall" for 300 ms on a few. It also ends the process if a worker reads.
#include <dlfcn.h>
#include <pthread.h>
#include <sys/types.h>

#include <array>
#include <atomic>
#include <cerrno>
#include <chrono>
#include <cstdlib>
#include <string_view>
#include <thread>

// The system's header declares `open` with a variable list of arguments.
#include <linux/fcntl.h>

namespace {

bool is(std::string_view kind) {
  const char* chosen = std::getenv("SHIM");  // NOLINT(concurrency-mt-unsafe): nobody sets it.
  return chosen != nullptr && chosen == kind;
}

template <typename Function>
Function* real(const char* name) {
  return reinterpret_cast<Function*>(::dlsym(RTLD_NEXT, name));
}

bool is_direct(int descriptor) {
  return (real<int(int, int)>("fcntl")(descriptor, F_GETFL) & O_DIRECT) != 0;
}

}  // namespace

#pragma GCC visibility push(default)

extern "C" int open(const char* path, int flags, int mode) {
  if ((flags & O_DIRECT) != 0 && is("no_open")) {
    errno = EINVAL;
    return -1;
  }
  return real<int(const char*, int, int)>("open")(path, flags, mode);
}

// NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name): those names are reserved.
extern "C" ssize_t pread(int descriptor, void* out, size_t size, off_t offset) {
  static std::atomic<int> reads = 0;
  if (is_direct(descriptor)) {
    std::array<char, 16> name = {};
    ::pthread_getname_np(::pthread_self(), name.data(), name.size());
    if (std::string_view(name.data()) == "dlcache-worker") {
      std::abort();
    }
    if (is("no_read")) {
      errno = EINVAL;
      return -1;
    }
    const bool stalls = is("stall") && ++reads % 40 == 0;
    std::this_thread::sleep_for(
        std::chrono::milliseconds((stalls ? 300 : 0) + (is("slow") ? 5 : 0)));
  }
  return real<ssize_t(int, void*, size_t, off_t)>("pread")(descriptor, out, size, offset);
}

#pragma GCC visibility pop
