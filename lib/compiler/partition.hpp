// Where the parts of a build end.
#pragma once

#include <string>

#include "compiler/options.hpp"

namespace dlcache {

/// A digest of what a source lists: its keys, labels, splits, classes, metadata, kinds of label
/// and mask colours. No image or annotation is read for it.
class ListingDigest {
 public:
  explicit ListingDigest(const SourceSummary& summary);

  void add(const SourceItem& item);
  [[nodiscard]] std::string value() const;

 private:
  void add_text(std::string_view text);

  /// The digest so far, and what has come since.
  std::string text_;
};

/// What a part is of its source. Its manifest records this for the merge.
struct PartPlan {
  std::string listing;
  /// A digest of the annotations of all of the source's items.
  std::string annotations;
  /// Positions among all of the source's items, readable or not.
  std::int64_t start = 0;
  std::int64_t stop = 0;
  /// False if one build would not end a shard at `stop`.
  bool ends_with_shard = true;

  void walk(Members& members);
};

/// Neighbours find the same cut between them without hearing of each other: a shard boundary near
/// the even cut, or if there is none within half a part's length, the even cut itself.
PartPlan plan_part(const Source& source, BuildPart part, const BuildOptions& options,
                   Observer& observer);

}  // namespace dlcache
