#include "sources/archives/zip.hpp"

#include <iconv.h>
#include <libdeflate.h>
#include <sys/stat.h>

#include <array>
#include <cstring>
#include <mutex>

#include "base/byte_views.hpp"
#include "base/errors.hpp"
#include "sources/archives/decompressed.hpp"
#include "sources/spelling.hpp"

namespace dlcache {
namespace {

constexpr std::string_view kLocalHeader = "PK\3\4";
constexpr std::string_view kCentralHeader = "PK\1\2";
constexpr std::string_view kDirectoryEnd = "PK\5\6";
constexpr std::size_t kLocalHeaderBytes = 30;
constexpr std::size_t kCentralHeaderBytes = 46;
constexpr std::size_t kDirectoryEndBytes = 22;
constexpr std::size_t kZip64LocatorBytes = 20;
constexpr std::size_t kZip64EndBytes = 56;
constexpr std::uint16_t kZip64Field = 1;
constexpr std::uint16_t kUnicodeNameField = 0x7075;
constexpr std::uint16_t kStored = 0;
constexpr std::uint16_t kDeflated = 8;
/// libarchive also reads bzip2, LZMA, zstd, xz and PPMd.
constexpr std::array<std::uint16_t, 7> kZipMethods = {kStored, kDeflated, 12, 14, 93, 95, 98};
constexpr std::uint64_t kMaxSmallMemberBytes = std::uint64_t{16} << 20U;

/// A number past the end of `bytes` is 0.
template <typename T>
T number_at(std::string_view bytes, std::size_t at) {
  T number = 0;
  if (at + sizeof(T) <= bytes.size()) {
    std::memcpy(&number, &bytes[at], sizeof(T));
  }
  return number;
}

template <typename... T>
std::string packed_numbers(T... numbers) {
  return (std::string(text_of(std::as_bytes(std::span(&numbers, 1)))) + ...);
}

std::string read_range(const ByteReader& file, std::uint64_t offset, std::size_t size) {
  std::string bytes(size, '\0');
  bytes.resize(file.read_at(offset, std::as_writable_bytes(std::span(bytes))));
  return bytes;
}

[[noreturn]] void fail_zip(const ByteReader& zip, std::string_view how) {
  fail("{} is damaged or truncated: {}. Download or copy it again", quote(zip.name()), how);
}

/// Returns the offset and the size of the central directory.
std::pair<std::uint64_t, std::uint64_t> find_directory(const ByteReader& zip) {
  const std::uint64_t length =
      std::min<std::uint64_t>(zip.size(), kZip64LocatorBytes + kDirectoryEndBytes + UINT16_MAX);
  const std::string tail = read_range(zip, zip.size() - length, length);
  const std::size_t end = tail.rfind(kDirectoryEnd);
  if (end == std::string::npos || end + kDirectoryEndBytes > tail.size()) {
    fail_zip(zip, "the central directory at the end of the zip is missing");
  }
  if (const auto disk = number_at<std::uint16_t>(tail, end + 4); disk != 0 && disk != UINT16_MAX) {
    fail("{} is one piece of a split zip. Join the pieces with `zip -s 0`", quote(zip.name()));
  }
  std::uint64_t size = number_at<std::uint32_t>(tail, end + 12);
  std::uint64_t start = number_at<std::uint32_t>(tail, end + 16);
  std::uint64_t stop = zip.size() - length + end;
  if (end >= kZip64LocatorBytes && tail.substr(end - kZip64LocatorBytes, 4) == "PK\6\7") {
    stop = std::min(number_at<std::uint64_t>(tail, end - kZip64LocatorBytes + 8), stop);
    const std::string end64 = read_range(zip, stop, kZip64EndBytes);
    size = number_at<std::uint64_t>(end64, 40);
    start = number_at<std::uint64_t>(end64, 48);
  }
  // A zip that is cut short may end with the directory of another that it holds.
  if (start > stop || size != stop - start) {
    fail_zip(zip, "its central directory is not at the recorded position");
  }
  return {start, size};
}

std::string_view extra_field(std::string_view fields, std::uint16_t wanted) {
  while (fields.size() >= 4) {
    const std::string_view field = fields.substr(4, number_at<std::uint16_t>(fields, 2));
    if (number_at<std::uint16_t>(fields, 0) == wanted) {
      return field;
    }
    fields.remove_prefix(4 + field.size());
  }
  return {};
}

std::string from_code_page_437(std::string name) {
  iconv_t converter = ::iconv_open("UTF-8", "CP437");
  if (reinterpret_cast<std::intptr_t>(converter) == -1) {
    fail_errno("decode the name", name);
  }
  std::string text(3 * name.size(), '\0');
  char* in = name.data();
  char* out = text.data();
  std::size_t in_left = name.size();
  std::size_t out_left = text.size();
  ::iconv(converter, &in, &in_left, &out, &out_left);
  ::iconv_close(converter);
  return text.substr(0, text.size() - out_left);
}

/// Linux and macOS write a name's own bytes, usually without the flag for UTF-8.
std::string name_in_zip(std::string_view raw, std::string_view extra, bool is_from_unix) {
  constexpr std::size_t kVersionAndCrc = 5;
  const std::string_view unicode = extra_field(extra, kUnicodeNameField);
  std::string name(unicode.size() > kVersionAndCrc ? unicode.substr(kVersionAndCrc) : raw);
  if (!is_from_unix) {
    name = is_utf8(name) ? name : from_code_page_437(name);
    std::ranges::replace(name, '\\', '/');
  }
  return name;
}

/// `header` is a whole record of the central directory.
ArchiveEntry parse_central_header(const ByteReader& zip, std::string_view header) {
  constexpr std::uint8_t kUnix = 3;
  const std::size_t name_bytes = number_at<std::uint16_t>(header, 28);
  const std::string_view extra =
      header.substr(kCentralHeaderBytes + name_bytes, number_at<std::uint16_t>(header, 30));
  const bool is_from_unix = number_at<std::uint8_t>(header, 5) == kUnix;
  ArchiveEntry entry;
  entry.name = name_in_zip(header.substr(kCentralHeaderBytes, name_bytes), extra, is_from_unix);
  Member& member = entry.member;
  member = {number_at<std::uint32_t>(header, 42), number_at<std::uint32_t>(header, 24),
            number_at<std::uint32_t>(header, 20), number_at<std::uint32_t>(header, 16),
            number_at<std::uint16_t>(header, 10)};
  std::size_t next = 0;
  for (std::uint64_t* number : {&member.size, &member.stored_size, &member.offset}) {
    if (*number == UINT32_MAX) {
      *number = number_at<std::uint64_t>(extra_field(extra, kZip64Field), 8 * next++);
    }
  }
  if (number_at<std::uint16_t>(header, 8) % 2 != 0) {
    fail("{} is encrypted. Unpack it with its password, and compile the folder", quote(zip.name()));
  }
  if (std::ranges::count(kZipMethods, member.method) == 0) {
    fail(
        "{} uses compression method {}, which dlcache cannot read. Unpack it, and compile the "
        "folder",
        quote(zip.name()), member.method);
  }
  if (member.offset > zip.size() || member.stored_size > zip.size() - member.offset) {
    fail_zip(zip, fmt::format("the member {} extends past the end of the file", quote(entry.name)));
  }
  if (entry.name.ends_with('/')) {
    entry.type = ArchiveEntry::Type::folder;
  } else if (is_from_unix && S_ISLNK(number_at<std::uint16_t>(header, 40))) {
    entry.type = ArchiveEntry::Type::symbolic_link;
  }
  return entry;
}

[[noreturn]] void fail_crc(std::string_view name) {
  fail("{} is damaged: it does not match its checksum in the zip", quote(name));
}

/// A zip of one member for libarchive. Its header has the sizes, which the real one may lack.
class LoneMember final : public ByteReader {
 public:
  LoneMember(std::shared_ptr<const ByteReader> stored, const Member& member)
      : stored_(std::move(stored)) {
    using Short = std::uint16_t;
    constexpr Short kVersion = 63;
    constexpr Short kZip64FieldBytes = 16;
    header_ = std::string(kLocalHeader) +
              packed_numbers(kVersion, Short{0}, member.method, std::uint32_t{0}, member.crc,
                             UINT32_MAX, UINT32_MAX, Short{1}, Short{4 + kZip64FieldBytes}, 'a',
                             kZip64Field, kZip64FieldBytes, member.size, member.stored_size);
  }

