// Sets the permissions of the files in a cache and in its staged copy.
#pragma once

#include "base/file.hpp"

namespace dlcache {

/// Takes away every permission of `path` that is not in `allowed`, and returns whether it could.
/// After a failure, errno has the cause.
bool limit_permissions(const Path& path, std::filesystem::perms allowed);

/// Writing over a shard would kill the processes that have it mapped. A failure is ignored, since
/// some filesystems have no modes and another user's file cannot be changed.
void make_read_only(const Path& file);

/// Returns the most that a copy of `source` may permit. The copy may belong to another group, so it
/// is open to other users only as far as the source, and the folders above it, are open to all.
std::filesystem::perms permissions_for_copy(const Path& source);

}  // namespace dlcache
