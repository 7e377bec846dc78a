// Makes the members of archives appear as files, at paths such as "photos.zip/cat/1.jpg". Layouts
// reach all files through `paths.hpp` and `walk_images`, which look here before they ask the disk.
//
// The process has one table of mounts. It may change only while no other thread reads a source.
#pragma once

#include <map>

#include "sources/archives/archive.hpp"

namespace dlcache {

/// A name in a mounted folder.
struct MountedFile {
  /// This is null for a folder, and for an entry that cannot be read, such as a dangling link.
  const Archive* archive = nullptr;
  Member member;
  bool is_folder = false;
  bool is_renamed = false;
};

/// What archives put into one folder. If that also exists on the disk, it has both sets of files.
struct MountedFolder {
  std::map<std::string, MountedFile, std::less<>> files;
  bool is_on_disk = false;
};

/// What a path leads to. If it is neither of the first two, it is whatever the disk has at `path`.
struct Location {
  const MountedFolder* folder = nullptr;
  const MountedFile* file = nullptr;
  /// This is empty if the path lies in an archive, so that the disk has nothing there.
  Path path;
};

bool has_mounts();

/// Only an absolute path can lead into an archive.
Location locate(const Path& path);

/// Puts the entries into the folder at this absolute path, which may exist on the disk. Links lead
/// only to other entries. Throws Error if another archive or the disk has a file of the same name.
void mount(const std::shared_ptr<const Archive>& archive, std::span<const ArchiveEntry> entries,
           const Path& folder);

/// Nothing that was opened or located earlier may be used afterwards.
void unmount_all();

}  // namespace dlcache
