// Guards the cache that a build or a merge is about to replace. Only an earlier build of the same
// dataset can be made again, so anything else is replaced only on request.
#pragma once

#include "compiler/finished_parts.hpp"

namespace dlcache {

/// Returns the value `before` and `now` of each option that differs between two records of options.
Json compare_options(const Json& before, const Json& now);

/// The caller holds the cache's lock. Every refusal throws Error, and changes nothing.
class Replacement {
 public:
  /// Refuses a cache that a Writer made, or whose manifest is damaged and does not name `source`.
  /// With `overwrite`, nothing is refused. `command` is the running command line, which a refusal
  /// quotes. `observer` must outlive this.
  Replacement(Path source, Path cache, bool overwrite, std::string command, Observer& observer);

  /// These two refuse a cache that has no key in common with what is to replace it.
  void check_keys(const Source& source) const;
  void check_keys(std::span<const FinishedPart> parts) const;

  /// Reports the `options` that differ from the cache's. The result is that of `compare_options`.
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
  /// This is unset if there is no earlier build.
  std::optional<Manifest> manifest_;
};

}  // namespace dlcache
