#include "fork_barrier.hpp"

#include <pthread.h>

namespace dlcache::python {
namespace {

/// A fork comes first, since threads that iterate without a pause would hold it off for good.
constexpr pthread_rwlock_t kUnlocked = PTHREAD_RWLOCK_WRITER_NONRECURSIVE_INITIALIZER_NP;
constinit pthread_rwlock_t barrier = kUnlocked;

}  // namespace

void ForkBarrier::install() {
  ::pthread_atfork([] { ::pthread_rwlock_wrlock(&barrier); },
                   [] { ::pthread_rwlock_unlock(&barrier); }, [] { barrier = kUnlocked; });
}

ForkBarrier::ForkBarrier() { ::pthread_rwlock_rdlock(&barrier); }

ForkBarrier::~ForkBarrier() { ::pthread_rwlock_unlock(&barrier); }

}  // namespace dlcache::python
