// How a view's samples lie in the dataset beneath it. Immutable.
#pragma once

#include <array>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <vector>

#include "base/random.hpp"
#include "store/column.hpp"

namespace dlcache {

class DatasetImpl;

/// Where one frame of a sample is.
struct FrameLocation {
  /// In the dataset beneath.
  std::int64_t row = 0;
  /// Rows and columns, which may overhang.
  std::optional<std::array<Slice, 2>> window = std::nullopt;
  /// The rows of its sequence.
  Slice sequence = {};
};

/// The branch of a sample's random numbers that is its mapping's. The first are its transforms'.
inline Random placing(const Random& draws) { return draws.branch(UINT64_MAX); }

class ViewMapping {
 public:
  ViewMapping() = default;
  ViewMapping(const ViewMapping&) = delete;
  ViewMapping& operator=(const ViewMapping&) = delete;
  virtual ~ViewMapping() = default;

  /// All frames of a sample are given the same numbers. What a mapping does with those must stay
  /// the same in all releases.
  [[nodiscard]] virtual FrameLocation place(std::int64_t sample, std::int64_t frame,
                                            Random random) const = 0;

  /// All that any draw of the sample could read. Empty if that is far more than one does.
  [[nodiscard]] virtual std::vector<FrameLocation> reach(std::int64_t sample) const = 0;

  std::shared_ptr<const DatasetImpl> beneath;
  std::int64_t size = 0;
  /// The length of the axis for time, if samples have one.
  std::optional<std::int64_t> frames;
  /// Those of one frame: the cache's, and then one for a place's row and perhaps one for its
  /// origin.
  std::vector<Field> fields;
  /// The fields that the first row of a sequence holds for all of it.
  std::set<std::string, std::less<>> tracks;
  std::map<std::string, std::vector<double>> fill;
  bool has_windows = false;
  bool is_random = false;
  /// As JSON.
  std::string description;
};

/// A stored value, or what it holds for one time.
struct ValueSlice {
  StoredValue value;
  std::optional<std::int64_t> time = std::nullopt;

  [[nodiscard]] Extents shape() const {
    return time ? Extents(std::span(value.shape()).subspan(1)) : value.shape();
  }

  [[nodiscard]] Box region() const {
    Box box = whole(value.shape());
    if (time) {
      box[0] = {*time, *time + 1};
    }
    return box;
  }

  void read(std::byte* out) const { value.read(region(), out); }
};

}  // namespace dlcache