  [[nodiscard]] std::string name() const override { return stored_->name(); }
  [[nodiscard]] std::uint64_t size() const override { return header_.size() + stored_->size(); }
  [[nodiscard]] std::size_t read_at(std::uint64_t offset, std::span<std::byte> out) const override {
    const std::size_t count = copy_from(bytes_of(header_), offset, out);
    return count == out.size()
               ? count
               : count + stored_->read_at(offset + count - header_.size(), out.subspan(count));
  }

 private:
  std::shared_ptr<const ByteReader> stored_;
  std::string header_;
};

/// A large member that is not compressed.
class CheckedMember final : public ByteReader {
 public:
  CheckedMember(std::shared_ptr<const ByteReader> stored, std::uint32_t crc)
      : stored_(std::move(stored)), wanted_(crc) {}

  [[nodiscard]] std::string name() const override { return stored_->name(); }
  [[nodiscard]] std::uint64_t size() const override { return stored_->size(); }
  [[nodiscard]] std::size_t read_at(std::uint64_t offset, std::span<std::byte> out) const override {
    const std::size_t count = stored_->read_at(offset, out);
    const std::scoped_lock lock(mutex_);
    if (offset <= checked_ && checked_ < offset + count) {
      crc_ = libdeflate_crc32(crc_, &out[checked_ - offset], offset + count - checked_);
      checked_ = offset + count;
    }
    if (checked_ == size() && crc_ != wanted_) {
      fail_crc(name());
    }
    return count;
  }

