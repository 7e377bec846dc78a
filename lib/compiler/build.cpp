#include "compiler/build.hpp"

#include <ranges>

#include "base/machine.hpp"
#include "compiler/assembler.hpp"
#include "compiler/replacement.hpp"
#include "compiler/sequences.hpp"
#include "compiler/shrinking.hpp"
#include "compiler/source_fingerprint.hpp"
#include "decode/alpha.hpp"
#include "store/cache_use.hpp"
#include "store/damage.hpp"

namespace dlcache {
namespace {

/// Empty if there is none to read.
std::string published_manifest(const Path& cache) try {
  return read_manifest_text(cache);
} catch (const Error&) {
  return {};
}

/// A build that holds its cache's lock.
class Build {
 public:
  /// All of these must outlive it.
  Build(const Path& path, const Path& cache, const Source& source, CacheTransaction& transaction,
        const BuildOptions& options, Observer& observer)
      : path_(&path),
        cache_(&cache),
        source_(&source),
        transaction_(&transaction),
        options_(&options),
        observer_(&observer) {
    if (options.part) {
      plan_ = plan_part(source, *options.part, options, observer);
    }
  }

  /// A shard that turns out to be damaged is marked, and the build starts again. It then reuses
  /// what it has finished, and checks that shard's chunks before it takes them.
  Manifest run() {
    const std::string before = published_manifest(transaction_->path());
    for (;;) {
      try {
        Manifest manifest = attempt();
        work_.bytes_written = transaction_->written_bytes();
        work_.unchanged =
            work_.bytes_written == 0 && published_manifest(transaction_->path()) == before;
        return manifest;
      } catch (const DamagedShard& damage) {
        if (is_marked_damaged(damage.file()) || !mark_damaged(damage.file())) {
          throw;
        }
        observer_->notice(fmt::format("{} is damaged, so its samples will be compiled again",
                                      quote(damage.file().native())));
      }
    }
  }

  [[nodiscard]] const Work& work() const { return work_; }

 private:
  Manifest attempt() {
    std::vector<Path> folders = {transaction_->path()};
    if (plan_) {
      folders.push_back(std::filesystem::absolute(*cache_));
    }
    Ledger ledger(folders, *options_, *observer_);
    const Fingerprint build_fingerprint = fingerprint_build(*path_, source_->summary(), *options_);
    if (!plan_) {
      if (auto manifest = find_current(transaction_->path(), *source_, build_fingerprint, ledger,
                                       *options_, *observer_)) {
        return std::move(*manifest);
      }
    }
    const Ledger::Totals totals = ledger.totals();
    if (source_->summary().access != Access::once) {
      check_room(estimate_room(totals), totals.known_bytes);
    }
    transaction_->trust(ledger.trusted_files());
    Assembler assembler(*transaction_, ledger, source_->summary(), *options_);
    SourceFingerprint source_fingerprint(build_fingerprint);
    compile(Reuse(ledger, source_->summary().fields), assembler, source_fingerprint);
    Manifest manifest = assembler.commit(*path_, plan_);
    ledger.finish(published_manifest(transaction_->path()),
                  plan_ ? Fingerprint() : source_fingerprint.value());
    return manifest;
  }

  /// The positions of the items to compile.
  [[nodiscard]] Slice range() const {
    return plan_ ? Slice{plan_->start, plan_->stop} : Slice{0, source_->summary().items};
  }

  /// Shards that are already there tell an image's size, without decoding one.
  [[nodiscard]] CodecEstimate estimate_room(const Ledger::Totals& totals) const {
    CodecEstimate estimate{options_->codec, totals.bytes, totals.bytes / 4};
    std::int64_t images = totals.images;
    if (images == 0) {
      const Estimate sample =
          estimate_build(*source_, *options_, {options_->codec}, kImagesForRoomCheck, *observer_);
      if (const auto growth = describe_growth(sample, *options_)) {
        observer_->notice(*growth);
      }
      estimate = sample.codecs[0];
      images = source_->summary().items;
    }
    // The other parts may have taken their room already, so a part asks only for its own.
    const std::int64_t missing = std::max<std::int64_t>(range().size() - totals.in_place, 0);
    for (std::uint64_t* bytes : {&estimate.bytes, &estimate.margin}) {
      *bytes = static_cast<std::uint64_t>(
          static_cast<double>(*bytes) * static_cast<double>(missing) / static_cast<double>(images));
    }
    return estimate;
  }

