#include "store/local_copy.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <cerrno>
#include <set>

#include "base/machine.hpp"
#include "store/advice.hpp"
#include "store/cache_use.hpp"
#include "store/damage.hpp"
#include "store/permissions.hpp"
#include "store/staging_record.hpp"
#include "store/verify.hpp"

namespace dlcache {
namespace fs = std::filesystem;
namespace {

/// Laid out like a cache, so that a file in it can be checked before it gets its place.
constexpr std::string_view kIncomingFolder = "incoming.unfinished";
constexpr std::size_t kPieceBytes = std::size_t{4} << 20U;

/// Such as "photos.dlcache-5f0c2a9e71b3". It needs no quoting in a shell.
std::string name_of_copy(const Path& real_path) {
  constexpr std::string_view kPlainCharacters =
      "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789._-";
  std::string name = real_path.filename().native().substr(0, 64);
  std::ranges::replace_if(
      name, [&](char letter) { return kPlainCharacters.find(letter) == std::string_view::npos; },
      '_');
  const std::string identity = fmt::format("{}:{}", ::geteuid(), real_path.native());
  return name + "-" + digest(bytes_of(identity)).substr(0, 12);
}

bool has_file(const Path& cache, const FileRef& ref) {
  std::error_code error;
  return fs::file_size(ref.in(cache), error) == ref.size && !error &&
         !is_marked_damaged(ref.in(cache));
}

/// Cleaners of scratch disks remove single files, so the manifest alone does not tell.
bool is_up_to_date(const Path& copy, const Original& source) {
  std::error_code error;
  return fs::file_size(copy / kManifestName, error) == source.manifest_text.size() &&
         read_manifest_text(copy) == source.manifest_text &&
         std::ranges::all_of(source.manifest.files(),
                             [&](const FileRef& ref) { return has_file(copy, ref); });
}

/// Whether a call that was killed has left files behind, or one is still running.
bool has_leftovers(const Path& copy) {
  std::error_code error;
  for (fs::directory_iterator entry(copy, error); entry != fs::directory_iterator();
       entry.increment(error)) {
    if (entry->path().filename() == kIncomingFolder || is_lease(entry->path())) {
      return true;
    }
  }
  return false;
}

/// Closes the copy's folder to those who cannot read the cache. That guards all that is in it, so
/// it is the only failure that counts.
void limit_access_like(const Path& copy, const Path& cache) {
  fs::perms allowed = permissions_for_copy(cache) & permissions_for_copy(cache / kShardFolder);
  const fs::perms of_manifest = permissions_for_copy(cache / kManifestName);
  if ((of_manifest & fs::perms::others_read) == fs::perms::none) {
    allowed = fs::perms::owner_all;
  }
  if (!limit_permissions(copy, allowed)) {
    const std::error_code error(errno, std::generic_category());
    fail(
        "cannot restrict the permissions of {} to those of {}: {}. Choose a folder on another disk",
        quote(copy.native()), quote(cache.native()), error.message());
  }
  limit_permissions(copy / kShardFolder, allowed);
  limit_permissions(copy / kLockName, allowed);
  limit_permissions(copy / kManifestName, of_manifest);
}

/// The files that the copy's readers may be using.
std::set<Path> published_files(const Path& copy) {
  std::set<Path> paths;
  try {
    for (const FileRef& ref : parse_manifest(read_manifest_text(copy), copy).files()) {
      paths.insert(ref.in(copy));
    }
  } catch (const Error&) {
    return {};  // Without a sound manifest, nothing is published.
  }
  return paths;
}

class LocalOriginal final : public Original {
 public:
  explicit LocalOriginal(const Path& cache) : given_(cache) { path = fs::absolute(cache); }

  void reload() override {
    cache_.emplace(given_, read_manifest_text(given_), true);
    manifest_text = cache_->manifest_text();
    manifest = cache_->manifest();
    identity = fs::canonical(path);
    mark_ = mark_cache_in_use(path, manifest);
  }

  void check_files() const override {
    if (cache_) {
      cache_->check_files();
    }
  }

  void limit_access(const Path& copy) const override { limit_access_like(copy, path); }

  void copy(const FileRef& ref, File& out, const StopPoint& stop,
            std::atomic<std::uint64_t>& done) override {
    const File in = File::open_regular(ref.in(path));
    limit_permissions(out.path(), permissions_for_copy(in.path()));
    std::vector<std::byte> buffer(std::min<std::uint64_t>(kPieceBytes, ref.size));
    for (std::uint64_t at = 0; at < ref.size; at += buffer.size()) {
      stop();
      const std::size_t count = in.read_at(at, buffer);
      out.write(std::span(buffer).first(count));
      out.start_sync();
      done += count;
    }
  }

  [[noreturn]] void fail_damaged_copy(const CacheFile& file, const Path& copy,
                                      const StopPoint& stop) const override {
    if (const auto damage = find_damage(path, manifest, file, stop)) {
      const std::string verify =
          fmt::format("Run `dlcache verify {}` on a machine that can write to the cache. ",
                      shell_word(path.native()));
      fail("{}. {}{}", *damage, mark_damaged(file.ref.in(path)) ? "" : verify,
           repair_advice(path, manifest));
    }
    fail("{} is intact, but its copy in {} is damaged. Try again, or use another disk",
         quote(file.ref.in(path).native()), quote(copy.native()));
  }

