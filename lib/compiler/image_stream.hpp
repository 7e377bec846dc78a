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
#include "compiler/record_pairs.hpp"
#include "compiler/reuse.hpp"

namespace dlcache {

class ImageStream {
 public:
  /// `push` and `finish` call `consume` with each image, and `heartbeat` while they wait. If
  /// `reuse` is given, it must outlive this, and `codecs` must hold only the codec of `options`.
  ImageStream(const BuildOptions& options, SourceFields source_fields, std::vector<Codec> codecs,
              std::function<void(CompiledImage&)> consume, Heartbeat heartbeat,
              const Reuse* reuse = nullptr);
  ImageStream(const ImageStream&) = delete;
  ImageStream& operator=(const ImageStream&) = delete;
  ~ImageStream();

  /// Like `finish`, it throws a Refusal if two images differ in depth, channels or nodata,
  /// and Error if two pairs differ in scale, or two depth maps in form.
  void push(SourceItem item);

  /// Waits for all the remaining images, and hands them over.
  void finish();

 private:
  class ImageJob;

  void queue_newest();
  void hand_over_oldest();
  void hand_over(CompiledImage& image);
  void check_codec() const;
  /// Returns the format of the first image or target that the codec cannot hold, or null.
  [[nodiscard]] const PixelFormat* unsuited_format() const;
  void check_like_first(const CompiledImage& image);
  void check_alike(const PixelFormat& first, const PixelFormat& other) const;

  BuildOptions options_;
  SourceFields source_fields_;
  std::vector<Codec> codecs_;
  std::function<void(CompiledImage&)> consume_;
  Heartbeat heartbeat_;
  const Reuse* reuse_;
  std::size_t max_pending_;
  MemoryBudget budget_;
  JobQueue queue_;
  std::deque<std::shared_ptr<ImageJob>> jobs_;
  /// This many of the newest jobs are not in the queue yet.
  std::size_t unqueued_ = 0;
  std::uint64_t pushed_ = 0;
  /// This is the format of the first readable image.
  std::optional<PixelFormat> first_;
  /// These are the format of each of its paired files, and that file's scale.
  std::vector<std::pair<PixelFormat, int>> first_paired_;
  /// In a source of records, this has the item, fields and facts of the first readable one instead.
  CompiledImage first_record_;
  LostScaleCheck lost_scale_;
  int passed_over_ = 0;
};

}  // namespace dlcache
