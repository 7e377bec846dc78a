#include "compiler/staleness.hpp"

#include "compiler/assembler.hpp"
#include "compiler/build.hpp"
#include "compiler/scene.hpp"
#include "compiler/sequences.hpp"
#include "sources/archives/unpacking.hpp"
#include "sources/container_choice.hpp"
#include "sources/escape.hpp"
#include "sources/paths.hpp"
#include "store/advice.hpp"
#include "store/rows.hpp"

namespace dlcache {
namespace {

constexpr std::size_t kMaxListed = 1000;

/// Compares raw chunks with the same parts of a value that was cut up differently.
bool same_elements(const Grid& grid, std::span<const Chunk> chunks, const StoredValue& stored) {
  bool same = true;
  std::vector<std::byte> bytes;
  grid.for_each(whole(grid.shape), [&](std::int64_t number, const Box& box) {
    const Chunk& chunk = chunks[static_cast<std::size_t>(number)];
    bytes.resize(chunk.size);
    stored.read(box, bytes.data());
    same = same && checksum64(bytes) == chunk.checksum;
  });
  return same;
}

bool same_value(const EncodedValue& fresh, const StoredValue& stored) {
  if (fresh.grid().shape != stored.shape()) {
    return false;
  }
  std::vector<Chunk> chunks = fresh.chunks();
  if (fresh.streamed() && !fresh.old_shard()) {
    fresh.stream([&](const Chunk& chunk, Bytes /*stored*/) { chunks.push_back(chunk); });
  }
  if (fresh.grid().chunk != stored.grid().chunk) {
    return !chunks.empty() && same_elements(fresh.grid(), chunks, stored);
  }
  if (!stored.grid().chunk.empty()) {
    return std::ranges::equal(chunks, stored.chunks(), {}, &Chunk::checksum, &Chunk::checksum);
  }
  std::vector<std::byte> bytes(fresh.bytes().size());
  stored.read(whole(stored.shape()), bytes.data());
  return std::ranges::equal(bytes, fresh.bytes());
}

/// Matches the source's items with the cache's samples by key. Equal keys match in their order.
class Comparison {
 public:
  Comparison(const Cache& cache, const Heartbeat& heartbeat)
      : cache_(&cache), matched_(static_cast<std::size_t>(cache.manifest().samples())) {
    const Manifest& manifest = cache.manifest();
    for (std::int64_t index = 0; std::cmp_less(index, matched_.size()); ++index) {
      heartbeat();
      by_key_.emplace_back(checksum64(bytes_of(cache.key(cache.find(index)))), index);
    }
    std::ranges::sort(by_key_);
    for (const auto& [name, split] : manifest.splits) {
      std::vector<bool>& members = splits_[name] = std::vector<bool>(matched_.size());
      const Rows rows = Rows::of_split(cache.path(), split, manifest.samples());
      for (std::int64_t i = 0; i < rows.size(); ++i) {
        members[static_cast<std::size_t>(rows[i])] = true;
      }
    }
    for (const Json& file : manifest.build.value("skipped", Json::array())) {
      skipped_.insert(file.value("key", ""));
    }
  }

  /// With what a build would start its manifest with.
  void compare_settings(const Manifest& fresh) {
    const Manifest& stored = cache_->manifest();
    for (const auto& [name, same] : {std::pair("fields", fresh.fields == stored.fields),
                                     std::pair("classes", fresh.classes == stored.classes),
                                     std::pair("metadata", fresh.metadata == stored.metadata)}) {
      if (!same) {
        result_.settings.emplace_back(name);
      }
    }
    for (const Field& field : fresh.fields) {
      fields_.push_back(static_cast<std::size_t>(std::ranges::find(stored.fields, field) -
                                                 stored.fields.begin()));
    }
  }

  void compare(CompiledImage& image, const BuildOptions& options, const SourceFields& source_fields,
               const Heartbeat& heartbeat) {
    const SourceItem& item = image.item;
    const std::optional<std::int64_t> index = next_with(item.key);
    std::vector<std::string> changed;
    if (item.problem.empty()) {
      use_values(image, options, source_fields, heartbeat,
                 [&](std::span<const EncodedValue> values) {
                   if (index) {
                     changed = changed_fields(*index, image, values);
                   } else {
                     read_through(values);
                   }
                 });
    }
    const auto skipped = skipped_.find(as_utf8(item.key));
    const bool was_skipped = skipped != skipped_.end() && (!index || !item.problem.empty());
    if (was_skipped) {
      skipped_.erase(skipped);
    } else if (index) {
      matched_[static_cast<std::size_t>(*index)] = true;
    }
    if (!item.problem.empty()) {
      if (!was_skipped) {
        note({Drift::unreadable, item.key, {}, item.problem});
      }
    } else if (!index) {
      note({Drift::added, item.key, {}, {}});
    } else if (!changed.empty()) {
      note({Drift::changed, item.key, std::move(changed), {}});
    }
  }

  Staleness finish(const Path& source) {
    for (std::size_t index = 0; index < matched_.size(); ++index) {
      if (!matched_[index]) {
        note({Drift::removed, cache_->key(cache_->find(static_cast<std::int64_t>(index))), {}, {}});
      }
    }
    for (const std::string& key : skipped_) {
      note({Drift::removed, key, {}, {}});
    }
    result_.source = source;
    return std::move(result_);
  }

