// `fail_errno` throws a FileError, which keeps the path and errno for callers that need the cause.
#pragma once

#include <cerrno>
#include <filesystem>
#include <string>

#include "dlcache/error.hpp"

namespace dlcache {

/// Returns whether this errno reports a fault of the system or its storage, not of the file.
inline bool is_the_systems_fault(int code) {
  return code == EIO || code == ESTALE || code == ENOTCONN || code == ETIMEDOUT || code == ENOMEM ||
         code == EMFILE || code == ENFILE;
}

class FileError : public Error {
 public:
  FileError(const std::string& message, std::filesystem::path file, int code)
      : Error(message), file_(std::move(file)), code_(code) {}

  [[nodiscard]] const std::filesystem::path& file() const { return file_; }
  /// Returns the value of errno.
  [[nodiscard]] int code() const { return code_; }

 private:
  std::filesystem::path file_;
  int code_;
};

}  // namespace dlcache
