#include "sources/archives/scratch.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <cstdlib>
#include <mutex>
#include <optional>

#include "base/byte_views.hpp"
#include "base/errors.hpp"
#include "base/file.hpp"
#include "sources/skipping.hpp"

namespace dlcache {
namespace {

/// The places from this one on are in the file.
constexpr std::size_t kScratchInMemory = std::size_t{64} << 20U;

struct Scratch {
  std::mutex mutex;
  std::string memory;
  std::optional<File> file;
  std::uint64_t file_bytes = 0;
};

Scratch& scratch() {
  static Scratch one;
  return one;
}

File open_unnamed_file() {
  std::string name = std::filesystem::temp_directory_path() / "dlcache-XXXXXX";
  const int made = ::mkstemp(name.data());
  if (made < 0) {
    fail_errno("create", name);
  }
  ::close(made);
  File file(name, O_RDWR);
  ::unlink(name.c_str());
  return file;
}

}  // namespace

std::uint64_t append_scratch(Bytes bytes) try {
  Scratch& all = scratch();
  const std::scoped_lock lock(all.mutex);
  if (all.memory.size() + bytes.size() <= kScratchInMemory) {
    all.memory += text_of(bytes);
    return all.memory.size() - bytes.size();
  }
  (all.file ? *all.file : all.file.emplace(open_unnamed_file())).write(bytes);
  return kScratchInMemory + std::exchange(all.file_bytes, all.file_bytes + bytes.size());
} catch (const Error& error) {
  throw SourceFailure(
      fmt::format("{}. A large compressed archive needs temporary space: set TMPDIR to a larger "
                  "disk, or decompress the archive to a plain tar",
                  error.what()));
}

void read_scratch(std::uint64_t place, std::span<std::byte> out) {
  Scratch& all = scratch();
  std::unique_lock lock(all.mutex);
  if (place < kScratchInMemory || !all.file) {
    copy_from(bytes_of(all.memory), place, out);
    return;
  }
  const File& file = *all.file;
  lock.unlock();
  if (file.read_at(place - kScratchInMemory, out) != out.size()) {
    throw SourceFailure("a temporary file was truncated");
  }
}

}  // namespace dlcache
