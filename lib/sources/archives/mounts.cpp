#include "sources/archives/mounts.hpp"

#include <unordered_map>

#include "base/errors.hpp"
#include "sources/image_walk.hpp"
#include "sources/paths.hpp"
#include "sources/text_order.hpp"

namespace dlcache {
namespace {

struct MountTable {
  std::vector<std::shared_ptr<const Archive>> archives;
  /// The paths are absolute and normal, without a final slash.
  std::unordered_map<std::string, MountedFolder> folders;
};

MountTable& mount_table() {
  static MountTable table;
  return table;
}

MountedFolder* find_mounted_folder(const std::string& path) {
  const auto found = mount_table().folders.find(path);
  return found == mount_table().folders.end() ? nullptr : &found->second;
}

std::string parent_name(const std::string& path) { return path.substr(0, path.rfind('/')); }

std::string_view last_name(std::string_view path) { return path.substr(path.rfind('/') + 1); }

std::string normal_name(const Path& path) {
  const std::string& text = path.native();
  const bool is_odd = text.find("/.") != std::string::npos || text.find("//") != std::string::npos;
  std::string name = is_odd ? path.lexically_normal().native() : text;
  name.resize(name.size() - (name.ends_with('/') ? 1 : 0));
  return name;
}

/// Whether the path or a folder above it is one that only archives make.
bool passes_through_archive(std::string path) {
  for (; path.find('/') != std::string::npos; path = parent_name(path)) {
    if (const MountedFolder* folder = find_mounted_folder(path)) {
      return !folder->is_on_disk;
    }
  }
  return false;
}

class Mounter {
 public:
  Mounter(const Archive& archive, std::string root, std::size_t entries)
      : archive_(&archive), root_(std::move(root)), copies_left_(16 * (entries + 1024)) {
    make_folder(root_);
  }

  void add(const ArchiveEntry& entry) {
    const std::string path = root_ + "/" + entry.name;
    using enum ArchiveEntry::Type;
    if (entry.type == folder) {
      make_folder(path);
      return;
    }
    const MountedFile added{entry.type == file ? archive_ : nullptr, entry.member, false,
                            entry.is_renamed};
    if (entry.type == symbolic_link) {
      links_[path] = normal_name(Path(parent_name(path)) / entry.target);
    }
    put(path, added);
  }

  /// Copies what each link leads to. A link to a folder waits for the links within that folder,
  /// except in the last rounds, when those that are left are dangling or form a loop.
  void follow_links() {
    constexpr int kRounds = 48;
    constexpr int kLastRounds = 2;
    for (int round = 0; round < kRounds; ++round) {
      for (auto link = links_.begin(); link != links_.end();) {
        const auto inner = links_.lower_bound(link->second + "/");
        const bool waits = round < kRounds - kLastRounds && inner != links_.end() &&
                           is_inside(inner->first, link->second) &&
                           !is_inside(link->first, link->second);
        link = follow(link->first, link->second, !waits) ? links_.erase(link) : std::next(link);
      }
    }
  }

 private:
  bool follow(const std::string& path, const std::string& target, bool with_folders) {
    const Location found = is_inside(target, root_) ? locate(target) : Location();
    const bool is_readable = found.file != nullptr && found.file->archive != nullptr;
    if (!is_readable && (found.folder == nullptr || !with_folders)) {
      return false;
    }
    auto& siblings = make_folder(parent_name(path)).files;
    const auto link = siblings.find(last_name(path));
    if (link == siblings.end() || link->second.archive != nullptr || link->second.is_folder) {
      return true;  // A later entry has replaced it.
    }
    siblings.erase(link);
    if (is_readable) {
      put(path, *found.file);
    } else if (!is_inside(path, target)) {  // A walk does not follow a loop either.
      copy_folder(target, path);
    }
    return true;
  }

  void copy_folder(const std::string& from, const std::string& to) {
    make_folder(to);
    for (const auto& [name, file] : make_folder(from).files) {
      if (copies_left_-- == 0) {
        fail("following the links in {} would multiply its files more than 16 times",
             quote(archive_->path().native()));
      }
      const std::string copy = fmt::format("{}/{}", to, name);
      file.is_folder ? copy_folder(fmt::format("{}/{}", from, name), copy) : put(copy, file);
    }
  }

  MountedFolder& make_folder(const std::string& path) {
    if (MountedFolder* known = find_mounted_folder(path)) {
      return *known;
    }
    std::error_code error;
    const auto type = std::filesystem::status(path + "/", error).type();
    const bool is_on_disk = type == std::filesystem::file_type::directory;
    if (!is_on_disk && path != archive_->path()) {
      put(path, {nullptr, {}, true, false});
    }
    MountedFolder& folder = mount_table().folders[path];
    folder.is_on_disk = is_on_disk;
    return folder;
  }

  /// As in unpacking, an entry replaces an earlier one of its own archive.
  void put(const std::string& path, const MountedFile& file) {
    MountedFolder& folder = make_folder(parent_name(path));
    const auto [place, is_new] = folder.files.try_emplace(std::string(last_name(path)), file);
    MountedFile& earlier = place->second;
    const bool replaces = (earlier.archive == archive_ || earlier.archive == nullptr) &&
                          !earlier.is_folder && !file.is_folder && !earlier.is_renamed &&
                          !file.is_renamed;
    std::error_code error;
    const bool clashes =
        is_new ? folder.is_on_disk && std::filesystem::exists(path, error) : !replaces;
    if (clashes && !is_boilerplate(last_name(path))) {
      fail(
          "{} contains {}, but another file has the same name. Unpack the archive, and rename one "
          "of the two",
          quote(archive_->path().native()),
          quote(path.substr(std::min(root_.size() + 1, path.size()))));
    }
    earlier = file;
  }

  /// Each of a dataset's archives may have its own copy of these.
  static bool is_boilerplate(std::string_view name) {
    const std::string lower = lower_case(std::string(name));
    const std::string_view stem = std::string_view(lower).substr(0, lower.find('.'));
    return lower == "thumbs.db" || ((stem == "readme" || stem == "license" || stem == "licence") &&
                                    !has_image_extension(lower));
  }

  const Archive* archive_;
  std::string root_;
  std::size_t copies_left_;
  /// This says where each symbolic link that is left leads, by its path.
  std::map<std::string, std::string> links_;
};

}  // namespace

bool has_mounts() { return !mount_table().folders.empty(); }

Location locate(const Path& path) {
  if (!has_mounts()) {
    return {nullptr, nullptr, path};
  }
  const std::string name = normal_name(path);
  if (const MountedFolder* folder = find_mounted_folder(name)) {
    return {folder, nullptr, folder->is_on_disk ? name + "/" : ""};
  }
  if (const MountedFolder* parent = find_mounted_folder(parent_name(name))) {
    if (const auto found = parent->files.find(last_name(name)); found != parent->files.end()) {
      return {nullptr, &found->second, {}};
    }
  }
  if (passes_through_archive(name)) {
    return {};
  }
  // The system cannot follow ".." out of an archive.
  return {nullptr, nullptr, passes_through_archive(path) ? Path(name) : path};
}

void mount(const std::shared_ptr<const Archive>& archive, std::span<const ArchiveEntry> entries,
           const Path& folder) {
  mount_table().archives.push_back(archive);
  Mounter mounter(*archive, normal_name(folder), entries.size());
  for (const ArchiveEntry& entry : entries) {
    mounter.add(entry);
  }
  mounter.follow_links();
}

void unmount_all() { mount_table() = {}; }

}  // namespace dlcache
