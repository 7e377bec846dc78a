#include "sources/layouts/coco/run_lengths.hpp"

#include <algorithm>
#include <numeric>
#include <utility>

#include "sources/label_limits.hpp"

namespace dlcache {
namespace {

void check_runs(std::size_t count) {
  if (count > kMaxRuns) {
    fail("its `counts` have more than {} runs", kMaxRuns);
  }
}

/// Takes the object's runs column by column, and continues a piece with the first that touches it.
class Tracer {
 public:
  void add(std::int64_t column, std::int64_t top, std::int64_t bottom) {
    if (column != column_) {
      previous_ = column == column_ + 1 ? std::move(current_) : std::vector<std::size_t>();
      current_.clear();
      next_ = 0;
      column_ = column;
    }
    const auto left = static_cast<float>(column);
    const auto upper = static_cast<float>(top);
    const auto lower = static_cast<float>(bottom);
    while (next_ < previous_.size() && pieces_[previous_[next_]].bottom.back().y <= upper) {
      ++next_;
    }
    if (next_ < previous_.size() && pieces_[previous_[next_]].top.back().y < lower) {
      current_.push_back(previous_[next_++]);
    } else {
      current_.push_back(pieces_.size());
      pieces_.emplace_back();
    }
    extend(pieces_[current_.back()].top, left, upper);
    extend(pieces_[current_.back()].bottom, left, lower);
  }

  /// Repeats the last column, which has one piece.
  void repeat(std::int64_t times) {
    column_ += times;
    Piece& piece = pieces_[current_.back()];
    piece.top.back().x = piece.bottom.back().x = static_cast<float>(column_ + 1);
  }

  std::vector<Ring> take_rings() {
    std::vector<Ring> rings;
    for (Piece& piece : pieces_) {
      Ring& ring = rings.emplace_back(std::move(piece.top));
      ring.insert(ring.end(), piece.bottom.rbegin(), piece.bottom.rend());
    }
    return rings;
  }

 private:
  /// Its two edges, from left to right.
  struct Piece {
    Ring top;
    Ring bottom;
  };

  static void extend(Ring& edge, float left, float y) {
    if (!edge.empty() && edge.back().y == y) {
      edge.back().x = left + 1;
    } else {
      edge.insert(edge.end(), {{left, y}, {left + 1, y}});
    }
  }

  std::vector<Piece> pieces_;
  /// The pieces in the last column and in this one, from the top down.
  std::vector<std::size_t> previous_;
  std::vector<std::size_t> current_;
  std::size_t next_ = 0;
  std::int64_t column_ = -1;
};

}  // namespace

std::vector<std::uint32_t> decode_run_lengths(std::string_view text) {
  // A character holds five bits, the lowest first, and a flag for more. The last bit is the sign.
  std::vector<std::uint32_t> runs;
  std::int64_t value = 0;
  int bits = 0;
  for (const char character : text) {
    const int group = character - '0';
    if (group < 0 || group > 63 || bits > 30) {
      fail("its compressed `counts` are damaged");
    }
    value |= std::int64_t{group & 31} << bits;
    bits += 5;
    if ((group & 32) != 0) {
      continue;
    }
    value -= (group & 16) != 0 ? std::int64_t{1} << bits : 0;
    value += runs.size() > 2 ? runs[runs.size() - 2] : 0;
    if (!std::in_range<std::uint32_t>(value)) {
      fail("its compressed `counts` are damaged");
    }
    check_runs(runs.size() + 1);
    runs.push_back(static_cast<std::uint32_t>(std::exchange(value, 0)));
    bits = 0;
  }
  if (bits != 0) {
    fail("its compressed `counts` are truncated");
  }
  return runs;
}

std::vector<Ring> trace_run_lengths(std::span<const std::uint32_t> runs, FrameSize size) {
  check_runs(runs.size());
  const std::int64_t height = size.height;
  const std::int64_t total = std::accumulate(runs.begin(), runs.end(), std::int64_t{0});
  if (total != height * size.width) {
    fail("its `counts` add up to {}, but the image is {}x{}", counted(total, "pixel"), size.width,
         height);
  }
  Tracer tracer;
  std::int64_t at = 0;
  for (std::size_t i = 0; i < runs.size(); ++i) {
    const std::int64_t end = at + runs[i];
    while (i % 2 == 1 && at < end) {
      const std::int64_t top = at % height;
      const std::int64_t bottom = std::min(height, top + end - at);
      tracer.add(at / height, top, bottom);
      at += bottom - top;
      if (const std::int64_t columns = (end - at) / height; top == 0 && columns > 0) {
        tracer.repeat(columns);
        at += columns * height;
      }
    }
    at = end;
  }
  return tracer.take_rings();
}

}  // namespace dlcache
