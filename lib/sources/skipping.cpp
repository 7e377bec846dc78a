#include "sources/skipping.hpp"

#include <cerrno>

#include "base/errors.hpp"
#include "base/file_error.hpp"
#include "store/damage.hpp"

namespace dlcache {
namespace {

bool is_gone(const FileError& error) {
  std::error_code unknown;
  // A scan lists a dangling link.
  return (error.code() == ENOENT || error.code() == ENOTDIR) &&
         !std::filesystem::is_symlink(error.file(), unknown);
}

}  // namespace

void fail_lost(std::string_view cause) {
  throw SourceFailure(
      fmt::format("{}. Either the source changed while it was being read, or the system failed to "
                  "read it. --on-error skip does not apply to such errors. Run the command again, "
                  "and if the error remains, fix or delete the file",
                  cause));
}

void check_storage(const std::error_code& error, const std::filesystem::path& path) {
  if (is_the_systems_fault(error.value())) {
    fail_lost(fmt::format("cannot examine {}: {}", quote(path.native()), error.message()));
  }
}

void check_storage(const Error& error) {
  if (dynamic_cast<const SourceFailure*>(&error) != nullptr) {
    throw;
  }
  if (const auto* failed = dynamic_cast<const FileError*>(&error);
      failed != nullptr && is_the_systems_fault(failed->code())) {
    fail_lost(error.what());
  }
}

void check_skippable(const Error& error) {
  check_storage(error);
  if (dynamic_cast<const DamagedShard*>(&error) != nullptr) {
    throw;
  }
  if (const auto* failed = dynamic_cast<const FileError*>(&error);
      failed != nullptr && is_gone(*failed)) {
    fail_lost(error.what());
  }
}

}  // namespace dlcache
