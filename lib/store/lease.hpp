// Excludes builders from each other where flock(2) does not: on a filesystem without file locks,
// such as Lustre with `noflock`, or with locks that stay on one node, as with `localflock`.
//
// A lease is an empty file in the cache's directory, which a thread touches every second. A builder
// holds the cache if it finds no rival's lease after creating its own. It removes a lease that it
// has watched for a minute without a change, so a killed builder blocks nobody for good.
#pragma once

#include <map>
#include <memory>
#include <string>

#include "base/file.hpp"

namespace dlcache {

bool is_lease(const Path& file);

/// One thread acquires and releases a Lease. Any thread may call its const members in between.
class Lease {
 public:
  /// Wait this long between calls of `try_acquire`, which times a rival's silence by counting
  /// calls. A clock would also count the time for which the storage answered nobody.
  static constexpr int kPollMilliseconds = 100;

  /// `directory` must be absolute. A shared lease conflicts only with exclusive ones.
  Lease(Path directory, bool shared);
  Lease(const Lease&) = delete;
  Lease& operator=(const Lease&) = delete;
  ~Lease();

  /// `scope` names the file lock that the caller holds, and is empty if it could get none. A rival
  /// of the same scope would hold that lock if it were alive, so its lease is removed at once.
  bool try_acquire(const std::string& scope);

  /// In a forked child this leaves the parent's lease alone.
  void release();

  /// Touches the lease. Returns false if a rival has removed it, as after a long suspension.
  [[nodiscard]] bool renew() const;

  /// Returns the lease that made the last `try_acquire` fail, or an empty path.
  [[nodiscard]] const Path& rival() const { return rival_; }

 private:
  struct Renewer;
  /// A rival lease's last modification time, and the number of polls that found it unchanged.
  struct RivalState {
    std::pair<std::int64_t, std::uint32_t> time;
    int polls = 0;
  };

  /// Returns whether a live rival has a lease, and removes the leases of dead ones.
  bool find_rival(const std::string& scope);
  bool has_expired(const Path& lease);

  Path directory_;
  bool shared_;
  std::uint64_t generation_;
  /// This is empty while the lease is not held.
  Path file_;
  Path rival_;
  std::map<Path, RivalState> rivals_;
  std::unique_ptr<Renewer> renewer_;
};

}  // namespace dlcache