  /// Throws a Refusal if the new shards surely do not fit, and gives notice if they might not.
  /// Shards that the ledger does not know may come out the same, and then take no further room.
  void check_room(const CodecEstimate& estimate, std::uint64_t known_bytes) const {
    const Path& cache = transaction_->path();
    const std::uint64_t free_bytes = free_disk_space(cache);
    if (estimate.bytes + estimate.margin <= free_bytes) {
      return;
    }
    const std::uint64_t held_bytes = find_unused_files(cache, {}).bytes;
    const std::uint64_t unknown_bytes = held_bytes - std::min(known_bytes, held_bytes);
    const std::string sizes =
        fmt::format("the cache needs about {}, but the disk that holds {} has only {} free",
                    human_bytes(estimate.bytes), quote(cache.native()), human_bytes(free_bytes));
    if (estimate.bytes - std::min(estimate.margin, estimate.bytes / 2) >
        free_bytes + unknown_bytes) {
      const auto remedies = remedies_for_room(*source_, *options_, free_bytes, *observer_);
      fail_with(remedies, "{}. Free some space, or {}", sizes,
                remedies.empty() ? "put the cache on another disk" : "make the cache smaller");
    }
    observer_->notice(sizes + ", so it may not fit");
  }

  void compile(const Reuse& reuse, Assembler& assembler, SourceFingerprint& source_fingerprint) {
    const SourceSummary& summary = source_->summary();
    const bool is_counted = summary.items != kUncounted;
    const Slice wanted = is_counted ? range() : Slice{0, INT64_MAX};
    const auto heartbeat = [&] {
      observer_->progress("compiling", assembler.seen(), is_counted ? wanted.size() : 0);
    };
    Sequences sequences(summary);
    PrecedingFrames preceding(options_->on_error);
    BackgroundChoice backgrounds;
    std::size_t leading = 0;
    last_stored_.reset();
    const auto consume = [&](CompiledImage& image) {
      sequences.follow(image);
      if (leading > 0) {
        --leading;
      } else {
        assembler.add(image, heartbeat);
        source_fingerprint.add(image);
        backgrounds.add(image.item.remedies);
        count(image);
      }
      heartbeat();
    };
    ImageStream stream(*options_, summary.fields, {options_->codec}, consume, heartbeat, &reuse);
    ListingDigest listing(summary);
    std::int64_t position = 0;
    source_->for_each([&](SourceItem item) {
      heartbeat();
      if (plan_) {
        listing.add(item);
      }
      if (position < wanted.start) {
        preceding.offer(std::move(item));
      } else if (position < wanted.stop) {
        for (SourceItem& frame : preceding.take(item)) {
          ++leading;
          stream.push(std::move(frame));
        }
        stream.push(std::move(item));
      }
      ++position;
    });
    stream.finish();
    // Otherwise links whose targets vanished would pass for many dangling ones to skip.
    const bool vanished = ends_unreadable_ && last_stored_ && summary.access != Access::once &&
                          !is_readable(*last_stored_, reuse, heartbeat);
    if (vanished || (is_counted && position != summary.items) ||
        (plan_ && plan_->listing != listing.value())) {
      fail(
          "the files under {} changed or disappeared during the build, so no {} was written. {}: "
          "{}",
          quote(path_->native()), plan_ ? "part" : "cache",
          plan_ ? "All parts must be built again. To build this one, run"
                : "To resume from the finished shards, run",
          command_for(*path_, *cache_, *options_));
    }
    try {
      assembler.check_readable(*path_);
    } catch (const Refusal& refusal) {
      throw Refusal(refusal.what(), backgrounds.narrow(refusal.remedies()));
    }
  }

