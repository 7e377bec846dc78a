// Reads the samples of a view one at a time, by planning and rendering them as a loader without
// transforms would. Any thread may use a reader.
#pragma once

#include "dataset/pipeline.hpp"

namespace dlcache {

class ViewReader {
 public:
  /// Throws std::invalid_argument if the view has no field of this name.
  ViewReader(const std::shared_ptr<const DatasetImpl>& view, std::string_view field);

  /// Returns the field's value in each frame of a sample. A sample that is no clip has one frame.
  [[nodiscard]] std::vector<Array> read_frames(std::int64_t index) const;
  /// Returns the field's value, with a clip's frames stacked. Throws Error if their shapes differ.
  [[nodiscard]] Array read(std::int64_t index) const;

 private:
  const DatasetImpl* view_;
  Pipeline pipeline_;
  /// This is the field's number among the pipeline's outputs.
  std::size_t output_ = 0;
};

}  // namespace dlcache
