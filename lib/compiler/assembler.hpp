// Takes a build's compiled images in order, writes them, and records each finished shard in the
// ledger. One thread uses it at a time.
#pragma once

#include "compiler/label_counts.hpp"
#include "compiler/partition.hpp"
#include "store/cache_writer.hpp"

namespace dlcache {

/// Returns a manifest with the fields, classes and metadata of a cache of images like `image`.
Manifest start_manifest(const SourceSummary& summary, const BuildOptions& options,
                        const CompiledImage& image);

class Assembler {
 public:
  /// All the arguments must outlive this.
  Assembler(CacheTransaction& transaction, Ledger& ledger, const SourceSummary& summary,
            const BuildOptions& options)
      : transaction_(&transaction),
        ledger_(&ledger),
        summary_(&summary),
        options_(&options),
        counts_(summary) {}

  [[nodiscard]] std::int64_t seen() const { return seen_; }

  /// Writes the image, or skips it if it has a problem. An unreadable scene gets its problem here.
  void add(CompiledImage& image, const Heartbeat& heartbeat);

  /// Throws a Refusal that lists the unreadable files, unless they may be left out.
  void check_readable(const Path& source) const;

  Manifest commit(const Path& source, std::optional<PartPlan> plan);

 private:
  void skip(const SourceItem& item);
  void note_origins(const CompiledImage& image);
  void record_finished_shard();

  CacheTransaction* transaction_;
  Ledger* ledger_;
  const SourceSummary* summary_;
  const BuildOptions* options_;
  LabelCounts counts_;
  /// It is opened with the first readable image, which decides the depth and channels.
  std::optional<CacheWriter> writer_;
  std::int64_t seen_ = 0;
  /// These hold the key and problem of each skipped file, and their remedies without repeats.
  std::vector<std::pair<std::string, std::string>> skipped_;
  std::vector<Remedy> remedies_;
  /// These are the ledger's pages for the shard that is being written. The first ones are for its
  /// images and its masks, and any others for its paired files.
  std::vector<OpenPage> pixel_pages_;
  std::vector<OpenPage> annotation_pages_;
  std::size_t recorded_shards_ = 0;
};

}  // namespace dlcache
