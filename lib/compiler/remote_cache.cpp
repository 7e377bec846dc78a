#include "compiler/remote_cache.hpp"

#include <atomic>
#include <cctype>

#include "sources/records/python_link.hpp"
#include "store/advice.hpp"
#include "store/cache_use.hpp"
#include "store/damage.hpp"
#include "store/permissions.hpp"
#include "store/verify.hpp"

namespace dlcache {
namespace {

std::string name_at_url(const FileRef& ref) { return ref.in({}); }

/// A folder at a URL. Any threads may move files at once.
class RemoteFolder {
 public:
  RemoteFolder(const Url& url, const CopyOptions& options)
      : link_(url.sockets, options.jobs), heartbeat_([&options] { options.on_progress(0, 0); }) {
    shown_ = link_.ask({{{"ask", "connect"}}, {url.text}}, heartbeat_).head.at("url");
  }

  /// Returns the URL without its secrets.
  [[nodiscard]] const std::string& shown() const { return shown_; }

  std::optional<std::string> read_manifest() {
    LinkMessage reply = link_.ask({{{"ask", "manifest"}}}, heartbeat_);
    return reply.blobs.empty() ? std::nullopt : std::optional(std::move(reply.blobs[0]));
  }

  /// Returns the size of every file, by its path within the folder.
  std::map<std::string, std::uint64_t> list() {
    return link_.ask({{{"ask", "list"}}}, heartbeat_).head.at("sizes");
  }

  void download(const FileRef& ref, const Path& to, const StopPoint& stop) {
    link_.ask({{{"ask", "download"}, {"name", name_at_url(ref)}, {"size", ref.size}}, {to}}, stop);
  }

  /// Sends the file unless it `may_be_there` and is the same. Returns whether it was sent.
  bool upload(const Path& from, const std::string& name, bool may_be_there, const StopPoint& stop) {
    return link_
        .ask({{{"ask", "upload"}, {"name", name}, {"may_be_there", may_be_there}}, {from}}, stop)
        .head.at("sent");
  }

  void publish(const std::string& manifest_text) {
    link_.ask({{{"ask", "publish"}}, {manifest_text}}, heartbeat_);
  }

  void remove(const std::string& name) {
    link_.ask({{{"ask", "remove"}, {"name", name}}}, heartbeat_);
  }

 private:
  PythonLink link_;
  Heartbeat heartbeat_;
  std::string shown_;
};

class RemoteOriginal final : public Original {
 public:
  RemoteOriginal(const Url& url, const CopyOptions& options) : folder_(url, options) {
    path = identity = folder_.shown();
  }

  void reload() override {
    const std::optional<std::string> text = folder_.read_manifest();
    if (!text) {
      fail(
          "{} is not a cache, because it has no manifest.json. To upload a cache there, run: "
          "dlcache stage CACHE {}",
          quote(path.native()), shell_word(path.native()));
    }
    manifest_text = *text;
    manifest = parse_manifest(manifest_text, path);
  }

  void limit_access(const Path& copy) const override {
    if (!limit_permissions(copy, std::filesystem::perms::owner_all)) {
      fail_errno("restrict access to", copy);
    }
  }

  void copy(const FileRef& ref, File& out, const StopPoint& stop,
            std::atomic<std::uint64_t>& done) override {
    folder_.download(ref, out.path(), stop);
    done += ref.size;
  }

  [[noreturn]] void fail_damaged_copy(const CacheFile& file, const Path& /*copy*/,
                                      const StopPoint& /*stop*/) const override {
    fail(
        "{} was damaged when it was downloaded from {}. Try again. If that fails too, run this "
        "where the cache was built: dlcache stage CACHE {} --overwrite",
        quote(name_at_url(file.ref)), quote(path.native()), shell_word(path.native()));
  }

