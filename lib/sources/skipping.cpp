#include "sources/skipping.hpp"

#include <cerrno>

#include "base/file_error.hpp"
#include "store/damage.hpp"

namespace dlcache {
namespace {

struct LostFile : Error {
  using Error::Error;
};

bool is_lost(const FileError& error) {
  const int code = error.code();
  if (code == ENOENT || code == ENOTDIR) {
    std::error_code unknown;
    return !std::filesystem::is_symlink(error.file(), unknown);  // A scan lists a dangling link.
  }
  return code == EIO || code == ESTALE || code == ENOTCONN;
}

}  // namespace

void check_skippable(const Error& error) {
  if (dynamic_cast<const DamagedShard*>(&error) != nullptr ||
      dynamic_cast<const LostFile*>(&error) != nullptr) {
    throw;
  }
  if (const auto* failed = dynamic_cast<const FileError*>(&error);
      failed != nullptr && is_lost(*failed)) {
    throw LostFile(fmt::format(
        "{}. The source changed or vanished while it was read, or its storage failed, which is "
        "never skipped. Run this again; if the error stays, mend or remove the file",
        error.what()));
  }
}

}  // namespace dlcache
