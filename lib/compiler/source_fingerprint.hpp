// A source fingerprint is a fingerprint of a whole source that reads no image: of its listing, its
// labels and the stamps of its files. If it is what it was at the last build, there is nothing to
// do.
#pragma once

#include "compiler/image_stream.hpp"

namespace dlcache {

/// Makes the source fingerprint of a source as it is compiled.
class SourceFingerprint {
 public:
  /// With what `fingerprint_build` gives.
  explicit SourceFingerprint(const Fingerprint& build_fingerprint) : sum_(build_fingerprint) {}

  /// Takes every item in order, readable or not.
  void add(const CompiledImage& image);

  /// None if some stamp had not become stable.
  [[nodiscard]] Fingerprint value() const { return is_stable_ ? sum_ : Fingerprint(); }

 private:
  Fingerprint sum_;
  std::int64_t position_ = 0;
  bool is_stable_ = true;
};

/// The manifest of `cache`, if a build would surely change nothing there. Only the files that were
/// skipped are read, to see that they still would be.
std::optional<Manifest> find_current(const Path& cache, const Source& source,
                                     const Fingerprint& build_fingerprint, const Ledger& ledger,
                                     const BuildOptions& options, Observer& observer);

}  // namespace dlcache
