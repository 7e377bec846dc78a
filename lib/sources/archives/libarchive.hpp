// Wraps one of libarchive's readers around a ByteReader. One thread may use it at a time.
#pragma once

#include <exception>
#include <memory>
#include <vector>

#include "base/byte_reader.hpp"

struct archive;
struct archive_entry;

namespace dlcache {

/// Its methods throw Error, naming the input, if that is damaged or cut short.
class Libarchive {
 public:
  /// A `compressed_stream` has one entry, which is the input decompressed.
  enum class Format : std::uint8_t { tar, zip_stream, compressed_stream };

  Libarchive(std::shared_ptr<const ByteReader> input, Format format);
  Libarchive(const Libarchive&) = delete;
  Libarchive& operator=(const Libarchive&) = delete;
  ~Libarchive() = default;

  /// Returns the next entry, which lasts until the next call, or null at the end.
  archive_entry* next();

  /// Reads on in the entry's content. Returns 0 at its end.
  std::size_t read(std::span<std::byte> out);

  /// Moves past the rest of the entry.
  void skip();

  /// Returns how much of the input is used up. After `next`, that is where the content starts.
  [[nodiscard]] std::uint64_t position() const;

 private:
  [[noreturn]] void fail_damaged() const;

  std::shared_ptr<const ByteReader> input_;
  std::uint64_t offset_ = 0;
  std::vector<std::byte> buffer_;
  /// An exception must not pass through libarchive, so that of the input waits here.
  std::exception_ptr input_error_;
  std::unique_ptr<archive, int (*)(archive*)> archive_;
};

}  // namespace dlcache
