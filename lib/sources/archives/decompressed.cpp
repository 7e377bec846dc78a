#include "sources/archives/decompressed.hpp"

#include <array>
#include <atomic>
#include <list>
#include <mutex>

#include "base/byte_views.hpp"
#include "base/errors.hpp"
#include "sources/archives/block_cache.hpp"
#include "sources/archives/gzip_cursor.hpp"
#include "sources/archives/scratch.hpp"

namespace dlcache {
namespace {

constexpr std::size_t kBlockBytes = BlockCache::kBlockBytes;
/// A checkpoint takes 32 KiB, and a random read inflates half of this in vain.
constexpr std::uint64_t kCheckpointSpacing = std::uint64_t{256} << 10U;
/// A build that follows the stream's own order decompresses it about three times.
constexpr std::uint64_t kMaxPasses = 4;

using Block = BlockCache::Block;

/// One reading of a stream. It has either of the two decompressors.
struct Cursor {
  std::uint64_t stream = 0;
  std::unique_ptr<GzipCursor> gzip;
  std::unique_ptr<Libarchive> other;
  std::uint64_t position = 0;
};

/// The cursors that no thread is using. Few are kept, since a dataset may have thousands of
/// streams.
class IdleCursors {
 public:
  static IdleCursors& all() {
    static IdleCursors cursors;
    return cursors;
  }

  /// Returns the stream's furthest cursor between two positions, or null.
  std::unique_ptr<Cursor> take(std::uint64_t stream, std::uint64_t start, std::uint64_t stop) {
    const std::scoped_lock lock(mutex_);
    auto best = cursors_.end();
    for (auto next = cursors_.begin(); next != cursors_.end(); ++next) {
      const Cursor& cursor = **next;
      if (cursor.stream == stream && cursor.position >= start && cursor.position <= stop &&
          (best == cursors_.end() || cursor.position > (*best)->position)) {
        best = next;
      }
    }
    if (best == cursors_.end()) {
      return nullptr;
    }
    auto taken = std::move(*best);
    cursors_.erase(best);
    return taken;
  }

  void put(std::unique_ptr<Cursor> cursor) {
    constexpr int kMaxWeight = 96;
    constexpr int kWeightWithoutCheckpoints = 16;
    const std::scoped_lock lock(mutex_);
    cursors_.push_front(std::move(cursor));
    int weight = 0;
    cursors_.remove_if([&](const auto& one) {
      weight += one->gzip ? 1 : kWeightWithoutCheckpoints;
      return weight > kMaxWeight;
    });
  }

 private:
  std::mutex mutex_;
  std::list<std::unique_ptr<Cursor>> cursors_;
};

BlockCache& recent_blocks() {
  static BlockCache cache;
  return cache;
}

std::atomic<std::uint64_t> stream_count = 0;

class Stream final : public ByteReader {
 public:
  /// Without a format, the file is gzip. If `size` is given, the content must have that size.
  Stream(std::shared_ptr<const ByteReader> file, std::optional<Libarchive::Format> format,
         std::uint64_t limit, std::optional<std::uint64_t> size)
      : file_(std::move(file)), format_(format), limit_(limit), size_(size) {}

  [[nodiscard]] std::string name() const override { return file_->name(); }

  [[nodiscard]] std::uint64_t size() const override {
    const std::scoped_lock lock(mutex_);
    return size_.value_or(furthest_);
  }

  [[nodiscard]] std::size_t read_at(std::uint64_t offset, std::span<std::byte> out) const override {
    // Without checkpoints, a second cursor would have to start from the beginning.
    const auto turn = format_ ? std::unique_lock(turn_) : std::unique_lock<std::mutex>();
    std::unique_ptr<Cursor> cursor;
    std::size_t done = 0;
    while (done < out.size()) {
      const std::uint64_t at = offset + done;
      const Block block = find_block(at / kBlockBytes, cursor);
      const std::size_t count = copy_from(bytes_of(*block), at % kBlockBytes, out.subspan(done));
      if (count == 0) {
        break;
      }
      done += count;
    }
    if (cursor) {
      IdleCursors::all().put(std::move(cursor));
    }
    return done;
  }

 private:
  /// The block is empty past the end. `cursor` is opened if it is needed.
  Block find_block(std::uint64_t number, std::unique_ptr<Cursor>& cursor) const {
    if (Block recent = recent_blocks().find({number_, number})) {
      return recent;
    }
    std::unique_lock lock(mutex_);
    if (number < spilled_.size()) {
      std::string block(std::min<std::uint64_t>(kBlockBytes, furthest_ - (number * kBlockBytes)),
                        0);
      read_scratch(spilled_[number], std::as_writable_bytes(std::span(block)));
      return std::make_shared<const std::string>(std::move(block));
    }
    if (is_complete_ && number * kBlockBytes >= furthest_) {
      return std::make_shared<const std::string>();
    }
    const GzipCheckpoint start = *(
        std::ranges::upper_bound(checkpoints_, number * kBlockBytes, {}, &GzipCheckpoint::output) -
        1);
    lock.unlock();
    const std::uint64_t offset = number * kBlockBytes;
    cursor = cursor ? std::move(cursor) : IdleCursors::all().take(number_, start.output, offset);
    cursor = cursor ? std::move(cursor) : open_cursor(start);
    for (;;) {
      const bool is_wanted = cursor->position == offset;
      if (Block block = advance(*cursor); is_wanted || block->empty()) {
        return block;
      }
    }
  }

