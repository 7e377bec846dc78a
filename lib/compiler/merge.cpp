#include "compiler/merge.hpp"

#include <atomic>

#include "compiler/finished_parts.hpp"
#include "compiler/label_counts.hpp"
#include "compiler/ledger.hpp"
#include "compiler/replacement.hpp"
#include "sources/escape.hpp"
#include "store/advice.hpp"
#include "store/cache_writer.hpp"
#include "store/damage.hpp"
#include "store/permissions.hpp"
#include "store/verify.hpp"

namespace dlcache {
namespace fs = std::filesystem;
namespace {

struct PartFile {
  const FinishedPart* owner = nullptr;
  CacheFile file;
  /// The cache has it already, from an earlier build or a merge that was cut short.
  bool in_place = false;
  std::optional<std::string> damage;
};

/// Checks each file that the merged cache needs, and names all parts that have a damaged one.
std::vector<PartFile> check_files(const Path& cache, std::span<const FinishedPart> parts,
                                  const MergeOptions& options, Observer& observer) {
  std::vector<PartFile> files;
  std::uint64_t total = 0;
  for (const FinishedPart& part : parts) {
    for (const CacheFile& file : distinct_files(part.manifest)) {
      files.push_back({&part, file, false, {}});
      total += file.ref.size;
    }
  }
  std::atomic<std::uint64_t> done = 0;
  const auto check = [&](std::size_t number, const StopPoint& stop) {
    PartFile& entry = files[number];
    const auto& [ref, samples] = entry.file;
    const auto damage_in = [&](const Path& folder) {
      return find_damage(folder, entry.owner->manifest, entry.file, stop,
                         !options.quick || is_marked_damaged(entry.file.ref.in(folder)));
    };
    entry.in_place = ref.extension != FileRef::kSplit && !damage_in(cache);
    entry.damage = entry.in_place ? std::nullopt : damage_in(entry.owner->path);
    if (entry.damage) {
      mark_damaged(ref.in(entry.owner->path));
    }
    done += ref.size;
  };
  run_file_tasks(files.size(), options.jobs, check,
                 [&] { observer.progress("checking", megabytes(done), megabytes(total)); });
  std::vector<BuildPart> damaged;
  std::string faults;
  for (const PartFile& entry : files) {
    if (entry.damage && (damaged.empty() || damaged.back() != entry.owner->part)) {
      damaged.push_back(entry.owner->part);
      faults += fmt::format("  {}\n", *entry.damage);
    }
  }
  if (!damaged.empty()) {
    fail("{} has damaged parts:\n{}Before merging again, {}", quote(cache.native()), faults,
         advise_parts(cache, parts[0].manifest.build, damaged));
  }
  return files;
}

/// What one build would have recorded.
Json join_records(std::span<const FinishedPart> parts) {
  Json record = parts[0].manifest.build;
  record.erase("part");
  for (const FinishedPart& part : parts.subspan(1)) {
    for (const Json& file : part.manifest.build.at("skipped")) {
      record["skipped"].push_back(file);
    }
    add_label_counts(record, part.manifest.build);
  }
  return record;
}

/// They vanish in one rename, since a few that a kill left could be neither merged nor built over.
/// The next builder removes what lies under that name.
void remove_parts(const Path& cache, std::span<const FinishedPart> parts) {
  const Path leaving = cache / kShardFolder / "parts.unfinished";
  std::error_code error;
  fs::rename(cache / kPartFolder, leaving, error);
  for (auto part = parts.begin(); !error && part != parts.end(); ++part) {
    fs::remove_all(leaving / part->path.filename(), error);
  }
  if (error) {
    fail("the cache was merged, but {} could not be deleted: {}",
         quote((cache / kPartFolder).native()), error.message());
  }
  if (!fs::is_empty(leaving, error)) {
    fs::rename(leaving, cache / kPartFolder, error);  // The rest is somebody else's.
  }
}

}  // namespace

BuildResult merge_parts(const Path& cache, const MergeOptions& options, Observer& observer) {
  if (!is_cache_directory(cache)) {
    fail("{} has no parts to merge. To build a part, run: dlcache build SOURCE CACHE --part K/N",
         quote(cache.native()));
  }
  const LockCallbacks wait = {
      [&] { observer.progress("waiting for the builds of this cache to finish", 0, 0); },
      [&](std::string_view text) { observer.notice(text); },
  };
  CacheTransaction transaction(cache, wait, PendingParts::merge);
  const std::vector<FinishedPart> parts = read_finished_parts(cache);
  const auto first = std::ranges::find_if(
      parts, [](const FinishedPart& part) { return !part.manifest.shards.empty(); });
  const Json record = join_records(parts);
  if (first == parts.end()) {
    fail("no part of {} could read any image. The first failure is {}. Fix the files, and {}",
         quote(cache.native()), printable(dump_json(record.at("skipped").at(0))),
         advise_parts(cache, record, pending_parts(cache)));
  }
  const std::string command = "dlcache merge " + shell_word(transaction.path().native()) +
                              (options.prune ? " --prune" : "");
  const Replacement replacement(recorded_source(record), cache, options.overwrite, command,
                                observer);
  replacement.check_keys(parts);
  Json changed = replacement.report_changes(record.value("options", Json::object()));
  const std::vector<PartFile> files = check_files(cache, parts, options, observer);

  std::vector<Path> folders = {transaction.path()};
  for (const FinishedPart& part : parts) {
    folders.push_back(part.part.in(transaction.path()));
  }
  Ledger ledger(folders, {}, observer);

  Manifest manifest = first->manifest;
  manifest.shards.clear();
  manifest.splits.clear();
  CacheWriter writer(transaction, std::move(manifest));
  for (const FinishedPart& part : parts) {
    writer.add_shards(part.path, part.manifest);
  }
  for (const PartFile& entry : files) {
    const FileRef& ref = entry.file.ref;
    if (!entry.in_place && ref.extension != FileRef::kSplit) {
      transaction.lock().check();
      make_read_only(ref.in(entry.owner->path));
      rename_file(ref.in(entry.owner->path), ref.in(cache));
      unmark_damaged(ref.in(cache));
    }
  }
  UnusedFiles unused = writer.commit(record, false);
  ledger.adopt_others();
  ledger.finish({}, {});
  transaction.lock().check();
  remove_parts(cache, parts);
  if (options.prune) {
    remove_unused_files(unused, transaction.lock());
  }
  if (!std::ranges::all_of(parts, [](const auto& part) { return part.plan.ends_with_shard; })) {
    observer.notice(
        "some parts were too small to end at a shard boundary. The cache has the same samples as a "
        "single build would produce, but different shards and a different id");
  }
  return {writer.manifest(), std::move(unused), {}, std::move(changed)};
}

}  // namespace dlcache
