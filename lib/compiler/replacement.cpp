#include "compiler/replacement.hpp"

#include <unordered_set>

#include "sources/escape.hpp"
#include "store/advice.hpp"
#include "store/cache.hpp"
#include "store/damage.hpp"

namespace dlcache {
namespace fs = std::filesystem;
namespace {

/// Ends a walk through keys, which has no other way to stop.
struct KeyFound : std::exception {};

/// Whether a manifest that does not parse still shows that it was built from `source`.
bool names_source(const Path& cache, const Path& source) try {
  const std::string text = read_manifest_text(cache);
  const std::string line = "\n  \"source\": " + dump_json(as_utf8(fs::absolute(source)));
  return text.find(line, text.find("\n \"build\": {\n")) != std::string::npos;
} catch (const Error&) {
  return false;
}

/// Nothing if the shard is missing or damaged.
std::optional<std::vector<std::string>> keys_of(const Cache& cache, std::size_t shard) try {
  std::vector<std::string> keys;
  for (std::int64_t row = 0; row < cache.samples_of(shard).size(); ++row) {
    keys.push_back(cache.key({shard, row}));
  }
  return keys;
} catch (const Error&) {
  return std::nullopt;
}

/// Looks for a key that a cache shares with a series of keys. It reads one more shard for each key
/// that it is given, so an ordinary rebuild reads only the first few keys of either.
class KeyMatcher {
 public:
  explicit KeyMatcher(const Path& path) : cache_(path, read_manifest_text(path), false) {}

  /// These two throw KeyFound at the first shared key.
  void offer(std::string_view key) {
    note(key, offered_, stored_);
    read_shard();
  }

  /// False if all had been read.
  bool read_shard() {
    if (next_shard_ == cache_.manifest().shards.size()) {
      return false;
    }
    const auto keys = keys_of(cache_, next_shard_++);
    damaged_ |= !keys;
    for (const std::string& key : keys.value_or(std::vector<std::string>())) {
      note(key, stored_, offered_);
    }
    return true;
  }

  [[nodiscard]] bool damaged() const { return damaged_; }

 private:
  using Hashes = std::unordered_set<std::uint64_t>;

  static void note(std::string_view key, Hashes& own, const Hashes& others) {
    const std::uint64_t hash = checksum64(bytes_of(key));
    if (others.contains(hash)) {
      throw KeyFound();
    }
    own.insert(hash);
  }

  Cache cache_;
  std::size_t next_shard_ = 0;
  bool damaged_ = false;
  Hashes offered_;
  Hashes stored_;
};

}  // namespace

Json compare_options(const Json& before, const Json& now) {
  Json changed = Json::object();
  Json all = before;
  all.update(now);
  for (const auto& option : all.items()) {
    const Json one = before.value(option.key(), Json());
    const Json other = now.value(option.key(), Json());
    if (one != other) {
      changed[option.key()] = {{"before", one}, {"now", other}};
    }
  }
  return changed;
}

Replacement::Replacement(Path source, Path cache, bool overwrite, std::string command,
                         Observer& observer)
    : source_(std::move(source)),
      cache_(std::move(cache)),
      overwrite_(overwrite),
      command_(std::move(command)),
      observer_(&observer) {
  if (std::error_code error; !fs::exists(cache_ / kManifestName, error) && !error) {
    return;
  }
  std::string refusal;
  try {
    Manifest manifest = parse_manifest(read_manifest_text(cache_), cache_);
    if (manifest.build.value("options", Json()).is_object()) {
      manifest_ = std::move(manifest);
    } else if (manifest.samples() > 0) {
      refusal = fmt::format("a Writer created it, and it may be the only copy of its {}",
                            counted(manifest.samples(), "sample"));
    }
  } catch (const Error& error) {
    if (!names_source(cache_, source_)) {
      refusal = "its contents cannot be identified: " + without_advice(error);
    }
  }
  if (!refusal.empty() && !overwrite_) {
    refuse(refusal);
  }
}

void Replacement::check_keys(const Source& source) const {
  // Any two Python datasets number their samples alike, so their names must tell them apart.
  if (is_python_object(source.summary().options)) {
    if (manifest_ && !overwrite_ && recorded_source(manifest_->build) != source_) {
      refuse(
          fmt::format("its {} came from {}, not from {}", counted(manifest_->samples(), "sample"),
                      quote(recorded_source(manifest_->build).native()), quote(source_.native())));
    }
    return;
  }
  compare_keys([&](const auto& visit) {
    std::optional<SourceItem> example;
    source.for_each([&](SourceItem item) {
      visit(item.key);
      if (!example || item.problem.empty()) {
        example = std::move(item);
      }
    });
    // A list of files in the wrong encoding garbles every key, and --overwrite would not help.
    if (example && !example->problem.empty()) {
      fail("{} was not changed, because no file under {} can be read. For example, {}: {}",
           quote(cache_.native()), quote(source_.native()), quote(example->key), example->problem);
    }
    return true;
  });
}

void Replacement::check_keys(std::span<const FinishedPart> parts) const {
  compare_keys([&](const auto& visit) {
    bool complete = true;
    for (const FinishedPart& part : parts) {
      const Cache waiting(part.path, read_manifest_text(part.path), false);
      // A merge that was cut short has moved some of the shards.
      const Cache moved(cache_, waiting.manifest_text(), false);
      for (std::size_t shard = 0; shard < part.manifest.shards.size(); ++shard) {
        auto keys = keys_of(waiting, shard);
        keys = keys ? std::move(keys) : keys_of(moved, shard);
        complete &= keys.has_value();
        std::ranges::for_each(keys.value_or(std::vector<std::string>()), visit);
      }
    }
    return complete;
  });
}

void Replacement::compare_keys(const Keys& keys) const {
  if (overwrite_ || !manifest_) {
    return;
  }
  const auto heartbeat = [&] {
    observer_->progress("comparing the cache's keys with the source", 0, 0);
  };
  KeyMatcher matcher(cache_);
  bool complete = false;
  try {
    complete = keys([&](std::string_view key) {
      heartbeat();
      matcher.offer(key);
    });
    while (matcher.read_shard()) {
      heartbeat();
    }
  } catch (const KeyFound&) {
    return;
  }
  complete &= !matcher.damaged();
  const Path earlier = recorded_source(manifest_->build);
  // A build from the recorded source must be able to repair shards whose keys are lost.
  if (std::error_code error;
      !complete && (fs::absolute(source_) == earlier || fs::equivalent(source_, earlier, error))) {
    return;
  }
  refuse(fmt::format("it has {} from {}, and no {}key in common with {}",
                     counted(manifest_->samples(), "sample"), quote(earlier.native()),
                     complete ? "" : "readable ", quote(source_.native())));
}

Json Replacement::report_changes(const Json& options) const {
  Json changed = compare_options(manifest_ ? manifest_->build["options"] : options, options);
  const auto show = [](const Json& value) {
    return value.is_null() ? "unset" : option_word(value);
  };
  std::string list;
  for (const auto& option : changed.items()) {
    list += fmt::format("{}{} was {} and is now {}", list.empty() ? "" : "; ",
                        option_flag(option.key()), show(option.value()["before"]),
                        show(option.value()["now"]));
  }
  if (!list.empty()) {
    observer_->notice("the options differ from those of the previous build: " + list);
  }
  return changed;
}

void Replacement::refuse(std::string_view reason) const {
  fail("{} was not changed, because {}. Choose another folder. Or, to replace this cache, run: {}",
       quote(cache_.native()), reason, with_option(command_, "overwrite"));
}

}  // namespace dlcache
