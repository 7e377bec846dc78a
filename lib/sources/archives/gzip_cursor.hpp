// Inflates a gzip file from its start or from a checkpoint. libarchive can do only the former, and
// does not compare the file's checksum.
#pragma once

#include <zlib.h>

#include <functional>
#include <memory>
#include <vector>

#include "base/byte_reader.hpp"

namespace dlcache {

/// A place between two of deflate's blocks. One whose `output` is 0 is the file's start.
struct GzipCheckpoint {
  std::uint64_t output = 0;
  std::uint64_t input = 0;
  /// This many bits of the byte before `input` belong to the next block.
  int bits = 0;
  /// The output that later blocks may refer to lies at this place of the scratch file.
  std::uint64_t window = 0;
  std::size_t window_bytes = 0;
};

/// One thread may use it at a time. It throws Error if the file is damaged or cut short.
class GzipCursor {
 public:
  GzipCursor(std::shared_ptr<const ByteReader> file, const GzipCheckpoint& start);
  GzipCursor(const GzipCursor&) = delete;
  GzipCursor& operator=(const GzipCursor&) = delete;
  ~GzipCursor();

  /// Reads on, but not past the end of a block. Returns 0 at the end of the file.
  std::size_t read(std::span<std::byte> out);

  [[nodiscard]] bool is_between_blocks() const;
  /// The cursor must be between blocks.
  GzipCheckpoint checkpoint();

 private:
  /// Returns the offset of the first byte of the file that zlib has not taken.
  [[nodiscard]] std::uint64_t consumed() const { return input_ - stream_.avail_in; }
  void start_next_member();

  std::shared_ptr<const ByteReader> file_;
  std::uint64_t input_;
  std::uint64_t output_;
  /// After a start at a checkpoint, zlib knows nothing of the member's header and trailer.
  bool is_raw_;
  bool ended_ = false;
  std::vector<std::byte> buffer_;
  z_stream stream_ = {};
};

}  // namespace dlcache
