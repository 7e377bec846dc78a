#include "store/pages.hpp"

#include <fcntl.h>
#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>

#include "base/arrays.hpp"
#include "base/errors.hpp"
#include "base/fork.hpp"
#include "store/cache_use.hpp"

namespace dlcache {
namespace {

/// The page cache drops only whole folios, which are at most this large.
constexpr std::int64_t kGranule = std::int64_t{2} << 20;

/// Opening is slow on a network filesystem, so the first files to be streamed stay open. They take
/// at most an eighth of the descriptors that the process may have.
class KeptDescriptors {
 public:
  static bool admit() {
    rlimit limit = {};
    ::getrlimit(RLIMIT_NOFILE, &limit);
    return count()++ < std::min<rlim_t>(limit.rlim_cur / 8, 4096) || (dismiss(), false);
  }

  static void dismiss() { --count(); }

 private:
  static std::atomic<rlim_t>& count() {
    static constinit std::atomic<rlim_t> kept = 0;
    return kept;
  }
};

File open_to_map(const Path& path, bool is_marked) {
  File file = File::open_regular(path);
  if (is_marked) {
    mark_in_use(file);
  }
  return file;
}

}  // namespace

Pages::Pages(Path path, std::uint64_t held, bool is_marked)
    : path_(std::move(path)),
      mapping_(open_to_map(path_, is_marked)),
      held_(static_cast<std::int64_t>(std::min<std::uint64_t>(held, bytes().size()))),
      pins_(static_cast<std::size_t>(divide_up(std::ssize(bytes()), kGranule))) {}

Pages::~Pages() {
  if (descriptor_ >= 0) {
    ::close(descriptor_);
    KeptDescriptors::dismiss();
  }
}

Bytes Pages::part(Slice range) const {
  return bytes()
      .first(std::min(static_cast<std::size_t>(range.stop), bytes().size()))
      .subspan(static_cast<std::size_t>(range.start));
}

void Pages::fail_unreadable(Slice range) const {
  fail("cannot read {} at byte {}: the file was truncated, or its storage failed",
       quote(path_.native()), range.start);
}

bool Pages::load_more() {
  // Any other thread's mmap waits for the piece in progress.
  constexpr std::int64_t kPiece = std::int64_t{4} << 20;
  std::int64_t start = loaded();
  const Slice piece = {start, std::min(start + kPiece, held_)};
  if (held_ < std::ssize(bytes())) {
    read_ahead(part(piece));  // Page faults would read on, beyond what is held.
  } else if (piece.start == 0) {
    prefer_huge_pages(bytes());
  }
  if (!populate(part(piece))) {
    fail_unreadable(piece);
  }
  loaded_.compare_exchange_strong(start, piece.stop);
  return piece.stop < held_;
}

void Pages::load(Slice range) const {
  read_ahead(part(range));
  if (!populate(part(range))) {
    fail_unreadable(range);
  }
}

template <typename Use>
bool Pages::with_descriptor(const Use& use) {
  if (const int kept = descriptor_; kept >= 0) {
    return use(kept);
  }
  const auto open = [&](int flags) { return ::open(path_.c_str(), O_RDONLY | O_CLOEXEC | flags); };
  int opened = direct_ ? open(O_DIRECT) : open(0);
  if (opened < 0 && errno == EINVAL) {
    direct_ = false;
    opened = open(0);
  }
  if (opened < 0) {
    return false;
  }
  if (KeptDescriptors::admit()) {
    if (int none = -1; descriptor_.compare_exchange_strong(none, opened)) {
      return use(opened);
    }
    KeptDescriptors::dismiss();
  }
  const bool used = use(opened);
  ::close(opened);
  return used;
}

void Pages::pin(Slice range) {
  for (std::int64_t at = range.start / kGranule; at * kGranule < range.stop; ++at) {
    ++pins_[static_cast<std::size_t>(at)];
  }
}

void Pages::unpin(Slice range) {
  for (std::int64_t at = range.start / kGranule; at * kGranule < range.stop; ++at) {
    const Slice free = {std::max(at * kGranule, round_up(held_, kAlignment)), (at + 1) * kGranule};
    if (--pins_[static_cast<std::size_t>(at)] == 0 &&
        free.start < std::min(free.stop, std::ssize(bytes()))) {
      release(part(free));
      with_descriptor([&](int descriptor) {
        return ::posix_fadvise(descriptor, free.start, free.size(), POSIX_FADV_DONTNEED) == 0;
      });
    }
  }
}

void Pages::copy(Slice range, std::byte* out) {
  const Bytes wanted = part(range);
  const auto read_directly = [&](int descriptor) {
    const NoFork until_read;
    const auto size = static_cast<std::size_t>(range.size());
    const auto count =
        direct_ ? TEMP_FAILURE_RETRY(::pread(descriptor, out, size, range.start)) : 0;
    if (count < 0 && errno == EINVAL) {
      direct_ = false;
    }
    return count >= std::ssize(wanted);
  };
  if (direct_ && with_descriptor(read_directly)) {
    return;
  }
  // The mapping also outlives a file that was pruned, and tells a short read from a short file.
  pin(range);
  const std::shared_ptr<void> pinned(nullptr, [&](void* /*nothing*/) { unpin(range); });
  load(range);
  std::ranges::copy(wanted, out);
}

}  // namespace dlcache
