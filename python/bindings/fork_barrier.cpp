#include "fork_barrier.hpp"

#include <pthread.h>

namespace dlcache::python {
namespace {

/// A fork comes first, since threads that iterate without a pause would hold it off for good.
constexpr pthread_rwlock_t kUnlocked = PTHREAD_RWLOCK_WRITER_NONRECURSIVE_INITIALIZER_NP;
constinit pthread_rwlock_t fork_lock = kUnlocked;

}  // namespace

void ForkBarrier::install() {
  ::pthread_atfork([] { ::pthread_rwlock_wrlock(&fork_lock); },
                   [] { ::pthread_rwlock_unlock(&fork_lock); }, [] { fork_lock = kUnlocked; });
}

ForkBarrier::ForkBarrier() { ::pthread_rwlock_rdlock(&fork_lock); }

ForkBarrier::~ForkBarrier() { ::pthread_rwlock_unlock(&fork_lock); }

}  // namespace dlcache::python
