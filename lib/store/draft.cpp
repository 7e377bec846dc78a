#include "store/draft.hpp"

#include <fcntl.h>

#include <algorithm>
#include <set>

#include "store/parts.hpp"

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

bool same_content(const Path& one, const Path& other) {
  const File first = File::open_regular(one);
  const File second = File::open_regular(other);
  std::vector<std::byte> a(std::size_t{1} << 20U);
  std::vector<std::byte> b(a.size());
  for (std::uint64_t at = 0;; at += a.size()) {
    const std::size_t count = first.read_at(at, a);
    if (second.read_at(at, b) != count ||
        text_of(a).substr(0, count) != text_of(b).substr(0, count)) {
      return false;
    }
    if (count == 0) {
      return true;
    }
  }
}

}  // namespace

UnusedFiles find_unused_files(const Path& cache, const Manifest& manifest) {
  std::set<Path> used;
  for (const FileRef& ref : manifest.files()) {
    used.insert(ref.in(cache));
  }
  UnusedFiles unused;
  for (Path& path : shard_files(cache)) {
    const std::string extension = path.extension();
    const bool ours = is_digest(path.stem().native()) &&
                      (extension == FileRef::kPixels || extension == FileRef::kAnnotations ||
                       extension == FileRef::kSplit);
    std::error_code error;
    if (const auto size = fs::file_size(path, error); ours && !error && !used.contains(path)) {
      unused.bytes += size;
      unused.paths.push_back(std::move(path));
    }
  }
  return unused;
}

void remove_unused_files(const UnusedFiles& unused) {
  for (const Path& path : unused.paths) {
    if (std::error_code error; !fs::remove(path, error) && error) {
      fail("the cache was published, but {} could not be pruned: {}", quote(path.native()),
           error.message());
    }
  }
}

void publish_manifest(const File& file, const Path& cache,
                      const std::function<void()>& on_renamed) {
  file.sync();
  File(cache / kShardFolder, O_RDONLY | O_DIRECTORY).sync();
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

Draft::Draft(const Path& path, const std::function<void()>& on_wait, PendingParts pending)
    : lock_(fs::absolute(path), on_wait) {
  if (const auto parts = pending_parts(path); pending == PendingParts::refuse && !parts.empty()) {
    fail(
        "{} has parts that wait for their merge: {}. "
        "Finish that build with `dlcache merge`, or give it up by removing {}",
        quote(path.native()), name_parts(parts), quote((path / kPartFolder).native()));
  }
  remove_temporaries();
  create_folder(this->path() / kShardFolder);
}

Draft::~Draft() {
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

void Draft::remove_temporaries() const {
  std::error_code error;
  for (const Path& file : shard_files(path())) {
    if (file.extension() == kTemporary) {
      fs::remove(file, error);
    }
  }
}

File Draft::create() {
  return {path() / kShardFolder / fmt::format("{}{}", created_++, kTemporary),
          O_WRONLY | O_CREAT | O_EXCL};
}

void Draft::keep(const File& file, const FileRef& ref) {
  const Path target = ref.in(path());
  std::error_code error;
  if (!fs::exists(target, error)) {
    added_.push_back(target);
  } else if (same_content(file.path(), target)) {
    // Replacing it would kill its readers on a network filesystem. A damaged one is replaced.
    fs::remove(file.path(), error);
    return;
  }
  file.sync();
  rename_file(file.path(), target);
}

void Draft::publish(Manifest& manifest) {
  File file = create();
  file.write(bytes_of(write_manifest(manifest)));
  publish_manifest(file, path(), [&] { added_.clear(); });
}

}  // namespace dlcache
