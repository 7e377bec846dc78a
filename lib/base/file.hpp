// A File owns an open file descriptor. Every failure throws an Error that names the file's path.
#pragma once

#include <cstdint>
#include <filesystem>
#include <memory>
#include <span>
#include <string>

#include "base/byte_reader.hpp"
#include "base/checksum.hpp"

namespace dlcache {

using Path = std::filesystem::path;

class File final : public ByteReader {
 public:
  /// `flags` are those of open(2).
  File(Path path, int flags);
  File(File&& other) noexcept;
  File& operator=(File&& other) noexcept;
  ~File() override;

  /// Opens a regular file for reading. Throws Error for anything else, without blocking on a pipe.
  static File open_regular(Path path);

  [[nodiscard]] const Path& path() const { return path_; }
  [[nodiscard]] int descriptor() const { return descriptor_; }
  [[nodiscard]] std::string name() const override { return path_; }
  [[nodiscard]] std::uint64_t size() const override;
  [[nodiscard]] std::size_t read_at(std::uint64_t offset, std::span<std::byte> out) const override;
  [[nodiscard]] const File* as_file() const override { return this; }

  void write(Bytes bytes);

  /// Starts writing dirty pages to the disk, so that `sync` has less to wait for.
  void start_sync() const;

  /// Waits until the file is on the disk. This also works on a directory.
  void sync() const;

 private:
  Path path_;
  int descriptor_ = -1;
};

/// Opens a regular file, for a reader that takes any ByteReader and keeps it.
inline std::shared_ptr<const ByteReader> open_file(Path path) {
  return std::make_shared<const File>(File::open_regular(std::move(path)));
}

void rename_file(const Path& from, const Path& to);

}  // namespace dlcache
