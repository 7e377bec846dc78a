// Finds compiled images and masks in the shards of earlier builds. Any thread may use it.
#pragma once

#include <list>

#include "compiler/ledger.hpp"
#include "store/encoded_value.hpp"

namespace dlcache {

/// All that a build needs to know of an image beside its chunks.
struct ImageFacts {
  /// Without pixels.
  PreparedImage prepared;
  DType dtype = DType::uint8;

  [[nodiscard]] std::string pack() const;
  static ImageFacts unpack(Bytes bytes);
};

class Reuse {
 public:
  /// Whether a known stamp stands for a file's content. A write through a mapping may not change
  /// it.
  enum class Stamps : std::uint8_t { trusted, doubted };

  /// `ledger` must outlive this.
  Reuse(const Ledger& ledger, const LabelKinds& kinds, Stamps stamps = Stamps::trusted);

  /// These two read the file unless its stamp stands for it, and throw Error if they cannot.
  [[nodiscard]] Origin identify_image(const std::string& file, const Tick& tick) const;
  [[nodiscard]] Origin identify_mask(const std::string& file, const ImageFacts& image,
                                     const Tick& tick) const;

  /// These two find nothing that is damaged in a file that is not trusted. They throw DamagedShard
  /// for a trusted one that does not open.
  std::optional<EncodedValue> find_image(const Origin& origin, ImageFacts& facts) const;
  std::optional<EncodedValue> find_mask(const Origin& origin, const ImageFacts& image,
                                        std::vector<int>& values) const;

  /// Of the image file with this stamp. It reads nothing.
  [[nodiscard]] std::optional<ImageFacts> facts_of(const Stamp& stamp) const;

 private:
  struct OpenFile;

  [[nodiscard]] Origin identify(const std::string& file, const Tick& tick) const;
  [[nodiscard]] std::shared_ptr<const OpenFile> open(const KnownFile& file,
                                                     const Field& field) const;
  [[nodiscard]] std::optional<EncodedValue> fetch(const KnownValue& known, const Field& field,
                                                  const PreparedImage& image) const;

  const Ledger* ledger_;
  Stamps stamps_;
  DType mask_dtype_;
  Fingerprint mask_options_;
  mutable std::mutex mutex_;
  /// The last used first.
  mutable std::list<std::shared_ptr<const OpenFile>> open_;
};

}  // namespace dlcache
