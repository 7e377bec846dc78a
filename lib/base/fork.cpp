#include "base/fork.hpp"

#include <pthread.h>

#include <atomic>

namespace dlcache {
namespace {

constinit std::mutex shared_mutex;
/// With std::shared_mutex, overlapping reads would hold a fork off for good.
constexpr pthread_rwlock_t kUnlocked = PTHREAD_RWLOCK_WRITER_NONRECURSIVE_INITIALIZER_NP;
constinit pthread_rwlock_t forking = kUnlocked;
constinit std::atomic<std::uint64_t> generation = 0;

// Registered at load time: no fork can then fall between a first use and the registration.
[[maybe_unused]] const int registered = ::pthread_atfork(
    [] {
      ::pthread_rwlock_wrlock(&forking);
      shared_mutex.lock();
    },
    [] {
      shared_mutex.unlock();
      ::pthread_rwlock_unlock(&forking);
    },
    [] {
      ++generation;
      forking = kUnlocked;
      shared_mutex.unlock();
    });

}  // namespace

std::mutex& fork_safe_mutex() { return shared_mutex; }

NoFork::NoFork() { ::pthread_rwlock_rdlock(&forking); }

NoFork::~NoFork() { ::pthread_rwlock_unlock(&forking); }

std::uint64_t fork_generation() { return generation.load(std::memory_order_relaxed); }

}  // namespace dlcache