 private:
  Path given_;
  std::optional<Cache> cache_;
  std::optional<File> mark_;
};

/// One update of a copy. It starts and ends by removing unfinished files.
class Copier {
 public:
  Copier(Original& source, const BuildLock& lock, const CopyOptions& options)
      : source_(&source),
        lock_(&lock),
        options_(&options),
        copy_(lock.directory()),
        incoming_(copy_ / kIncomingFolder) {
    remove_incoming();
  }
  Copier(const Copier&) = delete;
  Copier& operator=(const Copier&) = delete;

  ~Copier() {
    if (!lock_->held()) {
      return;
    }
    remove_incoming();
    std::error_code error;
    fs::remove(copy_ / kShardFolder, error);  // Only if it is empty.
  }

  /// Returns the bytes copied.
  std::uint64_t update() {
    source_->check_files();
    const std::vector<CacheFile> files = files_to_do();
    std::uint64_t total = 0;
    std::uint64_t missing = source_->manifest_text.size();
    for (const CacheFile& file : files) {
      total += file.ref.size;
      missing += has_file(copy_, file.ref) ? 0 : file.ref.size;
    }
    if (const std::uint64_t free_bytes = free_disk_space(copy_); missing > free_bytes) {
      fail(
          "copying {} needs {}, but the disk of {} has only {} free. Free some space, choose "
          "another folder, or read the cache without staging it",
          quote(source_->path.native()), human_bytes(missing), quote(copy_.parent_path().native()),
          human_bytes(free_bytes));
    }
    create_folder(copy_ / kShardFolder);
    source_->limit_access(copy_);
    create_folder(incoming_ / kShardFolder);
    run_file_tasks(
        files.size(), options_->jobs,
        [&](std::size_t number, const StopPoint& stop) { provide(files[number], stop); },
        [&] { options_->on_progress(done_, total); });
    lock_->check();
    record_staging(copy_, source_->identity, source_->manifest_text);
    File manifest(incoming_ / kManifestName, O_WRONLY | O_CREAT | O_EXCL);
    manifest.write(bytes_of(source_->manifest_text));
    publish_manifest(manifest, *lock_);
    return copied_;
  }

 private:
  void remove_incoming() const {
    std::error_code error;
    fs::remove_all(incoming_, error);
  }

  /// The largest first, so that the jobs end together.
  [[nodiscard]] std::vector<CacheFile> files_to_do() const {
    const std::set<Path> published = published_files(copy_);
    std::vector<CacheFile> files = distinct_files(source_->manifest);
    std::erase_if(files, [&](const CacheFile& file) {
      return published.contains(file.ref.in(copy_)) && has_file(copy_, file.ref);
    });
    std::ranges::stable_sort(files, std::greater(),
                             [](const CacheFile& file) { return file.ref.size; });
    return files;
  }

  void provide(const CacheFile& file, const StopPoint& stop) {
    const Manifest& manifest = source_->manifest;
    if (has_file(copy_, file.ref) && !find_damage(copy_, manifest, file, stop)) {
      done_ += file.ref.size;
      return;
    }
    lock_->check();
    File out(file.ref.in(incoming_), O_WRONLY | O_CREAT | O_EXCL);
    source_->copy(file.ref, out, stop, done_);
    lock_->check();
    if (find_damage(incoming_, manifest, file, stop)) {
      source_->fail_damaged_copy(file, copy_, stop);
    }
    make_read_only(out.path());
    out.sync();
    lock_->check();
    rename_file(out.path(), file.ref.in(copy_));
    unmark_damaged(file.ref.in(copy_));
    copied_ += file.ref.size;
  }

  Original* source_;
  const BuildLock* lock_;
  const CopyOptions* options_;
  Path copy_;
  Path incoming_;
  std::atomic<std::uint64_t> done_ = 0;
  std::atomic<std::uint64_t> copied_ = 0;
};

}  // namespace

LocalCopy update_local_copy(const Path& cache, const Path& folder, const CopyOptions& options) {
  LocalOriginal original(cache);
  return update_local_copy(original, folder, options);
}

LocalCopy update_local_copy(Original& source, const Path& folder, const CopyOptions& options) {
  source.reload();
  if (is_cache_directory(folder)) {
    fail(
        "{} is itself a cache, so dlcache did not change it. Pass the folder that should contain "
        "the copy",
        quote(folder.native()));
  }
  LocalCopy copy;
  copy.path = fs::absolute(folder) / name_of_copy(source.identity);
  std::optional<BuildLock> lock;
  if (options.prune || !is_up_to_date(copy.path, source) || has_leftovers(copy.path)) {
    lock.emplace(copy.path, LockCallbacks{options.on_wait, options.on_notice});
    // It may have been rebuilt during the wait.
    source.reload();
    const bool outdated = !is_up_to_date(copy.path, source);
    if (outdated && !options.overwrite && is_written_over(copy.path, source.manifest)) {
      fail(
          "{} was not replaced: a cache was written there after it was staged, and it may be the "
          "only copy of those samples. Move it elsewhere or, to replace it, run: dlcache stage {} "
          "{} --overwrite",
          quote(copy.path.native()), shell_word(source.path.native()),
          shell_word(copy.path.parent_path().native()));
    }
    Copier copier(source, *lock, options);
    copy.copied_bytes = outdated ? copier.update() : 0;
  }
  source.limit_access(copy.path);
  copy.manifest = source.manifest;
  copy.unused = find_unused_files(copy.path, copy.manifest);
  if (lock && options.prune) {
    remove_unused_files(copy.unused, *lock);
  }
  return copy;
}

}  // namespace dlcache
