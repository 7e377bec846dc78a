// Tells a file's own faults, which `--on-error` decides on, from those that end any build.
#pragma once

#include "dlcache/error.hpp"

namespace dlcache {

/// Call it in the handler of an error from reading a source's file. It throws if that is a damaged
/// shard, a file that is gone since the scan, or a storage that fails. So a layout must give a
/// problem to each item whose file it has not seen.
void check_skippable(const Error& error);

}  // namespace dlcache
