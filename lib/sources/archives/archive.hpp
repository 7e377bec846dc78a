// Lists a zip or a tar, and reads its members where they lie. Nothing is written by their names.
#pragma once

#include <functional>
#include <memory>
#include <vector>

#include "sources/container.hpp"
#include "sources/inventory.hpp"

namespace dlcache {

/// Where a file lies in its archive.
struct Member {
  /// In a zip this is the offset of the member's header, and in a tar that of its content.
  std::uint64_t offset = 0;
  std::uint64_t size = 0;
  /// These three are for a zip alone.
  std::uint64_t stored_size = 0;
  std::uint32_t crc = 0;
  std::uint16_t method = 0;
};

/// A name in an archive, and what it stands for.
struct ArchiveEntry {
  /// A `special` entry is one such as a device or a sparse file, which cannot be read.
  enum class Type : std::uint8_t { file, folder, symbolic_link, hard_link, special };

  /// This is a relative path without ".", ".." or empty parts.
  std::string name;
  Type type = Type::file;
  /// Whether the name lost a "..", so that it may be another entry's by chance.
  bool is_renamed = false;
  Member member;
  /// This is where a link leads, as the archive has it.
  std::string target;
};

/// Any threads may use the const members at once. An archive keeps no file open.
class Archive {
 public:
  /// Opens the archive at `path`, telling its format by its content.
  explicit Archive(const Path& path);
  /// Opens an archive that lies in another, and shares that one's limits.
  Archive(const Archive& outer, const ArchiveEntry& entry);

  [[nodiscard]] const Path& path() const { return path_; }

  /// Returns the entries in the archive's order, without hidden files and system litter. A link
  /// to a file is listed as that file. Call it once, before `open`. Throws Error if the archive is
  /// damaged, cut short or past a limit.
  [[nodiscard]] std::vector<ArchiveEntry> list(const Heartbeat& heartbeat) const;

  /// `name` is for messages. It throws Error for a damaged member, and SourceFailure if the archive
  /// has changed since it was opened. The result's reads may throw the same.
  [[nodiscard]] std::shared_ptr<const ByteReader> open(const Member& member,
                                                       std::string name) const;
  [[nodiscard]] Stamp stamp(const Member& member) const;

 private:
  struct Allowance;

  void recognise(std::shared_ptr<const ByteReader> file);

  Path path_;
  Stamp stamp_;
  std::shared_ptr<Allowance> allowance_;
  bool is_zip_ = false;
  std::shared_ptr<const ByteReader> content_;
};

/// Returns the name without an extension such as ".zip" or ".tar.gz", or nothing if it has none.
std::optional<std::string> archive_stem(std::string_view name);

/// Returns `name` as `ArchiveEntry::name` has it, and sets `is_renamed` if it loses a "..".
std::string plain_member_name(std::string_view name, bool& is_renamed);

}  // namespace dlcache
