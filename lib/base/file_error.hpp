// What `fail_errno` throws, for the few callers to whom the cause matters.
#pragma once

#include <cerrno>
#include <filesystem>
#include <string>

#include "dlcache/error.hpp"

namespace dlcache {

/// Whether this value of errno tells of the system or its storage, and says nothing about the file.
inline bool is_the_systems_fault(int code) {
  return code == EIO || code == ESTALE || code == ENOTCONN || code == ETIMEDOUT || code == ENOMEM ||
         code == EMFILE || code == ENFILE;
}

class FileError : public Error {
 public:
  FileError(const std::string& message, std::filesystem::path file, int code)
      : Error(message), file_(std::move(file)), code_(code) {}

  [[nodiscard]] const std::filesystem::path& file() const { return file_; }
  /// The value of errno.
  [[nodiscard]] int code() const { return code_; }

 private:
  std::filesystem::path file_;
  int code_;
};

}  // namespace dlcache