 private:
  std::shared_ptr<const ByteReader> stored_;
  std::uint32_t wanted_;
  mutable std::mutex mutex_;
  mutable std::uint64_t checked_ = 0;
  mutable std::uint32_t crc_ = 0;
};

std::shared_ptr<const ByteReader> stored_bytes_of(const std::shared_ptr<const ByteReader>& zip,
                                                  const Member& member, std::string name) {
  const std::string header = read_range(*zip, member.offset, kLocalHeaderBytes);
  if (!header.starts_with(kLocalHeader) ||
      (member.method == kStored && member.size != member.stored_size)) {
    fail("{} is damaged: its header in the zip cannot be read", quote(name));
  }
  const std::uint64_t start = member.offset + kLocalHeaderBytes +
                              number_at<std::uint16_t>(header, 26) +
                              number_at<std::uint16_t>(header, 28);
  return std::make_shared<RangeReader>(std::move(name), zip, start, member.stored_size);
}

/// libdeflate is over twice as fast as libarchive's zlib, which would slow a build by a quarter.
std::string inflate_member(std::string_view stored, std::size_t size, std::string_view name) {
  thread_local const std::unique_ptr<libdeflate_decompressor, void (*)(libdeflate_decompressor*)>
      inflater(libdeflate_alloc_decompressor(), libdeflate_free_decompressor);
  if (!inflater) {
    throw std::bad_alloc();
  }
  std::string content(size, '\0');
  if (libdeflate_deflate_decompress(inflater.get(), stored.data(), stored.size(), content.data(),
                                    size, nullptr) != LIBDEFLATE_SUCCESS) {
    fail_crc(name);
  }
  return content;
}

}  // namespace

bool is_zip(const ByteReader& file) {
  const std::string start = read_range(file, 0, 4);
  return start == kLocalHeader || start == kDirectoryEnd || start == "PK\7\10";
}

void list_zip(const std::shared_ptr<const ByteReader>& zip,
              const std::function<void(ArchiveEntry)>& visit) {
  constexpr std::size_t kMaxRecordBytes = kCentralHeaderBytes + (std::size_t{3} * UINT16_MAX);
  const auto [start, size] = find_directory(*zip);
  const RangeReader directory(zip->name(), zip, start, size);
  std::string piece;
  std::string_view rest;
  for (std::uint64_t at = 0; at < size;) {
    if (rest.size() < std::min<std::uint64_t>(kMaxRecordBytes, size - at)) {
      rest = piece = read_range(directory, at, std::min<std::uint64_t>(8 * kMaxRecordBytes, size));
    }
    std::size_t length = kCentralHeaderBytes;
    for (const std::size_t place : {28U, 30U, 32U}) {
      length += number_at<std::uint16_t>(rest, place);
    }
    if (!rest.starts_with(kCentralHeader) || length > rest.size()) {
      fail_zip(*zip, "its central directory cannot be read");
    }
    ArchiveEntry entry = parse_central_header(*zip, rest.substr(0, length));
    if (entry.type == ArchiveEntry::Type::symbolic_link && entry.member.size <= UINT16_MAX) {
      entry.target = open_zip_member(zip, entry.member, entry.name)->read_all(UINT16_MAX);
    }
    visit(std::move(entry));
    rest.remove_prefix(length);
    at += length;
  }
}

std::shared_ptr<const ByteReader> stream_zip_member(const std::shared_ptr<const ByteReader>& zip,
                                                    const Member& member, std::string name) {
  auto stored = stored_bytes_of(zip, member, std::move(name));
  if (member.method == kStored) {
    return std::make_shared<CheckedMember>(std::move(stored), member.crc);
  }
  return unzipped(std::make_shared<LoneMember>(std::move(stored), member), member.size);
}

std::shared_ptr<const ByteReader> open_zip_member(const std::shared_ptr<const ByteReader>& zip,
                                                  const Member& member, std::string name) {
  if (std::max(member.size, member.stored_size) > kMaxSmallMemberBytes ||
      (member.method != kStored && member.method != kDeflated)) {
    return in_memory_if_small(stream_zip_member(zip, member, std::move(name)));
  }
  std::string content = stored_bytes_of(zip, member, name)->read_all(kMaxSmallMemberBytes);
  if (member.method == kDeflated && member.size > 0) {
    content = inflate_member(content, member.size, name);
  }
  content.resize(member.size);
  if (libdeflate_crc32(0, content.data(), content.size()) != member.crc) {
    fail_crc(name);
  }
  return std::make_shared<MemoryReader>(std::move(name), std::move(content));
}

}  // namespace dlcache
