// Finds compiled images and masks in the shards of earlier builds. Any thread may use it.
#pragma once

#include <list>

#include "compiler/ledger.hpp"
#include "compiler/sample_builder.hpp"

namespace dlcache {

/// Returns the form in which the ledger keeps an image's facts.
std::string pack_facts(const ImageFacts& facts);

class Reuse {
 public:
  /// Whether a known stamp proves a file unchanged. A write through mmap may not change the stamp.
  enum class Stamps : std::uint8_t { trusted, doubted };

  /// `ledger` must outlive this.
  Reuse(const Ledger& ledger, const SourceFields& source_fields, Stamps stamps = Stamps::trusted);

  /// These two give the builder the stored value if a shard has it, and otherwise have it decode
  /// the file. They set the origin of its image or mask, for which they read the file unless its
  /// stamp is known and trusted. They skip damaged values in a shard that is not trusted, and throw
  /// DamagedShard if a trusted shard does not open.
  void load_image(SampleBuilder& builder, const Heartbeat& heartbeat) const;
  void load_mask(SampleBuilder& builder, const Heartbeat& heartbeat) const;

  /// Returns what the ledger knows of the image file with this stamp, without reading any file.
  [[nodiscard]] std::optional<ImageFacts> facts_of(const Stamp& stamp) const;

 private:
  struct OpenFile;

  [[nodiscard]] Origin identify(const SourceFile& file, const Heartbeat& heartbeat) const;
  [[nodiscard]] std::shared_ptr<const OpenFile> open(const KnownFile& file,
                                                     const Field& field) const;
  [[nodiscard]] std::optional<EncodedValue> fetch(const KnownValue& known, const Field& field,
                                                  const PreparedImage& image) const;

  const Ledger* ledger_;
  Stamps stamps_;
  DType mask_dtype_;
  Fingerprint mask_options_;
  mutable std::mutex mutex_;
  /// The most recently used file is first.
  mutable std::list<std::shared_ptr<const OpenFile>> open_;
};

}  // namespace dlcache
