#include "sources/archives/archive.hpp"

#include <archive_entry.h>

#include <array>
#include <atomic>
#include <numeric>
#include <unordered_map>

#include "base/byte_views.hpp"
#include "base/errors.hpp"
#include "sources/archives/decompressed.hpp"
#include "sources/archives/zip.hpp"
#include "sources/image_walk.hpp"
#include "sources/paths.hpp"
#include "sources/skipping.hpp"
#include "sources/text.hpp"

namespace dlcache {
namespace {

/// An archive may expand to this many times its size, and this many bytes more.
constexpr std::uint64_t kMaxExpansion = 200;
constexpr std::uint64_t kFreeExpansion = std::uint64_t{256} << 20U;
/// Each entry counts this much beside its content, as its header does in a tar.
constexpr std::uint64_t kTarBlockBytes = 512;
constexpr std::size_t kMaxMemberNameBytes = 4096;
constexpr std::int64_t kMaxMemberDepth = 64;
/// A tar ends with two blocks of zeros, and more up to a whole record. Records are usually this
/// large, and at most a mebibyte. A longer run of zeros is a part that was never written.
constexpr std::uint64_t kTarEndBytes = 2 * kTarBlockBytes;
constexpr std::uint64_t kUsualRecordBytes = 20 * kTarBlockBytes;
constexpr std::uint64_t kMaxTarRecordBytes = std::uint64_t{1} << 20U;

constexpr std::array kArchiveExtensions = {".zip",  ".tar",    ".tar.gz", ".tgz",     ".tar.bz2",
                                           ".tbz2", ".tar.xz", ".txz",    ".tar.zst", ".tzst"};

/// Opens its file for each read, since a dataset may have more archives than a process may open.
class UnchangedFile final : public ByteReader {
 public:
  explicit UnchangedFile(const File& file)
      : path_(file.path()), size_(file.size()), stamp_(stamp_file(path_, &file)) {}

  [[nodiscard]] const Stamp& stamp() const { return stamp_; }
  [[nodiscard]] std::string name() const override { return path_; }
  [[nodiscard]] std::uint64_t size() const override { return size_; }

  [[nodiscard]] std::size_t read_at(std::uint64_t offset, std::span<std::byte> out) const override {
    if (offset >= size_) {
      return 0;
    }
    try {
      const File file = File::open_regular(path_);
      const std::size_t count = file.read_at(offset, out);
      if (stamp_file(path_, &file).value != stamp_.value) {
        fail("{} changed while it was being read", quote(path_.native()));
      }
      return count;
    } catch (const Error& error) {
      fail_lost(error.what());
    }
  }

