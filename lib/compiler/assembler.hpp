// Takes a build's compiled images in order, writes them, and notes each finished shard in the
// ledger.
#pragma once

#include "compiler/label_counts.hpp"
#include "compiler/partition.hpp"
#include "store/cache_writer.hpp"

namespace dlcache {

/// The fields, classes and metadata of a cache whose images are like `image`.
Manifest start_manifest(const SourceSummary& summary, const BuildOptions& options,
                        const CompiledImage& image);

class Assembler {
 public:
  /// All of these must outlive it.
  Assembler(CacheTransaction& transaction, Ledger& ledger, const SourceSummary& summary,
            const BuildOptions& options)
      : transaction_(&transaction),
        ledger_(&ledger),
        summary_(&summary),
        options_(&options),
        counts_(summary) {}

  [[nodiscard]] std::int64_t seen() const { return seen_; }

  /// A scene that turns out to be unreadable gets its problem here.
  void add(CompiledImage& image, const Tick& tick);

  /// Throws a Refusal that lists the unreadable files, unless they may be left out.
  void check_readable(const Path& source) const;

  Manifest commit(const Path& source, std::optional<PartPlan> plan);

 private:
  void skip(const SourceItem& item);
  void record_finished_shard();

  CacheTransaction* transaction_;
  Ledger* ledger_;
  const SourceSummary* summary_;
  const BuildOptions* options_;
  LabelCounts counts_;
  /// Opened with the first readable image, which decides the depth and channels.
  std::optional<CacheWriter> writer_;
  std::int64_t seen_ = 0;
  /// Keys, and why.
  std::vector<std::pair<std::string, std::string>> skipped_;
  /// Those of the skipped files, each once.
  std::vector<Remedy> remedies_;
  /// Of the open shard.
  OpenPage images_;
  OpenPage masks_;
  std::size_t recorded_shards_ = 0;
};

}  // namespace dlcache