 private:
  RemoteFolder folder_;
};

bool is_name_of_shard(const Path& name) {
  const std::string extension = name.extension();
  return name.parent_path() == kShardFolder && is_digest(name.stem().native()) &&
         (extension == FileRef::kPixels || extension == FileRef::kAnnotations ||
          extension == FileRef::kSplit);
}

/// Returns the manifest that the URL has, if it is of an earlier build of `cache`. Throws Error if
/// the URL holds anything else than that, or the shards of an upload that was cut short.
std::optional<Manifest> check_upload_target(RemoteFolder& remote,
                                            const std::map<std::string, std::uint64_t>& sizes,
                                            const Cache& cache, bool overwrite) {
  const std::optional<std::string> text = remote.read_manifest();
  const bool has_only_shards = std::ranges::all_of(sizes, [](const auto& file) {
    return is_name_of_shard(file.first) || file.first == kLockName ||
           file.first.starts_with("ledger/");
  });
  if (text ? text->find("\"dlcache_checksum\"") == std::string::npos : !has_only_shards) {
    fail(
        "{} already exists and is not a cache, so it was not changed. The URL must be the cache's "
        "own folder, such as {}",
        quote(remote.shown()),
        quote(remote.shown() + "/" + std::filesystem::canonical(cache.path()).filename().native()));
  }
  if (!text || overwrite) {
    return std::nullopt;
  }
  std::string reason;
  try {
    Manifest earlier = parse_manifest(*text, remote.shown());
    const Json& build = cache.manifest().build;
    // The name of a Python object says too little about its samples.
    if (earlier.id == cache.manifest().id ||
        (build.contains("source") && !has_format(build, kPythonFormat) &&
         recorded_source(earlier.build) == recorded_source(build))) {
      return earlier;
    }
    reason = "it contains a different cache, which may be the only copy of its samples";
  } catch (const Error& error) {
    reason = without_advice(error);
  }
  fail("{} was not changed, because {}. Choose another URL, or add --overwrite to replace it",
       quote(remote.shown()), reason);
}

}  // namespace

bool has_scheme(std::string_view text) {
  const std::size_t end = text.find("://");
  return end != std::string_view::npos && end > 0 &&
         std::isalnum(static_cast<unsigned char>(text[end - 1])) != 0;
}

LocalCopy download_cache(const Url& url, const Path& folder, const CopyOptions& options) {
  RemoteOriginal original(url, options);
  return update_local_copy(original, folder, options);
}

LocalCopy upload_cache(const Path& cache, const Url& url, const CopyOptions& options) {
  const Cache source(cache, read_manifest_text(cache), true);
  const std::optional<File> mark = mark_cache_in_use(source.path(), source.manifest());
  source.check_files();
  RemoteFolder remote(url, options);
  std::map<std::string, std::uint64_t> sizes = remote.list();
  std::set<std::string> published;
  for (const FileRef& ref :
       check_upload_target(remote, sizes, source, options.overwrite).value_or(Manifest()).files()) {
    published.insert(name_at_url(ref));
  }
  const std::vector<CacheFile> files = distinct_files(source.manifest());
  std::atomic<std::uint64_t> done = 0;
  std::atomic<std::uint64_t> sent = 0;
  const auto provide = [&](std::size_t number, const StopPoint& stop) {
    const FileRef& ref = files[number].ref;
    const auto there = sizes.find(name_at_url(ref));
    const bool has_its_size = there != sizes.end() && there->second == ref.size;
    if (!has_its_size || !published.contains(name_at_url(ref))) {
      if (const auto damage = find_damage(source.path(), source.manifest(), files[number], stop)) {
        mark_damaged(ref.in(source.path()));
        fail("{}. {}", *damage, repair_advice(source.path(), source.manifest()));
      }
      sent +=
          remote.upload(ref.in(source.path()), name_at_url(ref), has_its_size, stop) ? ref.size : 0;
    }
    done += ref.size;
  };
  const std::uint64_t total = source.manifest().bytes();
  run_file_tasks(files.size(), options.jobs, provide, [&] { options.on_progress(done, total); });
  remote.publish(source.manifest_text());

  LocalCopy copy{remote.shown(), source.manifest(), sent, {}};
  for (const CacheFile& file : files) {
    sizes.erase(name_at_url(file.ref));
  }
  for (const auto& [name, size] : sizes) {
    if (is_name_of_shard(name)) {
      copy.unused.paths.emplace_back(name);
      copy.unused.bytes += size;
      if (options.prune) {
        remote.remove(name);
      }
    }
  }
  return copy;
}

}  // namespace dlcache
