#include "base/file.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <cstdio>
#include <utility>

#include "base/errors.hpp"

namespace dlcache {
namespace {

struct stat status_of(const File& file) {
  struct stat status = {};
  if (::fstat(file.descriptor(), &status) != 0) {
    fail_errno("examine", file.path());
  }
  return status;
}

}  // namespace

File::File(Path path, int flags)
    : path_(std::move(path)),
      descriptor_(
          static_cast<int>(TEMP_FAILURE_RETRY(::open(path_.c_str(), flags | O_CLOEXEC, 0666)))) {
  if (descriptor_ < 0) {
    fail_errno((flags & O_CREAT) != 0 ? "create" : "open", path_);
  }
}

File::File(File&& other) noexcept
    : path_(std::move(other.path_)), descriptor_(std::exchange(other.descriptor_, -1)) {}

File& File::operator=(File&& other) noexcept {
  std::swap(path_, other.path_);
  std::swap(descriptor_, other.descriptor_);
  return *this;
}

File::~File() {
  if (descriptor_ >= 0) {
    ::close(descriptor_);
  }
}

File File::open_regular(Path path) {
  File file(std::move(path), O_RDONLY | O_NONBLOCK);
  if (!S_ISREG(status_of(file).st_mode)) {
    fail("{} is not a regular file", quote(file.path().native()));
  }
  return file;
}

std::uint64_t File::size() const { return static_cast<std::uint64_t>(status_of(*this).st_size); }

std::size_t File::read_at(std::uint64_t offset, std::span<std::byte> out) const {
  std::size_t done = 0;
  while (done < out.size()) {
    const auto count = TEMP_FAILURE_RETRY(::pread(descriptor_, out.data() + done, out.size() - done,
                                                  static_cast<off_t>(offset + done)));
    if (count < 0) {
      fail_errno("read", path_);
    }
    if (count == 0) {
      break;
    }
    done += static_cast<std::size_t>(count);
  }
  return done;
}

std::string ByteReader::read_all(std::uint64_t limit) const {
  const std::uint64_t bytes = size();
  if (bytes > limit) {
    fail("the size of {} is {}, which is above the limit of {}", quote(name()), human_bytes(bytes),
         human_bytes(limit));
  }
  std::string content(bytes, '\0');
  content.resize(read_at(0, std::as_writable_bytes(std::span(content))));
  return content;
}

void File::write(Bytes bytes) {
  while (!bytes.empty()) {
    const auto count = TEMP_FAILURE_RETRY(::write(descriptor_, bytes.data(), bytes.size()));
    if (count < 0) {
      fail_errno("write", path_);
    }
    bytes = bytes.subspan(static_cast<std::size_t>(count));
  }
}

void File::start_sync() const { ::sync_file_range(descriptor_, 0, 0, SYNC_FILE_RANGE_WRITE); }

void File::sync() const {
  // EINVAL: the filesystem has nothing to sync for this kind of file.
  if (TEMP_FAILURE_RETRY(::fsync(descriptor_)) != 0 && errno != EINVAL) {
    fail_errno("sync", path_);
  }
}

void rename_file(const Path& from, const Path& to) {
  if (std::rename(from.c_str(), to.c_str()) != 0) {
    fail_errno("rename a file to", to);
  }
}

}  // namespace dlcache
