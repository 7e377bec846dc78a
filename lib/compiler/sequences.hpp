// Takes compiled frames in order, checks that those of a sequence have one size, and gives each its
// `video` field. It ignores images that are not frames. One thread uses it at a time.
#pragma once

#include <array>

#include "compiler/image_stream.hpp"

namespace dlcache {

class Sequences {
 public:
  explicit Sequences(const SourceSummary& summary);

  /// Adds the field, whose value is valid until the next call, or else gives the frame a problem.
  /// Each gap in a sequence raises `video` by the number of sequences, so that no clip spans it.
  void follow(CompiledImage& image);

 private:
  std::int64_t count_ = 0;
  std::int64_t sequence_ = -1;
  std::int64_t video_ = 0;
  bool after_gap_ = false;
  /// These describe the sequence's first readable frame. The key is empty until there is one.
  std::string first_key_;
  std::array<std::int64_t, 2> first_size_ = {};
};

/// Collects the frames before a part that starts within a sequence. The part must follow those too,
/// to check and number its own frames as a build of the whole source would.
class PrecedingFrames {
 public:
  explicit PrecedingFrames(OnError on_error) : on_error_(on_error) {}

  /// Takes each item that lies before the part.
  void offer(SourceItem item);

  /// Returns the frames that precede `first`, the part's first item. Later calls return none.
  std::vector<SourceItem> take(const SourceItem& first);

 private:
  OnError on_error_;
  std::vector<SourceItem> frames_;
};

}  // namespace dlcache
