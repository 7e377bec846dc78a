#include "store/housekeeping.hpp"

#include <fcntl.h>
#include <sys/file.h>

#include <algorithm>
#include <cerrno>
#include <cstdlib>

#include "store/advice.hpp"
#include "store/parts.hpp"

namespace dlcache {
namespace fs = std::filesystem;
namespace {

struct BuilderAtWork : std::exception {};

std::optional<Manifest> manifest_if_sound(const Path& cache) try {
  return parse_manifest(read_manifest_text(cache), cache);
} catch (const Error&) {
  return std::nullopt;
}

/// Such as "ultralytics-749a4be33d35.dlcache".
bool has_automatic_name(const Path& cache) {
  constexpr std::size_t kDigestLetters = 12;
  const std::string stem = cache.stem();
  return cache.extension() == ".dlcache" && stem.size() > kDigestLetters &&
         stem.find_last_not_of("0123456789abcdef") == stem.size() - kDigestLetters - 1 &&
         stem[stem.size() - kDigestLetters - 1] == '-';
}

/// A cache that a Writer made for an integration has its stamp among the metadata and the fields.
bool is_automatic(const Path& cache, const std::optional<Manifest>& manifest) {
  std::error_code error;
  if (!has_automatic_name(cache) || fs::is_symlink(cache, error)) {
    return false;
  }
  if (!manifest) {
    return !fs::exists(cache / kManifestName, error) && !error && pending_parts(cache).empty();
  }
  return has_format(manifest->build, kTrainerFormat) ||
         (manifest->metadata.contains("stamp") &&
          std::ranges::count(manifest->fields, "stamp", &Field::name) > 0);
}

bool is_being_built(const Path& cache) try {
  const File lock(cache / kLockName, O_RDONLY | O_NONBLOCK);
  return ::flock(lock.descriptor(), LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK;
} catch (const Error&) {
  return false;
}

CacheEntry describe_entry(const Path& cache) {
  CacheEntry entry{cache, manifest_if_sound(cache)};
  entry.is_automatic = is_automatic(cache, entry.manifest);
  std::error_code error;
  for (fs::directory_iterator file(cache / kShardFolder, error); file != fs::directory_iterator();
       file.increment(error)) {
    std::error_code gone;
    const std::uint64_t size = file->file_size(gone);
    entry.bytes += gone ? 0 : size;
  }
  // Without a manifest, the shards may be all that is left of the samples.
  entry.unused_bytes = entry.manifest && pending_parts(cache).empty()
                           ? find_unused_files(cache, *entry.manifest).bytes
                           : 0;
  entry.last_use = last_use(cache, entry.manifest.value_or(Manifest()));
  entry.use = is_being_built(cache) ? Use::in_use : use_of_cache(cache);
  return entry;
}

Use use_if_known(const Path& cache, bool assume_idle) {
  const Use use = use_of_cache(cache);
  return use == Use::unknown && assume_idle ? Use::idle : use;
}

/// Calls `change` with the cache's lock, if the cache is idle.
Use while_idle(const Path& cache, bool assume_idle,
               const std::function<Use(const BuildLock&)>& change) try {
  const BuildLock lock(cache, {[] { throw BuilderAtWork(); }});
  const Use use = use_if_known(cache, assume_idle);
  return use == Use::idle ? change(lock) : use;
} catch (const BuilderAtWork&) {
  return Use::in_use;
}

}  // namespace

Path automatic_cache_folder() {
  const auto variable = [](const char* name) {
    const char* value = std::getenv(name);  // NOLINT(concurrency-mt-unsafe): nothing sets any.
    return std::string(value != nullptr ? value : "");
  };
  const std::string chosen = variable("DLCACHE_DIR");
  if (!chosen.empty()) {
    return chosen == "~" || chosen.starts_with("~/") ? variable("HOME") + chosen.substr(1) : chosen;
  }
  const std::string caches = variable("XDG_CACHE_HOME");
  return (caches.empty() ? Path(variable("HOME")) / ".cache" : Path(caches)) / "dlcache";
}

std::vector<CacheEntry> list_caches(const Path& folder) {
  if (is_cache_directory(folder)) {
    return {describe_entry(folder.has_filename() ? folder : folder.parent_path())};
  }
  std::vector<CacheEntry> entries;
  std::error_code error;
  for (fs::directory_iterator entry(folder, error); entry != fs::directory_iterator();
       entry.increment(error)) {
    if (is_cache_directory(entry->path())) {
      entries.push_back(describe_entry(entry->path()));
    }
  }
  if (error) {
    fail("cannot list {}: {}", quote(folder.native()), error.message());
  }
  std::ranges::sort(entries, {}, &CacheEntry::path);
  return entries;
}

Use remove_cache(const Path& cache, bool assume_idle) {
  const Use use = while_idle(cache, assume_idle, [&](const BuildLock& lock) {
    if (!is_automatic(cache, manifest_if_sound(cache))) {
      return Use::in_use;  // Something else has been written there since it was listed.
    }
    // Once the manifest is out of sight no reader can start, so a second look is final.
    const Path manifest = cache / kManifestName;
    const Path aside = cache / kShardFolder / "0.unfinished";
    std::error_code absent;
    fs::rename(manifest, aside, absent);
    const Use now = use_if_known(cache, assume_idle);
    if (now != Use::idle) {
      fs::rename(aside, manifest, absent);
      return now;
    }
    lock.check();
    for (const Path& part : {manifest, cache / kShardFolder, cache / "ledger"}) {
      if (std::error_code error; fs::remove_all(part, error), error) {
        fail("cannot remove {}: {}", quote(part.native()), error.message());
      }
    }
    return now;
  });
  if (std::error_code kept; use == Use::idle) {
    fs::remove(cache, kept);  // It stays if somebody has put a file of their own there.
  }
  return use;
}

Use remove_earlier_versions(const Path& cache, bool assume_idle) {
  return while_idle(cache, assume_idle, [&](const BuildLock& lock) {
    if (const auto manifest = manifest_if_sound(cache); manifest && pending_parts(cache).empty()) {
      remove_unused_files(find_unused_files(cache, *manifest), lock);
    }
    return Use::idle;
  });
}

}  // namespace dlcache
