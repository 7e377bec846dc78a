// A ByteReader gives random access to the bytes of a file, wherever that file is kept.
#pragma once

#include <span>
#include <string>

namespace dlcache {

class File;

/// Threads may read concurrently. A failed read throws an Error that includes `name()`.
class ByteReader {
 public:
  ByteReader() = default;
  ByteReader(const ByteReader&) = delete;
  ByteReader& operator=(const ByteReader&) = delete;
  virtual ~ByteReader() = default;

  /// Returns the name to show in messages.
  [[nodiscard]] virtual std::string name() const = 0;
  [[nodiscard]] virtual std::uint64_t size() const = 0;
  /// Fills `out` from `offset`, stopping at the end of the data. Returns the number of bytes read.
  [[nodiscard]] virtual std::size_t read_at(std::uint64_t offset,
                                            std::span<std::byte> out) const = 0;
  /// Returns the file if this is a whole one, which can then be mapped. Otherwise it returns null.
  [[nodiscard]] virtual const File* as_file() const { return nullptr; }

  /// Throws Error if there are more than `limit` bytes.
  [[nodiscard]] std::string read_all(std::uint64_t limit) const;
};

}  // namespace dlcache
