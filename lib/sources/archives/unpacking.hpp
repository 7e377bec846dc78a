// Mounts archives where a person would have unpacked them, so that they read as that folder would.
#pragma once

#include "sources/archives/archive.hpp"

namespace dlcache {

/// Archives count as a source's data if it has at most this many images outside them.
inline constexpr std::int64_t kMaxLooseImages = 2;

/// An archive with its entries.
struct ListedArchive {
  std::shared_ptr<const Archive> archive;
  std::vector<ArchiveEntry> entries;

  static ListedArchive of(const Path& path, const Heartbeat& heartbeat);
};

/// Lists several archives at once, and passes each with its number to `use`, on any thread.
void list_archives(std::span<const Path> paths, const Heartbeat& heartbeat,
                   const std::function<void(std::size_t, ListedArchive)>& use);

/// Returns whether the path is that of a file on the disk with an archive's extension.
bool is_archive(const Path& path);

/// Returns whether the archives within this one are its data, and so are mounted with it.
bool holds_archives(const ListedArchive& listed);

/// Returns whether most of the archive's images lie in none of its folders.
bool has_images_on_top(const ListedArchive& listed);

/// Returns whether its images come with WebDataset's ".cls" members.
bool has_class_members(const ListedArchive& listed);

/// Returns whether the archives are named as the pieces of one dataset are, as in "part-000.tar".
bool are_numbered(std::span<const Path> archives);

/// Mounts an archive as a folder at its own path, and returns the folder that it was made of. That
/// is its only top folder, if it has one.
Path mount_whole(const ListedArchive& listed, const Heartbeat& heartbeat);

/// Mounts one of several archives in its own folder. If it has no folders for its images, its
/// entries go into a folder of its name, and if only that name tells its split, into that split's.
void mount_beside(const ListedArchive& listed, const Heartbeat& heartbeat);

/// If the absolute path is an archive, this returns what `mount_whole` does. Otherwise it mounts
/// any archive that the path leads through, and returns the path.
Path through_archive(const Path& path, const Heartbeat& heartbeat);

}  // namespace dlcache
