#include "sources/archives/unpacking.hpp"

#include <set>

#include "base/machine.hpp"
#include "sources/archives/mounts.hpp"
#include "sources/folder_names.hpp"
#include "sources/image_walk.hpp"
#include "sources/paths.hpp"
#include "sources/splits.hpp"
#include "sources/text.hpp"
#include "store/file_tasks.hpp"

namespace dlcache {
namespace {

bool is_image_entry(const ArchiveEntry& entry) {
  const std::string_view name = entry.name;
  return entry.type != ArchiveEntry::Type::folder &&
         is_image_extension(name.substr(std::min(name.rfind('.'), name.size())));
}

bool is_archive_entry(const ArchiveEntry& entry) {
  return entry.type == ArchiveEntry::Type::file && archive_stem(entry.name);
}

/// Mounts the archives that `listed` holds, whose own entries lie in `folder`.
void mount_inner(const ListedArchive& listed, const Path& folder, const Heartbeat& heartbeat);

void mount_in(const ListedArchive& listed, const Path& folder, const Heartbeat* with_inner) {
  std::set<std::string> top_folders;
  for (const ArchiveEntry& entry : listed.entries) {
    const std::size_t slash = entry.name.find('/');
    if (slash != std::string::npos) {
      top_folders.insert(entry.name.substr(0, slash));
    }
  }
  const std::string stem = archive_stem(listed.archive->path().filename().native()).value_or("");
  const auto split_of = [](const std::string& name) {
    return any_split(name) ? any_split(name) : split_in_name(name);
  };
  const bool tells_split =
      split_of(stem) && std::ranges::none_of(top_folders, [&](const auto& name) {
        return split_of(name) == split_of(stem) || names_a_label_folder(name);
      });
  Path root = tells_split ? folder / split_of(stem).value_or("") : folder;
  root = has_images_on_top(listed) || top_folders.empty() ? folder / stem : root;
  mount(listed.archive, listed.entries, root);
  if (!holds_archives(listed)) {
    return;
  }
  if (with_inner == nullptr) {
    fail(
        "{} is an archive inside an archive, and contains further archives. Unpack the outermost "
        "one",
        quote(listed.archive->path().native()));
  }
  mount_inner(listed, root, *with_inner);
}

void mount_inner(const ListedArchive& listed, const Path& folder, const Heartbeat& heartbeat) {
  for (const ArchiveEntry& entry : listed.entries) {
    if (is_archive_entry(entry)) {
      const auto inner = std::make_shared<const Archive>(*listed.archive, entry);
      const ListedArchive its = {inner, inner->list(heartbeat)};
      if (has_class_members(its)) {
        fail(
            "{} contains WebDataset shards, which cannot be read from inside another archive. "
            "Unpack it first",
            quote(listed.archive->path().native()));
      }
      mount_in(its, (folder / entry.name).parent_path(), nullptr);
    }
  }
}

/// Returns the folder that the mounted archive was made of.
Path top_folder_of(const Path& archive) {
  const auto& files = locate(archive).folder->files;
  if (files.size() != 1 || !files.begin()->second.is_folder) {
    return archive;
  }
  // Such a name means something within a dataset, so it is no wrapper unless the archive has it.
  const std::string& name = files.begin()->first;
  const bool is_part = any_split(name) || names_an_image_folder(name);
  return is_part && archive_stem(archive.filename().native()) != name ? archive : archive / name;
}

}  // namespace

ListedArchive ListedArchive::of(const Path& path, const Heartbeat& heartbeat) {
  const auto archive = std::make_shared<const Archive>(path);
  return {archive, archive->list(heartbeat)};
}

void list_archives(std::span<const Path> paths, const Heartbeat& heartbeat,
                   const std::function<void(std::size_t, ListedArchive)>& use) {
  // More would push each other's decompressors out of memory.
  constexpr int kMaxAtOnce = 4;
  const auto list = [&](std::size_t number, const StopPoint& stop) {
    use(number, ListedArchive::of(paths[number], stop));
  };
  run_file_tasks(paths.size(), std::min(usable_cores(), kMaxAtOnce), list, heartbeat);
}

bool is_archive(const Path& path) {
  std::error_code error;
  return archive_stem(path.filename().native()) && std::filesystem::is_regular_file(path, error);
}

bool holds_archives(const ListedArchive& listed) {
  return std::ranges::count_if(listed.entries, is_image_entry) <= kMaxLooseImages &&
         std::ranges::any_of(listed.entries, is_archive_entry);
}

bool has_images_on_top(const ListedArchive& listed) {
  const auto is_on_top = [](const ArchiveEntry& entry) {
    return entry.name.find('/') == std::string::npos && is_image_entry(entry);
  };
  return 2 * std::ranges::count_if(listed.entries, is_on_top) >
         std::ranges::count_if(listed.entries, is_image_entry);
}

bool has_class_members(const ListedArchive& listed) {
  const auto images = std::ranges::count_if(listed.entries, is_image_entry);
  const auto classes = std::ranges::count_if(
      listed.entries, [](const ArchiveEntry& entry) { return has_extension(entry.name, ".cls"); });
  // A sample may have a few images, such as its mask.
  return images > 0 && 4 * classes > images;
}

bool are_numbered(std::span<const Path> archives) {
  constexpr std::string_view kDigits = "0123456789";
  bool starts_low = false;
  for (const Path& archive : archives) {
    const std::string stem = archive_stem(archive.filename().native()).value_or("");
    const std::size_t start = stem.find_first_of(kDigits);
    if (start == std::string::npos) {
      return false;
    }
    const std::string digits = stem.substr(start, stem.find_first_not_of(kDigits, start) - start);
    // Classes may be called "0" and "1", or "n01440764", and a whole dataset "pets_v1".
    starts_low |=
        (archives.size() > 1 && stem.size() > 1 && parse_number<int>(digits).value_or(2) <= 1) ||
        digits.starts_with("000");
  }
  return starts_low;
}

Path mount_whole(const ListedArchive& listed, const Heartbeat& heartbeat) {
  const Path& path = listed.archive->path();
  mount(listed.archive, listed.entries, path);
  Path top = top_folder_of(path);
  if (holds_archives(listed)) {
    mount_inner(listed, path, heartbeat);
  }
  return top;
}

void mount_beside(const ListedArchive& listed, const Heartbeat& heartbeat) {
  mount_in(listed, listed.archive->path().parent_path(), &heartbeat);
}

Path through_archive(const Path& path, const Heartbeat& heartbeat) {
  Path start;
  for (const Path& part : path) {
    start /= part;
    if (is_archive(start)) {
      Path top = locate(start).folder != nullptr
                     ? top_folder_of(start)
                     : mount_whole(ListedArchive::of(start, heartbeat), heartbeat);
      return start == path ? top : path;
    }
  }
  return path;
}

}  // namespace dlcache
