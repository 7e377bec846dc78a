// Maps the samples of a view to the stored samples that they are cut from. A mapping reads no
// pixels. It is immutable once `make_view` returns, so any thread may use it.
#pragma once

#include "base/random.hpp"
#include "plan/sample_plan.hpp"
#include "plan/view_schema.hpp"

namespace dlcache {

class DatasetImpl;

/// Returns the stream of a sample's random numbers that decides its location in a view.
inline Random location_stream(const Random& draws) { return draws.branch(UINT64_MAX); }

class ViewMapping : public ViewSchema {
 public:
  ViewMapping() = default;
  ViewMapping(const ViewMapping&) = delete;
  ViewMapping& operator=(const ViewMapping&) = delete;
  virtual ~ViewMapping() = default;

  /// All frames of a sample must be given the same `random`. What a mapping does with it must stay
  /// the same in all releases.
  [[nodiscard]] virtual FrameLocation locate(std::int64_t sample, std::int64_t frame,
                                             Random random) const = 0;
  /// Returns every location that the sample could be drawn at, for reading ahead. It returns none
  /// if they hold far more than one draw reads.
  [[nodiscard]] virtual std::vector<FrameLocation> possible_locations(
      std::int64_t sample) const = 0;

  /// The dataset that the view is of. It is never a view itself.
  std::shared_ptr<const DatasetImpl> beneath;
  /// The number of samples in the view.
  std::int64_t size = 0;
  /// The view's name and options, as JSON.
  std::string description;
};

/// These take checked options. They read the shapes of all samples once, and throw Error, naming
/// the sample, for one that does not suit.
std::unique_ptr<ViewMapping> make_view_mapping(const DatasetImpl& beneath,
                                               const views::Windows& options);
std::unique_ptr<ViewMapping> make_view_mapping(const DatasetImpl& beneath,
                                               const views::RandomWindows& options);
std::unique_ptr<ViewMapping> make_view_mapping(const DatasetImpl& beneath,
                                               const views::Clips& options);

/// Returns a mapping with the samples of each view's mapping in turn. Throws std::invalid_argument
/// if the views do not suit each other.
std::unique_ptr<ViewMapping> join_view_mappings(std::span<const Dataset> views,
                                                const ConcatOptions& options);

/// A height and a width.
using Sides = std::array<std::int64_t, 2>;

/// Returns the size of a sample's first raster field, in whose pixels windows are measured, or
/// nothing if it has none. Throws Error, naming the sample, unless the others are whole multiples.
std::optional<Sides> sides_of(const DatasetImpl& impl, std::int64_t index);

}  // namespace dlcache
