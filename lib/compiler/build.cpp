#include "compiler/build.hpp"

#include "base/machine.hpp"
#include "compiler/cuts.hpp"
#include "compiler/label_counts.hpp"
#include "compiler/scene.hpp"
#include "compiler/sequences.hpp"
#include "decode/nodata.hpp"
#include "sources/escape.hpp"
#include "store/cache_writer.hpp"

namespace dlcache {
namespace {

/// Enough to tell whether a build fits, and too few to delay it.
constexpr std::size_t kImagesForRoomCheck = 24;

/// Takes the compiled images in order, and writes them.
class Assembler {
 public:
  Assembler(Draft& draft, const SourceSummary& summary, const BuildOptions& options)
      : draft_(&draft), summary_(&summary), options_(&options), counts_(summary) {}

  [[nodiscard]] std::int64_t seen() const { return seen_; }

  void add(CompiledImage& image, const Tick& tick) {
    ++seen_;
    const SourceItem& item = image.item;
    if (!item.problem.empty()) {
      skipped_.emplace_back(item.key, item.problem);
      return;
    }
    CacheWriter& writer = writer_ ? *writer_ : start(image.fields, image.prepared.nodata);
    if (options_->on_error == OnError::fail && !skipped_.empty()) {
      return;  // The build is lost, and goes on only to list every unreadable file.
    }
    if (image.prepared.is_scene()) {
      add_scene(writer, image, options_->pixels, summary_->kinds, tick);
    } else {
      writer.add(image.encoded[0], item.key, item.splits);
    }
    if (!item.problem.empty()) {
      skipped_.emplace_back(item.key, item.problem);
      return;
    }
    counts_.add(image);
    if (ends_shard(item.key, image.raw_bytes)) {
      writer.end_shard();
    }
  }

  BuildResult commit(const Path& source, std::optional<PartPlan> plan) {
    const bool empty = !writer_ || writer_->samples() == 0;
    if ((empty && !plan) || (options_->on_error == OnError::fail && !skipped_.empty())) {
      fail_unreadable(source);
    }
    // A part may be empty, but a manifest needs a field.
    CacheWriter& writer = writer_ ? *writer_ : start({fields::image("image")}, {});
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
    if (plan) {
      Members members;
      plan->walk(members);
      record["part"] = members.written();
    }
    UnusedFiles unused = writer.commit(record, options_->prune || plan.has_value());
    return {writer.manifest(), std::move(unused)};
  }

 private:
  CacheWriter& start(const std::vector<Field>& fields, std::optional<double> nodata) {
    Manifest manifest;
    manifest.fields = stored_fields(fields, options_->codec, options_->quality);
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
    if (nodata) {
      manifest.metadata["nodata"] = nodata_to_json(nodata);
    }
    return writer_.emplace(*draft_, std::move(manifest));
  }

  [[noreturn]] void fail_unreadable(const Path& source) const {
    const std::optional<Part>& part = options_->part;
    std::string list;
    for (const auto& [key, reason] : skipped_) {
      list += fmt::format("  {}: {}\n", quote(key), reason);
    }
    fail(
        "{} of the {} files {}under {} cannot be read:\n{}"
        "No {} was written. Mend or remove them{}",
        skipped_.size(), seen_, part ? "of part " + part->name() + " " : "", quote(source.native()),
        list, part ? "part" : "cache",
        writer_ || part ? ", or leave them out with --on-error skip" : "");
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
  const SourceSummary& summary = source->summary();
  const auto wait = [&] { observer.progress("waiting for another build of this cache", 0, 0); };
  std::optional<BuildLock> among_parts;
  if (options.part) {
    among_parts.emplace(cache, wait, BuildLock::Mode::shared);
  }
  Draft draft(options.part ? options.part->in(cache) : cache, wait);
  std::optional<PartPlan> plan;
  if (options.part) {
    plan = plan_part(*source, *options.part, options, observer);
  }
  const Slice range = plan ? Slice{plan->start, plan->stop} : Slice{0, INT64_MAX};
  const std::int64_t items = plan ? range.size() : summary.items;
  CodecEstimate estimate =
      estimate_build(*source, options, {options.codec}, kImagesForRoomCheck, observer).codecs[0];
  // The other parts may have taken their room already, so a part asks only for its own.
  for (std::uint64_t* bytes : {&estimate.bytes, &estimate.margin}) {
    *bytes = static_cast<std::uint64_t>(static_cast<double>(*bytes) * static_cast<double>(items) /
                                        static_cast<double>(summary.items));
  }
  check_room(draft.path(), estimate, free_disk_space(cache), observer);

  Assembler assembler(draft, summary, options);
  const auto tick = [&] { observer.progress("compiling", assembler.seen(), items); };
  Sequences sequences(summary);
  LeadIn lead_in(options.on_error);
  std::size_t leading = 0;
  const auto consume = [&](CompiledImage& image) {
    sequences.follow(image);
    if (leading > 0) {
      --leading;
    } else {
      assembler.add(image, tick);
    }
    tick();
  };
  ImageStream stream(options, summary.kinds, {options.codec}, consume, tick);
  ListingDigest listing(summary);
  std::int64_t position = 0;
  source->for_each([&](SourceItem item) {
    tick();
    listing.add(item);
    if (position < range.start) {
      lead_in.offer(std::move(item));
    } else if (position < range.stop) {
      for (SourceItem& frame : lead_in.take(item)) {
        ++leading;
        stream.push(std::move(frame));
      }
      stream.push(std::move(item));
    }
    ++position;
  });
  stream.finish();
  if (plan && plan->listing != listing.value()) {
    fail("the files under {} changed while this part was built. Build all parts again",
         quote(source_path.native()));
  }
  return assembler.commit(source_path, plan);
}

}  // namespace dlcache