 private:
  /// A scene shows whether it is readable only as it is read.
  static void read_through(std::span<const EncodedValue> values) {
    for (const EncodedValue& value : values) {
      if (value.streamed() && !value.old_shard()) {
        value.stream([](const Chunk& /*chunk*/, Bytes /*stored*/) {});
      }
    }
  }

  [[nodiscard]] std::optional<std::int64_t> next_with(const std::string& key) const {
    const auto alike = std::ranges::equal_range(by_key_, checksum64(bytes_of(key)), {},
                                                &std::pair<std::uint64_t, std::int64_t>::first);
    for (const auto& [hash, index] : alike) {
      if (!matched_[static_cast<std::size_t>(index)] && cache_->key(cache_->find(index)) == key) {
        return index;
      }
    }
    return std::nullopt;
  }

  [[nodiscard]] std::vector<std::string> changed_fields(
      std::int64_t index, const CompiledImage& image, std::span<const EncodedValue> values) const {
    std::vector<std::string> names;
    for (std::size_t i = 0; i < values.size(); ++i) {
      if (fields_[i] < cache_->manifest().fields.size() &&
          !same_value(values[i], cache_->value(cache_->find(index), fields_[i]))) {
        names.push_back(image.fields[i].name);
      }
    }
    std::set<std::string> splits;
    for (const auto& [name, members] : splits_) {
      if (members[static_cast<std::size_t>(index)]) {
        splits.insert(name);
      }
    }
    if (splits != std::set(image.item.splits.begin(), image.item.splits.end())) {
      names.emplace_back("splits");
    }
    return names;
  }

  void note(StaleSample sample) {
    ++result_.counts.at(static_cast<std::size_t>(sample.drift));
    if (result_.samples.size() < kMaxListed) {
      result_.samples.push_back(std::move(sample));
    }
  }

  const Cache* cache_;
  /// The hash of each sample's key, and its number.
  std::vector<std::pair<std::uint64_t, std::int64_t>> by_key_;
  std::vector<bool> matched_;
  std::map<std::string, std::vector<bool>> splits_;
  std::multiset<std::string> skipped_;
  /// For each of the source's fields, its number in the cache; past the end if that lacks it.
  std::vector<std::size_t> fields_;
  Staleness result_;
};

/// Points the options' paths that lay in the source's folder into its new one.
void follow_source(SourceOptions& options, const Path& from, const Path& to, Observer& observer) {
  const auto folder = [&](const Path& source) {
    const Path plain = std::filesystem::absolute(source).lexically_normal();
    return is_file(to) && !is_archive(to) ? plain.parent_path() : plain;
  };
  for (const auto& [name, member] : kPathOptions) {
    std::optional<Path>* path = &(options.*member);
    if (!*path || *path == kAutoColors) {
      continue;
    }
    const Path inside = (*path)->lexically_normal().lexically_relative(folder(from));
    if (inside.empty() || *inside.begin() == "..") {
      observer.notice(
          fmt::format("{} still points to {}, because that path was outside the source's folder",
                      option_flag(name), quote((*path)->native())));
    } else {
      *path = (folder(to) / inside).lexically_normal();
    }
  }
}

}  // namespace

Staleness find_staleness(const Cache& cache, const std::optional<Path>& source, int jobs,
                         Observer& observer) {
  const Json& build = cache.manifest().build;
  if (!build.contains("options") || build.contains("part")) {
    fail(
        "{} has no source to compare with, because it is not the result of a complete `dlcache "
        "build`",
        quote(cache.path().native()));
  }
  if (has_format(build, kPythonFormat) || has_format(build, kTrainerFormat)) {
    fail(
        "{} was built from a Python object, which --source cannot read. To bring it up to date, "
        "build it again from Python",
        quote(cache.path().native()));
  }
  BuildOptions options = recorded_options(build["options"], cache.path());
  options.jobs = options.source.jobs = jobs;
  const Path recorded = recorded_source(build);
  const Path path = source.value_or(recorded);
  if (source) {
    follow_source(options.source, recorded, *source, observer);
  } else if (!may_be_source(path)) {
    fail("the source {} does not exist. If it has moved, pass its new location as --source=PATH",
         quote(path.native()));
  }
  const auto items = scan_source(path, options.source, observer);
  const SourceSummary& summary = items->summary();
  const Ledger ledger({cache.path()}, options, observer);
  const Reuse reuse(ledger, summary.fields, Reuse::Stamps::doubted);

  std::int64_t seen = 0;
  const auto heartbeat = [&] { observer.progress("comparing", seen, summary.items); };
  Comparison comparison(cache, heartbeat);
  Sequences sequences(summary);
  bool started = false;
  const auto consume = [&](CompiledImage& image) {
    sequences.follow(image);
    if (image.item.problem.empty() && !std::exchange(started, true)) {
      comparison.compare_settings(start_manifest(summary, options, image));
    }
    comparison.compare(image, options, summary.fields, heartbeat);
    ++seen;
    heartbeat();
  };
  ImageStream stream(options, summary.fields, {options.codec}, consume, heartbeat, &reuse);
  items->for_each([&](SourceItem item) { stream.push(std::move(item)); });
  stream.finish();
  Staleness found = comparison.finish(path);
  found.command = command_for(path, cache.path(), options);
  return found;
}

}  // namespace dlcache
