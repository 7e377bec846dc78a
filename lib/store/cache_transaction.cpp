#include "store/cache_transaction.hpp"

#include <fcntl.h>

#include <algorithm>
#include <array>
#include <random>

#include "store/damage.hpp"
#include "store/parts.hpp"
#include "store/permissions.hpp"

namespace dlcache {
namespace fs = std::filesystem;
namespace {

constexpr std::string_view kTemporary = ".unfinished";

std::vector<Path> shard_files(const Path& cache) {
  std::vector<Path> paths;
  std::error_code error;
  for (fs::directory_iterator entry(cache / kShardFolder, error); entry != fs::directory_iterator();
       entry.increment(error)) {
    paths.push_back(entry->path());
  }
  return paths;
}

/// False if either cannot be read.
bool same_content(const Path& one, const Path& other) try {
  const File first = File::open_regular(one);
  const File second = File::open_regular(other);
  std::vector<std::byte> a(std::min<std::uint64_t>(first.size() + 1, std::uint64_t{1} << 20U));
  std::vector<std::byte> b(a.size());
  for (std::uint64_t at = 0;; at += a.size()) {
    const std::size_t count = first.read_at(at, a);
    if (second.read_at(at, b) != count ||
        text_of(a).substr(0, count) != text_of(b).substr(0, count)) {
      return false;
    }
    if (count < a.size()) {
      return true;
    }
  }
} catch (const Error&) {
  return false;
}

/// Whether it is named as a shard or a split is, and starts like one.
bool is_ours(const Path& path) try {
  const std::string extension = path.extension();
  const bool split = extension == FileRef::kSplit;
  if (!is_digest(path.stem().native()) ||
      !(split || extension == FileRef::kPixels || extension == FileRef::kAnnotations)) {
    return false;
  }
  std::array<std::byte, kShardMagic.size()> start = {};
  const std::size_t count = File(path, O_RDONLY | O_NOFOLLOW | O_NONBLOCK).read_at(0, start);
  return text_of(start).substr(0, count) == (split ? kSplitMagic : kShardMagic);
} catch (const Error&) {
  return false;
}

}  // namespace

UnusedFiles find_unused_files(const Path& cache, const Manifest& manifest) {
  std::set<Path> used;
  for (const FileRef& ref : manifest.files()) {
    used.insert(ref.in(cache));
  }
  UnusedFiles unused;
  for (Path& path : shard_files(cache)) {
    if (used.contains(path) || !is_ours(path)) {
      continue;
    }
    std::error_code error;
    if (const auto size = fs::file_size(path, error); !error) {
      unused.bytes += size;
      unused.paths.push_back(std::move(path));
    }
  }
  return unused;
}

void remove_unused_files(const UnusedFiles& unused, const BuildLock& lock) {
  for (const Path& path : unused.paths) {
    lock.check();
    if (std::error_code error; !fs::remove(path, error) && error) {
      fail("the cache was published, but the old file {} could not be removed: {}",
           quote(path.native()), error.message());
    }
    unmark_damaged(path);
  }
}

void publish_manifest(const File& file, const BuildLock& lock,
                      const std::function<void()>& on_renamed) {
  const Path& cache = lock.directory();
  file.sync();
  File(cache / kShardFolder, O_RDONLY | O_DIRECTORY).sync();
  lock.check();
  rename_file(file.path(), cache / kManifestName);
  on_renamed();
  File(cache, O_RDONLY | O_DIRECTORY).sync();
}

void create_folder(const Path& path) {
  std::error_code error;
  if (fs::create_directories(path, error); error) {
    fail("cannot create {}: {}", quote(path.native()), error.message());
  }
}

CacheTransaction::CacheTransaction(const Path& path, const LockCallbacks& callbacks,
                                   PendingParts pending)
    : lock_(path, callbacks), next_temporary_(std::uint64_t{std::random_device()()} << 20U) {
  if (const auto parts = pending_parts(path); pending == PendingParts::refuse && !parts.empty()) {
    fail(
        "{} contains build parts that have not been merged: {}. Finish that build with `dlcache "
        "merge`, or abandon it by removing {}",
        quote(path.native()), name_parts(parts), quote((path / kPartFolder).native()));
  }
  remove_temporaries();
  create_folder(this->path() / kShardFolder);
}

CacheTransaction::~CacheTransaction() {
  if (!lock_.held()) {
    return;
  }
  std::error_code error;
  remove_temporaries();
  for (const Path& file : added_) {
    fs::remove(file, error);
  }
  fs::remove(path() / kShardFolder, error);  // Only if it is empty.
}

void CacheTransaction::remove_temporaries() const {
  std::error_code error;
  for (const Path& file : shard_files(path())) {
    const std::string stem = file.stem();
    if (file.extension() == kTemporary &&
        (stem == kPartFolder || stem.find_first_not_of("0123456789") == std::string::npos)) {
      fs::remove_all(file, error);
    }
  }
}

File CacheTransaction::create() {
  lock_.check();
  return {path() / kShardFolder / fmt::format("{}{}", next_temporary_++, kTemporary),
          O_WRONLY | O_CREAT | O_EXCL};
}

void CacheTransaction::keep(const File& file, const FileRef& ref) {
  lock_.check();
  const Path target = ref.in(path());
  std::error_code error;
  if (trusts(ref)) {
    fs::remove(file.path(), error);
    make_read_only(target);
    return;
  }
  if (!fs::exists(target, error) && !error) {
    added_.push_back(target);
  }
  if (same_content(file.path(), target)) {
    // Replacing it would kill its readers on a network filesystem. A damaged one is replaced.
    fs::remove(file.path(), error);
    make_read_only(target);
  } else {
    make_read_only(file.path());
    file.sync();
    lock_.check();
    rename_file(file.path(), target);
    written_bytes_ += ref.size;
  }
  unmark_damaged(target);
}

void CacheTransaction::publish(Manifest& manifest) {
  File file = create();
  file.write(bytes_of(write_manifest(manifest)));
  if (!same_content(file.path(), path() / kManifestName)) {
    publish_manifest(file, lock_, [&] { spare(); });
    return;
  }
  // Files that it names may have been repaired, and its own rename may never have been synced.
  spare();
  for (const Path& folder : {path() / kShardFolder, path()}) {
    File(folder, O_RDONLY | O_DIRECTORY).sync();
  }
}

}  // namespace dlcache
