// ByteReaders over memory, and over a part of another reader.
#pragma once

#include <algorithm>
#include <memory>
#include <utility>

#include "base/byte_reader.hpp"
#include "base/checksum.hpp"

namespace dlcache {

/// Fills `out` from `bytes` at `offset`, as `ByteReader::read_at` does.
inline std::size_t copy_from(Bytes bytes, std::uint64_t offset, std::span<std::byte> out) {
  bytes = bytes.subspan(std::min<std::uint64_t>(offset, bytes.size()));
  bytes = bytes.first(std::min(bytes.size(), out.size()));
  std::ranges::copy(bytes, out.begin());
  return bytes.size();
}

class MemoryReader final : public ByteReader {
 public:
  MemoryReader(std::string name, std::string content)
      : name_(std::move(name)), content_(std::move(content)) {}

  [[nodiscard]] std::string name() const override { return name_; }
  [[nodiscard]] std::uint64_t size() const override { return content_.size(); }
  [[nodiscard]] std::size_t read_at(std::uint64_t offset, std::span<std::byte> out) const override {
    return copy_from(bytes_of(content_), offset, out);
  }

 private:
  std::string name_;
  std::string content_;
};

/// Reads `size` bytes of `whole`, from `start` on.
class RangeReader final : public ByteReader {
 public:
  RangeReader(std::string name, std::shared_ptr<const ByteReader> whole, std::uint64_t start,
              std::uint64_t size)
      : name_(std::move(name)), whole_(std::move(whole)), start_(start), size_(size) {}

  [[nodiscard]] std::string name() const override { return name_; }
  [[nodiscard]] std::uint64_t size() const override { return size_; }
  [[nodiscard]] std::size_t read_at(std::uint64_t offset, std::span<std::byte> out) const override {
    out = out.first(std::min<std::uint64_t>(out.size(), size_ - std::min(offset, size_)));
    return out.empty() ? 0 : whole_->read_at(start_ + offset, out);
  }

 private:
  std::string name_;
  std::shared_ptr<const ByteReader> whole_;
  std::uint64_t start_;
  std::uint64_t size_;
};

/// Reads a file of up to 16 MiB once, so that its later reads are quick and all see the same bytes.
inline std::shared_ptr<const ByteReader> in_memory_if_small(
    std::shared_ptr<const ByteReader> file) {
  constexpr std::uint64_t kMaxSmallFileBytes = std::uint64_t{16} << 20U;
  if (file->size() > kMaxSmallFileBytes) {
    return file;
  }
  return std::make_shared<MemoryReader>(file->name(), file->read_all(UINT64_MAX));
}

}  // namespace dlcache
