#include "compiler/build.hpp"

#include "base/machine.hpp"
#include "compiler/label_counts.hpp"
#include "sources/escape.hpp"
#include "store/cache_writer.hpp"

namespace dlcache {
namespace {

/// Enough to tell whether a build fits, and too few to delay it.
constexpr std::size_t kImagesForRoomCheck = 24;

/// Whether a shard ends after this sample. That depends on the sample alone, so adding another
/// moves no boundary. Shards average 256 MiB of raw pixels, and one in fifty meets a limit.
bool ends_shard(std::string_view key, std::size_t raw_bytes) {
  constexpr std::uint64_t kMeanBytes = CacheWriter::kMaxShardBytes / 4;
  constexpr std::uint64_t kLeastBytes = CacheWriter::kMaxShardBytes / CacheWriter::kMaxShardRows;
  return checksum64(bytes_of(key)) / (UINT64_MAX / kMeanBytes) <
         std::max<std::uint64_t>(raw_bytes, kLeastBytes);
}

/// Takes the compiled images in order, and writes them.
class Assembler {
 public:
  Assembler(Draft& draft, const SourceSummary& summary, const BuildOptions& options)
      : draft_(&draft), summary_(&summary), options_(&options), counts_(summary) {}

  [[nodiscard]] std::int64_t seen() const { return seen_; }

  void add(const CompiledImage& image) {
    ++seen_;
    const SourceItem& item = image.item;
    if (!item.problem.empty()) {
      skipped_.emplace_back(item.key, item.problem);
      return;
    }
    CacheWriter& writer = writer_ ? *writer_ : start(image);
    if (options_->on_error == OnError::fail && !skipped_.empty()) {
      return;  // The build is lost, and goes on only to list every unreadable file.
    }
    writer.add(image.encoded[0], item.key, item.splits);
    counts_.add(image);
    if (ends_shard(item.key, image.raw_bytes)) {
      writer.end_shard();
    }
  }

  BuildResult commit(const Path& source) {
    if (!writer_ || (options_->on_error == OnError::fail && !skipped_.empty())) {
      fail_unreadable(source);
    }
    Json skipped = Json::array();
    for (const auto& [key, reason] : skipped_) {
      skipped.push_back({{"key", as_utf8(key)}, {"reason", reason}});
    }
    BuildOptions effective = *options_;
    effective.source.format = summary_->format;
    Json record = {
        {"source", as_utf8(std::filesystem::absolute(source))},
        {"options", record_options(effective)},
        {"skipped", std::move(skipped)},
        {"notices", summary_->notices},
    };
    counts_.record(record);
    UnusedFiles unused = writer_->commit(record, options_->prune);
    return {writer_->manifest(), std::move(unused)};
  }

 private:
  CacheWriter& start(const CompiledImage& image) {
    Manifest manifest;
    manifest.fields = stored_fields(image.fields, options_->codec, options_->quality);
    manifest.classes = summary_->classes;
    const auto add_lists = [&](const auto& lists) {
      for (const auto& [name, list] : lists) {
        if (!list.empty()) {
          manifest.metadata[name] = list;
        }
      }
    };
    add_lists(summary_->name_lists);
    add_lists(summary_->number_lists);
    return writer_.emplace(*draft_, std::move(manifest));
  }

  [[noreturn]] void fail_unreadable(const Path& source) const {
    std::string list;
    for (const auto& [key, reason] : skipped_) {
      list += fmt::format("  {}: {}\n", quote(key), reason);
    }
    fail(
        "{} of the {} files under {} cannot be read:\n{}"
        "No cache was written. Mend or remove them{}",
        skipped_.size(), seen_, quote(source.native()), list,
        writer_ ? ", or leave them out with --on-error skip" : "");
  }

  Draft* draft_;
  const SourceSummary* summary_;
  const BuildOptions* options_;
  LabelCounts counts_;
  /// Opened with the first readable image, which decides the depth and channels.
  std::optional<CacheWriter> writer_;
  std::int64_t seen_ = 0;
  /// Keys, and why.
  std::vector<std::pair<std::string, std::string>> skipped_;
};

}  // namespace

std::unique_ptr<Source> scan_source(const Path& path, const SourceOptions& options,
                                    Observer& observer) {
  std::int64_t entries = 0;
  auto source = open_source(path, options, [&] { observer.progress("scanning", ++entries, 0); });
  const SourceSummary& found = source->summary();
  std::string labels = found.kinds.mask ? "with masks" : "without labels";
  if (!found.classes.empty()) {
    labels = fmt::format("in {} classes ({})", found.classes.size(), quote_all(found.classes, 4));
  }
  const bool split =
      found.format == SourceFormat::splits || found.splits != std::vector<std::string>{"train"};
  observer.notice(
      fmt::format("recognised {} (--format {})", found.description, name_of(found.format)));
  observer.notice(fmt::format("found {} images {}{}", found.items, labels,
                              split ? ", in the splits " + quote_all(found.splits) : ""));
  for (const std::string& notice : found.notices) {
    observer.notice(notice);
  }
  return source;
}

void check_room(const Path& cache, const CodecEstimate& estimate, std::uint64_t free_bytes,
                Observer& observer) {
  const std::string sizes =
      fmt::format("the cache needs about {}, and the disk of {} has {} free",
                  human_bytes(estimate.bytes), quote(cache.native()), human_bytes(free_bytes));
  if (estimate.bytes - std::min(estimate.margin, estimate.bytes / 2) > free_bytes) {
    constexpr std::array kSmaller = {"--codec zstd", "--codec jpeg", "a lower --quality"};
    fail("{}. Free some space, or shrink it with --short-side or {}; --dry-run compares", sizes,
         kSmaller.at(static_cast<std::size_t>(estimate.codec)));
  }
  if (estimate.bytes + estimate.margin > free_bytes) {
    observer.notice(sizes + ", so it may not fit");
  }
}

BuildResult build_cache(const Path& source_path, const Path& cache, const BuildOptions& options,
                        Observer& observer) {
  check_cache_target(cache);
  const auto source = scan_source(source_path, options.source, observer);
  Draft draft(cache, [&] { observer.progress("waiting for another build of this cache", 0, 0); });
  const Estimate estimate =
      estimate_build(*source, options, {options.codec}, kImagesForRoomCheck, observer);
  check_room(cache, estimate.codecs[0], free_disk_space(cache), observer);

  Assembler assembler(draft, source->summary(), options);
  const auto tick = [&] {
    observer.progress("compiling", assembler.seen(), source->summary().items);
  };
  const auto consume = [&](CompiledImage& image) {
    assembler.add(image);
    tick();
  };
  ImageStream stream(options, source->summary().kinds, {options.codec}, consume, tick);
  tick();
  source->for_each([&](SourceItem item) { stream.push(std::move(item)); });
  stream.finish();
  return assembler.commit(source_path);
}

}  // namespace dlcache
