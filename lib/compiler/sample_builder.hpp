// Turns one item of a source into a sample's encoded values. It knows nothing of earlier builds:
// Reuse hands it a stored image or mask where it has one. One thread uses a builder at a time.
#pragma once

#include "base/stopwatch.hpp"
#include "compiler/label_values.hpp"
#include "compiler/origin.hpp"
#include "store/encoded_value.hpp"

namespace dlcache {

/// All that a build needs to know of an image beside its stored chunks.
struct ImageFacts {
  /// It has no pixels.
  PreparedImage prepared;
  DType dtype = DType::uint8;
};

/// What became of one of an item's `paired_files`.
struct PairedFile {
  ImageFacts facts;
  /// This is set only by a build that reuses.
  Origin origin;
};

/// Returns a field of `SourceFields::paired` with the dtype and channels that its file has.
Field paired_field(Field declared, const ImageFacts& facts);

/// Returns how a message about an image starts if the fault is that of this paired file.
std::string blame_paired(const Field& field, const std::string& file);

/// One item of a source after compiling, with its values encoded and ready to write.
struct CompiledImage {
  /// If this has a problem, the other members mean nothing.
  SourceItem item;
  /// They have no codecs. The image is the first, and those of the paired files follow it.
  std::vector<Field> fields;
  /// It has no pixels. For a scene, the encoded image and mask have only the sampled rows.
  PreparedImage prepared;
  std::vector<PairedFile> paired;
  /// The size of the whole image, and of any paired ones, before they are encoded.
  std::size_t raw_bytes = 0;
  double decode_seconds = 0;
  /// For each codec that was asked for, these have a value for each field and the time that those
  /// took. A codec that cannot hold the image has no values.
  std::vector<std::vector<EncodedValue>> encoded;
  std::vector<double> encode_seconds;
  /// These three are what LabelCounts counts for the cache's record.
  std::vector<std::int64_t> categories;
  std::vector<int> mask_values;
  std::map<Change, std::int64_t> changes;
  /// These three are set only by a build that reuses. `labels` is zero without annotations.
  Origin origin;
  Origin mask_origin;
  Fingerprint labels;
  /// These four are for a record. The facts are what a later build needs in order to reuse it.
  std::string record_facts;
  /// This is its images' `scale_lost_by_resizing`.
  int lost_scale = 0;
  /// Whether `origin.content` covers all that the record was computed from, not only its pictures.
  bool is_derived = false;
  /// Whether the source turned out to end before this item, which is then no sample at all.
  bool is_past_end = false;
};

/// Gives images, masks and bulky arrays the codecs that a Writer with `codec` would. An array is
/// bulky if it has over two axes, or if there is no image. Other labels stay raw.
std::vector<Field> stored_fields(std::vector<Field> fields, Codec codec, int quality);

/// Gives raw images and masks a tile size if they have none. The other codecs always cut tiles.
std::vector<Field> with_scene_tiles(std::vector<Field> fields);

/// Give it the image, then the mask and the paired files that the source has, and then call
/// `finish`. Its methods throw Error, without naming the file, for one that cannot be read.
class SampleBuilder {
 public:
  /// This is called with the bytes that the next step needs, before it takes them. It may wait.
  using Reserve = std::function<void(std::size_t)>;

  /// It fills `image`, whose item is set. That, the options and the fields must outlive it.
  SampleBuilder(CompiledImage& image, const BuildOptions& options,
                const SourceFields& source_fields, Reserve reserve)
      : image_(&image),
        options_(&options),
        source_fields_(&source_fields),
        reserve_(std::move(reserve)) {}

  [[nodiscard]] CompiledImage& image() const { return *image_; }
  [[nodiscard]] const SourceFields& source_fields() const { return *source_fields_; }
  /// It is valid once the image is given.
  [[nodiscard]] ImageFacts facts() const { return {image_->prepared, dtype_}; }

  /// These three open the item's file, unless they are given it. Paired files come in order.
  void decode_image(std::shared_ptr<const ByteReader> file = nullptr);
  void decode_mask(std::shared_ptr<const ByteReader> file = nullptr);
  void decode_paired(std::shared_ptr<const ByteReader> file = nullptr);
  /// These three take a value that is stored already, so `finish` must be given only its codec.
  void take_image(EncodedValue stored, const ImageFacts& facts);
  void take_mask(EncodedValue stored) { stored_mask_ = std::move(stored); }
  void take_paired(EncodedValue stored, const ImageFacts& facts);

  /// Encodes the image, the mask and the labels, which are fitted to the image, with each codec.
  /// Raw values refer to this builder's memory.
  void finish(const Annotations& labels, std::span<const Codec> codecs);

  /// Returns the memory that the encoded values keep.
  [[nodiscard]] std::size_t held_bytes() const;

 private:
  /// A paired file's value is either decoded or stored already.
  struct PairedValue {
    cv::Mat pixels;
    std::optional<EncodedValue> stored;
  };

  /// Returns the seconds since it was last called, or since the builder was made.
  double lap();
  std::vector<EncodedValue> encode(Codec codec);

  CompiledImage* image_;
  const BuildOptions* options_;
  const SourceFields* source_fields_;
  Reserve reserve_;
  Clock::time_point lap_start_ = Clock::now();
  DType dtype_ = DType::uint8;
  cv::Mat pixels_, mask_;
  std::optional<EncodedValue> stored_image_, stored_mask_;
  std::vector<PairedValue> paired_;
  std::vector<LabelValue> labels_;
};

}  // namespace dlcache
