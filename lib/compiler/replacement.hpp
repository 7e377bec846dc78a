// Guards the cache that a build or a merge is about to replace. Only an earlier build of the same
// dataset can be made again, so anything else is replaced only on request.
#pragma once

#include "compiler/finished_parts.hpp"

namespace dlcache {

/// For each option that differs between two records of options, its value `before` and `now`.
Json compare_options(const Json& before, const Json& now);

/// The caller holds the cache's lock. Every refusal throws Error, and changes nothing.
class Replacement {
 public:
  /// Refuses a cache that a Writer made, or whose manifest is unsound and does not name `source`.
  /// With `overwrite` nothing is refused. `command` is the one that is running, and `observer` must
  /// outlive this.
  Replacement(Path source, Path cache, bool overwrite, std::string command, Observer& observer);

  /// These two refuse a cache that has no key in common with what is to replace it.
  void check_keys(const Source& source) const;
  void check_keys(std::span<const FinishedPart> parts) const;

  /// Gives notice of the recorded `options` that differ from the cache's, and returns them as
  /// `compare_options` does.
  [[nodiscard]] Json report_changes(const Json& options) const;

 private:
  /// Calls its argument with each key, and returns whether all could be read.
  using Keys = std::function<bool(const std::function<void(std::string_view)>&)>;

  void compare_keys(const Keys& keys) const;
  [[noreturn]] void refuse(std::string_view reason) const;

  Path source_;
  Path cache_;
  bool overwrite_;
  std::string command_;
  Observer* observer_;
  /// Unset if there is no earlier build.
  std::optional<Manifest> manifest_;
};

}  // namespace dlcache
