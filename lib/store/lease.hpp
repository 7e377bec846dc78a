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

/// One thread acquires and releases it. Any thread may call the const members in between.
class Lease {
 public:
  /// The time to leave between calls of `try_acquire`, which measures a rival's silence in calls.
  /// A clock would also count the time for which the storage answered nobody.
  static constexpr int kPollMilliseconds = 100;

  /// `directory` is absolute. Shared leases exclude only the others.
  Lease(Path directory, bool shared);
  Lease(const Lease&) = delete;
  Lease& operator=(const Lease&) = delete;
  ~Lease();

  /// `scope` names the file lock that the caller holds, and is empty if it could get none. A rival
  /// of the same scope would hold that lock if it were alive, so its lease is removed at once.
  bool try_acquire(const std::string& scope);

  /// In a forked child this leaves the parent's lease alone.
  void release();

  /// False once a rival has taken this process for dead, as after a long suspension.
  [[nodiscard]] bool renew() const;

  /// The lease that made the last `try_acquire` fail, if any did.
  [[nodiscard]] const Path& rival() const { return rival_; }

 private:
  struct Renewer;
  struct Sighting {
    std::pair<std::int64_t, std::uint32_t> time;
    int polls = 0;
  };

  /// Also removes the leases of dead rivals.
  bool find_rival(const std::string& scope);
  bool has_expired(const Path& lease);

  Path directory_;
  bool shared_;
  std::uint64_t generation_;
  /// Empty while the lease is not held.
  Path file_;
  Path rival_;
  std::map<Path, Sighting> sightings_;
  std::unique_ptr<Renewer> renewer_;
};

}  // namespace dlcache
