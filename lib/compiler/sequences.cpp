#include "compiler/sequences.hpp"

#include <cstring>

#include "store/schema.hpp"

namespace dlcache {
namespace {

/// Height and width.
std::array<std::int64_t, 2> original_size(const CompiledImage& image) {
  std::array<std::int64_t, 2> size = {};
  const Bytes bytes = image.encoded[0][find_field(image.fields, "original_size")].bytes();
  std::memcpy(size.data(), bytes.data(), sizeof(size));
  return size;
}

}  // namespace

Sequences::Sequences(const SourceSummary& summary) {
  if (const auto names = summary.name_lists.find("videos"); names != summary.name_lists.end()) {
    count_ = std::ssize(names->second);
  }
}

void Sequences::follow(CompiledImage& image) {
  SourceItem& item = image.item;
  if (item.video < 0) {
    return;
  }
  if (item.video != sequence_) {
    video_ = sequence_ = item.video;
    first_key_.clear();
  }
  if (item.problem.empty() && first_key_.empty()) {
    first_key_ = item.key;
    first_size_ = original_size(image);
    after_gap_ = false;
  } else if (item.problem.empty() && original_size(image) != first_size_) {
    const auto [height, width] = original_size(image);
    item.problem =
        fmt::format("the frame is {}x{}, but the first frame of its sequence, {}, is {}x{}", width,
                    height, quote(first_key_), first_size_[1], first_size_[0]);
  }
  if (!item.problem.empty()) {
    after_gap_ = true;
    return;
  }
  video_ += std::exchange(after_gap_, false) ? count_ : 0;
  const Field& field = image.fields.emplace_back(fields::array("video", DType::int64, {}));
  image.encoded[0].emplace_back(field, Extents(), std::as_bytes(std::span(&video_, 1)));
}

void PrecedingFrames::offer(SourceItem item) {
  if (!frames_.empty() && frames_[0].video != item.video) {
    frames_.clear();
  }
  // Unless frames are skipped there are no gaps, and only the first frame's size matters.
  if (item.video >= 0 && (frames_.empty() || on_error_ == OnError::skip)) {
    frames_.push_back(std::move(item));
  }
}

std::vector<SourceItem> PrecedingFrames::take(const SourceItem& first) {
  if (!frames_.empty() && frames_[0].video != first.video) {
    frames_.clear();
  }
  return std::exchange(frames_, {});
}

}  // namespace dlcache