 private:
  Path path_;
  std::uint64_t size_;
  Stamp stamp_;
};

ArchiveEntry::Type type_in_tar(archive_entry* entry) {
  using enum ArchiveEntry::Type;
  if (archive_entry_hardlink(entry) != nullptr) {
    return hard_link;
  }
  switch (archive_entry_filetype(entry)) {
    case AE_IFREG:
      return archive_entry_sparse_count(entry) > 0 ? special : file;
    case AE_IFDIR:
      return folder;
    case AE_IFLNK:
      return symbolic_link;
    default:
      return special;
  }
}

/// Returns whether the bytes from `start` to `stop` hold more zeros than the end of a tar does.
bool has_hole(const ByteReader& tar, std::uint64_t start, std::uint64_t stop) {
  const std::uint64_t record = std::max(kUsualRecordBytes, std::gcd(stop, kMaxTarRecordBytes));
  const std::uint64_t allowed = record + kTarEndBytes;
  std::string bytes(stop - start > allowed ? allowed + 1 : 0, '\0');
  return !bytes.empty() &&
         tar.read_at(start, std::as_writable_bytes(std::span(bytes))) == bytes.size() &&
         bytes.find_first_not_of('\0') == std::string::npos;
}

void list_tar(const std::shared_ptr<const ByteReader>& file,
              const std::function<void(ArchiveEntry)>& visit) {
  const auto text = [](const char* name) { return name != nullptr ? name : ""; };
  const auto refuse = [&](std::string_view how) {
    fail("{} is truncated or incomplete: {}. Download or copy it again", quote(file->name()), how);
  };
  Libarchive tar(file, Libarchive::Format::tar);
  std::uint64_t end = 0;
  while (archive_entry* found = tar.next()) {
    ArchiveEntry entry;
    entry.name = text(archive_entry_pathname(found));
    entry.type = type_in_tar(found);
    entry.member = {tar.position(), static_cast<std::uint64_t>(archive_entry_size(found))};
    entry.target = text(entry.type == ArchiveEntry::Type::hard_link ? archive_entry_hardlink(found)
                                                                    : archive_entry_symlink(found));
    if (has_hole(*file, end, entry.member.offset - kTarBlockBytes)) {
      refuse("it has a long run of zeros between two members");
    }
    visit(std::move(entry));
    tar.skip();
    end = tar.position();
  }
  // libarchive takes a tar that ends between two members for whole.
  const std::uint64_t size = file->size();
  if (size < end + kTarBlockBytes) {
    refuse("it does not end with a tar's end marker");
  }
  if (has_hole(*file, end, size)) {
    refuse("it ends in a long run of zeros");
  }
}

/// Gives each link to a file that file's content. Its target may be hidden, as with DVC or
/// git-annex.
void resolve_file_links(std::vector<ArchiveEntry>& entries) {
  using enum ArchiveEntry::Type;
  const auto is_link = [](const ArchiveEntry& entry) {
    return entry.type == hard_link || entry.type == symbolic_link;
  };
  if (std::ranges::none_of(entries, is_link)) {
    return;
  }
  // A hard link is to the file that had its name at that point, and a symbolic one to the last.
  std::unordered_map<std::string_view, Member> files;
  for (const ArchiveEntry::Type kind : {hard_link, symbolic_link}) {
    for (ArchiveEntry& entry : entries) {
      if (entry.type == kind) {
        bool is_renamed = false;
        const std::string target =
            kind == hard_link
                ? plain_member_name(entry.target, is_renamed)
                : (Path(entry.name).parent_path() / entry.target).lexically_normal().native();
        if (const auto found = files.find(target); found != files.end()) {
          entry.type = file;
          entry.member = found->second;
        }
      }
      if (entry.type == file && kind == hard_link) {
        files[entry.name] = entry.member;
      }
    }
  }
}

bool is_passed_over(const ArchiveEntry& entry) {
  for (std::string_view rest = entry.name; !rest.empty();) {
    const std::string_view part = rest.substr(0, rest.find('/'));
    if (is_litter(part)) {
      return true;
    }
    rest.remove_prefix(std::min(part.size() + 1, rest.size()));
  }
  return entry.name.empty();
}

}  // namespace

struct Archive::Allowance {
  Path outermost;
  std::uint64_t limit = 0;
  std::atomic<std::uint64_t> used = 0;
};

Archive::Archive(const Path& path) : path_(path), allowance_(std::make_shared<Allowance>()) {
  auto file = std::make_shared<const UnchangedFile>(File::open_regular(path));
  stamp_ = file->stamp();
  allowance_->outermost = path;
  allowance_->limit = (kMaxExpansion * file->size()) + kFreeExpansion;
  recognise(std::move(file));
}

Archive::Archive(const Archive& outer, const ArchiveEntry& entry)
    : path_(outer.path_ / entry.name),
      stamp_(outer.stamp(entry.member)),
      allowance_(outer.allowance_) {
  allowance_->used -= entry.member.size;  // Its members count in its place.
  // Thousands of small inner tars must not all be held in memory.
  recognise(outer.is_zip_ ? stream_zip_member(outer.content_, entry.member, path_)
                          : std::make_shared<RangeReader>(path_, outer.content_,
                                                          entry.member.offset, entry.member.size));
}

void Archive::recognise(std::shared_ptr<const ByteReader> file) {
  if (file->size() == 0) {
    fail("{} is empty", quote(path_.native()));
  }
  is_zip_ = is_zip(*file);
  content_ = is_zip_ ? std::move(file) : decompressed(std::move(file), allowance_->limit);
}

std::vector<ArchiveEntry> Archive::list(const Heartbeat& heartbeat) const {
  std::vector<ArchiveEntry> entries;
  const auto add = [&](ArchiveEntry entry) {
    heartbeat();
    const std::uint64_t limit = allowance_->limit;
    // Names count several times, since the listings and the keys hold them in memory.
    const std::uint64_t cost = kTarBlockBytes + (8 * (entry.name.size() + entry.target.size()));
    allowance_->used += std::min(entry.member.size, limit) + cost;
    if (allowance_->used > limit) {
      fail_expansion(allowance_->outermost.native(), limit);
    }
    if (entry.name.size() > kMaxMemberNameBytes || entry.target.size() > kMaxMemberNameBytes ||
        std::ranges::count(entry.name, '/') > kMaxMemberDepth) {
      fail("in {}, the name {} exceeds the limit of {} bytes or {} nested folders",
           quote(path_.native()), excerpt(entry.name), kMaxMemberNameBytes, kMaxMemberDepth);
    }
    entry.name = plain_member_name(entry.name, entry.is_renamed);
    entries.push_back(std::move(entry));
  };
  is_zip_ ? list_zip(content_, add) : list_tar(content_, add);
  resolve_file_links(entries);
  std::erase_if(entries, is_passed_over);
  return entries;
}

std::shared_ptr<const ByteReader> Archive::open(const Member& member, std::string name) const {
  if (is_zip_) {
    return open_zip_member(content_, member, std::move(name));
  }
  return in_memory_if_small(
      std::make_shared<RangeReader>(std::move(name), content_, member.offset, member.size));
}

Stamp Archive::stamp(const Member& member) const {
  return {fingerprint(stamp_.value, member.offset, member.size), stamp_.is_stable};
}

std::optional<std::string> archive_stem(std::string_view name) {
  for (const std::string_view extension : kArchiveExtensions) {
    if (has_extension(name, extension)) {
      return std::string(name.substr(0, name.size() - extension.size()));
    }
  }
  return std::nullopt;
}

std::string plain_member_name(std::string_view name, bool& is_renamed) {
  std::string plain;
  name = name.substr(0, name.find('\0'));
  while (!name.empty()) {
    const std::string_view part = name.substr(0, name.find('/'));
    name.remove_prefix(std::min(part.size() + 1, name.size()));
    is_renamed |= part == "..";
    if (!part.empty() && part != "." && part != "..") {
      plain += plain.empty() ? "" : "/";
      plain += part;
    }
  }
  return plain;
}

}  // namespace dlcache