  /// Takes the image's item.
  void count(CompiledImage& image) {
    ends_unreadable_ = !image.item.problem.empty();
    if (!ends_unreadable_) {
      work_.images_decoded += image.origin.reused ? 0 : 1;
      work_.masks_decoded += std::ranges::count(image.fields, Kind::mask, &Field::kind) > 0 &&
                                     !image.mask_origin.reused
                                 ? 1
                                 : 0;
      work_.paired_decoded += std::ranges::count_if(
          image.paired, [](const PairedFile& file) { return !file.origin.reused; });
      last_stored_ = std::move(image.item);
    }
  }

  [[nodiscard]] bool is_readable(const SourceItem& item, const Reuse& reuse,
                                 const Heartbeat& heartbeat) const {
    bool readable = false;
    const auto note = [&](const CompiledImage& image) { readable = image.item.problem.empty(); };
    ImageStream stream(*options_, source_->summary().fields, {options_->codec}, note, heartbeat,
                       &reuse);
    stream.push(item);
    stream.finish();
    return readable;
  }

  const Path* path_;
  const Path* cache_;
  const Source* source_;
  CacheTransaction* transaction_;
  const BuildOptions* options_;
  Observer* observer_;
  std::optional<PartPlan> plan_;
  Work work_;
  std::optional<SourceItem> last_stored_;
  bool ends_unreadable_ = false;
};

/// Returns the manifest if a build would neither change nor free anything. It takes no lock.
std::optional<Manifest> find_finished(const Path& path, const Path& cache, const Source& source,
                                      const BuildOptions& options, Observer& observer) {
  const Path folder = std::filesystem::absolute(cache);
  const Ledger ledger({folder}, options, observer);
  auto manifest = find_current(folder, source, fingerprint_build(path, source.summary(), options),
                               ledger, options, observer);
  const bool is_tidy =
      manifest && without_files_in_use(find_unused_files(folder, *manifest)).paths.empty();
  return is_tidy ? manifest : std::nullopt;
}

}  // namespace

BuildResult build_cache(const Path& source_path, const Path& cache, const BuildOptions& options,
                        Observer& observer, const std::function<decltype(scan_source)>& scan) try {
  check_cache_target(cache);
  // An integration's ranks all come here at every start, and mostly find nothing to do.
  const bool is_automatic = options.source.format == kTrainerFormat;
  std::unique_ptr<Source> source =
      is_automatic ? scan(source_path, options.source, observer) : nullptr;
  if (is_automatic) {
    note_use(cache);
    if (auto current = find_finished(source_path, cache, *source, options, observer)) {
      return {std::move(*current), {}, {.unchanged = true}, Json::object()};
    }
  }
  const LockCallbacks wait = {
      [&] { observer.progress("waiting for another build of this cache to finish", 0, 0); },
      [&](std::string_view text) { observer.notice(text); },
  };
  std::optional<BuildLock> among_parts;
  if (options.part) {
    among_parts.emplace(cache, wait, BuildLock::Mode::shared);
  }
  CacheTransaction transaction(options.part ? options.part->in(cache) : cache, wait);
  const Replacement replacement(source_path, cache, options.overwrite,
                                command_for(source_path, cache, options), observer);
  // Under the lock, so that labels never replace newer ones that another build has published.
  source = source ? std::move(source) : scan(source_path, options.source, observer);
  replacement.check_keys(*source);
  BuildOptions effective = options;
  effective.source = source->summary().options;
  Json changed = replacement.report_changes(record_options(effective));
  Build build(source_path, cache, *source, transaction, options, observer);
  Manifest manifest = build.run();
  UnusedFiles unused = find_unused_files(transaction.path(), manifest);
  if (is_automatic) {
    unused = without_files_in_use(unused);
  }
  if (options.prune || options.part || is_automatic) {
    remove_unused_files(unused, transaction.lock());
  }
  return {std::move(manifest), std::move(unused), build.work(), std::move(changed)};
} catch (const Refusal& refusal) {
  throw Error(with_commands(refusal, source_path, cache, options));
}

}  // namespace dlcache
