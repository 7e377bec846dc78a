// Reads, decodes, resizes and encodes images in parallel and in bounded memory, and hands them over
// in the order that they were given. One thread uses it at a time.
#pragma once

#include <deque>
#include <functional>
#include <vector>

#include "base/thread_pool.hpp"
#include "compiler/memory_budget.hpp"
#include "compiler/options.hpp"
#include "compiler/pixel_remedies.hpp"
#include "compiler/reuse.hpp"

namespace dlcache {

struct CompiledImage {
  /// If it has a problem, nothing else is set.
  SourceItem item;
  /// Without codecs. The image is the first.
  std::vector<Field> fields;
  /// Without its pixels. For a scene, the image and the mask below have only the sampled rows.
  PreparedImage prepared;
  /// Of the whole image.
  std::size_t raw_bytes = 0;
  double decode_seconds = 0;
  /// For every codec asked for: a value for each field, and the time that they took. They end
  /// before jpeg if that cannot hold the image.
  std::vector<std::vector<EncodedValue>> encoded;
  std::vector<double> encode_seconds;
  /// What is counted of its labels.
  std::vector<std::int64_t> categories;
  std::vector<int> mask_values;
  std::map<Change, std::int64_t> changes;
  /// These three are set only by a stream that reuses. The last is none without annotations.
  Origin origin;
  Origin mask_origin;
  Fingerprint labels;
};

/// Images and masks get what a Writer with `codec` gives them, and the other labels stay raw.
std::vector<Field> stored_fields(std::vector<Field> fields, Codec codec, int quality);

/// Gives raw images and masks a tile size, if they have none. The other codecs always cut tiles.
std::vector<Field> with_scene_tiles(std::vector<Field> fields);

class ImageStream {
 public:
  /// Both functions are called from `push` and `finish`; `tick` while they wait. `reuse` must
  /// outlive this, and needs the one codec of `options`.
  ImageStream(const BuildOptions& options, LabelKinds kinds, std::vector<Codec> codecs,
              std::function<void(CompiledImage&)> consume, Tick tick, const Reuse* reuse = nullptr);
  ImageStream(const ImageStream&) = delete;
  ImageStream& operator=(const ImageStream&) = delete;
  ~ImageStream();

  /// Like `finish`, it throws a Refusal if two images differ in depth, channels or nodata.
  void push(SourceItem item);

  /// Hands over all that is left.
  void finish();

 private:
  class ImageJob;

  void hand_over_oldest();
  void check_codec() const;
  [[nodiscard]] bool first_suits_codec() const;
  void check_like_first(const CompiledImage& image);

  PixelOptions pixels_;
  LabelKinds kinds_;
  std::vector<Codec> codecs_;
  int quality_;
  std::optional<int> tile_;
  /// An image that jpeg cannot hold ends the stream.
  bool needs_jpeg_;
  std::function<void(CompiledImage&)> consume_;
  Tick tick_;
  const Reuse* reuse_;
  std::size_t max_pending_;
  MemoryBudget budget_;
  JobQueue queue_;
  std::deque<std::shared_ptr<ImageJob>> jobs_;
  std::uint64_t pushed_ = 0;
  /// Of the first readable image.
  std::optional<PixelFormat> first_;
  int passed_over_ = 0;
};

}  // namespace dlcache
