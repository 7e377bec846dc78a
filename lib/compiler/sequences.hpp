// Follows compiled frames in their order: checks that a sequence's are of one size, and gives each
// its `video`. It leaves alone what is no frame.
#pragma once

#include <array>

#include "compiler/image_stream.hpp"

namespace dlcache {

class Sequences {
 public:
  explicit Sequences(const SourceSummary& summary);

  /// Gives the frame a problem, or else the field, whose value lasts until the next call. Every
  /// gap in a sequence raises `video` by the number of sequences, so that no clip spans the gap.
  void follow(CompiledImage& image);

 private:
  std::int64_t count_ = 0;
  std::int64_t sequence_ = -1;
  std::int64_t video_ = 0;
  bool after_gap_ = false;
  /// Of the sequence's first readable frame; the key is empty until there is one.
  std::string first_key_;
  std::array<std::int64_t, 2> first_size_ = {};
};

/// A part that starts within a sequence must follow the frames before it, to judge and number its
/// own as one build would. This collects them.
class LeadIn {
 public:
  explicit LeadIn(OnError on_error) : on_error_(on_error) {}

  /// Takes each item that lies before the part.
  void offer(SourceItem item);

  /// Those that `first`, the part's first item, follows. Later calls give none.
  std::vector<SourceItem> take(const SourceItem& first);

 private:
  OnError on_error_;
  std::vector<SourceItem> frames_;
};

}  // namespace dlcache
