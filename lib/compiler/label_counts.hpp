// Counts the labels that a build stores, and the changes that it makes to them.
#pragma once

#include "compiler/image_stream.hpp"

namespace dlcache {

class LabelCounts {
 public:
  /// `summary` must outlive this.
  explicit LabelCounts(const SourceSummary& summary)
      : summary_(&summary), classes_(summary.classes.size()) {}

  void add(const CompiledImage& image);

  /// Sets `counts` and `changes` in the manifest's record of the build.
  void record(Json& build) const;

 private:
  struct Changed {
    std::int64_t count = 0;
    std::string first_key;
  };

  const SourceSummary* summary_;
  std::vector<std::int64_t> classes_;
  std::int64_t instances_ = 0;
  std::int64_t backgrounds_ = 0;
  /// This counts the masks in which each value occurs.
  std::map<int, std::int64_t> mask_values_;
  std::map<Change, Changed> changes_;
};

/// Adds the counts in `later` to those in `build`. Both come from `record`, for the same source.
void add_label_counts(Json& build, const Json& later);

}  // namespace dlcache
