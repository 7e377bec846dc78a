#include "store/permissions.hpp"

#include <sys/stat.h>

namespace dlcache {
namespace fs = std::filesystem;
namespace {

/// The read, write and search bits that both the group and the others have.
unsigned bits_of_everyone(const Path& path) {
  struct stat status = {};
  return ::stat(path.c_str(), &status) == 0 ? status.st_mode & (status.st_mode >> 3U) & S_IRWXO : 0;
}

}  // namespace

bool limit_permissions(const Path& path, fs::perms allowed) {
  struct stat status = {};
  if (::stat(path.c_str(), &status) != 0) {
    return false;
  }
  const mode_t excess = status.st_mode & ACCESSPERMS & ~static_cast<mode_t>(allowed);
  return excess == 0 || ::chmod(path.c_str(), status.st_mode & ALLPERMS & ~excess) == 0;
}

void make_read_only(const Path& file) {
  constexpr auto kWrite = fs::perms::owner_write | fs::perms::group_write | fs::perms::others_write;
  limit_permissions(file, ~kWrite);
}

fs::perms permissions_for_copy(const Path& source) {
  std::error_code error;
  Path path = fs::canonical(source, error);
  unsigned bits = bits_of_everyone(path);
  while (bits != 0 && path.has_relative_path()) {
    path = path.parent_path();
    bits = (bits_of_everyone(path) & S_IXOTH) != 0 ? bits : 0;
  }
  return fs::perms::owner_all | static_cast<fs::perms>((bits << 3U) | bits);
}

}  // namespace dlcache
