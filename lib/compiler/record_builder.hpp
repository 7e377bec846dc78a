// Turns one record into a sample's encoded values, as SampleBuilder does for an image file. What an
// earlier build stored is taken from there. One thread uses a builder at a time.
#pragma once

#include <deque>

#include "compiler/reuse.hpp"

namespace dlcache {

class RecordBuilder {
 public:
  /// It fills `image`, whose item is set. That, the options and the fields must outlive it.
  RecordBuilder(CompiledImage& image, const BuildOptions& options,
                const SourceFields& source_fields, SampleBuilder::Reserve reserve);

  /// Reads the record, and encodes it with each codec. Raw values refer to this builder's memory.
  /// `reuse` may be null. A value in rows calls `while_streaming`, which must outlive this. Throws
  /// Error, without naming the record, if it is bad.
  void compile(const Reuse* reuse, std::span<const Codec> codecs, const Heartbeat& while_streaming);

  /// Returns the memory that the encoded values keep.
  [[nodiscard]] std::size_t held_bytes() const;

 private:
  /// One field's value on its way into the cache.
  struct Slot {
    Field field;
    RecordValue value;
    /// These are the pixels of a raster field that was converted.
    cv::Mat pixels;
    std::optional<ImageFacts> facts;
    /// This is set if the value is taken from an earlier build's shard as it lies there.
    std::optional<EncodedValue> stored;
    /// Whether the value is final, since an earlier build made it.
    bool is_done = false;
    ReadRows read_rows;
  };

  void identify(Fingerprint content);
  bool take_stored(const Reuse& reuse, bool whole);
  bool take_from(const Reuse& reuse, const KnownValue& known, bool pixels, bool whole,
                 std::vector<Slot>& slots) const;
  bool read(bool only_light);
  [[nodiscard]] Fingerprint hash_pictures() const;
  void prepare(std::size_t number);
  void finish();
  std::vector<EncodedValue> encode(Codec codec, const Heartbeat& while_streaming);
  [[nodiscard]] const PreparedImage* first_image() const;
  [[nodiscard]] static Bytes bytes_in(const Slot& slot);

  CompiledImage* image_;
  const BuildOptions* options_;
  const SourceFields* source_fields_;
  SampleBuilder::Reserve reserve_;
  Heartbeat stop_point_;
  /// This covers the options and the fields.
  Fingerprint recipe_;
  std::vector<Slot> slots_;
  /// A streamed value refers to its field.
  std::deque<std::vector<Field>> stored_fields_;
};

/// Throws a Refusal unless the record has the fields of the `first`, which the codec can hold.
void check_like_first_record(const CompiledImage& record, const CompiledImage& first, Codec codec);

}  // namespace dlcache
