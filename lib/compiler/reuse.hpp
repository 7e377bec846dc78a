// Finds compiled images and masks in the shards of earlier builds. Any thread may use it.
#pragma once

#include <list>

#include "compiler/ledger.hpp"
#include "compiler/sample_builder.hpp"

namespace dlcache {

/// Returns the form in which the ledger keeps an image's facts.
std::string pack_facts(const ImageFacts& facts);
/// Reads the facts at the start of `bytes`.
ImageFacts unpack_facts(Bytes bytes);

/// A value from an earlier build. An image, a mask or a streamed value has `chunks`, and any other
/// its `elements`.
struct StoredField {
  Extents shape;
  std::optional<EncodedValue> chunks;
  std::string elements;
};

class Reuse {
 public:
  /// Whether a known stamp proves a file unchanged. A write through mmap may not change the stamp.
  enum class Stamps : std::uint8_t { trusted, doubted };

  /// `ledger` must outlive this.
  Reuse(const Ledger& ledger, const SourceFields& source_fields, Stamps stamps = Stamps::trusted);

  /// These three give the builder the stored value if a shard has it, and otherwise have it decode
  /// the file. They set the origin of its image, mask or next paired file, for which they read the
  /// file unless its stamp is known and trusted. They skip damaged values in a shard that is not
  /// trusted, and throw DamagedShard if a trusted shard does not open.
  void load_image(SampleBuilder& builder, const Heartbeat& heartbeat) const;
  void load_mask(SampleBuilder& builder, const Heartbeat& heartbeat) const;
  void load_paired(SampleBuilder& builder, const Heartbeat& heartbeat) const;

  /// Returns what the ledger knows of the image file with this stamp, without reading any file.
  [[nodiscard]] std::optional<ImageFacts> facts_of(const Stamp& stamp) const;

  /// The rest is for records. The recipe covers the options and the fields.
  [[nodiscard]] const Fingerprint& record_recipe() const { return record_recipe_; }
  /// Returns the content of whatever had this stamp, or zero if the stamp is unknown or doubted.
  [[nodiscard]] Fingerprint content_of(const Stamp& stamp) const;
  [[nodiscard]] std::vector<KnownValue> find(const Origin& origin) const {
    return ledger_->find(origin);
  }
  /// Returns the value of one of `fields`, which are as the shard stores them. Damage is treated as
  /// `load_image` treats it.
  [[nodiscard]] std::optional<StoredField> fetch_field(const KnownValue& known,
                                                       std::span<const Field> fields,
                                                       std::size_t number, bool was_streamed) const;

 private:
  struct OpenFile;

  /// If it has to read a member of an archive, it sets `opened`, so that the member is not inflated
  /// twice. Unlike a loose file, that cannot change unnoticed.
  [[nodiscard]] Origin identify(const SourceFile& file, std::shared_ptr<const ByteReader>& opened,
                                const Heartbeat& heartbeat) const;
  [[nodiscard]] std::shared_ptr<const OpenFile> open(const KnownFile& file,
                                                     std::span<const Field> fields) const;
  [[nodiscard]] std::optional<EncodedValue> fetch(const KnownValue& known, Field field,
                                                  const PreparedImage& image) const;

  const Ledger* ledger_;
  Stamps stamps_;
  DType mask_dtype_;
  Fingerprint mask_options_;
  Fingerprint record_recipe_;
  mutable std::mutex mutex_;
  /// The most recently used file is first.
  mutable std::list<std::shared_ptr<const OpenFile>> open_;
};

}  // namespace dlcache