  std::unique_ptr<Cursor> open_cursor(const GzipCheckpoint& start) const {
    auto cursor = std::make_unique<Cursor>();
    cursor->stream = number_;
    cursor->position = start.output;
    if (format_) {
      cursor->other = std::make_unique<Libarchive>(file_, *format_);
      cursor->other->next();
    } else {
      cursor->gzip = std::make_unique<GzipCursor>(file_, start);
    }
    return cursor;
  }

  /// Returns the bytes up to the end of a block, or of the content.
  Block advance(Cursor& cursor) const {
    const std::uint64_t start = cursor.position;
    std::string bytes(kBlockBytes - (start % kBlockBytes), 0);
    const std::span out = std::as_writable_bytes(std::span(bytes));
    std::size_t done = 0;
    bool ended = false;
    while (done < out.size() && !ended) {
      const std::size_t count = read_some(cursor, out.subspan(done));
      done += count;
      ended = count == 0;
    }
    // libarchive compares the checksum only once it is asked for more than there is.
    if (std::array<std::byte, 1> more = {}; !ended && cursor.position == size_) {
      ended = read_some(cursor, more) == 0;
    }
    if (ended && size_ && cursor.position != size_) {
      fail("{} is damaged: it has {} instead of {}", quote(name()),
           counted(cursor.position, "byte"), *size_);
    }
    bytes.resize(done);
    Block block = std::make_shared<const std::string>(std::move(bytes));
    const std::scoped_lock lock(mutex_);
    is_complete_ |= ended;
    furthest_ = std::max(furthest_, cursor.position);
    work_ += done;
    if (done > 0 && start % kBlockBytes == 0) {
      keep(start / kBlockBytes, block);
    }
    return block;
  }

  std::size_t read_some(Cursor& cursor, std::span<std::byte> out) const {
    const std::size_t count = cursor.gzip ? cursor.gzip->read(out) : cursor.other->read(out);
    cursor.position += count;
    if (cursor.position > limit_) {
      fail_expansion(name(), limit_);
    }
    if (cursor.gzip && count > 0 && cursor.gzip->is_between_blocks()) {
      const std::scoped_lock lock(mutex_);
      if (cursor.position >= checkpoints_.back().output + kCheckpointSpacing) {
        checkpoints_.push_back(cursor.gzip->checkpoint());
      }
    }
    return count;
  }

  /// Needs the lock.
  void keep(std::uint64_t number, const Block& block) const {
    recent_blocks().put({number_, number}, block);
    // Checkpoints bound the waste of one read, unless deflate's blocks are absurdly large.
    const bool has_checkpoints = furthest_ / checkpoints_.size() < 64 * kCheckpointSpacing;
    if ((format_ || !has_checkpoints) && work_ > kMaxPasses * furthest_ &&
        number == spilled_.size()) {
      spilled_.push_back(append_scratch(bytes_of(*block)));
    }
  }

  std::shared_ptr<const ByteReader> file_;
  std::optional<Libarchive::Format> format_;
  std::uint64_t limit_;
  std::optional<std::uint64_t> size_;
  std::uint64_t number_ = stream_count++;
  mutable std::mutex turn_;
  /// This guards the members below it.
  mutable std::mutex mutex_;
  mutable std::vector<GzipCheckpoint> checkpoints_ = {{}};
  /// This has the places of the first blocks in the scratch file.
  mutable std::vector<std::uint64_t> spilled_;
  mutable std::uint64_t furthest_ = 0;
  mutable bool is_complete_ = false;
  /// This counts the bytes that all cursors have decompressed.
  mutable std::uint64_t work_ = 0;
};

}  // namespace

std::shared_ptr<const ByteReader> decompressed(std::shared_ptr<const ByteReader> file,
                                               std::uint64_t limit) {
  std::string start(10, 0);
  static_cast<void>(file->read_at(0, std::as_writable_bytes(std::span(start))));
  if (start.starts_with("\x1f\x8b")) {
    return std::make_shared<Stream>(std::move(file), std::nullopt, limit, std::nullopt);
  }
  const bool is_bzip2 = start.starts_with("BZh") && start.ends_with("1AY&SY");
  // pzstd starts with a skippable frame.
  const bool is_zstd = start.starts_with("\x28\xb5\x2f\xfd") || start.starts_with("P*M\x18");
  if (is_bzip2 || is_zstd || start.starts_with("\3757zXZ")) {
    return std::make_shared<Stream>(std::move(file), Libarchive::Format::compressed_stream, limit,
                                    std::nullopt);
  }
  return file;
}

std::shared_ptr<const ByteReader> unzipped(std::shared_ptr<const ByteReader> zip,
                                           std::uint64_t size) {
  return std::make_shared<Stream>(std::move(zip), Libarchive::Format::zip_stream, size, size);
}

void fail_expansion(std::string_view name, std::uint64_t limit) {
  fail(
      "{} expands to more than {}, which is the limit for an archive of its size. If you trust it, "
      "unpack it and compile the folder",
      quote(name), human_bytes(limit));
}

}  // namespace dlcache
