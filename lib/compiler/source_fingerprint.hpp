// A source fingerprint covers a source's listing, its labels and the stamps of its files, and needs
// no image to be read. If it has not changed since the last build, there is nothing to do.
#pragma once

#include "compiler/image_stream.hpp"

namespace dlcache {

/// Makes the source fingerprint of a source as it is compiled.
class SourceFingerprint {
 public:
  /// Takes the result of `fingerprint_build`.
  explicit SourceFingerprint(const Fingerprint& build_fingerprint) : sum_(build_fingerprint) {}

  /// Takes every item in order, readable or not.
  void add(const CompiledImage& image);

  /// Returns zero if any file had been written too recently for its stamp to be stable.
  [[nodiscard]] Fingerprint value() const { return is_stable_ ? sum_ : Fingerprint(); }

 private:
  Fingerprint sum_;
  std::int64_t position_ = 0;
  bool is_stable_ = true;
};

/// Returns the manifest of `cache` if a build would certainly change nothing there. The only images
/// that it reads are those that were skipped, to check that they would be skipped again.
std::optional<Manifest> find_current(const Path& cache, const Source& source,
                                     const Fingerprint& build_fingerprint, const Ledger& ledger,
                                     const BuildOptions& options, Observer& observer);

}  // namespace dlcache
