#include "store/reads.hpp"

#include <algorithm>
#include <bit>
#include <utility>

#include "base/arrays.hpp"
#include "base/errors.hpp"

namespace dlcache {
namespace {

/// Long beside a seek, and short enough to share a run among the readers.
constexpr std::int64_t kMaxPieceBytes = std::int64_t{4} << 20;
/// Beyond this, memory that the kernel can take back is safer.
constexpr std::int64_t kMaxCopied = std::int64_t{512} << 20;

}  // namespace

void Reads::want(Pages& pages, Slice range) {
  if (forward_ != nullptr) {
    forward_->want(pages, range);
  } else if (range.stop > pages.loaded() && range.size() > 0) {
    runs_.push_back({&pages,
                     {range.start - (range.start % Pages::kAlignment),
                      round_up(range.stop, Pages::kAlignment)}});
  }
}

void Reads::join() {
  std::ranges::sort(runs_, {}, &Run::place);
  std::vector<Run> joined;
  for (const Run& run : runs_) {
    Run* last = joined.empty() || joined.back().pages != run.pages ? nullptr : &joined.back();
    if (last != nullptr && run.range.start <= last->range.stop) {
      last->range.stop = std::max(last->range.stop, run.range.stop);
    } else {
      joined.push_back(run);
    }
  }
  runs_ = std::move(joined);
}

std::size_t Reads::arrange(const Allocate& allocate) {
  join();
  std::vector<Run*> copied;
  std::int64_t room = 0;
  for (Run& run : runs_) {
    const bool held = run.range.start < run.pages->held();
    if (allocate && !held && room + run.range.size() <= kMaxCopied) {
      copied.push_back(&run);
      room += run.range.size();
    }
  }
  if (room > 0) {
    // In steps of an eighth, so that a pool's buffers fit later batches too.
    const auto step =
        static_cast<std::int64_t>(std::bit_ceil(static_cast<std::uint64_t>(room)) / 8);
    auto size = static_cast<std::size_t>(round_up(room, step) + Pages::kAlignment);
    memory_ = allocate(size);
    void* start = memory_.get();
    auto* next = static_cast<std::byte*>(std::align(Pages::kAlignment, 1, start, size));
    for (Run* run : copied) {
      run->copy = std::exchange(next, next + run->range.size());
    }
  }
  for (const auto& [pages, range, copy] : runs_) {
    for (std::int64_t at = range.start; at < range.stop; at += kMaxPieceBytes) {
      const Slice piece = {at, std::min(at + kMaxPieceBytes, range.stop)};
      pieces_.push_back({{pages, piece, copy == nullptr ? nullptr : copy + (at - range.start)}});
      if (copy == nullptr) {
        pages->pin(piece);
      }
    }
    bytes_ += static_cast<std::uint64_t>(range.size());
  }
  return pieces_.size();
}

void Reads::run(std::size_t read) {
  Piece& piece = pieces_[read];
  try {
    piece.copy == nullptr ? piece.pages->load(piece.range)
                          : piece.pages->copy(piece.range, piece.copy);
  } catch (const Error&) {
    piece.error = std::current_exception();
    failed_ = true;
  }
}

void Reads::run_all(const Allocate& allocate) {
  for (std::size_t read = 0, count = arrange(allocate); read < count; ++read) {
    run(read);
  }
}

const std::byte* Reads::find(const Pages& pages, Slice range) const {
  if (forward_ != nullptr) {
    return forward_->find(pages, range);
  }
  for (const Piece& piece : failed_ ? std::span(pieces_) : std::span<const Piece>()) {
    if (piece.error && piece.pages == &pages && piece.range.start < range.stop &&
        range.start < piece.range.stop) {
      std::rethrow_exception(piece.error);
    }
  }
  const auto after =
      std::ranges::upper_bound(runs_, std::pair(&pages, range.start), {}, &Run::place);
  if (after != runs_.begin()) {
    if (const Run& run = *(after - 1);
        run.pages == &pages && run.copy != nullptr && range.stop <= run.range.stop) {
      return run.copy + (range.start - run.range.start);
    }
  }
  return pages.bytes().data() + range.start;
}

void Reads::rethrow() const {
  if (failed_) {
    std::rethrow_exception(std::ranges::find_if(pieces_, [](const Piece& piece) {
                             return piece.error != nullptr;
                           })->error);
  }
}

void Reads::clear() {
  for (const Piece& piece : pieces_) {
    if (piece.copy == nullptr) {
      piece.pages->unpin(piece.range);
    }
  }
  runs_ = {};
  pieces_ = {};
  memory_.reset();
  failed_ = false;
}

}  // namespace dlcache
